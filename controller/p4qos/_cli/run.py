"""`p4qos run`."""

from p4qos._cli import options


def command(
    scenario: options.Scenario,
    target: options.Target = options.AUTO,
    out: options.Out = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    packets: options.Packets = False,
    law: options.LawFile = None,
    program: options.ProgramFolder = None,
    tofino_model: options.TofinoModel = False,
) -> int:
    """Run a scenario, judge every guarantee, and write the results.

    Exits with 0 if every guarantee held, 1 if one was missed, and 3 if the run proves nothing.
    """
    from p4qos._cli import show, terminal
    from p4qos._results.folder import default_folder
    from p4qos._results.saved import EXIT_STATUS
    from p4qos._runs.cancelling import refuse_service_with_law
    from p4qos._runs.run import Request, execute, prepare

    refuse_service_with_law(law, settings or ())
    plan = prepare(Request(scenario, target.value, seed, tuple(settings or ()), law, program, tofino_model))
    out = out or default_folder(plan.scenario.name)
    console = terminal.console()
    show.show_plan(console, plan)
    with terminal.progress(plan.scenario.name, plan.scenario.duration_s, "s") as progress:
        results = execute(plan, out, packets=packets, progress=progress)
    show.show_results(console, results, out)
    return EXIT_STATUS[results.verdict]
