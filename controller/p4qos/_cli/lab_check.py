"""`p4qos lab check`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from p4qos._cli import options
from p4qos._cli.lab_list import lab_names
from p4qos._course.catalogue import Lab, find_lab, lab_named
from p4qos._course.handout import lab_in
from p4qos._errors import InputError
from p4qos._known_targets import ON_SIM
from p4qos._printable import printable_lines

if TYPE_CHECKING:
    from p4qos._course.findings import Outcome

TimeLimit = Annotated[
    float, typer.Option("--time-limit", metavar="SECONDS", min=0.1, help="How long one check may take.")
]

_EXIT_STATUS = {"pass": 0, "fail": 1, "timeout": 1, "error": 2, "unavailable": 3}


def command(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[LAB]",
            help="The lab's number or name; by default the one in the folder.",
            autocompletion=lab_names,
        ),
    ] = None,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[FOLDER]", help="Your work; by default here, or in labN.")
    ] = None,
    limit_s: Annotated[
        float | None,
        typer.Option(
            "--time-limit",
            metavar="SECONDS",
            min=0.1,
            help="How long the check may take; by default 120, and 1800 on bmv2 or embedded.",
        ),
    ] = None,
    target: Annotated[
        options.TargetName | None,
        typer.Option(
            case_sensitive=False, help="Where the check runs; by default on sim, unless --clock is given."
        ),
    ] = None,
    clock: options.Clock = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Draws the inputs that you have not seen.")] = 0,
) -> int:
    """Say what a lab's solution still gets wrong, with a hint.

    Your files are judged against the lab's promises, also on inputs that you have not seen. Exits with 0 if
    every goal is met, 1 if one is not, 2 if a file is missing or unusable, and 3 if a tool is missing.
    """
    from p4qos._course.examine import examine

    lab, folder = _locate(name, folder)
    lab = replace(lab, seed=seed)
    if clock or target not in (None, options.AUTO):
        from p4qos._lab.venue import choose

        venue = choose((target or options.AUTO).value, clock, []).venue
        if venue != ON_SIM and lab.feeds_packets:
            cause = f"lab {lab.number} is judged packet by packet, so its check runs nothing on {venue}"
            raise InputError(cause, fix="leave out --target and --clock")
        lab = replace(lab, venue=venue)
    limit_s = limit_s or (120 if lab.venue == ON_SIM else 1800)
    [(_, outcome)] = examine(lab, [folder], limit_s, show_output=True)
    _show(lab, outcome)
    return _EXIT_STATUS[outcome.status]


def _locate(name: str | None, folder: Path | None) -> tuple[Lab, Path]:
    if folder is None and (
        name is None or lab_in(Path(name)) or (Path(name).is_dir() and not lab_named(name))
    ):
        folder = Path(name or ".")
        if lab := lab_in(folder):
            return lab, folder
        fix = "go into the folder that `p4qos lab start` made, or name both: p4qos lab check LAB FOLDER"
        raise InputError("holds no lab's README.md", file=str(folder.absolute()), fix=fix)
    lab = find_lab(name or "")
    fix = f"name the folder with your work, or run `p4qos lab start {lab.number}`"
    if folder is None:
        places = (Path(), Path(f"lab{lab.number}"))
        folder = next((place for place in places if (place / lab.files[0]).exists()), None)
        if folder is None:
            raise InputError(f"there is no {lab.files[0]} here or in {places[1]}", fix=fix)
    if not folder.exists():
        raise InputError("there is no such folder", file=str(folder), fix=fix)
    if (other := lab_in(folder)) and other != lab:
        raise InputError(f"holds lab {other.number}", file=str(folder.absolute()), fix=fix)
    return lab, folder


def _show(lab: Lab, outcome: Outcome) -> None:
    from rich.text import Text

    from p4qos._cli import terminal

    console = terminal.console()
    console.print(f"Lab {lab.number}: {lab.title}\n", style="bold")
    hints = {""}
    for finding in outcome.findings:
        if finding.is_rule and finding.met:
            continue
        verdict = ("pass", "green") if finding.met else ("FAIL", "bold red")
        seen = f": {printable_lines(finding.seen)}" if finding.seen else ""
        console.print(Text.assemble(verdict, f"  {finding.goal}{seen}"), soft_wrap=True)
        if not finding.met and finding.hint not in hints:
            hints.add(finding.hint)
            console.print(f"      hint: {finding.hint}", soft_wrap=True)
    if outcome.cause:
        fix = f"\n  fix: {outcome.fix}" if outcome.fix else ""
        terminal.console(stderr=True).print(printable_lines(f"error: {outcome.cause}{fix}"), soft_wrap=True)
        return
    goals = [finding.met for finding in outcome.findings if not finding.is_rule]
    count = f"{sum(goals)} of {len(goals)} goals met" if goals else "the lab's rules are not kept"
    verdict = ("PASS", "bold green") if outcome.status == "pass" else ("FAIL", "bold red")
    console.print(Text.assemble("\n", verdict, f" on {lab.venue}: {count}"))
