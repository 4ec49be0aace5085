"""From the command line's account of the switches to their runners."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from p4qos._control.commands import Listener
from p4qos._control.paths.ledger import Ledger
from p4qos._control.steering import Steering
from p4qos._errors import RunError
from p4qos._laws.base import Law
from p4qos._linux.htb import HtbScheduler
from p4qos._pipeline.program import Program
from p4qos._policy.budgets import Way
from p4qos._policy.model import Policy
from p4qos._policy.scenario import End
from p4qos._targets.attachment import Attachment
from p4qos._targets.p4runtime.driver import P4RuntimeDriver
from p4qos._targets.p4runtime.election import Role
from p4qos._targets.p4runtime.endpoint import Endpoint, Tls
from p4qos._targets.p4runtime.preview import preview
from p4qos._targets.runner import Runner


class Switches:
    def __init__(
        self,
        attachments: Sequence[Attachment],
        tls: Tls | None,
        program: Program,
        law: type[Law] | None,
        role: Role,
        ways: Sequence[Way] = (),
    ) -> None:
        self._endpoints = {each: Endpoint(each.address, each.device_id, tls) for each in attachments}
        self._program = program
        self._law = law
        self._role = role
        self._ways = ways
        self._ledger = Ledger.of_switches([each.layout for each in attachments], ways, strict=True)

    def warnings(self, policy: Policy) -> list[str]:
        found = [endpoint.warning for endpoint in self._endpoints.values() if endpoint.warning]
        for each in self._endpoints:
            if each.ports_are_guessed:
                listed = ",".join(map(str, each.ports))
                found.append(f"{each.name} is taken to have the ports {listed}; name them with --ports")
            if not each.loops:
                found.append(f"{each.name} has no queue loop, so none of its ports has guarantees")
        known = {key for a in self._endpoints for port in a.ports for key in (str(port), f"{a.name}:{port}")}
        for key, _ in policy.ports:
            if key not in known:
                found.append(f"the policy has settings for port {key}, which no --switch and --ports name")
        if any(each.has_path_budget for each in policy.classes):
            found += self._about_ways()
        return found

    def _about_ways(self) -> Iterator[str]:
        steered = [each.name for each in self._endpoints]
        ends = [end for way in self._ways for hop in way.hops for end in hop]
        if not ends:
            which = f"each of {', '.join(steered)} and no other" if steered[1:] else f"{steered[0]} alone"
            yield f"path budgets are divided as if every packet crossed {which}; name the ways with --path"
            return
        if others := dict.fromkeys(end.name for end in ends if end.node not in steered):
            yield (
                f"parts of the path budgets are set aside for {', '.join(others)}, which this controller "
                "does not steer; give theirs the same policy and --path"
            )
        for each in self._endpoints:
            for loop in (loop for loop in each.loops if End(each.name, loop.port) not in ends):
                yield f"{each.name}:{loop.port} is on no --path, so it has each path budget to itself"

    @contextmanager
    def runners(self, policy: Policy, listener: Listener) -> Iterator[list[Runner]]:
        if not any(each.loops for each in self._endpoints):
            raise RunError(
                "there is no queue loop to steer",
                fix="make one with `p4qos loop up PORT`, or say where it is with --manage and --netns",
            )
        with ExitStack() as stack:
            runners = []
            for each, endpoint in self._endpoints.items():
                devices = {loop.port: loop.device for loop in each.loops}
                scheduler = stack.enter_context(HtbScheduler(devices, netns=each.netns))
                driver = P4RuntimeDriver(
                    each.layout, endpoint, scheduler, self._program, self._role, ledger=self._ledger
                )
                runners.append(Runner(policy, driver, law=self._law, listener=listener))
            yield runners

    def dry_run(self, policy: Policy) -> Iterator[str]:
        """Reports on every switch that answers, and then raises for one that did not."""
        failure = None
        for each, endpoint in self._endpoints.items():
            steering = Steering(policy, each.layout, law=self._law, ledger=self._ledger)
            try:
                lines = asyncio.run(preview(steering, endpoint, self._program))
            except RunError as error:
                failure = failure or error
            else:
                yield f"{each.name} at {each.address}"
                yield from (f"  {line}" for line in lines)
        if failure is not None:
            raise failure
