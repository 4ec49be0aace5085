"""A scenario's `trace` to changes of a link's rate."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from p4qos._policy.formats.scenario import MAX_CHANGES, ChangeSection, ScenarioSection, TraceSection
from p4qos._policy.formats.values import MAX_RATE_BPS
from p4qos._policy.reading.files import data_file
from p4qos._policy.reading.overrides import OPTION, replacement
from p4qos._policy.reading.rate_trace import read_trace
from p4qos._policy.reading.tree import Budget, adopt, quote, suggest
from p4qos._policy.reading.units import rounded, show_fraction, show_rate, show_time
from p4qos._policy.scenario import Topology


def trace_file(trace: TraceSection) -> Path:
    return data_file(trace.file, trace.place("file"))


def trace_changes(section: ScenarioSection, topology: Topology, notes: list[str]) -> Iterator[ChangeSection]:
    """Warnings are added to `notes`."""
    keys = [key for change in section.changes or () for key in change.set]
    count = len(section.changes or ())
    for trace in section.trace or ():
        key, place = _key(trace, topology), trace.place("file")
        _refuse_rivals(section, trace, key, keys)
        keys.append(key)
        steps = _steps(trace, section.duration, MAX_CHANGES - count, notes)
        count += len(steps)
        for at_s, rate_bps in steps:
            change = {"at": f"{at_s:.9f}s", "set": {key: show_rate(rate_bps)}}
            yield ChangeSection.read(adopt(change, place, Budget()), place)


def _key(trace: TraceSection, topology: Topology) -> str:
    if trace.port is None:
        return "policy.link.rate"
    managed = {end.name.casefold(): end.name for end in topology.managed}
    if trace.port.casefold() not in managed:
        cause = f"{quote(trace.port)} is not a managed port"
        raise trace.place("port").error(cause, suggest(trace.port, managed.values()))
    return f"policy.ports.{managed[trace.port.casefold()]}.link.rate"


def _refuse_rivals(section: ScenarioSection, trace: TraceSection, key: str, others: Sequence[str]) -> None:
    if rival := replacement(f"{key}=rate", [f"{other}=rate" for other in others]):
        cause = f"a change or another trace also sets {rival.partition('=')[0]}"
        raise trace.place().error(cause, "keep one of the two, or give each trace its own `port`")
    written = section.policy.link.place("rate")
    if trace.port is None and written.file.startswith(OPTION) and "rate" in written.file.casefold():
        raise written.error("the trace replaces this rate", "leave it out, or add --set trace=null")


def _steps(trace: TraceSection, duration_s: float, most: int, notes: list[str]) -> list[tuple[float, float]]:
    """A link cannot stand still, so an outage is a time at `min_rate`."""
    place = trace.place("file")
    recorded = read_trace(trace_file(trace), duration_s, trace.step, trace.time_unit, trace.rate_unit)
    steps: list[tuple[float, float]] = []
    raised_s, last_s, was_low = 0.0, 0.0, False
    for at_s, rate_bps in recorded:
        raised_s, last_s, was_low = raised_s + was_low * (at_s - last_s), at_s, rate_bps < trace.min_rate
        if rate_bps > MAX_RATE_BPS:
            raise place.error(f"the rate at {show_time(at_s)} is {show_rate(rate_bps)}", "check its unit")
        rate_bps = round(max(rate_bps, trace.min_rate))
        if not steps or steps[-1][1] != rate_bps:
            steps.append((at_s, rate_bps))
        if len(steps) > most:
            cause = f"the rate changes more often than the limit of {MAX_CHANGES:,} changes in a run"
            raise place.error(cause, "average it with a longer `step`, as in {file: ..., step: 200ms}")
    if raised_s := raised_s + was_low * (duration_s - last_s):
        share, least = show_fraction(rounded(raised_s / duration_s)), show_rate(trace.min_rate)
        notes.append(
            place.note(f"for {share} of the run the trace is under `min_rate`, so the link has {least}")
        )
    if not last_s:
        notes.append(
            place.note("only the trace's first rate falls within the run; check the unit of its times")
        )
    return steps
