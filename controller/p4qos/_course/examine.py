"""Checks submissions in child processes, so that a crash or an endless loop costs only that one."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding, Outcome
from p4qos._resources import shipped

_POLL_S = 0.02
_MOST_STRETCH = 10  # of the time limit, on a busy machine


def examine(
    lab: Lab, submissions: Sequence[Path], limit_s: float, *, jobs: int = 1, show_output: bool = False
) -> Generator[tuple[Path, Outcome], None, None]:
    """In the order in which they end. With `show_output`, what a submission prints goes to standard error."""
    waiting = deque(submissions)
    running: dict[Path, _Child] = {}
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                submission = waiting.popleft()
                running[submission] = _Child(lab, submission, limit_s, show_output)
            time.sleep(_POLL_S)
            for submission, child in list(running.items()):
                if outcome := child.outcome():
                    running.pop(submission).close()
                    yield submission, outcome
    finally:
        for child in running.values():
            child.close()


class _Child:
    def __init__(self, lab: Lab, submission: Path, limit_s: float, show_output: bool) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="p4qos-lab-", ignore_cleanup_errors=True)
        work, self._file = Path(self._scratch.name, "work"), Path(self._scratch.name, "outcome.json")
        work.mkdir()
        paths = [str(shipped("ptf-tests")), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
        settings = {
            "PYTHONPATH": os.pathsep.join(str(Path(path).absolute()) for path in paths),
            "OPENBLAS_NUM_THREADS": "1",
            "P4QOS_LAB_SEED": str(lab.seed),
            "TMPDIR": self._scratch.name,
        }
        output = 2 if show_output else subprocess.DEVNULL
        self._limit_s, self._start_s = limit_s, time.monotonic()
        self._process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                f"{__package__}.examiner",
                lab.slug,
                submission.absolute(),
                self._file,
                *lab.venue,
            ],
            cwd=work,
            env=os.environ | settings,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def outcome(self) -> Outcome | None:
        """None while it runs. The child is not reaped, so its group's number stays its own until `close`."""
        ended = os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if ended is None:
            if self._used_s() < self._limit_s:
                return None
            fix = "look for an endless loop; on a busy machine, raise --time-limit"
            return Outcome("timeout", cause=f"it was stopped after {self._limit_s:g} s", fix=fix)
        try:
            fields = json.loads(self._file.read_bytes())
            return Outcome(**fields | {"findings": tuple(Finding(**each) for each in fields["findings"])})
        except (OSError, ValueError, TypeError, KeyError):
            exited = ended.si_code == os.CLD_EXITED
            how = f"with status {ended.si_status}" if exited else f"by {signal.strsignal(ended.si_status)}"
            return Outcome("error", cause=f"the check was ended {how}", fix="do not end the process yourself")

    def _used_s(self) -> float:
        """The time since its start, less its wait for a free core, which is not the student's fault."""
        elapsed_s, waited_s = time.monotonic() - self._start_s, 0.0
        with suppress(OSError, ValueError, IndexError):  # not every kernel keeps this
            waited_s = int(Path(f"/proc/{self._process.pid}/schedstat").read_text().split()[1]) / 1e9
        return max(elapsed_s - waited_s, elapsed_s / _MOST_STRETCH)

    def close(self) -> None:
        """Also ends whatever the child has started."""
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.__exit__(None, None, None)
        self._scratch.cleanup()
