"""Sets up qdiscs with iproute2's tc, so that the commands in a report are those that ran."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Sequence

from p4qos._errors import RunError
from p4qos._laws.qdiscs import Node


def tc_program() -> str | None:
    """An ordinary user's PATH often lacks its folder."""
    return shutil.which("tc", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"]))


def run_tc(commands: Sequence[str], *options: str) -> str:
    """Stops at the first that fails."""
    script = "".join(f"{command}\n" for command in commands)
    words = [tc_program() or "tc", *options, "-batch", "-"]
    result = subprocess.run(words, input=script, capture_output=True, text=True, check=False)
    if result.returncode:
        said, _, number = result.stderr.strip().partition("Command failed -:")
        command = commands[int(number) - 1] if number.isdigit() else "; ".join(commands)
        raise RunError(f"`tc {command}` failed: {said.strip()}")
    return result.stdout


def drops(device: str) -> int:
    """A root qdisc also counts those of all below it."""
    (root,) = json.loads(run_tc([f"qdisc show dev {device} root"], "-json", "-statistics"))
    return int(root["drops"])


class Installed:
    """What a device has. Nothing is ever deleted, so that a queue which falls out of use can drain."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._nodes: dict[tuple[str, str], Node] = {}

    def bring_to(self, nodes: Sequence[Node]) -> list[tuple[str, str]]:
        """Gives the commands that it took, each with its node's remark."""
        commands = []
        for node in nodes:
            if (old := self._nodes.get((node.kind, node.place))) != node:
                verb, settings = ("change", node.change or node.settings) if old else ("add", node.settings)
                commands.append(
                    (f"{node.kind} {verb} dev {self._device} {node.place} {settings}", node.remark)
                )
        if commands:
            run_tc([command for command, _ in commands])
        self._nodes |= {(node.kind, node.place): node for node in nodes}
        return commands
