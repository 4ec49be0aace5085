"""Says of each value in a policy whether Tofino takes it exactly, rounds it, or cannot do it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from p4qos._control.flows.port import is_watched
from p4qos._control.virtual_queue import least_buffer_bytes, tick_shift
from p4qos._pipeline.flows import whole_buckets
from p4qos._pipeline.wire import ONE, SLOTS_PER_ROW, TICK_SHIFTS
from p4qos._policy.fields import tested
from p4qos._policy.model import FULL_FRAME_BYTES, HeavyHitters, Link, Policy, TrafficClass
from p4qos._policy.reading.units import show_fraction, show_number, show_rate, show_size, show_time
from p4qos._policy.registry import Service, having, load, services
from p4qos._policy.rules import expand
from p4qos._targets.tofino.chip import CLOCK_UNIT_US, LARGEST_WEIGHT, RULES, TOFINO1, TOFINO2, Chip

_CORE_PROFILE = "p4qos"
_SHORTEST_FRAME_BYTES = 60
_LEAST_LOSS_STEPS = 10  # the allowance is split between ingress and egress, and each part is rounded down
_WORD = 1 << 32


class Finding(NamedTuple):
    value: str
    verdict: Literal["exact", "rounded", "unsupported"]
    detail: str = ""

    def __str__(self) -> str:
        joint = " to " if self.verdict == "rounded" else ": "
        return f"{self.value}: {self.verdict}{joint + self.detail if self.detail else ''}"


@dataclass(frozen=True)
class Fit:
    chip: Chip
    findings: tuple[Finding, ...]

    @property
    def unsupported(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict == "unsupported"]

    @property
    def fits(self) -> bool:
        return not self.unsupported

    @property
    def lines(self) -> list[str]:
        return [f"chip: {self.chip.name}", *map(str, self.findings)]


def fit(policy: Policy, chip: Chip | None = None) -> Fit:
    """Without a chip: Tofino 1, unless the policy fits only Tofino 2."""
    if chip is None:
        first = fit(policy, TOFINO1)
        return first if first.fits or not (second := fit(policy, TOFINO2)).fits else second
    common = list(_port(replace(policy, ports=()), chip))
    findings = common + [
        finding._replace(value=f"port {name} {finding.value}")
        for name, local in policy.ports
        for finding in _port(local, chip)
        if finding not in common
    ]
    return Fit(chip, (*findings, *_wrappings(policy), *_profiles(policy), *_rules(policy)))


def _port(policy: Policy, chip: Chip) -> Iterator[Finding]:
    value = f"service {policy.service}"
    if profile := _profile(policy):
        yield Finding(value, "exact", "" if profile == _CORE_PROFILE else f"with the profile {profile}")
    else:
        known = (name for name, service in services().items() if service.tofino_profile)
        yield Finding(value, "unsupported", f"there are {', '.join(known)}")
    if is_watched(policy):
        yield from _filter(policy.heavy_hitters or HeavyHitters(), chip)
    yield from _beyond_the_chip(policy)
    yield _rate(policy.link.rate_bps, chip)
    yield _buffer(policy.link, chip)
    yield _interval(policy)
    yield from _limits(policy)
    for traffic_class in policy.classes:
        for finding in (*_matches(traffic_class), *_promises(traffic_class, chip)):
            yield finding._replace(value=f"{traffic_class.name} {finding.value}")


def _beyond_the_chip(policy: Policy) -> Iterator[Finding]:
    if (count := len(policy.classes)) > SLOTS_PER_ROW:
        yield Finding(f"{count} classes", "unsupported", f"the program has {SLOTS_PER_ROW} for each port")
    for each in policy.classes:
        if each.max_rate_bps is not None and policy.keeps_ceilings:
            lacks = (
                "a virtual queue cannot follow a shaper" if each.is_shaped else "the program has no policer"
            )
            yield Finding(f"{each.name} max_rate {show_rate(each.max_rate_bps)}", "unsupported", lacks)
    framing = policy.link.framing
    why = "the chip charges Ethernet's 24 bytes a frame by itself, and the program counts no other framing"
    for value, is_set in (
        (f"overhead {framing.overhead_bytes} B", framing.overhead_bytes),
        (f"min_frame {framing.min_frame_bytes} B", framing.min_frame_bytes),
        (f"cells {framing.cells}", framing.cells != "none"),
    ):
        if is_set:
            yield Finding(value, "unsupported", why)


def _filter(settings: HeavyHitters, chip: Chip) -> Iterator[Finding]:
    yield Finding("marking and heavy_hitters", "exact", "with the profile p4qos_marking")
    if settings.form == "parallel":
        yield Finding("form parallel", "rounded", "the form without conservative update")
    value, buckets = f"buckets {settings.buckets}", whole_buckets(settings.buckets)
    if buckets > chip.filter_buckets:
        yield Finding(value, "unsupported", f"a stage has {chip.filter_buckets}")
    else:
        yield _rounded(value, settings.buckets, buckets, str(buckets))
    yield Finding(
        f"threshold {show_size(settings.threshold_bytes)}", "rounded", "up to 2 kB less in each stage"
    )


def _profiles(policy: Policy) -> Iterator[Finding]:
    policies = (policy, *(local for _, local in policy.ports))
    needs = {local.service: _profile(local) for local in policies}
    apart = {profile: name for name, profile in needs.items() if profile not in (None, _CORE_PROFILE)}
    wanted = [*apart.values(), *["marking or heavy_hitters"] * any(map(is_watched, policies))]
    if len(wanted) > 1:
        yield Finding(" with ".join(wanted), "unsupported", "no profile has both")


def _profile(policy: Policy) -> str | None:
    return services().get(policy.service, Service()).tofino_profile


def _rate(rate_bps: float, chip: Chip) -> Finding:
    value = f"link rate {show_rate(rate_bps)}"
    slowest_bps = FULL_FRAME_BYTES * 8e6 / 2 ** TICK_SHIFTS[-1]
    if rate_bps > chip.speeds_gbps[-1] * 1e9:
        return Finding(value, "unsupported", f"the fastest port has {chip.speeds_gbps[-1]} Gbit/s")
    if rate_bps < slowest_bps:
        return Finding(
            value, "unsupported", f"the virtual queue's clock needs at least {show_rate(slowest_bps)}"
        )
    shaped_bps = chip.shaper_rate_bps(rate_bps)
    shaped = f"{shaped_bps / 1e6:.6g} Mbit/s by the shaper"
    if rate_bps / 1e9 in chip.speeds_gbps:
        shaped = f"the port's own speed, or on a faster port to {shaped}"
    return Finding(value, "rounded", f"{shaped}; this includes 24 bytes a frame for FCS, preamble and gap")


def _buffer(link: Link, chip: Chip) -> Finding:
    value = f"buffer {link.buffer} packets" if link.in_packets else f"buffer {show_size(link.buffer)}"
    if link.buffer_bytes > chip.cells * chip.cell_bytes:
        return Finding(
            value, "unsupported", f"the whole chip holds {show_size(chip.cells * chip.cell_bytes)}"
        )
    shift = tick_shift(link.rate_bps, link.buffer_bytes, FULL_FRAME_BYTES)
    least_bytes = least_buffer_bytes(link.rate_bps, shift)
    if link.buffer_bytes < least_bytes:
        return Finding(value, "rounded", f"{show_size(round(least_bytes))}, the least for the virtual queue")
    size = f"{link.buffer} times the measured mean frame" if link.in_packets else show_size(link.buffer)
    step_bytes = round(link.rate_bps / 8e6 * 2**shift * CLOCK_UNIT_US)
    return Finding(
        value,
        "rounded",
        f"{size} in a virtual queue that drains {show_size(step_bytes)} at a time; each queue may hold "
        f"{chip.queue_cells(link.buffer_bytes)} cells of {chip.cell_bytes} B",
    )


def _limits(policy: Policy) -> Iterator[Finding]:
    """What the service itself says that it cannot keep without the real backlog."""
    if policy.service in having("tofino"):
        link = policy.link
        tick_s = 2 ** tick_shift(link.rate_bps, link.buffer_bytes, FULL_FRAME_BYTES) * CLOCK_UNIT_US * 1e-6
        own = load(policy.service, "tofino")
        for value, detail in own.limits(policy, tick_s) if hasattr(own, "limits") else ():
            yield Finding(value, "rounded", detail)
        for value, detail in own.lacks(policy) if hasattr(own, "lacks") else ():
            yield Finding(value, "unsupported", detail)


def _interval(policy: Policy) -> Finding:
    """An interval's delays add up to its length times the packets that wait, and its bytes must fit too."""
    link = policy.link
    packets = link.buffer if link.in_packets else link.buffer / _SHORTEST_FRAME_BYTES
    longest_s = min(_WORD * CLOCK_UNIT_US * 1e-6 / packets, _WORD * 8 / (2 * link.rate_bps))
    value = f"interval {show_time(policy.interval_s)}"
    if policy.interval_s > longest_s:
        return Finding(value, "unsupported", f"a 32-bit sum could wrap twice after {show_time(longest_s)}")
    return Finding(value, "exact")


