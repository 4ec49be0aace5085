"""`p4qos lab shell`."""

from typing import Annotated

import typer

from p4qos._cli import options
from p4qos._errors import InputError
from p4qos._known_targets import IN_LAB


def command(
    setting: Annotated[
        str,
        typer.Argument(
            metavar="[POLICY|SCENARIO]", help="A file or a shipped name. Its traffic is not sent."
        ),
    ] = "quickstart",
    topology: Annotated[str | None, typer.Option(help="A topology file or a shipped name.")] = None,
    target: options.Target = options.AUTO,
    settings: options.Settings = None,
    law: options.LawFile = None,
    program: options.ProgramFolder = None,
) -> None:
    """Open the Mininet prompt on a network whose switches hold a policy.

    ping, iperf3 and tcpdump work as usual, and `qos` shows each class's loss, rate and delay.
    """
    from p4qos._cli import show, terminal
    from p4qos._lab.shell import open_shell
    from p4qos._lab.venue import choose
    from p4qos._pipeline.program import load_program
    from p4qos._policy.ignored import under_own_law
    from p4qos._policy.load import load_any, load_scenario
    from p4qos._policy.scenario import Scenario
    from p4qos._runs.cancelling import refuse_replaced, refuse_service_with_law
    from p4qos._runs.own_law import load_law

    if target not in (options.AUTO, *IN_LAB):
        fix = "use --target embedded or --target bmv2"
        raise InputError(f"{target} has no hosts to give a prompt", fix=fix)
    network = [f"topology={topology}"] if topology else []
    refuse_replaced(network, settings or (), "--set", first="--topology, as")
    refuse_service_with_law(law, settings or ())
    overrides = [*network, *(settings or ())]
    if isinstance(load_any(setting), Scenario):
        scenario = load_scenario(setting, overrides)
    else:
        idle = {"kind": "cbr", "rate": "1Mbit"}  # a scenario must have a source; the prompt sends none
        scenario = load_scenario({"policy": setting, "duration": "1s", "traffic": [idle]}, overrides)
    for note in under_own_law(scenario.notes) if law else scenario.notes:
        show.warn(note)
    own_law = load_law(law)[0] if law else None
    compiled = load_program(program)
    (chosen, _), reason, _ = choose(target.value, "real", [])
    terminal.console().print(f"target: {chosen} ({reason})")
    open_shell(scenario, chosen, program=compiled, law=own_law)
