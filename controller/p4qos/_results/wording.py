"""A summary as sentences and rows of text, the same in the terminal and in the report."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from p4qos._figures import MISSING, figure
from p4qos._policy.budgets import PATH
from p4qos._results.causes import BUSY
from p4qos._results.completion import BANDS
from p4qos._results.schema import Guarantee, RelaxationEntry, Summary, faults_of, venue_of
from p4qos._results.verdicts import measured_text, promise_text

UNKNOWN = "unfinished"  # in place of a completion time that such transfers leave open
_VERDICTS = ("pass", "fail", "invalid", "not_exercised")
_MOST_LOSSES = 3


@dataclass(frozen=True)
class Rows:
    title: str
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]

    def is_prose(self, column: int) -> bool:
        return self.headings[column] in ("reason", "because", "set")

    def verdict_in(self, column: int, cell: str) -> str:
        """The verdict that a cell opens with, if any. A class that is named `fail` is not one."""
        word = cell.partition(" ")[0]
        return word if word in _VERDICTS and self.headings[column] not in ("class", "port") else ""


def provenance(summary: Summary) -> str:
    target = summary["target"]
    law = summary["law"]
    service = f"law {law['file']}" if law else f"service {next(iter(summary['ports'].values()))['service']}"
    how = venue_of(summary).method
    how += ", with Tofino's gate and rounding" * summary.get("tofino_model", False)
    if fallback := summary.get("fallback"):
        how += f", since the host was too slow for {fallback['target']}"
    return f"target {target} ({how}), {service}, seed {summary['seed']}"


def conclusion(summary: Summary) -> str:
    """All that must be known before the verdict is relied on, in one line."""
    if faults_of(summary):
        return "the run proves nothing: " + "; ".join(summary["invalid"])
    verdicts = [guarantee["verdict"] for guarantee in summary["guarantees"]]
    if not verdicts:
        return "the policy makes no promise"
    words = {"fail": "missed", "pass": "held", "not_exercised": "not exercised"}
    counts = [(verdicts.count(verdict), word) for verdict, word in words.items() if verdict in verdicts]
    first = f"{counts[0][0]} of {len(verdicts)} guarantee{'s' * (len(verdicts) > 1)} {counts[0][1]}"
    text = ", ".join([first, *(f"{count} {word}" for count, word in counts[1:])])
    if summary["verdict"] == "invalid":
        return (
            f"the run proves nothing: {text}; check that the traffic reaches those classes and loads the link"
        )
    return "; ".join([text, *bought_by_dropping(summary), *_never_loaded(summary)])


def bought_by_dropping(summary: Summary) -> Iterator[str]:
    """The classes that kept a promise about delay and lost packets, the worst first."""
    bounded = {
        (port, g["class"])
        for g in summary["guarantees"]
        if g["kind"] in ("max_loss", "max_path_loss")
        for port in ([PATH, *summary["ports"]] if g["port"] == PATH else [g["port"]])
    }
    losses = {
        (g["port"], g["class"]): _loss(summary, g)
        for g in summary["guarantees"]
        if g["kind"] in ("max_delay", "max_path_delay", "green_delay") and g["verdict"] == "pass"
    }
    worst = sorted(filter(losses.__getitem__, losses), key=lambda key: -losses[key])
    for port, name in worst[:_MOST_LOSSES]:
        where = " over its path" if port == PATH else f" at {port}" * (len(summary["ports"]) > 1)
        loss = figure(losses[port, name], "share")
        yield f"{name} kept its delay guarantee{where} with {loss} of its packets dropped"
    if len(worst) > _MOST_LOSSES:
        yield f"{len(worst) - _MOST_LOSSES} more did so with less"
    if ports := {port for port, _ in set(worst) - bounded}:
        yield f"add `{'max_path_loss' if PATH in ports else 'max_loss'}` to bound that loss"


def _loss(summary: Summary, guarantee: Guarantee) -> float:
    """Of the class at the guarantee's port, or on the way where it lost most."""
    port, name = guarantee["port"], guarantee["class"]
    if port != PATH:
        return summary["ports"][port]["classes"][name]["loss"] or 0
    return max(
        way["classes"][name]["loss"] or 0 for way in summary["paths"].values() if name in way["classes"]
    )