def _wrappings(policy: Policy) -> Iterator[Finding]:
    policies = (policy, *(local for _, local in policy.ports))
    matches = (match for local in policies for each in local.classes for match in each.matches)
    if any(field.header in ("ip", "ports") for match in matches for field in tested(match)):
        yield Finding("matches on IP", "rounded", "plain and tagged frames; none behind MPLS or PPPoE")


def _matches(traffic_class: TrafficClass) -> Iterator[Finding]:
    for field in dict.fromkeys(field for match in traffic_class.matches for field in tested(match)):
        if not field.is_basic:
            yield Finding(f"match on {field.path}", "unsupported", "the Tofino program does not read it")


def _promises(traffic_class: TrafficClass, chip: Chip) -> Iterator[Finding]:
    if (delay_s := traffic_class.max_delay_s) is not None:
        units = int(delay_s * 1e6 / CLOCK_UNIT_US)
        value = f"max_delay {show_time(delay_s)}"
        if units:
            yield _rounded(value, delay_s * 1e6, units * CLOCK_UNIT_US, f"{units * CLOCK_UNIT_US:.3f} µs")
        else:
            yield Finding(value, "unsupported", f"the clock counts in {CLOCK_UNIT_US} µs")
    if (loss := traffic_class.max_loss) is not None:
        value = f"max_loss {show_fraction(loss)}"
        if loss * ONE >= _LEAST_LOSS_STEPS or loss == 0:
            steps = max(int(loss * ONE), 1)
            yield _rounded(value, loss, steps / ONE, f"{steps} in {ONE} packets")
        else:
            yield Finding(
                value, "unsupported", f"an allowance needs {_LEAST_LOSS_STEPS} in {ONE} packets or more"
            )
    for key, budget, show in (
        ("max_path_delay", traffic_class.max_path_delay_s, show_time),
        ("max_path_loss", traffic_class.max_path_loss, show_fraction),
    ):
        if budget is not None:
            detail = (
                f"a controller steers one Tofino, so give each hop its part as {key.replace('_path', '')}"
            )
            yield Finding(f"{key} {show(budget)}", "unsupported", detail)
    if (floor_bps := traffic_class.min_rate_bps) is not None:
        shaped_bps = chip.shaper_rate_bps(floor_bps)
        yield _rounded(
            f"min_rate {show_rate(floor_bps)}", floor_bps, shaped_bps, f"{shaped_bps / 1e6:.6g} Mbit/s"
        )
    for kind, ratio in (
        ("delay", traffic_class.delay),
        ("loss", traffic_class.loss),
        ("rate", traffic_class.rate),
    ):
        if ratio is None:
            continue
        value = f"{kind} {show_number(ratio.factor)}x {ratio.of}"
        if kind != "loss" and max(ratio.factor, 1 / ratio.factor) > LARGEST_WEIGHT:
            yield Finding(value, "unsupported", f"DWRR weights run from 1 to {LARGEST_WEIGHT}")
        else:
            yield Finding(value, "exact", "the controller steers it")
    if traffic_class.set_dscp is not None:
        yield Finding(f"set_dscp {traffic_class.set_dscp}", "exact")
    if traffic_class.precedences:
        yield Finding("precedences", "exact")


def _rounded(value: str, wanted: float, actual: float, shown: str) -> Finding:
    return Finding(value, "exact") if math.isclose(wanted, actual) else Finding(value, "rounded", shown)


def _rules(policy: Policy) -> Iterator[Finding]:
    """Ports with the same rules share them. A reload holds the old rules and the new for a moment."""
    rulesets = {tuple(expand(local)) for local in (policy, *(local for _, local in policy.ports))}
    counts = Counter(rule.family for rules in rulesets for rule in rules)
    for family, count in sorted(counts.items()):
        value = f"{count} IPv{family} rules"
        if count > RULES:
            yield Finding(value, "unsupported", f"the table holds {RULES}")
        else:
            yield Finding(value, "exact", f"a reload may add {RULES - count}, before it takes these out")
