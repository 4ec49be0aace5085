"""Starts the lab's own process in a sandbox, and hands it its job."""

from __future__ import annotations

import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

from p4qos._lab.sandbox import sandboxed


@contextmanager
def channel() -> Iterator[tuple[Connection, socket.socket, list[str]]]:
    """Our end of a connection, the end for the process inside to inherit, and that process's command line."""
    ours, theirs = socket.socketpair()
    with theirs, Connection(ours.detach()) as connection:
        # One thread for numpy: a pool of them only spins, on cores that the switch needs.
        python = ["env", "OPENBLAS_NUM_THREADS=1", "GRPC_VERBOSITY=ERROR", sys.executable, "-P"]
        yield connection, theirs, sandboxed([*python, "-m", "p4qos._lab.inside", str(theirs.fileno())])
