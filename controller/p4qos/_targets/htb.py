"""The scheduler of a queue loop, built from Linux HTB.

    link: HTB with one class             the link rate, charged without the stamp
      order: HTB that never idles        chooses the next frame at the moment the link is free
        spare                            third: what the other two leave, by quantum
          pace, one for each queue       second: the queue's share, as a rate
            leaf -> byte FIFO            first: within the assured rate

HTB serves the lowest level that has tokens, and within a level the lowest priority. One HTB alone would let
assured traffic exceed the link; TBF as the link would take each frame out of its queue a frame early.
"""

from __future__ import annotations

import errno
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import TracebackType
from typing import Self

from p4qos._control.commands import QueueSetting
from p4qos._errors import RunError
from p4qos._pipeline.wire import QUEUE_OFFSET, STAMP_BYTES
from p4qos._policy.model import FULL_FRAME_BYTES, MAX_CLASSES
from p4qos._targets import netlink
from p4qos._targets.netlink import Netlink, Request

#: How late the kernel's timer may be before link time is lost. An idle link sends this much at once.
LINK_BURST_S = 0.001

_LINK, _ORDER, _FIFOS = 0x7034 << 16, 0x7035 << 16, 0x7100
_SPARE = _ORDER | 1
_NEIGHBOUR_QUEUE = MAX_CLASSES
_UNLIMITED = (1e12, 1.0)
_NOTHING = (1.0, 0.0)
_FRAME_BYTES = FULL_FRAME_BYTES + 8  # with two VLAN tags
# Paced shares stay under the link rate, or every bucket would fill and the quanta alone would decide.
_PACED = 0.98
_PACE_BURST_FRAMES = 8
# HTB keeps a bucket's debt as time, so one frame sent at a tiny rate would outlast many decisions.
_LONGEST_DEBT_S = 0.25
# A turn sends at least one frame, so the smallest quantum is a frame and this bounds the largest.
_LONGEST_TURN_FRAMES = 64

_FIXES = {
    errno.ENODEV: "set up the queue loop with `p4qos loop up`, or name its device and namespace",
    errno.EPERM: "run as the user who set up the queue loop, in its namespace, or with CAP_NET_ADMIN",
    errno.ENOENT: "the kernel needs sch_htb and cls_u32; `p4qos doctor` checks for them",
}


def _pace(queue: int) -> int:
    return _ORDER | 0x100 | queue


def _leaf(queue: int, priority: int, assured: bool) -> int:
    # HTB applies a new priority only once a queue has emptied, and a leaf with no assured rate is a minute
    # in debt. So each kind has its own leaf: a change moves arrivals over, and the old leaf drains.
    return _ORDER | 0x200 | queue << 4 | assured << 3 | priority


class _Port:
    """The requests that one port needs, less those that the kernel already has."""

    def __init__(self, device: int, rate_bps: float, buffer_bytes: int) -> None:
        self.device = device
        self.rate = rate_bps / 8
        # Admission is the switch's job: leave room for whatever it lets in.
        self.limit_bytes = 2 * buffer_bytes + 1_000_000
        self.classes: dict[int, Request] = {}
        self.leaves: dict[int, int] = {}

    def link(self) -> Request:
        rate = (self.rate, LINK_BURST_S)
        return netlink.htb_class(self.device, _LINK | 1, _LINK, rate, rate, _FRAME_BYTES)

    def trunk(self) -> Iterator[Request]:
        yield netlink.htb_class(self.device, _SPARE, _ORDER, _UNLIMITED, _UNLIMITED, _FRAME_BYTES)
        yield from self._queue(_NEIGHBOUR_QUEUE, 0, _UNLIMITED, _UNLIMITED, _FRAME_BYTES)

    def changes(self, settings: Sequence[QueueSetting]) -> Iterator[Request]:
        levels = sorted({setting.priority for setting in settings})
        first = 1 if len(levels) < 8 else 0  # of HTB's eight priorities, ARP and ND get their own if they can
        unassured = max(self.rate - sum(setting.assured_bps for setting in settings) / 8, 0.0)
        pace_burst_s = max(_PACE_BURST_FRAMES * _FRAME_BYTES / self.rate, 2 * LINK_BURST_S)
        slowest = min(_FRAME_BYTES / _LONGEST_DEBT_S, self.rate / 200)
        for rank, level in enumerate(levels):
            equals = [setting for setting in settings if setting.priority == level]
            shares = [max(setting.share_bps, 1e-9) for setting in equals]
            total, unit = sum(shares), max(min(shares), max(shares) / _LONGEST_TURN_FRAMES)
            for setting, share in zip(equals, shares, strict=True):
                rate = setting.assured_bps / 8
                assured = (rate, min(setting.burst_bytes, self.limit_bytes) / rate) if rate > 0 else _NOTHING
                # A better priority takes all that it wants before the last one's shares begin.
                pace = _UNLIMITED
                if level == levels[-1]:
                    pace = (max(rate + _PACED * unassured * share / total, slowest), pace_burst_s)
                quantum = round(_FRAME_BYTES * max(share / unit, 1.0))
                yield from self._queue(setting.queue, first + rank, assured, pace, quantum)

    def _queue(
        self, queue: int, priority: int, assured: tuple[float, float], pace: tuple[float, float], quantum: int
    ) -> Iterator[Request]:
        parent, leaf = _pace(queue), _leaf(queue, priority, assured is not _NOTHING)
        for handle, request in (
            (parent, netlink.htb_class(self.device, parent, _SPARE, pace, _UNLIMITED, _FRAME_BYTES)),
            (leaf, netlink.htb_class(self.device, leaf, parent, assured, _UNLIMITED, quantum, priority)),
        ):
            if self.classes.get(handle) != request:
                self.classes[handle] = request
                yield request
        if self.leaves.get(queue) != leaf:
            self.leaves[queue] = leaf
            yield netlink.byte_fifo(self.device, (_FIFOS | leaf & 0xFF) << 16, leaf, self.limit_bytes)
            yield netlink.byte_filter(self.device, _ORDER, QUEUE_OFFSET, queue, leaf)


