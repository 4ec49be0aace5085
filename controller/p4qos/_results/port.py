"""All that is recorded of one managed port, and its part of the summary."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, fields, replace
from itertools import groupby

import numpy as np

from p4qos._control.in_force import InForce
from p4qos._control.witness import DROPPED, Packets
from p4qos._laws.base import DROP_REASONS, Flags
from p4qos._promises.measurements import Measurements, quotient
from p4qos._results.excess import Excess
from p4qos._results.relaxations import RelaxationLog
from p4qos._results.schema import Accounting, ClassFigures, PortFigures, RelaxationEntry
from p4qos._results.series import Series
from p4qos._results.tables import Labels, Sink
from p4qos._results.wires import Wires

_BATCH_PACKETS = 16_384  # enough to hide numpy's cost per call, and few enough to stay in the cache
_FATES = ("sent", "marked", "dropped")
_PACKET_FIELDS = tuple(field.name for field in fields(Packets))


class PortRecord:
    def __init__(
        self, name: str, in_force: InForce, duration_s: float, warmup_s: float, *, real_time: bool
    ) -> None:
        policy = in_force.widened
        late = policy.tolerance.late_share(real_time=real_time)
        policy = replace(policy, tolerance=replace(policy.tolerance, late=late))
        self.name = name
        self.in_force = in_force
        self.policy = policy  # the first, with all the classes of the run
        self.wires = Wires(policy, in_force, duration_s, warmup_s)
        self.series = Series(in_force)
        self.relaxations = RelaxationLog(duration_s, warmup_s, in_force.stage_starts_s.tolist())
        self.packet_sink: Sink | None = None
        #: Is given each batch and its policed packets. There `moved` is set only where that was right.
        self.onward: Callable[[PortRecord, Packets, Flags], None] | None = None
        self._excess = Excess(in_force)
        self._waiting: list[Packets] = []
        self._waiting_packets = 0

    def add(self, packets: Packets) -> None:
        self._waiting_packets += len(packets.fate)
        if self._waiting_packets >= _BATCH_PACKETS or len(self._waiting) >= 256:
            self._waiting.append(packets)
            self.flush()
        else:  # the target may fill the same arrays again
            self._waiting.append(Packets(*(getattr(packets, name).copy() for name in _PACKET_FIELDS)))

    def flush(self) -> None:
        waiting, count = self._waiting, self._waiting_packets
        self._waiting, self._waiting_packets = [], 0
        if not count:
            return
        columns = [np.concatenate([getattr(batch, name) for batch in waiting]) for name in _PACKET_FIELDS]
        size = -(-count // max(1, count // _BATCH_PACKETS))
        for start in range(0, count, size):
            offered = Packets(*(column[start : start + size] for column in columns))
            batch, policed = self._excess.sort(offered)
            self.wires.add(batch, policed)
            if self.onward is not None:
                self.onward(self, replace(batch, moved=batch.traffic_class != offered.traffic_class), policed)
            if self.packet_sink is not None:
                self.packet_sink.append(
                    {
                        "class": Labels(batch.traffic_class, self.policy.names),
                        "bytes": batch.size_bytes,
                        "arrival_s": batch.arrival_s,
                        "delay_s": batch.delay_s,
                        "fate": Labels(batch.fate, _FATES),
                    }
                )

    def figures(self, seen: Measurements) -> PortFigures:
        names = self.policy.names
        judged = self.in_force.policies[int(self.in_force.turn_at(seen.windows.start_s[0])) :]
        figures: PortFigures = {
            "utilization": min(seen.link_use, 1.0),
            "classes": {name: self._class_figures(index, seen) for index, name in enumerate(names)},
            "link_bps": seen.link_bps,
            "service": ", then ".join(name for name, _ in groupby(policy.service for policy in judged)),
            "tolerance": asdict(self.policy.tolerance),
            "accounting": {name: self._accounting(index) for index, name in enumerate(names)},
        }
        if len(rates := self.in_force.link.listed()) > 1:
            figures["link_in_force"] = rates
        return figures

    def _class_figures(self, index: int, seen: Measurements) -> ClassFigures:
        wires = self.wires
        offered_bps, throughput_bps = wires.frames_bps()
        offered, dropped = (
            each + seen.policed_packets for each in (seen.offered_packets, seen.dropped_packets)
        )
        return {
            "offered_packets": int(offered[index]),
            "sent_packets": int(seen.sent_packets[index]),
            "dropped_packets": int(dropped[index]),
            "policed_packets": int(seen.policed_packets[index]),
            "marked_packets": int(seen.marked_packets[index]),
            "loss": quotient(dropped, offered)[index],
            "offered_bps": offered_bps[index],
            "throughput_bps": throughput_bps[index],
            "charged_bps": seen.throughput_bps[index],
            "delay_mean_s": seen.delay_mean_s[index],
            "delay_sd_s": seen.delay_sd_s[index],
            "delay_p50_s": wires.delay_quantile_s(index, 0.5),
            "delay_p99_s": wires.delay_quantile_s(index, 0.99),
            "delay_p999_s": wires.delay_quantile_s(index, 0.999),
            "delay_max_s": seen.delay_max_s[index],
        }

    def _accounting(self, index: int) -> Accounting:
        fates = self.wires.whole_run_packets[index]
        offered, dropped = int(fates.sum()), int(fates[DROPPED])
        wires = {"offered": offered, "sent": offered - dropped, "dropped": dropped}
        if not (totals := self.series.totals):
            return {"wires": wires, "registers": None}
        sources = {name: f"{name}_packets" for name in wires} | {"queued": "backlog_packets"}
        sources |= {f"{why}_drops": f"{why}_drops" for why in DROP_REASONS}
        return {
            "wires": wires,
            "registers": {key: round(totals[name][index]) for key, name in sources.items()},
        }

    def relaxation_entries(self) -> list[RelaxationEntry]:
        return [
            {
                "port": self.name,
                "class": name,
                "kind": kind,
                "start_s": episode.start_s,
                "end_s": episode.end_s,
                "duration_s": episode.duration_s,
                "reason": episode.reason,
            }
            for (name, kind), episodes in self.relaxations.episodes.items()
            for episode in episodes
        ]
