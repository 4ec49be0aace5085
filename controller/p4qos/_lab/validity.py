"""Decides whether a real-time run measured the policy, or only the limits of the machine."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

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
_FEW_PACKETS = 10  # so many prove nothing about the machine, however short the run
_HEADROOM = 0.5
_ROUNDING_S = 0.001


class _Strain(NamedTuple):
    what: str
    kept: float  # the fraction of the load that the machine did carry


def faults(
    scenario: Scenario,
    plan: TrafficPlan,
    reports: Reports,
    accounts: Sequence[Account],
    intervals: Mapping[str, Mapping[str, float | None]],
) -> list[str]:
    """The reasons why the run proves nothing, each with what would work."""
    cut_short = reports.value("ran") < scenario.duration_s - _ROUNDING_S
    found = [] if cut_short else list(_silent_sources(scenario, plan, reports))
    sources = list(_slow_sources(reports))
    network = list(_slow_tools(reports))
    for account in accounts:
        network += _slow_port(account, reports.value("ran"), elastic=bool(plan.tcp or plan.green))
    if cut_short:
        network.append(_Strain(f"the run was ended after {reports.value('ran'):.1f} s", 1))
    if strains := sources + network:
        # What the sources did not send never tested the switch, so the two shortfalls multiply.
        kept = math.prod(min((each.kept for each in group), default=1) for group in (sources, network))
        scale = _round_down(kept * _HEADROOM)
        found.append(
            f"this machine was too slow for the scenario: {'; '.join(each.what for each in strains)}. "
            f"Scale the link and every source by {scale:g} "
            f"(a link of {scenario.policy.link.rate_bps * scale / 1e6:g} Mbit/s), or stop other work"
        )
    else:
        found += _slow_control(scenario, intervals)
    return found


def _round_down(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(max(value, 1e-6)))
    return max(step for step in (1, 2, 5) if step == 1 or step * power <= value) * power


def _silent_sources(scenario: Scenario, plan: TrafficPlan, reports: Reports) -> Iterator[str]:
    ran = {int(source) for source, _, sent_bytes in reports.rows("source") if sent_bytes}
    errors: dict[int, int] = {}
    rows = reports.rows("tcp") + reports.rows("green")
    for flow, (started, error, *_) in zip(plan.tcp + plan.green, rows, strict=True):
        ran |= {flow.source} if started else set()
        errors |= {flow.source: int(error)} if error else {}
    for index, source in enumerate(scenario.traffic):
        name = f"traffic.{index} ({source.kind})"
        if index in errors:
            yield f"{name} could not run all its flows: {os.strerror(errors[index])}. Check its ports"
        elif index not in ran:
            yield f"{name} sent nothing. Start it earlier, raise its rate, or make the run longer"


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


def _slow_port(account: Account, ran_s: float, elastic: bool) -> Iterator[_Strain]:
    taps, offered = account.taps, int(account.offered.sum())
    if account.lost_unseen > max(offered * HOST_LOSS, _FEW_PACKETS):
        lost = account.lost_unseen / offered
        yield _Strain(f"{lost:.1%} of the packets for {taps.name} were lost outside the P4 program", 1 - lost)
    else:
        yield from _harm_by_the_host(account)
    # One such stall is enough to miss a floor, however long the run.
    if any(each.min_rate_bps for each in taps.policy.classes) and (stall_s := taps.passes_s(1)) > WINDOW_S:
        yield _Strain(f"the switch held a packet for {taps.name} for {stall_s:.1f} s or more", 1)
    if taps.busy_s - taps.work_s > IDLE_LINK * ran_s:
        kept = taps.work_s / taps.busy_s
        yield _Strain(f"{taps.name} sent at {kept:.0%} of its rate while packets waited", kept)
    share, limit_s = SLOW_PASSES
    if (passes_s := taps.passes_s(1 - share)) > limit_s:
        # TCP slows down to what the switch can do, so there the link's use is the measure of that.
        kept = min(taps.work_s / ran_s, 1) if elastic else 1
        spent = f"spent {passes_s * 1e3:.0f} ms in the switch"
        yield _Strain(f"{share:.0%} of the packets for {taps.name} {spent}", kept)
        return
    allowed = taps.sent * taps.policy.tolerance.late_share(real_time=True)
    for name, late, stalled, most in zip(
        taps.policy.names, taps.late, taps.late_by_stall, allowed, strict=True
    ):
        if late > most >= late - stalled:
            yield _Strain(
                f"{name} missed its delay bound at {taps.name} only through stalls of the switch", 1
            )


def _harm_by_the_host(account: Account) -> Iterator[_Strain]:
    """What is too little to count for the whole port can still decide one class's verdict."""
    taps = account.taps
    if not account.lost_unseen:
        return
    for each, lost, sent, dropped in zip(
        taps.policy.classes, account.lost_by_class, taps.sent, taps.dropped, strict=True
    ):
        floor_allows = taps.policy.tolerance.min_rate if each.min_rate_bps else None
        for share in (each.max_loss, floor_allows):
            if share is not None and dropped > share * (sent + dropped) >= dropped - lost:
                yield _Strain(
                    f"{lost} packets of {each.name} at {taps.name} were lost outside the P4 program", 1
                )
                break


def _slow_control(scenario: Scenario, intervals: Mapping[str, Mapping[str, float | None]]) -> Iterator[str]:
    wanted_s = scenario.policy.interval_s
    for switch, summary in intervals.items():
        ports = sum(end.node == switch for end in scenario.topology.managed)
        mean_s = scenario.duration_s * ports / ((summary["count"] or 0) + ports)
        if mean_s > SLOW_CONTROL * wanted_s:
            yield (
                f"the controller steered {switch} every {mean_s * 1e3:.1f} ms, not {wanted_s * 1e3:g}. "
                f"Set policy.interval to {math.ceil(mean_s * 2e3)}ms, or stop other work"
            )
