"""A scenario's keys to a Scenario."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from p4qos._policy import paths
from p4qos._policy.doubts import doubt_about_sent_tos
from p4qos._policy.formats.policy import PolicySection
from p4qos._policy.formats.scenario import MAX_CLOSED_LOOP_FLOWS, MAX_FLOWS, ScenarioSection, SourceSection
from p4qos._policy.model import Policy
from p4qos._policy.reading.tree import plain
from p4qos._policy.reading.units import show_time
from p4qos._policy.resolve.changes import resolve_changes
from p4qos._policy.resolve.policy import resolve_policy
from p4qos._policy.resolve.source import counts_flows, resolve_source, under_load
from p4qos._policy.resolve.topology import resolve_topology
from p4qos._policy.resolve.trace import trace_changes, trace_file
from p4qos._policy.scenario import CLOSED_LOOP_KINDS, Change, Scenario, Source, Topology

_ROUNDING_TOLD = 0.02  # of a source's flows


def resolve_scenario(section: ScenarioSection) -> Scenario:
    """The section's policy, topology and name must be filled in already."""
    assert section.topology and section.name
    topology = resolve_topology(section.topology)
    policy, changes, policy_notes = _policies(section, topology)
    if section.warmup >= section.duration:
        cause = f"{show_time(section.warmup)} leaves nothing of a run of {show_time(section.duration)}"
        raise section.place("warmup").error(cause, "shorten `warmup`, or lengthen `duration`")
    written = [resolve_source(each, topology, section.duration) for each in section.traffic]
    traffic = tuple(under_load(source, section.load) for source in written)
    _check_flows(section, traffic)
    document = plain(section.source) | {"seed": section.seed}
    document["traffic"] = [
        _as_written(each, source) for each, source in zip(section.traffic, traffic, strict=True)
    ]
    if section.trace:
        traces = [plain(each.source) | {"file": str(trace_file(each))} for each in section.trace]
        document["trace"] = traces if isinstance(document["trace"], list) else traces[0]
    notes = (*_unmanaged_sources(section, traffic, topology), *_rounded_flows(section, traffic))
    return Scenario(
        name=section.name,
        policy=policy,
        topology=topology,
        traffic=traffic,
        duration_s=section.duration,
        warmup_s=section.warmup,
        seed=section.seed,
        control_latency_s=section.control_latency,
        document=document,
        notes=(*policy_notes, *topology.notes, *notes, *_tos_mix_ups(section)),
        load=section.load,
        changes=changes,
    )


def _as_written(section: SourceSection, source: Source) -> dict[str, Any]:
    """With the whole path of each file."""
    keys: dict[str, Any] = plain(section.source)
    if source.file:
        keys["file"] = str(source.file)
    if source.flow_sizes:
        keys["flow_sizes"]["file"] = str(source.flow_sizes.file)
    return keys


def _policies(section: ScenarioSection, topology: Topology) -> tuple[Policy, tuple[Change, ...], list[str]]:
    """The policy at the start, the changes that fall within the run, and the warnings about them all."""
    notes: list[str] = []

    def resolve(keys: PolicySection) -> Policy:
        policy = _with_switch_names(resolve_policy(keys), topology)
        notes.extend((*policy.notes, *_unknown_ports(keys, policy, topology)))
        return policy

    before = first = resolve(section.policy)
    changes, late = [], []
    traced = list(trace_changes(section, topology, notes))
    written_s, told = {0, *(each.at for each in section.changes or ())}, len(notes)
    for change, place in resolve_changes(section, traced, first, resolve):
        if change.at_s not in written_s:  # a doubt about one rate of a trace would come again with each
            del notes[told:]
        if change.at_s >= section.duration:
            late.append(place)
        elif not change.at_s:
            first = change.policy
        else:
            changes.append(change)
            ends = [(end.node, end.port) for cable in topology.cables for end in (cable.a, cable.b)]
            if change.policy != before and all(
                _is_alike(before, change.policy, *end, topology) for end in ends
            ):
                notes.append(place.note("this change reaches no managed port; see what `ports` overrides"))
        before, told = change.policy, len(notes)
    if late:
        which = "this change comes" if len(late) == 1 else f"this change and {len(late) - 1} more come"
        notes.append(late[0].note(f"{which} too late for a run of {show_time(section.duration)}"))
    return first, tuple(changes), list(dict.fromkeys(notes))


def _is_alike(one: Policy, other: Policy, switch: str, port: int, topology: Topology) -> bool:
    here, there = one.at(switch, port), other.at(switch, port)
    is_managed = any((end.node, end.port) == (switch, port) for end in topology.managed)
    return here == there if is_managed else here.untrusted == there.untrusted


def _rounded_flows(section: ScenarioSection, traffic: tuple[Source, ...]) -> Iterator[str]:
    for each, source in zip(section.traffic, traffic, strict=True):
        exact = each.flows * section.load
        if counts_flows(source) and abs(source.flows / exact - 1) > _ROUNDING_TOLD:
            yield each.place("flows").note(
                f"a load of {section.load:g} makes {exact:.3g} flows, which is rounded to {source.flows}"
            )


def _with_switch_names(policy: Policy, topology: Topology) -> Policy:
    """Spells the switches under `ports` as the topology does."""
    spelling = {name.casefold(): name for name in topology.switches}

    def respell(name: str) -> str:
        switch, colon, port = name.rpartition(":")
        return spelling.get(switch.casefold(), switch) + colon + port

    return replace(policy, ports=tuple((respell(name), each) for name, each in policy.ports))


def _check_flows(section: ScenarioSection, traffic: tuple[Source, ...]) -> None:
    flows = closed_loop = 0
    for each, source in zip(section.traffic, traffic, strict=True):
        flows += source.flows
        closed_loop += source.flows if source.kind in CLOSED_LOOP_KINDS else 0
        if source.sport and source.sport + source.flows > 65536:
            cause = f"at a load of {section.load:g}, {source.flows} flows would count past 65535"
            raise each.place("sport").error(cause, "lower it, or remove it")
        if flows > MAX_FLOWS or closed_loop > MAX_CLOSED_LOOP_FLOWS:
            limit = (
                f"{MAX_FLOWS:,} flows"
                if flows > MAX_FLOWS
                else f"{MAX_CLOSED_LOOP_FLOWS:,} closed-loop flows"
            )
            raise each.place("flows").error(
                f"the scenario has more than the limit of {limit}",
                "use fewer flows" + ", or a lower `load`" * (section.load > 1),
            )


def _unknown_ports(section: PolicySection, policy: Policy, topology: Topology) -> Iterator[str]:
    linked = [end for cable in topology.cables for end in (cable.a, cable.b) if end.port]
    for name, each in policy.ports:
        ends = linked if each.untrusted else topology.managed
        if not any(name in (str(end.port), end.name) for end in ends):
            kind = "linked" if each.untrusted else "managed"
            yield section.place("ports", name).note(
                f"{name} is not a {kind} port here; its settings do nothing"
            )


def _tos_mix_ups(section: ScenarioSection) -> Iterator[str]:
    for each in section.traffic:
        if text := doubt_about_sent_tos(each.tos or 0):
            yield each.place("tos").note(text)


def _unmanaged_sources(
    section: ScenarioSection, traffic: tuple[Source, ...], topology: Topology
) -> Iterator[str]:
    pairs = {(source.src, source.dst) for source in traffic}
    free = {pair for pair in pairs if not paths.managed_between(topology, *pair)}
    for each, source in zip(section.traffic, traffic, strict=True):
        if (source.src, source.dst) in free:
            yield each.place().note(f"traffic from {source.src} to {source.dst} crosses no managed port")
