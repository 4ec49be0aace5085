"""`p4qos sweep`."""

from typing import Annotated

import typer

from p4qos._cli import options


def command(
    scenario: options.Scenario,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE,VALUE...",
            help="A value to vary, as in policy.interval=5ms,20ms. Repeat it to run every combination.",
        ),
    ] = None,
    seeds: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many seeds, counting up from the first.")
    ] = 5,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    target: options.Target = options.AUTO,
    clock: options.Clock = None,
    out: options.Out = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    law: options.LawFile = None,
    program: options.ProgramFolder = None,
    tofino_model: options.TofinoModel = False,
    export: options.Export = None,
) -> int:
    """Vary any value over several seeds, and give means with confidence intervals.

    After an interruption, the same command goes on where it stopped. A missed guarantee is a finding here: it
    exits with 0, or with 3 if a run proves nothing.
    """
    from p4qos._cli import show, terminal
    from p4qos._results.sweep_table import SweepTable
    from p4qos._runs.cancelling import refuse_jobs_with_cluster
    from p4qos._runs.cluster import connected
    from p4qos._runs.run import Plan, Request, to_a_verdict
    from p4qos._runs.sweep import Sweep

    refuse_jobs_with_cluster(jobs, cluster)
    sweep = Sweep(
        Request(scenario, target.value, seed, tuple(settings or ()), law, program, tofino_model, clock),
        vary or (),
        seeds,
    )
    folder = out or sweep.default_folder()
    console = terminal.console()

    def work(plans: list[Plan]) -> SweepTable:
        done = len(sweep) - len(sweep.missing(plans, folder))
        console.print(
            f"{len(sweep)} runs into {folder}" + (f"; {done} already done" if done else ""), soft_wrap=True
        )
        with (
            connected(cluster) as executor,
            terminal.progress(plans[0].scenario.name, len(sweep), "runs") as progress,
        ):
            return sweep.execute(plans, folder, jobs, progress, executor)

    chosen = sweep.plans_for(folder, elsewhere=cluster is not None)
    show.show_plan(console, chosen[0])
    try:
        table = to_a_verdict(chosen, work, show.warn)
    except KeyboardInterrupt:
        show.warn("interrupted; the same command goes on from here")
        raise
    show.show_rows(console, table.figures())
    show.show_rows(console, table.flows())
    show.show_rows(console, table.guarantees())
    console.print(f"\n{table.points.method()}")
    console.print(f"Report: {folder / 'sweep.html'}", soft_wrap=True)
    show.export_plots(console, table.charts().values(), folder / "plots", export, str(table.venue))
    return 3 if table.proves_nothing else 0
