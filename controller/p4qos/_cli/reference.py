"""Generates the command reference and the summary's schema: `python -m p4qos._cli.reference docs`."""

from __future__ import annotations

import inspect
import json
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from typer.core import TyperGroup

from p4qos._cli import app
from p4qos._results.schema import json_schema

REGENERATE = "python -m p4qos._cli.reference docs"

_OPENING = f"""\
# Commands

<!-- Generated from the code by `{REGENERATE}`. -->

| Exit status | Means |
|---|---|
| 0 | Every guarantee held, or the command did its job |
| 1 | A guarantee was missed |
| 2 | Bad input; the message gives the file, line, cause and a fix |
| 3 | The run proves nothing, or could not start or write its results |
| 130, 141, 143 | Stopped by Ctrl-C, a closed pipe or SIGTERM |

`p4qos --install-completion` sets up completion for bash, zsh or fish; `p4qos --version` gives the version.
With `P4QOS_DEBUG=1`, an error comes with its traceback.
"""


def documents() -> dict[str, str]:
    """By path within docs/."""
    runnable = [words for words in app.COMMANDS if find_spec(app.module_of(words))]
    index = [
        f"| [`{words}`](#p4qos-{words.replace(' ', '-')}) | {app.COMMANDS[words]} |" for words in runnable
    ]
    sections = [line for words in runnable for line in _section(words, app.load(words))]
    return {
        "commands.md": "\n".join([_OPENING, "| Command | Does |", "|---|---|", *index, *sections]) + "\n",
        "schemas/summary.schema.json": json.dumps(json_schema(), indent=2) + "\n",
    }


def _section(words: str, command: Any) -> Iterator[str]:
    context = command.context_class(command, info_name=f"p4qos {words}")
    yield f"\n## p4qos {words}\n"
    yield f"```text\np4qos {words} {' '.join(command.collect_usage_pieces(context))}\n```\n"
    yield inspect.cleandoc(command.help or "").replace("\b\n", "")
    records = [record for parameter in command.params if (record := parameter.get_help_record(context))]
    if records:
        yield "\n| Takes | |\n|---|---|"
    for usage, text in records:
        yield (
            "| "
            + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in (f"`{usage}`", text))
            + " |"
        )
    if isinstance(command, TyperGroup):
        for name, inner in command.commands.items():
            yield from _section(f"{words} {name}", inner)


if __name__ == "__main__":
    for name, content in documents().items():
        Path(sys.argv[1] if sys.argv[1:] else "docs", name).write_text(content, encoding="utf-8")
