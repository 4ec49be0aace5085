"""Scheduling priority for the processes whose lateness would show in the measurements."""

from __future__ import annotations

import ctypes
import os
import struct
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274, "riscv64": 274}
_SHORT_TURN_NS = 300_000


class Urgency(IntEnum):
    """Real-time priorities. Whatever does less work at a time comes first."""

    CONTROLLER = 1
    SWITCH = 2
    TRAFFIC = 3
    DELAY_LINE = 4


def hurry(pid: int, urgency: Urgency) -> bool:
    """Raises every thread of a process, and so those it starts later. False if that is not permitted."""
    granted = os.environ.get("P4QOS_REALTIME") != "0"
    for thread in (int(path.name) for path in Path(f"/proc/{pid}/task").iterdir()):
        with suppress(ProcessLookupError):
            try:
                if granted:
                    os.sched_setscheduler(thread, os.SCHED_RR, os.sched_param(urgency))
            except PermissionError:
                granted = False
            if not granted:
                _ask_for_short_turns(thread)
    return granted


def _ask_for_short_turns(thread: int) -> None:
    """Anyone may. From Linux 6.12 the thread then runs sooner when it wakes, though no more in total."""
    if (number := _SCHED_SETATTR.get(os.uname().machine)) is not None:
        nice = os.getpriority(os.PRIO_PROCESS, thread)
        attributes = struct.pack("IIQiIQQQ", 48, os.SCHED_OTHER, 0, nice, 0, _SHORT_TURN_NS, 0, 0)
        ctypes.CDLL(None).syscall(number, thread, attributes, 0)


def relax() -> None:
    """Gives this thread, and what it starts, the ordinary priority again."""
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


def cpu_s(pid: int) -> float:
    """The processor time that a process has used."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
