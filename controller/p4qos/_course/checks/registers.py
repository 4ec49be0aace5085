"""Lab 3: the packets of the lab's run go through the student's controls, whose registers must be exact."""

import math
import shutil
import struct
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding, rule
from p4qos._course.goals import scenario_of
from p4qos._errors import InputError, RunError
from p4qos._pipeline.program import load_program
from p4qos._resources import shipped
from p4qos._runs.run import run
from p4qos._softswitch import ExecutorError, Switch
from p4qos._targets.executor import Executor

_COMPILER = "p4c-bm2-ss"
_DESCRIBED = struct.Struct("!HHIQQ")  # described_h in the lab's check/bench.p4
_PACKETS_A_READ = 200

#: For each register, what it should hold, and a hint.
_REGISTERS = {
    "arrivals": (
        "every packet, by its fate",
        "Count a dropped packet too, in the cell of its slot and fate.",
    ),
    "delay_sum_us": ("the sum of the delays", "Read the slot's sum, add qos.delay_us, and write it back."),
    "delay_max_us": ("the longest delay", "Write the slot's maximum only if this packet has waited longer."),
}


def check(lab: Lab) -> Iterator[Finding]:
    switch = _compiled(lab)
    right: dict[str, Counter[int]] = {name: Counter() for name in _REGISTERS}
    problems = dict.fromkeys(_REGISTERS, "")
    in_sequence = True
    for count, (slot, fate, delay_us, frame) in enumerate(_packets(lab), 1):
        left = switch.process(0, _DESCRIBED.pack(slot, fate, delay_us, frame, 0))
        right["arrivals"][4 * slot + fate] += frame
        if fate == 0:
            in_sequence &= [_DESCRIBED.unpack_from(each[1])[-1] for each in left] == [
                right["arrivals"][4 * slot]
            ]
            right["delay_sum_us"][slot] += delay_us
            right["delay_max_us"][slot] = max(right["delay_max_us"][slot], delay_us)
        if count % _PACKETS_A_READ == 0:
            for name in _REGISTERS:
                problems[name] = problems[name] or _difference(switch, name, right[name], count)
            with suppress(ExecutorError):
                for cell in right["delay_max_us"]:
                    switch.write_register("delay_max_us", cell, 0)
            right["delay_max_us"].clear()

    hint = "Keep the line that sets stamp.sequence: the switch works out the backlog from it."
    yield rule("an admitted packet's sequence is its class's tally", in_sequence, "it is not", hint)
    for name, (what, hint) in _REGISTERS.items():
        yield Finding(f"{name} holds {what}", not problems[name], problems[name], hint)


def _compiled(lab: Lab) -> Switch:
    if shutil.which(_COMPILER) is None:
        raise RunError(f"this lab needs {_COMPILER}", fix="install p4c: https://github.com/p4lang/p4c")
    shutil.copyfile(lab.folder / "check/bench.p4", "bench.p4")
    command = [sys.executable, str(shipped("p4src/compile.py")), "bench.p4", "build"]
    compiler = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if compiler.returncode:
        said = compiler.stderr.splitlines()[:-1]
        first = next((index for index, line in enumerate(said) if "error" in line), 0)
        cause = "\n".join(["does not compile:", *said[first : first + 3]])
        raise InputError(cause, file="measure.p4", fix="correct the first error")
    return Executor(load_program("build")).switch


def _packets(lab: Lab) -> Iterator[tuple[int, int, int, int]]:
    """Slot, fate, delay and tally. The wires do not show a drop's reason, so the reasons take turns."""
    results = run(scenario_of(lab), packets=True)
    slots, packets = list(results.classes), results.table("packets")
    rows = zip(*(packets[column].tolist() for column in ("class", "bytes", "delay_s")), strict=True)
    for index, (name, size, delay_s) in enumerate(rows):
        fate, delay_us = (1 + index % 3, 0) if math.isnan(delay_s) else (0, round(delay_s * 1e6))
        yield slots.index(name), fate, delay_us, int(size) << 32 | 1


def _difference(switch: Switch, register: str, right: Counter[int], count: int) -> str:
    try:
        cells = switch.read_registers(register)
    except ExecutorError:  # p4c leaves out a register that nothing uses
        return "it is never written"
    wrong = next((cell for cell, value in enumerate(cells) if value != right[cell]), None)
    if wrong is None:
        return ""
    got, wanted = (
        f"{value % 2**32} packets of {value >> 32} bytes" if register == "arrivals" else f"{value} µs"
        for value in (cells[wrong], right[wrong])
    )
    return f"after {count} packets, cell {wrong} holds {got} and should hold {wanted}"
