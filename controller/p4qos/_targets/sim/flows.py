"""Each flow's figures from end to end, as the simulator counted them at the hosts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from p4qos._control.witness import Flow
from p4qos._packets.traffic import flow_rtts_s
from p4qos._policy.paths import delay_between_s
from p4qos._policy.scenario import Scenario
from p4qos._targets.sim.sources import CaptureSource, UdpSource

# As FlowTotals in softswitch/sim/network.h.
TOTALS = np.dtype(
    [("offered", "u8"), ("delivered", "u8"), ("bytes", "u8"), ("delay_sum_s", "f8"), ("traffic_class", "i8")]
)


def flows_of(
    scenario: Scenario, index: int, sender: UdpSource | CaptureSource, totals: bytes, names: Sequence[str]
) -> Iterator[Flow]:
    """The flows that sent something after the warm-up. `names` are the first managed port's classes."""
    source = scenario.traffic[index]
    rows = np.frombuffer(totals, TOTALS)
    active_s = min(source.stop_s, scenario.duration_s) - max(source.start_s, scenario.warmup_s)
    # A flow's own path delay changes no queue, so it is added here and not simulated.
    rtt_s = flow_rtts_s(scenario, index, len(rows))
    extra_s = np.maximum(rtt_s / 2 - delay_between_s(scenario.topology, source.src, source.dst), 0)
    for flow, (offered, delivered, frame_bytes, delay_sum_s, traffic_class) in enumerate(rows.tolist()):
        if offered:
            yield Flow(
                source=index,
                kind=source.kind,
                name=sender.name(flow),
                traffic_class=names[traffic_class] if 0 <= traffic_class < len(names) else "",
                goodput_bps=8 * (frame_bytes - delivered * sender.header_bytes) / active_s,
                loss=max(1 - delivered / offered, 0.0),
                delay_mean_s=delay_sum_s / delivered + float(extra_s[flow]) if delivered else None,
                completion_s=None,
            )
