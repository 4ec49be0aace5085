"""Decides whether a run in a lab measured the policy, or only the limits of the machine."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from p4qos._lab.accounts import Account
from p4qos._lab.reports import Reports
from p4qos._lab.traffic import TrafficPlan
from p4qos._policy.scenario import Scenario
from p4qos._promises.measurements import WINDOW_S

SOURCE_SHORTFALL = 0.02  # of a source's bytes
HOST_LOSS = 0.005  # of the packets offered to a port
IDLE_LINK = 0.05  # of the run, with packets waiting
SLOW_PASSES = 0.10, 0.005  # this share of the packets may spend this many seconds in the switch itself
LATE_ON_CABLES = 0.10  # of the delay line's frames, by more than 5 ms
SLOW_CONTROL = 1.5  # times the interval, on average
LATE_CHANGE_S = 0.1  # from its time until every switch has all of it
_FEW_PACKETS = 10  # so many prove nothing about the machine, however short the run
_CLEAR_AFTER_S = 1.0  # a shorter stretch says too little about the rest of the run
_HEADROOM = 0.5
_ROUNDING_S = 0.001


class _Strain(NamedTuple):
    what: str
    kept: float  # the fraction of the load that the machine did carry


class Fault(NamedTuple):
    """A reason why the run proves nothing."""

    cause: str
    fix: str  # what would work
    is_the_hosts: bool = False

    def __str__(self) -> str:
        return f"{self.cause}. {self.fix}"


def faults(
    scenario: Scenario,
    plan: TrafficPlan,
    reports: Reports,
    accounts: Sequence[Account],
    intervals: Mapping[str, Mapping[str, float | None]],
    *,
    real_time: bool = True,
) -> list[Fault]:
    otherwise = ", stop other work, or use --clock virtual" if real_time else ""
    cut_short = reports.value("ran") < scenario.duration_s - _ROUNDING_S
    found = [] if cut_short else list(_silent_sources(scenario, plan, reports))
    sources = list(_slow_sources(reports))
    network = list(_slow_tools(reports))
    for account in accounts:
        network += _slow_port(account, reports.value("ran"), bool(plan.tcp or plan.green), real_time)
    if cut_short:
        network.append(_Strain(f"the run was ended after {reports.value('ran'):.1f} s", 1))
    if strains := sources + network:
        # What the sources did not send never tested the switch, so the two shortfalls multiply.
        kept = math.prod(min((each.kept for each in group), default=1) for group in (sources, network))
        scale = _round_down(kept * _HEADROOM)
        link_mbit = scenario.policy.link.rate_bps * scale / 1e6
        cause = "this machine" if real_time else "the guest"
        cause += f" was too slow for the scenario: {'; '.join(each.what for each in strains)}"
        fix = f"Scale the link and every source by {scale:g} (a link of {link_mbit:g} Mbit/s)"
        return [*found, Fault(cause, fix + otherwise, real_time)]
    return found + [
        Fault(cause, fix + otherwise, real_time) for cause, fix in _slow_control(scenario, intervals)
    ]


def late_changes(scenario: Scenario, lags_s: Sequence[float], *, real_time: bool) -> Iterator[Fault]:
    """A policy is judged from its time on, which is fair only if the switches had it by then."""
    for change, lag_s in zip_longest(scenario.changes, lags_s):
        if lag_s is None or lag_s > LATE_CHANGE_S:
            how = "was not made" if lag_s is None else f"took effect {lag_s * 1e3:.0f} ms late"
            fix = "Space the changes out" + ", stop other work, or use --clock virtual" * real_time
            yield Fault(f"the change at {change.at_s:g} s {how}", fix, real_time)
            return


def beyond_saving(scenario: Scenario, accounts: Sequence[Account], time_s: float) -> Iterator[str]:
    """What would make a real-time run invalid even if, from `time_s` on, the machine kept perfect time.

    Each class is taken to go on at its rate so far. The traffic generator judges its sources likewise.
    """
    duration_s, interval_s = scenario.duration_s, _mean_interval_s(scenario)
    if not _CLEAR_AFTER_S <= time_s < duration_s:
        return
    for account in accounts:
        taps = account.taps
        if taps.busy_s - taps.work_s > IDLE_LINK * duration_s:
            yield _idle_link(account).what
        if account.steps + 1 + (duration_s - time_s) / interval_s < duration_s / interval_s / SLOW_CONTROL:
            yield _slow_steps(taps.name, time_s / (account.steps + 1), interval_s)
        first_s = np.minimum(taps.first_s, time_s)
        in_the_end = taps.sent * (duration_s - first_s) / np.maximum(time_s - first_s, _ROUNDING_S)
        share, limit_s = SLOW_PASSES
        if taps.passes_over(limit_s) > max(share * in_the_end.sum(), _FEW_PACKETS):
            yield _slow_passes(account)
        else:
            yield from (strain.what for strain in _stalls(account, in_the_end))


def _round_down(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(max(value, 1e-6)))
    return max(step for step in (1, 2, 5) if step == 1 or step * power <= value) * power


def _silent_sources(scenario: Scenario, plan: TrafficPlan, reports: Reports) -> Iterator[Fault]:
    ran = {int(source) for source, _, sent_bytes in reports.rows("source") if sent_bytes}
    errors: dict[int, int] = {}
    rows = reports.rows("tcp") + reports.rows("green")
    for flow, (started, error, *_) in zip(plan.tcp + plan.green, rows, strict=True):
        ran |= {flow.source} if started else set()
        errors |= {flow.source: int(error)} if error else {}
    for index, source in enumerate(scenario.traffic):
        name = f"traffic.{index} ({source.kind})"
        if index in errors:
            yield Fault(
                f"{name} could not run all its flows: {os.strerror(errors[index])}", "Check its ports"
            )
        elif index not in ran:
            yield Fault(f"{name} sent nothing", "Start it earlier, raise its rate, or make the run longer")


def _slow_sources(reports: Reports) -> Iterator[_Strain]:
    if (pace := reports.value("pace")) != 1:
        yield _Strain(f"the sources kept only {pace:.1%} of their rates", min(pace, 1))
        return
    for source, due_bytes, sent_bytes in reports.rows("source"):
        if sent_bytes < due_bytes * (1 - SOURCE_SHORTFALL):
            kept = sent_bytes / due_bytes
            yield _Strain(f"traffic.{source:.0f} ran at {kept:.1%} of its declared rate", kept)


def _slow_tools(reports: Reports) -> Iterator[_Strain]:
    if missed := reports.value("observed") + reports.value("sinks"):
        yield _Strain(f"the taps missed {missed:.0f} frames", 1)
    for frames, late, lost in reports.rows("delayed"):
        if lost > max(frames * HOST_LOSS, _FEW_PACKETS):
            yield _Strain(f"the delay line lost {lost:.0f} frames", frames / (frames + lost))
        elif late > max(frames * LATE_ON_CABLES, _FEW_PACKETS):
            yield _Strain(f"the delay line was late with {late / frames:.0%} of its frames", 1)


def _slow_port(account: Account, ran_s: float, elastic: bool, real_time: bool) -> Iterator[_Strain]:
    taps, offered = account.taps, int(account.offered.sum())
    if account.lost_unseen > max(offered * HOST_LOSS, _FEW_PACKETS):
        lost = account.lost_unseen / offered
        yield _Strain(f"{lost:.1%} of the packets for {taps.name} were lost outside the P4 program", 1 - lost)
    else:
        yield from _harm_by_the_host(account)
    # One such stall is enough to miss a floor, however long the run.
    has_floors = any(each.min_rate_bps for policy in taps.in_force.policies for each in policy.classes)
    if has_floors and (stall_s := taps.passes_s(1)) > WINDOW_S:
        yield _Strain(f"the switch held a packet for {taps.name} for {stall_s:.1f} s or more", 1)
    if taps.busy_s - taps.work_s > IDLE_LINK * ran_s:
        yield _idle_link(account)
    share, limit_s = SLOW_PASSES
    if taps.passes_s(1 - share) > limit_s:
        # TCP slows down to what the switch can do, so there the link's use is the measure of that.
        yield _Strain(_slow_passes(account), min(taps.work_s / ran_s, 1) if elastic else 1)
    elif real_time:
        yield from _stalls(account, taps.sent)


def _harm_by_the_host(account: Account) -> Iterator[_Strain]:
    """What is too little to count for the whole port can still decide one class's verdict."""
    taps = account.taps
    if not account.lost_unseen:
        return
    in_force = taps.in_force
    for each in dict.fromkeys(
        each for turn in in_force.first_turns for each in in_force.policies[turn].classes
    ):
        at = in_force.names.index(each.name)
        lost, sent, dropped = account.lost_by_class[at], taps.sent[at], taps.dropped[at]
        floor_allows = taps.policy.tolerance.min_rate if each.min_rate_bps else None
        for share in (each.max_loss, each.max_path_loss, floor_allows):
            if share is not None and dropped > share * (sent + dropped) >= dropped - lost:
                yield _Strain(
                    f"{lost} packets of {each.name} at {taps.name} were lost outside the P4 program", 1
                )
                break


