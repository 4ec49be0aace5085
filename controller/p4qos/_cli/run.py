"""`p4qos run`."""

from p4qos._cli import options


def command(
    scenario: options.Scenario,
    target: options.Target = options.AUTO,
    clock: options.Clock = None,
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
    from p4qos._results.saved import EXIT_STATUS, Results
    from p4qos._runs.cancelling import refuse_service_with_law
    from p4qos._runs.run import Plan, Request, execute, prepare, to_a_verdict

    refuse_service_with_law(law, settings or ())
    plan = prepare(
        Request(scenario, target.value, seed, tuple(settings or ()), law, program, tofino_model, clock)
    )
    folder = out or default_folder(plan.scenario.name)
    console = terminal.console()
    show.show_plan(console, plan)

    def work(plans: list[Plan]) -> Results:
        with terminal.progress(plan.scenario.name, plan.scenario.duration_s, "s") as progress:
            return execute(plans[0], folder, packets=packets, progress=progress)

    results = to_a_verdict([plan], work, show.warn)
    show.show_results(console, results, folder)
    return EXIT_STATUS[results.verdict]
