"""Sets what a port's registers counted beside what its wires carried."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from p4qos._lab.observer import LEFT, PortRecords
from p4qos._laws.base import Sample


class Account:
    """Packets of one managed port over the whole run, warm-up and drain included."""

    def __init__(self, taps: PortRecords) -> None:
        self.taps = taps
        self.steps = 0
        self._sums = np.zeros((5, len(taps.policy.classes)))
        self._queued = np.zeros(len(taps.policy.classes))

    def add(self, sample: Sample) -> None:
        self.steps += 1
        self._sums += (
            sample.offered_packets,
            sample.sent_packets,
            sample.dropped_packets,
            sample.marked_packets,
            sample.host_drops,
        )
        self._queued = sample.backlog_packets

    @property
    def offered(self) -> NDArray[np.int64]:
        """By class, at the taps."""
        return self.taps.stages.sum(axis=0)  # type: ignore[no-any-return]

    @property
    def lost_unseen(self) -> int:
        """Packets that went missing though the P4 program did not drop them."""
        _, _, dropped, _, host_drops = self._sums.sum(axis=1)
        return max(round(float(self.taps.stages[:LEFT].sum() - (dropped - host_drops))), 0)

    @property
    def lost_by_class(self) -> NDArray[np.int64]:
        """The same for each class."""
        _, _, dropped, _, host_drops = self._sums
        lost = self.taps.stages[:LEFT].sum(axis=0) - (dropped - host_drops)
        return lost.clip(0, self.lost_unseen).round().astype(np.int64)  # type: ignore[no-any-return]

    def summary(self) -> dict[str, object]:
        offered, sent, dropped, marked, _ = self._sums.round().astype(int).tolist()
        registers = {"offered": offered, "sent": sent, "dropped": dropped, "marked": marked}
        registers["queued"] = self._queued.round().astype(int).tolist()
        taps = {
            "offered": self.offered.tolist(),
            "sent": self.taps.stages[LEFT].tolist(),
            "dropped": self.taps.stages[:LEFT].sum(axis=0).tolist(),
            "marked": self.taps.marked.tolist(),
        }
        ends = zip(offered, sent, dropped, registers["queued"], strict=True)
        return {
            "balanced": all(came == went + lost + waits for came, went, lost, waits in ends),
            "registers_match_wires": all(registers[name] == counts for name, counts in taps.items()),
            "host_loss_packets": self.lost_unseen,
            "classes": {
                name: {
                    "registers": {key: counts[index] for key, counts in registers.items()},
                    "wires": {key: counts[index] for key, counts in taps.items()},
                }
                for index, name in enumerate(self.taps.policy.names)
            },
        }
