"""The program that runs in the sandbox: `python -m p4qos._lab.inside JOB_FD MESSAGES_FD`."""

from __future__ import annotations

import os
import pickle
import signal
import sys
import traceback
from multiprocessing.connection import Connection

from p4qos._errors import Error, InputError, RunError
from p4qos._lab.job import Job


def main() -> None:
    outside = Connection(int(sys.argv[2]), readable=False)
    os.set_inheritable(outside.fileno(), False)
    try:
        with os.fdopen(int(sys.argv[1]), "rb") as packed:
            job: Job = pickle.load(packed)
        if job.records_fd is None:
            from p4qos._lab.prompt import converse

            converse(job)
        else:
            from p4qos._lab.measure import measure

            measure(job, job.records_fd, outside.send)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Error as error:
        kind = InputError if isinstance(error, InputError) else RunError
        outside.send(kind(error.cause, fix=error.fix, file=error.file, line=error.line))
    except Exception as error:  # most likely in a user's law, and then its place is what they need
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = (
            traceback.format_exc() if os.environ.get("P4QOS_DEBUG") else f"{type(error).__name__}: {error}"
        )
        outside.send(RunError(cause, file=place.filename, line=place.lineno))


if __name__ == "__main__":
    main()
