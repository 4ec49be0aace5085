"""`p4qos lab list`."""

from typing import Annotated

import typer

from p4qos._course.catalogue import LABS


def lab_names(incomplete: str) -> list[str]:
    return [lab.name for lab in LABS if lab.name.startswith(incomplete)]


LabArgument = Annotated[
    str, typer.Argument(metavar="LAB", help="The lab's number or name.", autocompletion=lab_names)
]


def command() -> None:
    """List the labs of the course."""
    from p4qos._cli import terminal

    table = terminal.table("lab", "name", "subject", "minutes", "needs")
    for lab in LABS:
        table.add_row(str(lab.number), lab.name, lab.title, str(lab.minutes), lab.needs)
    console = terminal.console()
    console.print(table)
    console.print("\nBegin with: p4qos lab start 1")
    console.print(f"Notes for instructors: {LABS[0].folder.parent / 'README.md'}", soft_wrap=True)
