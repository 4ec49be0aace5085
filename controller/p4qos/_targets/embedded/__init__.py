"""The executor on real interfaces, behind a P4Runtime server. It stands in for `simple_switch_grpc`."""

from __future__ import annotations

import sys


def command() -> list[str]:
    """What takes the place of `simple_switch_grpc` on a command line."""
    return [sys.executable, "-P", "-m", __name__]
