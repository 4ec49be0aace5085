"""`p4qos doctor`."""

from p4qos._cli import options
from p4qos._known_targets import RUNNABLE


def command(as_json: options.Json = False) -> int:
    """Say which targets work on this machine, and give the command that mends each thing that does not.

    Exits with 3 if no target works.
    """
    import json
    from dataclasses import asdict

    from rich.text import Text

    from p4qos._cli import terminal
    from p4qos._lab.checkup import checks, working_targets

    found = checks()
    working = working_targets(found)
    auto = working[0] if working else None
    if as_json:
        targets = {target: target in working for target in RUNNABLE}
        print(json.dumps({"auto": auto, "targets": targets, "checks": list(map(asdict, found))}, indent=2))
        return 0 if working else 3

    console, grid = terminal.console(), terminal.table("check", "state", "found")
    for check in found:
        state = (
            ("ok", "green") if check.ok else ("missing", "red") if check.needed_for else ("advice", "yellow")
        )
        grid.add_row(check.name, Text(*state), check.detail + (f"\nfix: {check.fix}" if check.fix else ""))
    console.print(grid)
    console.print(
        f"\ntargets that work: {', '.join(working)}; auto picks {auto}" if auto else "\nno target works"
    )
    return 0 if working else 3
