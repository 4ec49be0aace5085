"""The cost of the marking forecast, in CPU time."""

from __future__ import annotations

import statistics
import time
from collections.abc import Iterator
from dataclasses import fields, replace

import numpy as np

from p4qos._bench.figures import Figure
from p4qos._laws import law_for
from p4qos._laws.base import Sample
from p4qos._laws.marking.forecast import Flows
from p4qos._laws.marking.marker import Marker
from p4qos._policy.load import load_scenario

_FLOWS = 1000
_PACKET_BYTES = 500.0


def forecast(quick: bool) -> Iterator[Figure]:
    """The dearest case: a delay bound and the buffer are both in danger at every step."""
    policy = load_scenario("marking-regulation", ["policy.link.rate=1Gbit", "policy.link.buffer=5MB"]).policy
    count, random = len(policy.classes), np.random.default_rng(1)
    sent_bytes = np.full(count, policy.link.rate_bps / 8 * policy.interval_s / count)
    zeros = {field.name: np.zeros(count) for field in fields(Sample) if field.type == "Floats"}
    sample = replace(
        Sample(0.0, policy.interval_s, **zeros),  # type: ignore[arg-type]
        sent_bytes=sent_bytes,
        sent_packets=sent_bytes / _PACKET_BYTES,
        delay_sum_s=sent_bytes / _PACKET_BYTES * 0.008,
        backlog_bytes=np.full(count, 500e3),
    )
    standing, ones = law_for(policy)(policy).standing, np.ones(_FLOWS)

    for name, correction in (("reference", None), ("heuristic", 1.1)):
        marker, costs_s = Marker(policy), []
        for _ in range(50 if quick else 500):
            rtt_s = random.uniform(0.024, 0.180, _FLOWS)
            flows = Flows(
                traffic_class=random.integers(count, size=_FLOWS).astype(np.float64),
                round_start_s=-rtt_s * random.random(_FLOWS),
                rtt_s=rtt_s,
                window_bytes=random.uniform(4, 50, _FLOWS) * _PACKET_BYTES,
                packet_bytes=ones * _PACKET_BYTES,
                growth_bytes=ones * _PACKET_BYTES,
                signal_s=ones * -np.inf,
                cut_bytes=ones * 0,
                heeds_marks=ones,
            )
            started = time.process_time()
            marker.step(sample, standing, flows, correction)
            costs_s.append(time.process_time() - started)
        yield Figure(f"{name} forecast, {_FLOWS} flows", 1e3 * statistics.median(costs_s), "ms", most=2)
