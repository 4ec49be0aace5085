"""What a law sees and what it decides.

Arrays have one value per class, in the policy's order.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from p4qos._policy.model import GuaranteeKind, Link, Policy

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

TINY = 1e-9  # keeps a divisor from being zero
MOST_LATENCY = 0.25  # the part of a delay bound that may be set aside for `Sample.latency_s`
#: A sample has REASON_drops for each.
DROP_REASONS = ("weight", "cap", "overflow", "deadline", "host", "policed")


@dataclass(frozen=True, slots=True)
class Sample:
    """What happened at a port since the last sample, and what waits there now.

    Bytes are those that the link charges: see `Link.charged`.
    """

    time_s: float
    interval_s: float
    offered_packets: Floats
    offered_bytes: Floats
    admitted_bytes: Floats
    weight_drops: Floats
    cap_drops: Floats
    overflow_drops: Floats
    deadline_drops: Floats
    host_drops: Floats  # admitted, and then lost where the program cannot see it
    dropped_packets: Floats  # the five above and `policed_drops` together
    marked_packets: Floats
    sent_packets: Floats
    sent_bytes: Floats
    delay_sum_s: Floats
    delay_max_s: Floats
    backlog_packets: Floats
    backlog_bytes: Floats
    flow_time_s: Floats  # the live flows times the interval; 0 unless the law sets `flow_limit_bps`
    latency_s: float = 0.0  # what the switch adds outside the queue; a delay bound must leave room for it
    _tcp_packets: Floats | float = 0.0  # of those offered; counted only under a `Guard`, in a bounded class
    #: Beyond a ceiling. They are among the packets offered and dropped.
    policed_drops: Floats | float = 0.0
    _policed_bytes: Floats | float = 0.0
    #: The part of the offered and the sent bytes that is the link's framing.
    _offered_surcharge_bytes: Floats | float = 0.0
    _sent_surcharge_bytes: Floats | float = 0.0


@dataclass(frozen=True, slots=True)
class Relaxation:
    """A guarantee that the law is giving up at this moment."""

    class_name: str
    kind: GuaranteeKind
    reason: str  # the measurement that forces it, as a phrase
    row: int = 0  # which port, when a law steps several at once


@dataclass(frozen=True, slots=True)
class Guard:
    """What a switch that sees its real backlog does besides a `Decision`. See p4src/v1model/guard.p4."""

    onset: Floats  # `gate` and `limit` apply once the port has held more than this, until it is empty
    full_gate: Floats  # above this, the drop weight counts as 1
    cap_bytes: Floats  # in place of the decision's
    worst_part: Floats  # of the cap, what the worst drop precedence may use
    first_bps: Floats  # in the scheduler, in place of `assured_bps`
    burst_bytes: Floats  # how far the class may run ahead of that
    own_bps: Floats  # a floor that the switch watches, or the rate within which a class never yields
    borrows: Flags  # that rate is taken from the floors, so it yields within it too, as its loss bound allows
    own_bytes: Floats  # how far the class may fall behind the first, or run ahead of the second
    patience_s: Floats  # the class yields while a floor is this far behind; inf if it never does
    congested_patience_s: Floats  # the same, after the onset
    cap_packets: Floats  # beside the cap in bytes; inf for none


@dataclass(frozen=True, slots=True)
class CodelAqm:
    """CoDel, all of which runs in the switch. See p4src/v1model/aqm for this and the next two."""

    target_s: float
    interval_s: float
    takes_marks: bool


@dataclass(frozen=True, slots=True)
class PieAqm:
    probability: float
    spared_bytes: float  # nothing is dropped or marked up to this backlog
    takes_marks: bool


@dataclass(frozen=True, slots=True)
class DualAqm:
    """The decision's one queue is C, and the port gets an L queue beside it."""

    classic: float  # the probability of a drop or a mark in C
    coupled: float  # the least of a mark in L; at 1, both queues drop at the classic one, ECN-capable or not
    spared_bytes: float
    ramp_s: tuple[float, float]  # the waits in L between which its own probability goes from 0 to 1
    classic_share: float  # of the link, while both queues are busy; the same in all of a law's decisions
    any_ect: bool  # ECT(0) goes to L too


Aqm = CodelAqm | PieAqm | DualAqm


