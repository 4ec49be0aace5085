"""Runs a student's PTF cases on the executor, in this process: with no namespace, and with no waiting.

The suite's `harness` must be importable, as it is in the examiner.
"""

from __future__ import annotations

import runpy
import time
import traceback
import unittest
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from p4qos._control.commands import Commands
from p4qos._errors import InputError, RunError
from p4qos._pipeline.program import load_program
from p4qos._pipeline.wire import CPU_PORT
from p4qos._targets.executor import Executor

Case = type[unittest.TestCase]


class _Bench:
    """Both the harness's target and PTF's data plane. A frame is through the switch once it is sent."""

    has_loop = True

    def __init__(self) -> None:
        self.layout = import_module("harness.ports").LAYOUT
        real = import_module("ptf.dataplane").DataPlane
        self.PollSuccess, self.PollFailure = real.PollSuccess, real.PollFailure
        self.lacks: dict[str, str] = {}
        self._program = load_program()
        self._frames: list[tuple[int, bytes]] = []

    def reset(self, setup: Commands) -> None:
        self._executor = Executor(self._program)
        self.apply(setup)

    def apply(self, commands: Commands) -> None:
        self._executor.apply(commands)

    def exchange(self, probe: bytes, timeout_s: float) -> bytes | None:
        self.send(0, CPU_PORT, probe)
        report: bytes | None = self.poll(port_number=CPU_PORT).packet
        return report

    def send(self, device: int, port: int, packet: bytes) -> int:
        left = self._executor.switch.process(port, packet, time.monotonic_ns())
        self._frames += [(out, frame) for out, frame, _ in left]
        return len(packet)

    def poll(self, port_number: int | None = None, exp_pkt: Any = None, **_: object) -> Any:
        matches = import_module("ptf.dataplane").match_exp_pkt
        for port, frame in list(self._frames):
            if port_number in (None, port):
                self._frames.remove((port, frame))
                if exp_pkt is None or matches(exp_pkt, frame):
                    return self.PollSuccess(0, port, frame, exp_pkt, 0.0)
        return self.PollFailure(exp_pkt, [], 0)

    def flush(self) -> None:
        self._frames.clear()


def load_cases(file: Path) -> list[Case]:
    try:
        ptf: Any = import_module("ptf")
        ptf.config.update(relax=False)
        harness: Any = import_module("harness.base")
    except ImportError as error:
        raise RunError(f"this lab needs PTF and scapy: {error}", fix="pip install ptf scapy") from None
    bench = ptf.dataplane_instance = _Bench()
    ptf.open_logfile = lambda name: None
    harness.connected_target, harness.TIMEOUT_S = lambda: bench, 0.2
    try:
        names = runpy.run_path(str(file))
    except (Exception, SystemExit) as error:
        line = error.lineno if isinstance(error, SyntaxError) else _line(error, str(file))
        cause = f"{type(error).__name__}: {getattr(error, 'msg', error)}"
        raise InputError(cause, file=str(file), line=line, fix="correct the test") from None
    classes = (value for value in names.values() if isinstance(value, type))
    cases = [each for each in classes if issubclass(each, harness.SwitchTest) and hasattr(each, "runTest")]
    if not cases:
        raise InputError("has no case", file=str(file), fix="give a subclass of SwitchTest a runTest method")
    return cases


def first_failure(cases: Sequence[Case], policy: str) -> str | None:
    """What the first case that fails says. The switch gets this policy, which the case is not shown."""
    harness = import_module("harness.base")
    with patch.object(harness, "read_policy", return_value=harness.read_policy(policy)):
        return _first_failure(cases)


def _first_failure(cases: Sequence[Case]) -> str | None:
    for case in cases:
        test: Any = case()
        steps: tuple[Callable[[], None], ...] = (test.setUp, test.runTest, test.tearDown)
        try:
            for step in steps:
                step()
        except (Exception, SystemExit) as error:
            line = _line(error, test.runTest.__code__.co_filename)
            words = " ".join(f"{type(error).__name__}: {error}".split())[:200]
            return f"{case.__name__}{f', line {line}' if line else ''}: {words}"
    return None


def _line(error: BaseException, file: str) -> int | None:
    frames = traceback.walk_tb(error.__traceback__)
    return next(reversed([line for frame, line in frames if frame.f_code.co_filename == file]), None)
