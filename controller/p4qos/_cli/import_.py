"""`p4qos import`: an ALTQ JoBS configuration to a policy."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from p4qos._errors import InputError


def command(
    file: Annotated[Path, typer.Argument(metavar="ALTQ.CONF", help="The ALTQ configuration.")],
    interface: Annotated[
        str | None, typer.Option(help="Which interface; the first with JoBS by default.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Write the policy to this new file.")
    ] = None,
) -> None:
    """Turn an ALTQ JoBS configuration into a policy, and list what could not be carried over."""
    from p4qos._policy.altq.convert import import_altq

    imported = import_altq(file, interface)
    if out is None:
        sys.stdout.write(imported.text)
        sys.stdout.flush()
    else:
        try:
            with out.open("x", encoding="utf-8") as stream:
                stream.write(imported.text)
        except OSError as failure:
            fix = "name a new file in a folder that exists"
            raise InputError(f"cannot be written: {failure.strerror}", fix=fix, file=str(out)) from None
    for loss in imported.losses:
        print(f"not carried over: {loss}", file=sys.stderr)
    if imported.fault:
        raise imported.fault
