"""Runs the v1model .stf vectors of a folder, such as p4c's testdata/p4_16_samples, on the executor.

usage: python stf_vectors.py FOLDER CACHE [NAME...]

Each program is compiled once, into CACHE. The exit status is 1 if any result is wrong.
"""

import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

from p4qos._softswitch import ExecutorError, Switch


def named(items, name):
    return min(
        (item for item in items if f".{item['name']}".endswith(f".{name}")), key=lambda i: len(i["name"])
    )


class Script:
    def __init__(self, text, traced):
        self.switch = Switch(text)
        self.traced = traced
        self.tables = [table for pipeline in json.loads(text)["pipelines"] for table in pipeline["tables"]]
        self.expected, self.sent = defaultdict(list), defaultdict(list)
        self.nodes, self.groups = [], defaultdict(list)

    def packet(self, port, *digits):
        arguments = int(port), bytes.fromhex("".join(digits))
        frames = self.switch.trace(*arguments).frames if self.traced else self.switch.process(*arguments)
        for out, data, _ in frames:
            self.sent[out].append(data.hex())

    def expect(self, port, *digits):
        self.expected[int(port)].append("".join(digits).lower().replace("*", "."))

    def add(self, name, *words):
        table = named(self.tables, name)
        keys, action, arguments = re.fullmatch(r"(.*?)\s*([\w.]+)\((.*)\)", " ".join(words)).groups()
        match, priority = {}, 0
        for word in keys.split():
            field, _, value = word.rpartition(":")
            if not field:
                priority = int(value)
                continue
            key = named(table["key"], re.sub(r"\$(\d+)", r"[\1]", field))
            number = int(value.replace("*", "0"), 0)
            mask = int(re.sub("[^*]", "f", value[2:]).replace("*", "0"), 16) if "*" in value else None
            match[key["name"]] = number if mask is None else (number, mask)
        params = {name: int(value, 0) for name, value in re.findall(r"(\w+):(\w+)", arguments)}
        self.switch.write_entry(table["name"], match, action, params, priority)

    def mirroring_add(self, session, port):
        self.switch.write_clone_session(int(session), [(int(port), 0)])

    def mc_node_create(self, instance, *ports):
        self.nodes.append([(int(port), int(instance)) for port in ports])

    def mc_node_associate(self, group, node):
        self.groups[group] += self.nodes[int(node)]
        self.switch.write_multicast_group(int(group), self.groups[group])

    def run(self, lines):
        """Returns what differs from the expectations."""
        for line in lines:
            words = line.partition("#")[0].split()
            if words and words[0] not in ("wait", "mc_mgrp_create"):
                getattr(self, words[0].lower())(*words[1:])
        for port in sorted({*self.expected, *self.sent}):
            wanted, got = self.expected[port], self.sent[port]
            if wanted != [""] and (len(wanted) != len(got) or not all(map(re.match, wanted, got))):
                return f"port {port}: expected {wanted}, got {got}"
        return None


def judge(vector, cache):
    compiled = cache / f"{vector.stem}.json"
    if not compiled.exists():
        command = ["p4c-bm2-ss", "-o", compiled, vector.with_suffix(".p4")]
        if subprocess.run(command, capture_output=True, check=False).returncode != 0:
            compiled.write_text("")
    text = compiled.read_text()
    if not text:
        return "not compiled", "p4c rejects it"
    try:
        scripts = [Script(text, traced) for traced in (False, True)]
    except ExecutorError as error:
        return "refused", str(error)
    try:
        faults = [fault for script in scripts if (fault := script.run(vector.read_text().splitlines()))]
    except ValueError as error:
        faults = [repr(error)]
    return ("wrong", faults[0]) if faults else ("passed", "")


def main(folder, cache, *names):
    Path(cache).mkdir(parents=True, exist_ok=True)
    verdicts = Counter()
    for vector in sorted(Path(folder).glob("*.stf")):
        source = vector.with_suffix(".p4")
        if names and vector.stem not in names:
            continue
        if source.exists() and re.search(r"v1model\.p4|arith.*skeleton", source.read_text()):
            verdict, detail = judge(vector, Path(cache))
            verdicts[verdict] += 1
            if detail:
                print(f"{vector.stem}: {verdict}: {detail}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return 1 if verdicts["wrong"] or not verdicts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
