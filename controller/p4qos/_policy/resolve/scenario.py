"""A scenario's keys to a Scenario."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from p4qos._policy import paths
from p4qos._policy.doubts import doubt_about_sent_tos
from p4qos._policy.formats.scenario import MAX_CLOSED_LOOP_FLOWS, MAX_FLOWS, ScenarioSection
from p4qos._policy.model import Policy
from p4qos._policy.reading.tree import plain
from p4qos._policy.reading.units import show_time
from p4qos._policy.resolve.policy import resolve_policy
from p4qos._policy.resolve.source import resolve_source
from p4qos._policy.resolve.topology import resolve_topology
from p4qos._policy.scenario import CLOSED_LOOP_KINDS, Scenario, Source, Topology


def resolve_scenario(section: ScenarioSection) -> Scenario:
    """The section's policy, topology and name must be filled in already."""
    assert section.topology and section.name
    topology = resolve_topology(section.topology)
    policy = _with_switch_names(resolve_policy(section.policy), topology)
    if section.warmup >= section.duration:
        cause = f"{show_time(section.warmup)} leaves nothing of a run of {show_time(section.duration)}"
        raise section.place("warmup").error(cause, "shorten `warmup`, or lengthen `duration`")
    traffic = tuple(resolve_source(each, topology, section.duration) for each in section.traffic)
    _check_flows(section, traffic)
    document = plain(section.source) | {"seed": section.seed}
    document["traffic"] = [
        plain(each.source) | ({"file": str(source.file)} if source.file else {})
        for each, source in zip(section.traffic, traffic, strict=True)
    ]
    notes = (*_unknown_ports(section, policy, topology), *_unmanaged_sources(section, traffic, topology))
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
        notes=(*policy.notes, *topology.notes, *notes, *_tos_mix_ups(section)),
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
        if flows > MAX_FLOWS or closed_loop > MAX_CLOSED_LOOP_FLOWS:
            limit = (
                f"{MAX_FLOWS:,} flows"
                if flows > MAX_FLOWS
                else f"{MAX_CLOSED_LOOP_FLOWS:,} closed-loop flows"
            )
            raise each.place("flows").error(
                f"the scenario has more than the limit of {limit}", "use fewer flows"
            )


def _unknown_ports(section: ScenarioSection, policy: Policy, topology: Topology) -> Iterator[str]:
    linked = [end for cable in topology.cables for end in (cable.a, cable.b) if end.port]
    for name, each in policy.ports:
        ends = linked if each.untrusted else topology.managed
        if not any(name in (str(end.port), end.name) for end in ends):
            kind = "linked" if each.untrusted else "managed"
            yield section.policy.place("ports", name).note(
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