class HtbScheduler:
    """Owns the root qdisc of each port's queue device. The queues outlive it, with their last settings."""

    def __init__(self, devices: Mapping[int, str], *, netns: str | None = None) -> None:
        self._devices = dict(devices)
        self._netns = netns
        self._netlink: Netlink | None = None
        self._ports: dict[int, _Port] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        if self._netlink is not None:
            self._netlink.close()
            self._netlink = None

    def configure(self, port: int, rate_bps: float, buffer_bytes: int) -> None:
        """Builds whatever is missing. Queues that are in place keep their packets."""
        # The path may name a new namespace by now, if the switch was started again.
        self.close()
        with self._explained([port]) as kernel:
            state = _Port(kernel.index(self._devices[port]), rate_bps, buffer_bytes)
            link = netlink.htb_qdisc(state.device, _LINK, netlink.ROOT, default=1, overhead=-STAMP_BYTES)
            _make(kernel, link)
            kernel.send([state.link()])
            unstamped = _leaf(_NEIGHBOUR_QUEUE, 0, assured=True)
            is_new = _make(kernel, netlink.htb_qdisc(state.device, _ORDER, _LINK | 1, default=unstamped))
            kernel.send(list(state.trunk()))
            if is_new:
                equal = [QueueSetting(queue, 0, 0.0, 0.0, 1.0) for queue in range(MAX_CLASSES)]
                kernel.send(list(state.changes(equal)))
            self._ports[port] = state

    def update(self, queues: Mapping[int, Sequence[QueueSetting]]) -> None:
        """Takes all the queues in use at each port that it names."""
        requests = [change for port, each in queues.items() for change in self._ports[port].changes(each)]
        if requests:
            with self._explained(list(queues)) as kernel:
                kernel.send(requests)

    @contextmanager
    def _explained(self, ports: Sequence[int]) -> Iterator[Netlink]:
        if self._netlink is None:
            try:
                self._netlink = Netlink(self._netns)
            except OSError as error:
                raise RunError(
                    f"cannot enter the network namespace {self._netns}: {error.strerror}",
                    fix="give a path such as /proc/PID/ns/net, of a namespace that this user owns",
                ) from None
        try:
            yield self._netlink
        except OSError as error:
            for state in self._ports.values():  # what the kernel took is unknown: send it all next time
                state.classes.clear()
                state.leaves.clear()
            devices = ", ".join(self._devices[port] for port in ports)
            raise RunError(
                f"cannot set the queues on {devices}: {error.strerror}", fix=_FIXES.get(error.errno or 0, "")
            ) from None


def _make(kernel: Netlink, qdisc: Request) -> bool:
    """Whether the qdisc had to be made."""
    try:
        kernel.send([qdisc])
    except FileExistsError:
        return False
    return True
