"""`p4qos compare`."""

from pathlib import Path
from typing import Annotated

import typer

from p4qos._cli import options
from p4qos._errors import InputError


def command(
    what: Annotated[
        list[str],
        typer.Argument(
            metavar="SCENARIO | DIR DIR...",
            help="One scenario to run under each service, or the folders of two or more saved runs.",
            autocompletion=options.scenario_names,
        ),
    ],
    services: Annotated[
        list[str] | None,
        typer.Option(
            "--services",
            "--service",
            metavar="NAME,NAME...",
            help="Services, or .py files with a law. By default the policy's own, fifo and priority.",
        ),
    ] = None,
    seeds: Annotated[
        int,
        typer.Option(
            metavar="N", min=1, help="With two or more, gives paired differences from the first service."
        ),
    ] = 1,
    jobs: options.Jobs = None,
    cluster: options.Cluster = None,
    target: options.Target = options.AUTO,
    clock: options.Clock = None,
    out: options.Out = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    packets: options.Packets = False,
    program: options.ProgramFolder = None,
    export: options.Export = None,
) -> int:
    """Put several services side by side on the same traffic and seed, or saved runs.

    A missed guarantee is a finding here: it exits with 0, or with 3 if a run proves nothing.
    """
    from p4qos._cli import show, terminal
    from p4qos._results.comparison import Comparison
    from p4qos._results.folder import default_folder
    from p4qos._runs.cancelling import refuse_jobs_with_cluster
    from p4qos._runs.cluster import connected
    from p4qos._runs.compare import compare_saved, compare_services, plan_services
    from p4qos._runs.run import Plan, Request, for_an_executor, to_a_verdict

    console = terminal.console()
    if len(what) > 1:
        runs_any = services or settings or packets or program or clock or jobs or cluster or seeds > 1
        if runs_any or seed is not None or target != options.AUTO:
            raise InputError(
                "saved runs are compared as they are, so only --out and --export apply",
                fix="to run services, name one scenario: p4qos compare quickstart --services fifo,red",
            )
        out = out or default_folder("compare")
        comparison = compare_saved(what, out)
    else:
        if Path(what[0], "summary.json").is_file():
            fix = f"name a second run, or {Path(what[0], 'summary.json')} to run it under other services"
            raise InputError("is only one saved run", file=what[0], fix=fix)
        names = [name.strip() for listed in services or () for name in listed.split(",") if name.strip()]
        plans = plan_services(
            Request(what[0], target.value, seed, tuple(settings or ()), None, program, clock=clock), names
        )
        refuse_jobs_with_cluster(jobs, cluster)
        every = list(plans.values()) if cluster is None else for_an_executor(list(plans.values()))
        name, total_s = every[0].scenario.name, every[0].scenario.duration_s * len(plans) * seeds
        show.show_plan(console, every[0])
        folder = out = out or default_folder(f"compare-{name}")

        def work(chosen: list[Plan]) -> Comparison:
            with connected(cluster) as executor, terminal.progress(name, total_s, "s") as progress:
                by_label = dict(zip(plans, chosen, strict=True))
                return compare_services(
                    by_label,
                    folder,
                    packets=packets,
                    progress=progress,
                    seeds=seeds,
                    jobs=jobs,
                    executor=executor,
                )

        comparison = to_a_verdict(every, work, show.warn)
    show.show_rows(console, comparison.figures())
    show.show_rows(console, comparison.differences())
    show.show_rows(console, comparison.guarantees())
    if method := comparison.method():
        console.print(f"\n{method}")
    for caution in comparison.cautions():
        show.warn(caution)
    console.print(f"\nReport: {out / 'compare.html'}", soft_wrap=True)
    show.export_plots(
        console, comparison.charts().values(), out / "plots", export, ", ".join(comparison.targets)
    )
    return 3 if comparison.proves_nothing else 0
