"""Run in a sandbox, it fails with a cause and a fix if the kernel lacks something that the lab needs.

Its arguments are further qdiscs to try.
"""

from __future__ import annotations

import sys

from p4qos._errors import Error
from p4qos._lab.devices import MODULES_FIX, Devices
from p4qos._lab.loop import add_loop, loop_devices
from p4qos._linux.htb import HtbScheduler
from p4qos._linux.tc import run_tc


def main() -> int:
    try:
        with Devices() as devices:
            loop = add_loop(devices, loop_devices("trial", 1))
        with HtbScheduler({1: loop.queue}) as scheduler:
            scheduler.configure(1, 1e6, 100_000)
    except Error as error:
        print(error.cause, MODULES_FIX, sep="\n")
        return 1
    if missing := [kind for kind in sys.argv[1:] if not _works(kind, loop.out)]:
        modules = " ".join(f"sch_{kind}" for kind in missing)
        print(f"this kernel lacks {', '.join(missing)}")
        print(f"run `sudo modprobe -a {modules}`, or use --clock virtual")
        return 1
    return 0


def _works(qdisc: str, device: str) -> bool:
    try:
        run_tc([f"qdisc add dev {device} root {qdisc}", f"qdisc del dev {device} root"])
    except Error:
        return False
    return True


if __name__ == "__main__":
    sys.exit(main())