def _never_loaded(summary: Summary) -> Iterator[str]:
    ports = summary["ports"].values()
    use = max(port["utilization"] for port in ports)
    pushed = any(
        c["dropped_packets"] or c["marked_packets"] for port in ports for c in port["classes"].values()
    )
    if summary["verdict"] == "pass" and use < BUSY and not pushed:
        yield f"no link was overloaded ({figure(use, 'share')} used)"


def method(summary: Summary) -> str:
    span, warmup = figure(summary["duration_s"] - summary["warmup_s"], "s"), figure(summary["warmup_s"], "s")
    return (
        f"Judged over {span} after a warm-up of {warmup}. Delay is the wait in the queue. "
        f"Rates count {summary['rates_count']}."
    )


def link_use(summary: Summary) -> str:
    return "Link use: " + ", ".join(
        f"{figure(port['utilization'], 'share')} of {figure(port['link_bps'], 'bps')}"
        f"{' on average' * ('link_in_force' in port)} at {name}"
        for name, port in summary["ports"].items()
    )


def _by_port(summary: Summary, title: str, headings: tuple[str, ...], rows: list[tuple[str, ...]]) -> Rows:
    """Each row starts with its port, which is left out if there is only one."""
    skip = len(summary["ports"]) == 1
    return Rows(title, ("port", *headings)[skip:], [row[skip:] for row in rows])


def guarantees(summary: Summary) -> Rows:
    rows: list[tuple[str, ...]] = [
        (g["port"], g["class"], promise_text(g), measured_text(g), g["verdict"], g["reason"])
        for g in summary["guarantees"]
    ]
    return _by_port(summary, "Guarantees", ("class", "promised", "measured", "verdict", "reason"), rows)


def classes(summary: Summary) -> Rows:
    marks = any(c["marked_packets"] for port in summary["ports"].values() for c in port["classes"].values())
    rows = [
        (
            *(port, name, figure(c["offered_bps"], "bps"), figure(c["throughput_bps"], "bps")),
            *(figure(c["loss"], "share"), figure(c["delay_mean_s"], "s"), figure(c["delay_p99_s"], "s")),
            *(figure(c["delay_max_s"], "s"), *[f"{c['marked_packets']:,}"] * marks),
        )
        for port, figures in summary["ports"].items()
        for name, c in figures["classes"].items()
    ]
    headings = ("class", "offered", "sent", "loss", "mean delay", "99th pct", "longest", *["marked"] * marks)
    return _by_port(summary, "Classes", headings, list(rows))


def fairness(summary: Summary) -> Rows:
    rows: list[tuple[str, ...]] = [
        (port, name, figure(c["long_flows"], "count"), figure(c["fairness"], "count"))
        for port, figures in summary["ports"].items()
        for name, c in figures["classes"].items()
        if c.get("fairness") is not None
    ]
    return _by_port(summary, "Fairness", ("class", "long flows", "Jain's index"), rows)


def completion(summary: Summary) -> Rows:
    rows: list[tuple[str, ...]] = [
        (
            *(port, c["class"], BANDS[c["size"]][1] if c["size"] in BANDS else c["size"]),
            *(figure(c["transfers"], "count"), figure(c["unfinished"], "count")),
            *(UNKNOWN if s is None else figure(s, "s") for s in (c["mean_s"], c["p50_s"], c["p99_s"])),
        )
        for port, figures in summary["ports"].items()
        for c in figures.get("completion", ())
    ]
    headings = ("class", "size", "transfers", "unfinished", "mean", "median", "99th pct")
    return _by_port(summary, "Completion times", headings, rows)


