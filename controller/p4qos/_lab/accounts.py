"""Sets what a port's registers counted beside what its wires carried."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from p4qos._lab.observer import LEFT, PortRecords
from p4qos._laws.base import Floats, Sample


class Account:
    """Packets of one managed port over the whole run, warm-up and drain included."""

    def __init__(self, taps: PortRecords) -> None:
        self.taps = taps
        self.steps = 0
        #: Where the port has one of Linux's own queues: what that says it dropped, of all classes together.
        self.qdisc_drops: int | None = None
        self._policed = np.zeros(len(taps.policy.classes))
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
        self._policed += sample.policed_drops

    @property
    def _unexplained(self) -> Floats:
        """By class, what is missing beyond the P4 program's drops. Before a qdisc it only polices."""
        _, _, dropped, _, host_drops = self._sums
        by_program = dropped - host_drops if self.qdisc_drops is None else self._policed
        return self.taps.stages[:LEFT].sum(axis=0) - by_program  # type: ignore[no-any-return]

    @property
    def offered(self) -> NDArray[np.int64]:
        """By class, at the taps."""
        return self.taps.stages.sum(axis=0)  # type: ignore[no-any-return]

    @property
    def lost_unseen(self) -> int:
        """Packets that went missing though neither the P4 program nor Linux's own queue dropped them."""
        return max(round(float(self._unexplained.sum())) - (self.qdisc_drops or 0), 0)

    @property
    def lost_by_class(self) -> NDArray[np.int64]:
        """The same for each class. Beside the drops of Linux's queue, it is the most that it can be."""
        return self._unexplained.clip(0, self.lost_unseen).round().astype(np.int64)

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
        is_balanced = all(came == went + lost + waits for came, went, lost, waits in ends)
        if self.qdisc_drops is not None:  # the registers know only what went into that queue and came out
            registers = {"offered": offered, "sent": sent}
            is_balanced = sum(offered) == sum(sent) + round(self._policed.sum()) + self.qdisc_drops
        return {
            "balanced": is_balanced,
            "registers_match_wires": all(
                registers.get(name, counts) == counts for name, counts in taps.items()
            ),
            "host_loss_packets": self.lost_unseen,
            **({} if self.qdisc_drops is None else {"qdisc_drops": self.qdisc_drops}),
            "classes": {
                name: {
                    "registers": {key: counts[index] for key, counts in registers.items()},
                    "wires": {key: counts[index] for key, counts in taps.items()},
                }
                for index, name in enumerate(self.taps.policy.names)
            },
        }
