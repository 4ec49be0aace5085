"""`p4qos kernel build`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    source: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="An archive or a folder of Linux 6.12; by default Debian's, in /usr/src."
        ),
    ] = None,
) -> int:
    """Build the kernel that --clock virtual runs in, into your cache. It needs no root.

    One that is already built is kept, unless --source is given.
    """
    from p4qos._cli import terminal
    from p4qos._errors import RunError
    from p4qos._guest import build, kernel
    from p4qos._lab.checkup import guest

    console = terminal.console()
    if source is not None or not kernel.path().exists():
        with terminal.progress("kernel", build.OBJECTS, "files") as progress:
            build.build(source, console.print, progress)
    obstacle, found = guest()
    if obstacle:
        raise RunError(
            f"is built, but does not run here: {obstacle.cause}", file=str(kernel.path()), fix=obstacle.fix
        )
    console.print(f"Kernel: {found}", soft_wrap=True)
    return 0
