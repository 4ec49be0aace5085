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
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Runs at once on sim; by default one for each core."),
    ] = None,
    target: options.Target = options.AUTO,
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
    from p4qos._runs.run import Request
    from p4qos._runs.sweep import Sweep

    sweep = Sweep(
        Request(scenario, target.value, seed, tuple(settings or ()), law, program, tofino_model),
        vary or (),
        seeds,
    )
    out = out or sweep.default_folder()
    console = terminal.console()
    show.show_plan(console, sweep.first)
    done = len(sweep) - len(sweep.missing(out))
    console.print(
        f"{len(sweep)} runs into {out}" + (f"; {done} already done" if done else ""), soft_wrap=True
    )
    try:
        with terminal.progress(sweep.first.scenario.name, len(sweep), "runs") as progress:
            table = sweep.execute(out, jobs, progress)
    except KeyboardInterrupt:
        show.warn("interrupted; the same command goes on from here")
        raise
    show.show_rows(console, table.figures())
    show.show_rows(console, table.guarantees())
    console.print(f"\n{table.method()}")
    console.print(f"Report: {out / 'sweep.html'}", soft_wrap=True)
    show.export_plots(console, table.charts().values(), out / "plots", export, sweep.first.target)
    return 3 if table.proves_nothing else 0
