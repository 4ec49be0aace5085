"""The child that checks one submission: `python -m ...examiner LAB SUBMISSION OUTCOME.json TARGET CLOCK`.

It works on a copy, in its working folder. A student's code runs here.
"""

from __future__ import annotations

import importlib
import json
import os
import resource
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import cast

from p4qos._course.catalogue import Lab, find_lab
from p4qos._course.findings import Finding, Outcome
from p4qos._course.submission import gather
from p4qos._errors import InputError, RunError
from p4qos._known_targets import Clock, Venue

_MOST_MEMORY_BYTES = 4 << 30


def judge(lab: Lab, submission: Path) -> Outcome:
    checks = importlib.import_module(f"{__package__}.checks.{lab.name.replace('-', '_')}")
    findings: list[Finding] = []
    try:
        gather(lab, submission, Path.cwd())
        for finding in checks.check(lab):
            findings.append(finding)
            if finding.is_rule and not finding.met:
                break
    except (InputError, RunError) as error:
        place = ":".join(str(part) for part in (error.file, error.line) if part)
        cause = f"{place}: {error.cause}" if place else error.cause
        return Outcome(
            "unavailable" if isinstance(error, RunError) else "error", tuple(findings), cause, error.fix
        )
    except Exception as error:
        return Outcome("error", tuple(findings), f"{type(error).__name__}: {error}")
    return Outcome("pass" if all(finding.met for finding in findings) else "fail", tuple(findings))


def _end_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)


def main(name: str, submission: str, outcome: str, target: str, clock: str) -> None:
    # Standard input is a pipe that the parent holds open. A student's input() must not wait on it.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if os.getpgrp() == os.getpid():
        threading.Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()
    with suppress(ValueError):  # it is lower already
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY_BYTES, _MOST_MEMORY_BYTES))
    seed = int(os.environ.pop("P4QOS_LAB_SEED"))
    lab = replace(find_lab(name), seed=seed, venue=Venue(target, cast(Clock, clock)))
    Path(outcome).write_text(json.dumps(asdict(judge(lab, Path(submission)))), encoding="utf-8")
    sys.stdout.flush()
    os._exit(0)  # without waiting for a thread that the student's code has left running


if __name__ == "__main__":
    main(*sys.argv[1:])
