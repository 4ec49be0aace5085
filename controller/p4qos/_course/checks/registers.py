"""Lab 3: drawn packets go through the student's controls, whose registers must be exact."""

import shutil
import struct
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding, rule
from p4qos._course.unseen import chance
from p4qos._errors import InputError, RunError
from p4qos._pipeline.program import load_program
from p4qos._pipeline.wire import ROWS, SLOTS_PER_ROW
from p4qos._policy.model import FULL_FRAME_BYTES
from p4qos._resources import shipped
from p4qos._softswitch import ExecutorError, Switch
from p4qos._targets.executor import Executor

_COMPILER = "p4c-bm2-ss"
_DESCRIBED = struct.Struct("!HHIQQ")  # described_h in the lab's check/bench.p4
_PACKETS, _PACKETS_A_READ = 4000, 200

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
    """Slot, fate, delay and tally. The longest delays carry a slot's sum past 32 bits."""
    draw = chance(lab)
    slots = [0, 1, *draw.sample(range(2, ROWS * SLOTS_PER_ROW), 4)]
    for _ in range(_PACKETS):
        fate = draw.choice((0, 0, 0, 1, 2, 3))
        delay_us = 0 if fate else draw.getrandbits(draw.randint(1, 32))
        yield draw.choice(slots), fate, delay_us, draw.randint(60, FULL_FRAME_BYTES) << 32 | 1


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
