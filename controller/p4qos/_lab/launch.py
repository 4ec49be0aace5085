"""Starts the lab's own process in a sandbox, and hands it its job."""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection, Pipe
from typing import NamedTuple

from p4qos._guest.boot import in_guest
from p4qos._lab.job import Job
from p4qos._lab.sandbox import sandboxed


class Launch(NamedTuple):
    command: list[str]
    pass_fds: list[int]
    messages: Connection  # from the process inside
    theirs: Connection  # the other end, to close once that process has it


@contextmanager
def launch(job: Job) -> Iterator[Launch]:
    """On the virtual clock, the sandbox is inside a guest."""
    messages, theirs = Pipe(duplex=False)
    with messages, theirs, os.fdopen(os.memfd_create("job"), "w+b") as packed:
        pickle.dump(job, packed)
        packed.seek(0)
        reads = [packed.fileno(), *job.replay_fds]
        writes = [theirs.fileno(), *([] if job.records_fd is None else [job.records_fd])]
        # One thread for numpy: a pool of them only spins, on cores that the switch needs.
        python = ["env", "OPENBLAS_NUM_THREADS=1", "GRPC_VERBOSITY=ERROR", sys.executable, "-P"]
        command = sandboxed([*python, "-m", "p4qos._lab.inside", str(reads[0]), str(writes[0])])
        if job.clock == "virtual":
            command = in_guest(command, reads, writes)
        yield Launch(command, [*reads, *writes], messages, theirs)
