"""Prints a policy, a topology or a scenario as it was understood."""

from __future__ import annotations

from collections.abc import Mapping

from rich.console import Console

from p4qos._cli.terminal import table
from p4qos._policy import describe
from p4qos._policy.model import Policy
from p4qos._policy.reading.units import rounded, show_fraction, show_rate, show_time
from p4qos._policy.scenario import Scenario, Topology

_MOST_CHANGES = 20


def policy(out: Console, shown: Policy) -> None:
    settings = describe.policy_settings(shown)
    _settings(out, settings)
    _classes(out, shown)
    for name, local in shown.ports:
        own = describe.policy_settings(local)
        _settings(
            out, {"at port": name} | {key: text for key, text in own.items() if text != settings.get(key)}
        )
        if local.classes != shown.classes:
            _classes(out, local)


def topology(out: Console, shown: Topology) -> None:
    hosts = table("host", "IPv4", "IPv6", "MAC")
    for host in shown.hosts:
        hosts.add_row(host.name, host.ipv4, host.ipv6, host.mac)
    links = table("from", "to", "delay", "managed output")
    for cable in shown.cables:
        managed = ", ".join(end.name for end in (cable.a, cable.b) if end in shown.managed)
        links.add_row(cable.a.name, cable.b.name, show_time(cable.delay_s), managed)
    out.print(hosts, "", links, "")


def scenario(out: Console, shown: Scenario) -> None:
    policy(out, shown.policy)
    topology(out, shown.topology)
    traffic = table("source", "kind", "way", "time", "sends")
    for index, source in enumerate(shown.traffic):
        span = f"{show_time(source.start_s)} to {show_time(source.stop_s)}"
        phrases = ", ".join(describe.source_phrases(source))
        traffic.add_row(str(index), source.kind, f"{source.src} to {source.dst}", span, phrases)
    out.print(traffic, "")
    run = {
        "duration": show_time(shown.duration_s),
        "warmup": show_time(shown.warmup_s),
        "seed": str(shown.seed),
    }
    if shown.control_latency_s:
        run["control_latency"] = show_time(shown.control_latency_s)
    if shown.load != 1:
        run["load"] = f"{shown.load:g}, which the sources above include"
    _settings(out, run | _loads(shown))
    if shown.changes:
        _changes(out, shown)


def _changes(out: Console, shown: Scenario) -> None:
    """With all that follows from each: a buffer that is given as a time changes with the rate."""
    from p4qos._targets.difference import difference, outline

    listed = shown.changes[:_MOST_CHANGES]
    outlines = [outline(each) for each in shown.policies[: len(listed) + 1]]
    changes = table("at", "changes")
    for change, before, after in zip(listed, outlines, outlines[1:], strict=False):
        when = show_time(change.at_s) + " (in the warm-up)" * (change.at_s < shown.warmup_s)
        changes.add_row(when, "\n".join(difference(before, after)) or "nothing")
    if more := len(shown.changes) - len(listed):
        changes.add_row("later", f"{more} more, all checked; --json lists them")
    out.print(changes, "")


def _loads(shown: Scenario) -> dict[str, str]:
    from p4qos._packets.preview import loads

    lines = {}
    for port, load in loads(shown).items():
        rate, share = show_rate(float(f"{load.declared_bps:.4g}")), show_fraction(rounded(load.share))
        rest = f", and {load.closed_loop_flows} closed-loop flows" if load.closed_loop_flows else ""
        lines[f"load at {port}"] = f"{rate} declared ({share} of the link){rest}"
    return lines


def _settings(out: Console, settings: Mapping[str, str]) -> None:
    width = max(map(len, settings))
    for name, text in settings.items():
        out.print(f"{name:<{width}}  {text}", soft_wrap=True)
    out.print()


def _classes(out: Console, shown: Policy) -> None:
    classes = table("class", "takes", "gets")
    for each in shown.classes:
        takes = [describe.show_match(match) for match in each.matches]
        takes += ["what no class matches"] if each.default else []
        classes.add_row(each.name, "\nor ".join(takes), "\n".join(describe.class_phrases(each)) or "-")
    out.print(classes, "")
