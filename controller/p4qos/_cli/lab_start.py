"""`p4qos lab start`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from p4qos._cli.lab_list import LabArgument


def command(
    name: LabArgument,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[FOLDER]", help="By default a new one, such as lab1.")
    ] = None,
) -> None:
    """Copy a lab's handout, scenario and starter files into a folder.

    No file is ever overwritten. To start a file afresh, delete it and run this again.
    """
    from p4qos._course.catalogue import find_lab
    from p4qos._course.handout import lab_in, start

    lab = find_lab(name)
    folder = folder or (Path() if lab_in(Path()) == lab else Path(f"lab{lab.number}"))
    written = start(lab, folder)
    print(f"Lab {lab.number}: {lab.title}" + (f" (needs {lab.needs})" if lab.needs else ""))
    for file, is_new in written.items():
        role = "change this" if file in lab.files else "read this"
        print(f"  {file:<16}{role if is_new else 'already there, and kept'}")
    print(f"Next: cd {shlex.quote(str(folder))}, follow README.md, and run `p4qos lab check`.")
