"""Process 1 of a guest: `python -m p4qos._guest.init SCRATCH ORDER`. `boot` is its other half."""

from __future__ import annotations

import ctypes
import fcntl
import json
import os
import sys
import time
from pathlib import Path

_MOUNTS = {"/proc": "proc", "/sys": "sysfs", "/dev": "devtmpfs", "/dev/shm": "tmpfs", "/dev/pts": "devpts"}
_EXCHANGE = Path("/dev/exchange")
_HOSTS_TMP = Path("/dev/tmp")
_READ_ONLY = 1
_MNT_DETACH = 2
_POWER_OFF = 0x4321FEDC

_libc = ctypes.CDLL(None, use_errno=True)


def main(scratch: str, order_text: str) -> None:
    if os.getpid() != 1:
        sys.exit("this runs only as the first process of a guest")
    order = json.loads(order_text)
    for place, kind in _MOUNTS.items():
        _mount(kind, Path(place))
    Path("/dev/fd").symlink_to("/proc/self/fd")

    # BMv2 writes to /tmp whatever TMPDIR says. What the host has there, perhaps p4qos itself, stays in sight.
    _mount("hostfs", _HOSTS_TMP, "/tmp", _READ_ONLY)
    _mount("tmpfs", Path("/tmp"))
    for entry in _HOSTS_TMP.iterdir():
        Path("/tmp", entry.name).symlink_to(entry)

    # Once these are open, nothing else of the host's can be written.
    _mount("hostfs", _EXCHANGE, scratch)
    numbers = [*order["reads"], *order["writes"]]
    status = fcntl.fcntl(os.open(_EXCHANGE / "status", os.O_WRONLY), fcntl.F_DUPFD_CLOEXEC, max(numbers) + 1)
    for number in numbers:
        mode = os.O_RDONLY if number in order["reads"] else os.O_WRONLY | os.O_APPEND
        opened = os.open(_EXCHANGE / str(number), mode)
        os.set_inheritable(os.dup2(opened, number), True)
        if opened != number:
            os.close(opened)
    _libc.umount2(bytes(_EXCHANGE), _MNT_DETACH)

    # The timers turn precise only at a tick. asyncio asks once, and would then wake up to 10 ms early.
    while time.clock_getres(time.CLOCK_MONOTONIC) > 1e-6:
        time.sleep(0.01)

    command = os.posix_spawnp(order["command"][0], order["command"], os.environ)
    while (ended := os.wait())[0] != command:
        pass
    code = os.waitstatus_to_exitcode(ended[1])
    os.write(status, b"%d" % (code if code >= 0 else 128 - code))
    _libc.reboot(_POWER_OFF)


def _mount(kind: str, place: Path, options: str = "", flags: int = 0) -> None:
    place.mkdir(exist_ok=True)
    if _libc.mount(kind.encode(), bytes(place), kind.encode(), flags, os.fsencode(options)):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(place))


if __name__ == "__main__":
    main(*sys.argv[1:])
