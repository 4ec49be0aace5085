"""Chooses the target and the clock that scenarios run on, and where they go if the host is too slow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from p4qos._errors import Error, InputError, RunError
from p4qos._known_targets import AUTO, BMV2, CLOCKS, EMBEDDED, ON_SIM, RUNNABLE, SIM, Venue
from p4qos._lab import probe
from p4qos._policy.registry import refuse_qdiscs
from p4qos._policy.scenario import Scenario


class Choice(NamedTuple):
    venue: Venue
    reason: str
    spare: Venue | None = None  # only if the user named neither the target nor the clock


def choose(target: str, clock: str | None, scenarios: Sequence[Scenario]) -> Choice:
    """One choice for all the scenarios, so that their results can stand side by side."""
    if target not in (AUTO, *RUNNABLE):
        raise InputError(f"there is no target {target!r}", fix=f"use auto, {', '.join(RUNNABLE)}")
    if clock not in (None, *CLOCKS):
        raise InputError(f"there is no clock {clock!r}", fix=f"use {' or '.join(CLOCKS)}")
    if target == SIM.name:
        if clock == "real":
            raise InputError("sim has only a virtual clock", fix="leave out --clock, or name another target")
        _require(ON_SIM, scenarios)
        return Choice(ON_SIM, "as asked")
    switch, reason = (target, "as asked") if target != AUTO else best_switch()
    venue = Venue(switch, "virtual" if clock == "virtual" else "real")
    if target != AUTO or clock is not None:
        _require(venue, scenarios)
        return Choice(venue, reason)

    spare = spare_for(switch, scenarios)
    try:
        if obstacle := probe.namespaces() or probe.devices():
            raise RunError(f"no real-time lab can run here: {obstacle.cause}", fix=obstacle.fix)
        _require(venue, scenarios)
    except Error as error:
        if spare is not None:
            return Choice(spare, f"{error.cause}{advice(spare, scenarios)}")
        if _suit_a_guest(scenarios) and (missing := probe.guest_kernel()):
            error.fix = f"{error.fix}; or for a virtual clock, {missing.fix}"
        raise
    return Choice(venue, reason, spare)


def best_switch() -> tuple[str, str]:
    """For a lab, and why."""
    if obstacle := probe.bmv2():
        return EMBEDDED.name, obstacle.cause
    return BMV2.name, f"{BMV2.executable} is installed"


def spare_for(switch: str, scenarios: Sequence[Scenario]) -> Venue | None:
    """The fastest that can run them all without a real clock."""
    for venue in (ON_SIM, Venue(switch, "virtual")):
        try:
            _require(venue, scenarios)
        except Error:
            continue
        return venue
    return None


def advice(spare: Venue, scenarios: Sequence[Scenario]) -> str:
    """What a user should know of where `auto` went, as the end of a sentence."""
    if spare != ON_SIM:
        return "; the scenario needs Linux itself"
    if not _suit_a_guest(scenarios):
        return ""
    has_tcp = any(source.kind in ("tcp", "web") for each in scenarios for source in each.traffic)
    first = "run `p4qos kernel build` once and " if probe.guest_kernel() else ""
    return f"; for Linux's own {'TCP' if has_tcp else 'queues'}, {first}add --clock virtual"


def _suit_a_guest(scenarios: Sequence[Scenario]) -> bool:
    try:
        for scenario in scenarios:
            probe.require_traffic(Venue(EMBEDDED.name, "virtual"), scenario)
    except Error:
        return False
    return True


def _require(venue: Venue, scenarios: Sequence[Scenario]) -> None:
    if venue == ON_SIM:
        from p4qos._targets.sim.closed_loop import require_models

        for scenario in scenarios:
            for policy in scenario.policies:
                refuse_qdiscs(policy, SIM.name)
            require_models(scenario)
    else:
        probe.require(venue, scenarios)