def _idle_link(account: Account) -> _Strain:
    kept = account.taps.work_s / account.taps.busy_s
    return _Strain(f"{account.taps.name} sent at {kept:.0%} of its rate while packets waited", kept)


def _slow_passes(account: Account) -> str:
    share = SLOW_PASSES[0]
    spent_ms = account.taps.passes_s(1 - share) * 1e3
    return f"{share:.0%} of the packets for {account.taps.name} spent {spent_ms:.0f} ms in the switch"


def _stalls(account: Account, in_the_end: NDArray[Any]) -> Iterator[_Strain]:
    """`in_the_end` is how many packets each class will have sent."""
    taps = account.taps
    share = taps.policy.tolerance.late_share(real_time=True)
    through_stalls = (taps.late > share * in_the_end) & (taps.late - taps.late_by_stall <= share * taps.sent)
    for index in np.flatnonzero(through_stalls):
        name = taps.policy.names[index]
        yield _Strain(f"{name} missed its delay bound at {taps.name} only through stalls of the switch", 1)


def _slow_control(
    scenario: Scenario, intervals: Mapping[str, Mapping[str, float | None]]
) -> Iterator[tuple[str, str]]:
    wanted_s = _mean_interval_s(scenario)
    for switch, summary in intervals.items():
        ports = sum(end.node == switch for end in scenario.topology.managed)
        mean_s = scenario.duration_s * ports / ((summary["count"] or 0) + ports)
        if mean_s > SLOW_CONTROL * wanted_s:
            yield _slow_steps(switch, mean_s, wanted_s), f"Set policy.interval to {math.ceil(mean_s * 2e3)}ms"


def _mean_interval_s(scenario: Scenario) -> float:
    spans_s = np.diff([0, *(change.at_s for change in scenario.changes), scenario.duration_s])
    return scenario.duration_s / float(spans_s @ [1 / policy.interval_s for policy in scenario.policies])


def _slow_steps(place: str, mean_s: float, wanted_s: float) -> str:
    return f"the controller steered {place} every {mean_s * 1e3:.1f} ms, not {wanted_s * 1e3:g}"
