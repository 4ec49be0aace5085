"""`p4qos lab grade`."""

import os
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from p4qos._cli.lab_check import TimeLimit
from p4qos._cli.lab_list import LabArgument


def command(
    name: LabArgument,
    folder: Annotated[
        Path,
        typer.Argument(metavar="FOLDER", help="Holds a folder, a zip archive or a file for each student."),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="By default one such as lab1-grades.csv.")
    ] = None,
    limit_s: TimeLimit = 30,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Checks at once; by default one for each core.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    seed: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Draws the unseen inputs; by default it follows from the entries' names."
        ),
    ] = None,
) -> None:
    """Mark a folder of submissions into a CSV file, by the goals of `lab check`.

    Students' code runs in a child process with your rights. That is not a security boundary.

    Exits with 0 whatever the marks are, and with 3 if this machine lacks a tool that the lab needs.
    """
    from p4qos._cli import terminal
    from p4qos._course.catalogue import find_lab
    from p4qos._course.examine import examine
    from p4qos._course.grades import require_writable, seed_of, submissions_in, write_grades
    from p4qos._errors import RunError

    lab = find_lab(name)
    submissions = submissions_in(lab, folder)
    lab = replace(lab, seed=seed_of(submissions) if seed is None else seed)
    out = out or Path(f"lab{lab.number}-grades.csv")
    require_writable(out, replace=force)
    outcomes = {}
    with (
        terminal.progress(f"lab {lab.number}", len(submissions), "submissions") as progress,
        closing(examine(lab, submissions, limit_s, jobs=jobs or len(os.sched_getaffinity(0)))) as checks,
    ):
        for submission, outcome in checks:
            outcomes[submission] = outcome
            progress(len(outcomes))
    write_grades(lab, {submission: outcomes[submission] for submission in submissions}, out)
    counts = Counter(outcome.status for outcome in outcomes.values())
    print(f"Lab {lab.number}: " + ", ".join(f"{count} {status}" for status, count in counts.most_common()))
    print(f"Grades: {out} (--seed {lab.seed})")
    if unjudged := [outcome for outcome in outcomes.values() if outcome.status == "unavailable"]:
        raise RunError(unjudged[0].cause, fix=unjudged[0].fix)
