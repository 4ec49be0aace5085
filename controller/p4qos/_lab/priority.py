"""Scheduling priority for the processes whose lateness would show in the measurements."""

from __future__ import annotations

import os
from contextlib import suppress
from enum import IntEnum
from pathlib import Path


class Urgency(IntEnum):
    """Real-time priorities. Whatever does less work at a time comes first."""

    CONTROLLER = 1  # level with the switch it would keep its interval better, but make more packets late
    SWITCH = 2
    TRAFFIC = 3
    DELAY_LINE = 4


def hurry(pid: int, urgency: Urgency) -> bool:
    """Raises every thread of a process, and so those it starts later. False if that is not permitted."""
    if os.environ.get("P4QOS_REALTIME") == "0":
        return False
    try:
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(ProcessLookupError):
                os.sched_setscheduler(int(thread.name), os.SCHED_RR, os.sched_param(urgency))
    except PermissionError:
        return False
    return True


def relax() -> None:
    """Gives this thread, and what it starts, the ordinary priority again."""
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


def cpu_s(pid: int) -> float:
    """The processor time that a process has used."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