@dataclass(frozen=True, slots=True)
class Decision:
    """How the port is to serve and admit until the next decision.

    The scheduler first serves queues that are within `assured_bps`, lowest `priority` first. It gives
    what is left to the lowest `priority` with a backlog, and among equals in proportion to `share_bps`.
    So a queue's rate is its assured rate plus its part of the rest.

    `gate`, `reserve` and `limit` are in the buffer's own unit, packets or bytes.
    """

    queue: Ints  # classes with the same queue share one FIFO; the first of them sets its service
    priority: Ints
    assured_bps: Floats
    share_bps: Floats

    drop_weight: Floats  # the fraction of arrivals that is dropped while the port holds more than `gate`
    gate: Floats
    reserve: Floats  # the drop weight spares a class that holds less than this
    limit: Floats  # arrivals are dropped while the port holds this much
    cap_bytes: Floats  # arrivals are dropped while the class holds this much; inf for no cap
    deadline_s: Floats  # a packet that has waited longer is dropped; inf for none
    loss_allowance: Floats  # weight, cap and deadline together drop no more than this fraction; 1 for any

    mark_ecn: bool = False  # the drop weight marks ECN-capable packets and drops only the others
    precedence_limits: bool = False  # each drop precedence is also cut off at its threshold
    relaxations: tuple[Relaxation, ...] = ()
    #: Set from the start, it has the switch count flows. A flow's packets beyond it are dropped while the
    #: port holds more than `gate`, in a class with no drop weight; inf only counts.
    flow_limit_bps: Floats | None = None
    _guard: Guard | None = None  # in all of a law's decisions, or in none
    #: For the record: the parts of the path budgets that the port holds. NaN for a class that has none.
    _path_delay_s: Floats | None = None
    _path_loss: Floats | None = None
    _counts_every_flow: bool = False  # also one of a single packet, or of acknowledgements
    #: Without a limit, from their first packet, and not those of TCP's ACKs. Tofino leaves it out.
    _counts_flows: bool = False
    #: By class. When its number changes, all that the class holds is dropped. It needs a deadline.
    _flushes: tuple[int, ...] = ()
    #: By class, how many of its worst precedences the drop weight takes first and alike. Empty: each in turn.
    _marked: tuple[int, ...] = ()
    #: In all of a law's decisions, or in none. The switch then admits by it and by `limit` alone, and
    #: `drop_weight` is only for the record.
    _aqm: Aqm | None = None


class Law:
    """One service. It has no I/O and no clock: time comes with the sample.

    The base class is a single FIFO with tail drop. A law replaces the fields of `standing` that it needs.
    """

    #: Whether `step` also takes several ports of one policy at once, as rows of each array.
    batched: ClassVar[bool] = False

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        count = len(policy.classes)
        buffer = np.full(count, float(policy.link.buffer))
        #: Installed before the first sample. It must be safe for as long as no other decision comes.
        self.standing = Decision(
            queue=np.zeros(count, dtype=np.int64),
            priority=np.zeros(count, dtype=np.int64),
            assured_bps=np.zeros(count),
            share_bps=np.full(count, policy.link.rate_bps / count),
            drop_weight=np.zeros(count),
            gate=buffer,
            reserve=np.zeros(count),
            limit=buffer,
            cap_bytes=np.full(count, np.inf),
            deadline_s=np.full(count, np.inf),
            loss_allowance=np.ones(count),
            precedence_limits=True,
        )

    def step(self, sample: Sample) -> Decision:
        return self.standing

    def _rebound(self, policy: Policy) -> bool:
        """Takes the same policy with other values of its delay and loss bounds. False if this law cannot.

        They must be in force in `standing`, and in each later decision.
        """
        return False


def in_frames(sample: Sample) -> Sample:
    """For showing: with the offered and the sent bytes of the frames alone."""
    if not isinstance(sample._sent_surcharge_bytes, np.ndarray):
        return sample
    return replace(
        sample,
        offered_bytes=sample.offered_bytes - sample._offered_surcharge_bytes,
        sent_bytes=sample.sent_bytes - sample._sent_surcharge_bytes,
    )


def backlog_of(sample: Sample, link: Link) -> Floats:
    """In the buffer's unit."""
    return sample.backlog_packets if link.in_packets else sample.backlog_bytes


def clamp(values: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """As `np.clip`, which costs several times as much on arrays this small."""
    return np.minimum(np.maximum(values, low), high)
