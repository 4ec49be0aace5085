"""What the guest's kernel is made with, and where it is kept."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

CONFIG = Path(__file__).with_name("kernel.config")
BUILD_FIX = "run `p4qos kernel build`, once"
#: By file, a pattern that the build replaces in its copy of the source.
EDITS = {
    # The room for a thread's registers. On a host with AMX, no program could start with less.
    "arch/x86/um/user-offsets.c": (r"(?<=HOST_FP_SIZE, )\d+", "11008"),
    # Reading the clock must not move it: how often BMv2's libraries read it differs from run to run.
    "arch/um/kernel/time.c": (r"\w+\(TIMER_MULTIPLIER\);", ";"),
}


def options() -> list[str]:
    lines = (line.strip() for line in CONFIG.read_text().splitlines())
    return sorted(line for line in lines if line and not line.startswith("#"))


def congestion_controls() -> list[str]:
    prefix = "CONFIG_TCP_CONG_"
    names = (line.removeprefix(prefix).removesuffix("=y") for line in options() if line.startswith(prefix))
    return ["reno", *(name.lower() for name in names if name != "ADVANCED")]


def path() -> Path:
    """Of the kernel with today's options and edits, whether or not it has been built."""
    key = hashlib.sha256(f"{options()} {EDITS}".encode()).hexdigest()[:12]
    cache = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (cache if cache.is_absolute() else Path.home() / ".cache") / "p4qos" / f"linux-{key}"
