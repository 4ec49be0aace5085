"""Opens Mininet's prompt on a scenario's network, with its policy in force and none of its traffic."""

from __future__ import annotations

import signal
import subprocess
from contextlib import suppress
from dataclasses import replace

from p4qos._errors import RunError
from p4qos._known_targets import Venue
from p4qos._lab.job import Job, Needs, pack_law
from p4qos._lab.launch import launch
from p4qos._lab.peers import for_the_switches
from p4qos._lab.probe import has_ipv6, require
from p4qos._laws.base import Law
from p4qos._pipeline.program import Program
from p4qos._policy.scenario import Scenario


def open_shell(
    scenario: Scenario, target: str, *, program: Program | None = None, law: type[Law] | None = None
) -> None:
    """The prompt has this process's terminal until the user leaves it."""
    scenario = replace(scenario, traffic=())
    require(Venue(target, "real"), [scenario])
    scenario = for_the_switches(scenario, law)
    needs = Needs(ipv6_hosts=frozenset(host.name for host in scenario.topology.hosts if has_ipv6()))
    failure = None
    with (
        launch(Job(scenario, target, program, pack_law(law), needs)) as (command, fds, messages, theirs),
        subprocess.Popen(command, pass_fds=fds) as lab,
    ):
        theirs.close()
        before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command at the prompt
        try:
            with suppress(EOFError):
                failure = messages.recv()
            lab.wait()
        finally:
            lab.terminate()
            signal.signal(signal.SIGINT, before)
    if failure is not None:
        raise failure
    if lab.returncode == 128 + signal.SIGINT:
        raise KeyboardInterrupt
    if lab.returncode:
        raise RunError(f"the lab ended with status {lab.returncode}")
