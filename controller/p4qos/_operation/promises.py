"""Sets each guarantee beside its measurement over the last few seconds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from p4qos._operation.monitor import PortView, Recent
from p4qos._policy.model import JUDGED_DROPS, JUDGED_FRAME_TIMES, GuaranteeKind, Policy, Ratio

#: `idle`: the traffic does not put the guarantee to the test. `unavailable`: there are no samples.
State = Literal["held", "missed", "relaxed", "idle", "unavailable"]


@dataclass(frozen=True)
class Promise:
    class_name: str
    kind: GuaranteeKind
    promised: float
    other: str  # the class that a ratio is taken to
    measured: float | None
    state: State


def promises(view: PortView) -> Iterator[Promise]:
    for index, each in enumerate(view.policy.classes):
        stated: dict[GuaranteeKind, float | Ratio | None] = {
            "max_delay": view.policy.delay_bounds_s[index],
            "max_loss": each.max_loss,
            "min_rate": each.min_rate_bps,
            "delay": each.delay,
            "loss": each.loss,
            "rate": each.rate,
        }
        for kind, value in stated.items():
            if value is None:
                continue
            promised, other = (value.factor, value.of) if isinstance(value, Ratio) else (value, "")
            measured: float | None = None
            state: State = "unavailable"
            if view.recent is not None:
                if isinstance(value, Ratio):
                    measured, held = _ratio(view.policy, view.recent, kind, index, value)
                else:
                    measured, held = _bound(view.policy, view.recent, kind, index, value)
                state = "idle" if held is None else "held" if held else "missed"
                if not held and (each.name, kind) in view.recent.relaxed:
                    state = "relaxed"
            yield Promise(each.name, kind, promised, other, measured, state)


def figure(recent: Recent, kind: str, index: int) -> float | None:
    """A class's mean `delay`, its `loss` or its `rate`, or None where there was nothing to measure."""
    sums = recent.sums
    above, below = {
        "delay": (sums["delay_sum_s"][index], sums["sent_packets"][index]),
        "loss": (sums["dropped_packets"][index], sums["offered_packets"][index]),
        "rate": (8 * sums["sent_bytes"][index], recent.seconds),
    }[kind]
    return float(above / below) if below > 0 else None


def _bound(
    policy: Policy, recent: Recent, kind: str, index: int, bound: float
) -> tuple[float | None, bool | None]:
    if kind == "max_delay":
        measured = float(recent.delay_max_s[index]) if recent.sums["sent_packets"][index] else None
    else:
        measured = figure(recent, "loss" if kind == "max_loss" else "rate", index)
    if measured is None or not recent.sums["offered_packets"][index]:
        return measured, None
    if kind == "min_rate":
        # What still waits in the queue has not been refused.
        due_bytes = recent.sums["offered_bytes"][index] - recent.sample.backlog_bytes[index]
        floor = min(bound, 8 * float(due_bytes) / recent.seconds)
        return measured, measured >= (1 - policy.tolerance.min_rate) * floor
    return measured, measured <= bound


def _ratio(
    policy: Policy, recent: Recent, kind: str, index: int, ratio: Ratio
) -> tuple[float | None, bool | None]:
    other = policy.names.index(ratio.of)
    mine, theirs = figure(recent, kind, index), figure(recent, kind, other)
    if mine is None or theirs is None:
        return None, None
    measured = mine / theirs if theirs else None
    sums, pair = recent.sums, [index, other]
    fair_other = (mine + theirs) / (1 + ratio.factor)
    fair = (ratio.factor * fair_other, fair_other)
    if kind == "delay":
        frame_s = 8 * sums["sent_bytes"].sum() / sums["sent_packets"].sum() / policy.link.rate_bps
        is_tested = min(fair) >= JUDGED_FRAME_TIMES * frame_s
    elif kind == "loss":
        is_tested = min(fair * sums["offered_packets"][pair]) >= JUDGED_DROPS
    else:
        is_tested = min(fair) > 0 and all(8 * sums["offered_bytes"][pair] / recent.seconds >= fair)
    if not is_tested:
        return measured, None
    tolerance: float = getattr(policy.tolerance, kind)
    return measured, measured is not None and abs(measured / ratio.factor - 1) <= tolerance
