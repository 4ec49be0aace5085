"""The scheduler of a queue loop, built from Linux HTB.

    link: an HTB with one class          the link rate, charged without the stamp
      order: an HTB that never idles     chooses the next frame at the moment the link is free
        spare                            second: what is left, by priority and then by quantum
          a leaf and a FIFO per queue    first: within the assured rate, by priority

One HTB alone would let assured traffic exceed the link, and TBF as the link takes each frame out of its queue
one frame early. Shares are quanta and not rates, because HTB keeps a bucket's debt as time: one frame sent
under a small share would silence its queue long after the share had grown.
"""

from __future__ import annotations

import errno
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import product, starmap
from operator import itemgetter

from p4qos._control.commands import QueueSetting
from p4qos._control.record import Record
from p4qos._errors import RunError
from p4qos._linux import netlink
from p4qos._linux.netlink import Bucket, Netlink, Request
from p4qos._pipeline.wire import NEIGHBOUR_QUEUE, QUEUE_OFFSET, STAMP_BYTES
from p4qos._policy.model import FULL_FRAME_BYTES, MAX_CLASSES

#: How late the kernel's timer may be before link time is lost. An idle link sends this much at once.
LINK_BURST_S = 0.0005

_LINK, _ORDER, _FIFOS = 0x7034 << 16, 0x7035 << 16, 0x7100
_SPARE = _ORDER | 1
_NEIGHBOUR_LEAF = _ORDER | 0x200 | NEIGHBOUR_QUEUE << 4
_UNLIMITED = (1e12, 1.0)
_FRAME_BYTES = FULL_FRAME_BYTES + 8  # with two VLAN tags
_UNIT_RISE = 1.02
_DRAINING = 0.5  # of the link, for a leaf that is out of use
# A turn sends at least one frame, so the longest turn is also the widest ratio of two shares. A new share
# waits for the next turn, so turns are short while shares are being steered.
_STEADY_TURN_FRAMES = 256
_STEERED_TURN_FRAMES = 16
_STEERED_TURN_S = 0.01  # on a fast link, where that is more frames

_FIXES = {
    errno.ENODEV: "set up the queue loop with `p4qos loop up`, or name its device and namespace",
    errno.EPERM: "run as the user who set up the queue loop, in its namespace, or with CAP_NET_ADMIN",
    errno.ENOENT: "the kernel needs sch_htb and cls_u32; `p4qos doctor` checks for them",
}


def _leaf(queue: int, priority: int, assured: bool) -> int:
    # HTB applies a new priority only once a queue has emptied, and a leaf with no assured rate is a second
    # in debt. So each kind has its own leaf: a change moves arrivals over, and the old leaf drains.
    return _ORDER | 0x200 | queue << 4 | assured << 3 | priority


