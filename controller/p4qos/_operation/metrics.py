"""Prometheus metrics. A figure that is unavailable has no sample; it is never 0."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from p4qos._errors import InputError, RunError
from p4qos._laws.base import DROP_REASONS
from p4qos._operation import promises
from p4qos._operation.monitor import Monitor, PortView
from p4qos._operation.reload import Reloader
from p4qos._pipeline.probes import REFUSALS
from p4qos._pipeline.wire import DELAY_BIN_EDGES_S
from p4qos._policy.budgets import PATH
from p4qos._targets import status

#: Name, less the prefix and a counter's `_total`, to its type and its help.
FAMILIES = {
    "offered_packets": ("counter", "Packets that arrived for the class."),
    "offered_bytes": ("counter", "Bytes of Ethernet frames that arrived for the class."),
    "sent_packets": ("counter", "Packets that left the port."),
    "sent_bytes": ("counter", "Bytes of Ethernet frames that left the port."),
    "charged_bytes": ("counter", "What the link charged for those frames, with its framing."),
    "marked_packets": ("counter", "Packets that left with CE set by the switch."),
    "dropped_packets": ("counter", "Packets dropped, by reason."),
    "delay_seconds": ("summary", "Time that sent packets waited in the queue."),
    "delay_distribution_seconds": ("histogram", "Sent packets by their wait, as the switch counts them."),
    "backlog_bytes": ("gauge", "Bytes in the class's queue."),
    "backlog_packets": ("gauge", "Packets in the class's queue."),
    "drop_weight_ratio": ("gauge", "Fraction of arrivals that is dropped under congestion."),
    "share_bytes_per_second": ("gauge", "The class's share in the scheduler."),
    "link_bytes_per_second": ("gauge", "The port's link rate."),
    "promised_seconds": ("gauge", "A delay bound."),
    "promised_bytes_per_second": ("gauge", "A rate floor."),
    "promised_ratio": ("gauge", "A loss bound, or a ratio to another class."),
    "measured_seconds": ("gauge", "The longest delay in the last 5 s, for a delay bound."),
    "measured_bytes_per_second": ("gauge", "The rate over the last 5 s, for a rate floor."),
    "measured_ratio": ("gauge", "The loss or the ratio over the last 5 s."),
    "path_part_seconds": ("gauge", "What the port holds of the class's `max_path_delay`."),
    "path_part_ratio": ("gauge", "What the port holds of the class's `max_path_loss`."),
    "guarantee_state": ("gauge", "1 for the state that the guarantee is in."),
    "relaxations": ("counter", "Times that the controller began to give the guarantee up."),
    "switch_state": ("gauge", "1 for the state that the switch is in."),
    "refused_frames": ("counter", "Forged, malformed and stray frames that the switch dropped, by reason."),
    "attachments": ("counter", "Times that the controller took charge of the switch."),
    "pipeline_loads": ("counter", "Times that the controller loaded the P4 program."),
    "table_updates": ("counter", "Entries inserted, changed or removed."),
    "skipped_intervals": ("counter", "Intervals without a probe, because the switch or the host was late."),
    "control_interval_seconds": ("histogram", "Time between two control steps of a port."),
    "policy_reloads": ("counter", "Attempts to change the policy, by result."),
    "policy_last_reload_successful": ("gauge", "0 while the policy file is refused."),
    "policy_last_reload_success_timestamp_seconds": ("gauge", "When the policy in force was read."),
}

_UNITS = {"s": ("seconds", 1.0), "bps": ("bytes_per_second", 1 / 8)}
_INTERVAL_BOUNDS_S = (0.001, 0.0025, 0.006, 0.0075, 0.01, 0.015, 0.025, 0.05, 0.15, 0.5)

#: A family, the suffix of the sample's name, its labels and its value.
_Sample = tuple[str, str, dict[str, str], float]


class Metrics(Collector):
    def __init__(self, monitor: Monitor, reloader: Reloader) -> None:
        self._monitor = monitor
        self._reloader = reloader

    def collect(self) -> Iterable[Metric]:
        families = {name: Metric(f"p4qos_{name}", text, kind) for name, (kind, text) in FAMILIES.items()}
        for name, suffix, labels, value in self._samples():
            families[name].add_sample(f"p4qos_{name}{suffix}", labels, float(value))
        return families.values()

    def _samples(self) -> Iterator[_Sample]:
        for view in (views := self._monitor.views()):
            place = {"switch": view.switch, "port": str(view.port)}
            yield "link_bytes_per_second", "", place, view.policy.link.rate_bps / 8
            yield from _classes(view, place)
            yield from _guarantees(view, place)
        for promise in promises.path_promises(self._monitor, views):
            yield from _standing(promise, {"switch": "", "port": PATH})
        for switch in self._monitor.switches:
            yield from _switch(switch.status)
            yield from _delays(switch.status)
        for result, count in self._reloader.results.items():
            yield "policy_reloads", "_total", {"result": result}, count
        yield "policy_last_reload_successful", "", {}, not self._reloader.problem
        yield "policy_last_reload_success_timestamp_seconds", "", {}, self._reloader.loaded_at_s


def _classes(view: PortView, place: dict[str, str]) -> Iterator[_Sample]:
    totals, recent = view.totals, view.recent
    for index, name in enumerate(view.policy.names):
        labels = {**place, "class": name}
        if totals is not None:
            for field in ("offered_packets", "sent_packets", "marked_packets"):
                yield field, "_total", labels, totals[field][index]
            yield "offered_bytes", "_total", labels, totals["offered_frame_bytes"][index]
            yield "sent_bytes", "_total", labels, totals["sent_frame_bytes"][index]
            yield "charged_bytes", "_total", labels, totals["sent_bytes"][index]
            for reason in DROP_REASONS:
                count = totals[f"{reason}_drops"][index]
                yield "dropped_packets", "_total", {**labels, "reason": reason}, count
            yield "delay_seconds", "_sum", labels, totals["delay_sum_s"][index]
            yield "delay_seconds", "_count", labels, totals["sent_packets"][index]
        if recent is not None:
            yield "backlog_bytes", "", labels, recent.sample.backlog_bytes[index]
            yield "backlog_packets", "", labels, recent.sample.backlog_packets[index]
            yield "drop_weight_ratio", "", labels, recent.decision.drop_weight[index]
            yield "share_bytes_per_second", "", labels, recent.decision.share_bps[index] / 8


def _guarantees(view: PortView, place: dict[str, str]) -> Iterator[_Sample]:
    for promise in promises.promises(view):
        yield from _standing(promise, place)
        if view.totals is not None:
            yield _relaxations(view, place, promise.class_name, promise.kind)
    for name, kind, part in promises.parts_held(view):
        unit = "seconds" if kind == "max_path_delay" else "ratio"
        yield f"path_part_{unit}", "", {**place, "class": name}, part
        yield _relaxations(view, place, name, kind)


def _relaxations(view: PortView, place: dict[str, str], name: str, kind: str) -> _Sample:
    return (
        "relaxations",
        "_total",
        {**place, "class": name, "kind": kind},
        view.relaxations.get((name, kind), 0),
    )


def _standing(promise: promises.Standing, place: dict[str, str]) -> Iterator[_Sample]:
    labels = {**place, "class": promise.class_name, "kind": promise.kind}
    unit, scale = _UNITS.get(promise.unit, ("ratio", 1.0))
    yield f"promised_{unit}", "", labels, promise.promised * scale
    if promise.measured is not None:
        yield f"measured_{unit}", "", labels, promise.measured * scale
    yield from _states("guarantee_state", labels, get_args(promises.State), promise.state)


def _switch(switch: status.SwitchStatus) -> Iterator[_Sample]:
    labels, intervals = {"switch": switch.name}, switch.intervals
    yield from _states("switch_state", labels, get_args(status.State), switch.state)
    yield "attachments", "_total", labels, switch.attachments
    yield "pipeline_loads", "_total", labels, switch.pipeline_loads
    yield "table_updates", "_total", labels, switch.updates
    yield "skipped_intervals", "_total", labels, switch.skipped_intervals
    if switch.report is not None:
        for reason in REFUSALS:
            yield "refused_frames", "_total", {**labels, "reason": reason}, getattr(switch.report, reason)
    name = "control_interval_seconds"
    for bound_s in _INTERVAL_BOUNDS_S:
        yield name, "_bucket", {**labels, "le": str(bound_s)}, intervals.count_below(bound_s)
    count = intervals.count
    yield name, "_bucket", {**labels, "le": "+Inf"}, count
    yield name, "_count", labels, count
    yield name, "_sum", labels, intervals.total_s


def _delays(switch: status.SwitchStatus) -> Iterator[_Sample]:
    for (port, name), packets in list(switch.histograms.items()):
        labels = {"switch": switch.name, "port": str(port), "class": name}
        bounds = (*(f"{edge_s:.7g}" for edge_s in DELAY_BIN_EDGES_S), "+Inf")
        for bound, count in zip(bounds, accumulate(packets), strict=True):
            yield "delay_distribution_seconds", "_bucket", {**labels, "le": bound}, count


def _states(name: str, labels: dict[str, str], states: Sequence[str], current: str) -> Iterator[_Sample]:
    for state in states:
        yield name, "", {**labels, "state": state}, state == current


def listening_address(text: str) -> tuple[str, int]:
    """PORT, :PORT or HOST:PORT. Without a host, it is loopback."""
    parts = re.fullmatch(r"(?:(.*):)?([0-9]{1,5})", text.strip())
    if parts is None or int(parts[2]) > 65535:
        raise InputError(f"--metrics {text} is not an address", fix="write PORT, HOST:PORT or off")
    return (parts[1] or "127.0.0.1").strip("[]"), int(parts[2])


@contextmanager
def serve(metrics: Metrics, host: str, port: int) -> Iterator[str]:
    """Gives the address of the page."""
    registry = CollectorRegistry()
    registry.register(metrics)
    ProcessCollector(registry=registry)
    try:
        server, _ = start_http_server(port, host, registry)
    except (OSError, UnicodeError) as error:
        raise RunError(
            f"cannot serve metrics on {host}:{port}: {getattr(error, 'strerror', error)}",
            fix="choose another address with --metrics, or use --metrics off",
        ) from None
    try:
        yield f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}/metrics"
    finally:
        server.shutdown()
        server.server_close()
