"""Run in a sandbox, it fails with a cause and a fix if the kernel lacks something that the lab needs."""

from __future__ import annotations

import sys

from p4qos._errors import Error
from p4qos._lab.devices import MODULES_FIX, Devices
from p4qos._lab.loop import add_loop, loop_devices
from p4qos._linux.htb import HtbScheduler


def main() -> int:
    try:
        with Devices() as devices:
            loop = add_loop(devices, loop_devices("trial", 1))
        with HtbScheduler({1: loop.queue}) as scheduler:
            scheduler.configure(1, 1e6, 100_000)
    except Error as error:
        print(error.cause, MODULES_FIX, sep="\n")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