class _Port:
    """The requests that one port needs, less those that the kernel already has."""

    def __init__(self, device: int, rate_bps: float, buffer_bytes: int) -> None:
        self.device = device
        self.rate = rate_bps / 8
        # Admission is the switch's job: leave room for whatever it lets in.
        self.limit_bytes = 2 * buffer_bytes + 1_000_000
        self.classes: Record[tuple[int, Bucket, int]] = Record(itemgetter(0))  # leaf, rate and quantum
        self.leaves: dict[int, int] = {}  # by queue
        self._units: dict[int, tuple[Sequence[float], float]] = {}  # by priority
        turn_frames = _STEERED_TURN_S * self.rate / _FRAME_BYTES
        self._steered_turn_frames = min(max(turn_frames, _STEERED_TURN_FRAMES), _STEADY_TURN_FRAMES)
        # Stands in for an assured rate of 0, which would put a leaf a minute in debt.
        self._trickle = min(_FRAME_BYTES, self.rate / 2000)

    def link(self) -> Request:
        rate = (self.rate, LINK_BURST_S)
        return netlink.htb_class(self.device, _LINK | 1, _LINK, rate, rate, _FRAME_BYTES)

    def trunk(self) -> Iterator[Request]:
        yield netlink.htb_class(self.device, _SPARE, _ORDER, _UNLIMITED, _UNLIMITED, _FRAME_BYTES)
        yield self._serve(_NEIGHBOUR_LEAF, _UNLIMITED, _FRAME_BYTES)
        yield from self._select(NEIGHBOUR_QUEUE, _NEIGHBOUR_LEAF)

    def changes(self, settings: Sequence[QueueSetting]) -> Iterator[Request]:
        levels = sorted({setting.priority for setting in settings})
        first = 1 if len(levels) < 8 else 0  # of HTB's eight priorities, ARP and ND get their own if they can
        leaves, wanted = {}, []
        for priority, level in enumerate(levels, first):
            equals = [setting for setting in settings if setting.priority == level]
            total = sum(setting.share_bps for setting in equals)
            parts = [setting.share_bps / total if total else 1.0 for setting in equals]
            unit = self._unit(priority, parts)
            for setting, part in zip(equals, parts, strict=True):
                rate = max(setting.assured_bps / 8, self._trickle)
                burst_s = min(setting.burst_bytes, self.limit_bytes) / rate if setting.assured_bps else 0.0
                leaves[setting.queue] = leaf = _leaf(setting.queue, priority, setting.assured_bps > 0)
                wanted.append((leaf, (rate, burst_s), round(_FRAME_BYTES * max(part / unit, 1.0))))
        changed = self.classes.changes(wanted)
        self.classes.note(changed)
        yield from starmap(self._serve, changed)
        if leaves != self.leaves:
            yield from self._move_to(leaves)

    def _unit(self, priority: int, parts: Sequence[float]) -> float:
        """The share that earns one frame a turn.

        It rises only slowly. If it followed the smallest share, turns would be longest just when the shares
        are most unequal, and those moments would count for too much.
        """
        last_parts, last_unit = self._units.get(priority, ((), 1.0))
        if parts == last_parts:
            return last_unit
        longest = self._steered_turn_frames if last_parts else _STEADY_TURN_FRAMES
        smallest = min(part for part in parts if part)
        unit = max(min(smallest, last_unit * _UNIT_RISE), max(parts) / longest)
        self._units[priority] = parts, unit
        return unit

    def _serve(self, leaf: int, assured: Bucket, quantum: int, *, create: bool = True) -> Request:
        return netlink.htb_class(
            self.device, leaf, _SPARE, assured, _UNLIMITED, quantum, leaf & 7, create=create
        )

    def _select(self, queue: int, leaf: int) -> Iterator[Request]:
        yield netlink.byte_fifo(self.device, (_FIFOS | leaf & 0xFF) << 16, leaf, self.limit_bytes)
        yield netlink.byte_filter(self.device, _ORDER, QUEUE_OFFSET, queue, leaf)

    def _move_to(self, leaves: dict[int, int]) -> Iterator[Request]:
        """Sends arrivals to these leaves. All others drain, an earlier controller's among them."""
        draining = (self.rate * _DRAINING, 2 * _FRAME_BYTES / self.rate)
        for queue in range(MAX_CLASSES):
            if queue in leaves and leaves[queue] != self.leaves.get(queue):
                yield from self._select(queue, leaves[queue])
            for priority, assured in product(range(8), (False, True)):
                if (leaf := _leaf(queue, priority, assured)) != leaves.get(queue):
                    yield self._serve(leaf, draining, _FRAME_BYTES, create=False)
        self.classes.reset([each for each in self.classes if each[0] in leaves.values()])
        self.leaves = leaves


class HtbScheduler(AbstractContextManager["HtbScheduler"]):
    """Owns the root qdisc of each port's queue device. The queues outlive it, with their last settings."""

    def __init__(self, devices: Mapping[int, str], *, netns: str | None = None) -> None:
        self._devices = dict(devices)
        self._netns = netns
        self._netlink: Netlink | None = None
        self._ports: dict[int, _Port] = {}

    def __exit__(self, *_: object) -> None:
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
            is_new = _make(
                kernel, netlink.htb_qdisc(state.device, _ORDER, _LINK | 1, default=_NEIGHBOUR_LEAF)
            )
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
            self._netlink = Netlink(self._netns)
        try:
            yield self._netlink
        except OSError as error:
            for state in self._ports.values():  # what the kernel took is unknown: send it all next time
                state.classes.reset()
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