def paths(summary: Summary) -> Rows:
    rows: list[tuple[str, ...]] = [
        (
            *(" > ".join(way["ports"]), name, figure(c["offered_bps"], "bps"), figure(c["loss"], "share")),
            *(figure(c["delay_mean_s"], "s"), figure(c["delay_p99_s"], "s"), figure(c["delay_max_s"], "s")),
        )
        for way in summary.get("paths", {}).values()
        for name, c in way["classes"].items()
    ]
    return Rows("Paths", ("way", "class", "offered", "loss", "mean delay", "99th pct", "longest"), rows)


def relaxations(summary: Summary, most: int, after_s: float = 0.0) -> Rows:
    """The longest of those that end after a time, in order of time."""

    def promised(entry: RelaxationEntry) -> str:
        for g in summary["guarantees"]:
            stood = (
                start_s < entry["end_s"] <= end_s for start_s, end_s, _ in g.get("in_force", [[0, inf, 0]])
            )
            if (g["port"], g["class"], g["kind"]) == (entry["port"], entry["class"], entry["kind"]) and any(
                stood
            ):
                return promise_text(g)
        return entry["kind"]

    wanted = [entry for entry in summary["relaxations"] if entry["end_s"] > after_s]
    entries = sorted(wanted, key=lambda entry: -entry["duration_s"])[:most]
    rows: list[tuple[str, ...]] = [
        (
            *(e["port"], e["class"], promised(e)),
            *(f"{e['start_s']:.3f}–{e['end_s']:.3f} s", figure(e["duration_s"], "s"), e["reason"]),
        )
        for e in sorted(entries, key=lambda entry: entry["start_s"])
    ]
    title = "Relaxations" + _longest(len(rows), len(wanted), "longest")
    return _by_port(summary, title, ("class", "gave way", "when", "for", "because"), rows)


def changes(summary: Summary, most: int) -> Rows:
    made = summary.get("changes", [])
    rows: list[tuple[str, ...]] = [
        (
            f"{change['at_s']:g} s",
            "; ".join(
                f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in change["set"].items()
            ),
        )
        for change in made[:most]
    ]
    return Rows("Changes" + _longest(len(rows), len(made), "first"), ("at", "set"), rows)


def heavy_hitters(summary: Summary, most: int | None = None) -> Rows:
    flows = sorted(summary.get("heavy_hitters", []), key=lambda flow: -(flow.get("rate_bps") or 0))
    rows: list[tuple[str, ...]] = [
        (
            *(flow.get("port", MISSING), flow.get("flow", MISSING), flow.get("class") or MISSING),
            *(figure(flow.get("rate_bps"), "bps"), figure(flow.get("window_packets"), "count")),
            figure(flow.get("rtt_s"), "s"),
        )
        for flow in flows[:most]
    ]
    title = "Heavy hitters" + _longest(len(rows), len(flows), "fastest")
    return _by_port(summary, title, ("flow", "class", "rate", "window (packets)", "round trip"), rows)


def voice(summary: Summary) -> Rows:
    rows: list[tuple[str, ...]] = [
        (
            *(f"traffic.{calls['source']}", calls["codec"], figure(calls["calls"], "count")),
            *(f"{calls['mos']:.2f}", f"{calls['mos_least']:.2f}", figure(calls["mouth_to_ear_s"], "s")),
            *(figure(calls["loss"], "share"), figure(calls["late"], "share")),
        )
        for calls in summary.get("voice", [])
    ]
    return Rows("Calls", ("source", "codec", "calls", "MOS", "worst", "mouth to ear", "loss", "late"), rows)


def _longest(shown: int, total: int, word: str) -> str:
    return f" (the {shown} {word} of {total})" if shown < total else ""


def tolerances(summary: Summary) -> Rows:
    headings = {
        "late": "late packets",
        "min_rate": "under a floor",
        "delay": "delay ratio",
        "loss": "loss ratio",
        "rate": "rate ratio",
    }
    rows = [
        (name, *(figure(port["tolerance"].get(key), "share") for key in headings))
        for name, port in summary["ports"].items()
    ]
    return _by_port(summary, "Tolerances", tuple(headings.values()), list(rows))
