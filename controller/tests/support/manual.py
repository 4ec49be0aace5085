"""The pages of the manual, their fenced examples, and the commands in those."""

import re
import shlex
import textwrap
from pathlib import Path
from typing import NamedTuple

from ruamel.yaml import YAML

from support import captures

ROOT = Path(__file__).parents[3]
PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in (ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```", re.DOTALL | re.MULTILINE)

_SIGNS = {
    "scenario": {"traffic", "policy"},
    "topology": {"hosts", "switches"},
    "site": {"address"},
}
_PLAIN_POLICY = {"link": {"rate": "20Mbit"}, "classes": {"voice": {"match": {"dscp": "ef"}}, "bulk": {}}}


class Example(NamedTuple):
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


class Command(NamedTuple):
    page: str
    line: int
    words: list  # from the program's name on, without sudo, variables, redirections or comments

    def __str__(self):
        return f"{self.page}:{self.line}: {' '.join(self.words)}"


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def examples(*languages, pages=PAGES):
    return [
        Example(page, found.string.count("\n", 0, found.start()) + 1, found[2], textwrap.dedent(found[3]))
        for page in pages
        for found in FENCE.finditer(text_of(page))
        if found[2] in languages
    ]


def save_document(example, folder):
    """Writes a YAML example as policy.yaml, scenario.yaml, topology.yaml or site.yaml.

    One that shows only some keys of a policy gets a link and classes.
    """
    yaml = YAML()
    keys = yaml.load(example.text)
    kind = next((kind for kind, signs in _SIGNS.items() if signs & keys.keys()), "policy")
    path = folder / f"{kind}.yaml"
    if kind == "policy" and not _PLAIN_POLICY.keys() <= keys.keys():
        yaml.dump(_PLAIN_POLICY | dict(keys), path)
    else:
        path.write_text(example.text, encoding="utf-8")
    return path


def save_captures(page, folder):
    """A short one under each name that the page uses."""
    frames = [captures.ethernet(captures.udp(dscp)) for dscp in (46, 34, 0) * 5]
    packets = [(index / 100, frame, len(frame)) for index, frame in enumerate(frames)]
    for name in re.findall(r"\b\w+\.pcap(?:ng)?\b", text_of(page)):
        (folder / name).write_bytes(captures.pcapng(packets))


def commands(example):
    """Those of p4qos and of Python. Where a block has prompts, its other lines are output."""
    lines = re.sub(r"\\\n *", " ", example.text).splitlines()
    if any(line.startswith("$ ") for line in lines):
        lines = [line[2:] if line.startswith("$ ") else "" for line in lines]
    elif example.language != "sh":  # in a diagram, a label is followed by a column of prose
        lines = [line for line in lines if not re.match(r"p4qos \w+ {3,}[a-z]", line)]
    for line in lines:
        for part in [line] if is_synopsis(line) else re.split(r" (?:\||&&|;) ", line.partition(" #")[0]):
            start = re.match(r"(?:sudo (?:-\w )*|\w+=\S* )*(?:\S*/)?((?:p4qos|python3?) .*)", part)
            if start:
                words = shlex.split(re.sub(r" (&|\d?>.*)$", "", start[1].strip()))
                yield Command(example.page, example.line, words)


def is_synopsis(line):
    return bool(re.search(r" \[(-|[A-Z]{2})", line))
