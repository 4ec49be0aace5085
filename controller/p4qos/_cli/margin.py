"""`p4qos margin`."""

import json
from typing import Annotated

import typer

from p4qos._cli import options


def command(
    scenario: options.Scenario,
    as_json: options.Json = False,
    max_load: Annotated[float, typer.Option(metavar="X", help="The highest load to try.")] = 100,
    seeds: Annotated[
        int, typer.Option(metavar="N", min=1, max=1000, help="A load must hold with this many seeds.")
    ] = 1,
    jobs: options.Jobs = None,
    target: Annotated[
        options.TargetName,
        typer.Option(case_sensitive=False, help="What runs the P4 program; auto takes sim if it can."),
    ] = options.AUTO,
    clock: options.Clock = None,
    out: options.Out = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    law: options.LawFile = None,
    program: options.ProgramFolder = None,
    tofino_model: options.TofinoModel = False,
    export: options.Export = None,
) -> int:
    """Find the largest `load` at which every bound and floor holds, within 2 %, and what fails first.

    Exits with 0 if some load holds, 1 if none does, and 3 if the runs that would decide it prove nothing.
    """
    from p4qos._cli import show, terminal
    from p4qos._results.folder import default_folder
    from p4qos._results.margin import Margin, Trial
    from p4qos._runs.margin import find_margin, prepare_search
    from p4qos._runs.run import Plan, Request, to_a_verdict

    request = Request(scenario, target.value, seed, tuple(settings or ()), law, program, tofino_model, clock)
    plan = prepare_search(request, max_load)
    folder = out or default_folder(f"margin-{plan.scenario.name}")
    console, log = terminal.console(stderr=as_json), terminal.console(stderr=True)
    show.show_plan(console, plan)

    def tell(trial: Trial) -> None:
        log.print(f"load {trial.load:g}: {trial.state.replace('_', ' ')}")

    def work(plans: list[Plan]) -> Margin:
        return find_margin(plans[0], folder, most=max_load, seeds=seeds, jobs=jobs, tell=tell)

    margin = to_a_verdict([plan], work, show.warn)
    if as_json:
        print(json.dumps(margin.data(), indent=2))
    else:
        show.show_rows(console, margin.rows())
        console.print()
    console.print(f"Report: {folder / 'margin.html'}", soft_wrap=True)
    show.export_plots(console, [margin.charts()], folder / "plots", export, str(margin.venue))
    if not as_json:
        for warning in margin.warnings():
            console.print(f"Note: {warning}", soft_wrap=True)
        console.print(f"\nMargin on {margin.venue}: {margin.conclusion()}", soft_wrap=True)
    return margin.exit_status
