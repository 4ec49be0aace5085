"""Makes a scenario's changes on the running switches, as `control` would on a reload."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence

from p4qos._control.in_force import InForce
from p4qos._laws.base import Decision, Sample
from p4qos._policy.scenario import Scenario
from p4qos._targets.runner import Runner, change_together


class Changes:
    def __init__(self, scenario: Scenario, runners: Sequence[Runner]) -> None:
        self._changes = scenario.changes
        self._runners = runners
        by_name = {runner.status.name: runner for runner in runners}
        self._ports = {
            end.name: (by_name[end.node], InForce(scenario, end)) for end in scenario.topology.managed
        }
        self._turns = {id(policy): turn for turn, policy in enumerate(scenario.policies)}
        #: For each that has been made, how long after its time the last switch had all of it.
        self.lags_s: list[float] = []

    async def make(self, start_s: float) -> None:
        """On the controller's thread. `start_s` is the start of traffic on the monotonic clock."""
        for change in self._changes:
            await asyncio.sleep(start_s + change.at_s - time.monotonic())
            await change_together(self._runners, change.policy)
            self.lags_s.append(max(time.monotonic() - start_s - change.at_s, 0.0))

    def check(self) -> None:
        """Raises before the run what a switch would refuse during it."""
        for change in self._changes:
            for runner in self._runners if not change.links_only else ():
                runner.check_policy(change.policy)

    def spread(self, port: str, sample: Sample, decision: Decision) -> tuple[Sample, Decision]:
        """A step of the policy that the port's switch has at this moment, by the classes of the whole run."""
        runner, in_force = self._ports[port]
        return in_force.spread(self._turns[id(runner.policy)], sample, decision)
