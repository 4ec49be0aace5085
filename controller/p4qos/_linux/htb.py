"""The scheduler of a queue loop, built from Linux HTB.

    link: an HTB with one class          the link rate, charged with the framing and without the stamp
      order: an HTB with the ceilings    chooses the next frame at the moment the link is free
        spare                            second: what is left, by priority and then by quantum
          a leaf and a FIFO per queue    first: within the assured rate, by priority

One HTB alone would let assured traffic exceed the link, and TBF as the link takes each frame out of its queue
one frame early. Shares are quanta and not rates, because HTB keeps a bucket's debt as time: one frame sent
under a small share would silence its queue long after the share had grown.

HTB has eight priorities. Where more are needed, two share one, and the better of them leads: its turn lasts
until it is empty. It may have to wait for the other's turn to end, which is one full frame more.
"""

from __future__ import annotations

import errno
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from itertools import product, starmap
from operator import itemgetter

import numpy as np

from p4qos._control.commands import QueueSetting
from p4qos._control.record import Record
from p4qos._errors import RunError
from p4qos._linux import netlink
from p4qos._linux.netlink import Bucket, Netlink, Request
from p4qos._pipeline.wire import NEIGHBOUR_QUEUE, QUEUE_OFFSET, STAMP_BYTES
from p4qos._policy.framing import NO_FRAMING, Framing
from p4qos._policy.model import FULL_FRAME_BYTES, MAX_CLASSES

#: How late the kernel's timer may be before link time is lost. An idle link sends this much at once.
LINK_BURST_S = 0.0005

_LINK, _ORDER, _FIFOS = 0x7034 << 16, 0x7036 << 16, 0x7100
_SPARE = _ORDER | 1
_PRIORITIES = 8
_UNLIMITED = (1e12, 1.0)
_FRAME_BYTES = FULL_FRAME_BYTES + 8  # with two VLAN tags
_TABLED_BYTES = 16_384  # the kernel extends a size table to longer frames
_UNIT_RISE = 1.02
_DRAINING = 0.5  # of the link, for a leaf that is out of use
# A turn sends at least one frame, so the longest turn is also the widest ratio of two shares. A new share
# waits for the next turn, so turns are short while shares are being steered.
_STEADY_TURN_FRAMES = 256
_STEERED_TURN_FRAMES = 16
_STEERED_TURN_S = 0.01  # on a fast link, where that is more frames
_FLOOR_LEEWAY = 4  # a change of priority drains a queue, so it must be rare
_LEADING_TURN_BYTES = 1 << 30

_FIXES = {
    errno.ENODEV: "set up the queue loop with `p4qos loop up`, or name its device and namespace",
    errno.EPERM: "run as the user who set up the queue loop, in its namespace, or with CAP_NET_ADMIN",
    errno.ENOENT: "the kernel needs sch_htb and cls_u32; `p4qos doctor` checks for them",
}


def _leaf(queue: int, priority: int, assured: bool, leads: bool) -> int:
    # HTB applies a new priority only once a queue has emptied, and a leaf with no assured rate is a second
    # in debt. So each kind has its own leaf: a change moves arrivals over, and the old leaf drains.
    # A round starts at the lowest number, which is a leader's.
    return _ORDER | 0x400 | (not leads) << 9 | queue << 4 | assured << 3 | priority


_NEIGHBOUR_LEAF = _leaf(NEIGHBOUR_QUEUE, 0, assured=False, leads=False)


@lru_cache(maxsize=256)
def _places(sizes: tuple[int, ...]) -> list[tuple[int, bool]]:
    """For levels of so many queues, best first: HTB's priority, and whether the level leads the next.

    Only a single queue can lead. The worst levels are paired first, but for a last one with several queues,
    whose turns would keep its leader waiting. Sixteen queues always leave enough pairs.
    """
    leaders: set[int] = set()
    for level in reversed(range(len(sizes) - (1 if sizes[-1:] == (1,) else 2))):
        if sizes[level] == 1 and level + 1 not in leaders and len(sizes) - len(leaders) > _PRIORITIES:
            leaders.add(level)
    first = 1 if len(sizes) < _PRIORITIES else 0  # ARP and ND get a priority of their own if they can
    return [
        (first + level - sum(leader < level for leader in leaders), level in leaders)
        for level in range(len(sizes))
    ]


class _Port:
    """The requests that one port needs, less those that the kernel already has."""

    def __init__(self, device: int, rate_bps: float, buffer_bytes: int, framing: Framing) -> None:
        self.device = device
        self._framing = framing
        self._frame_bytes = framing.charged(_FRAME_BYTES)
        self.rate = rate_bps / 8
        # Admission is the switch's job: leave room for whatever it lets in.
        self.limit_bytes = 2 * buffer_bytes + 1_000_000
        self.classes: Record[tuple[int, Bucket, int, Bucket]] = Record(
            itemgetter(0)
        )  # as `_serve` takes them
        self.leaves: dict[int, int] = {}  # by queue
        self._at_floor: set[int] = set()
        self._units: dict[int, tuple[Sequence[float], float]] = {}  # by level
        turn_frames = _STEERED_TURN_S * self.rate / self._frame_bytes
        self._steered_turn_frames = min(max(turn_frames, _STEERED_TURN_FRAMES), _STEADY_TURN_FRAMES)
        # Stands in for an assured rate of 0, which would put a leaf a minute in debt.
        self._trickle = min(self._frame_bytes, self.rate / 2000)

    def link(self) -> Iterator[Request]:
        sizes = self._framing.charged(np.arange(_TABLED_BYTES if self._framing else 0))
        yield netlink.size_table(self.device, _LINK, -STAMP_BYTES, sizes.astype(np.uint16).tobytes())
        rate = (self.rate, LINK_BURST_S)
        yield netlink.htb_class(self.device, _LINK | 1, _LINK, rate, rate, self._frame_bytes)

    def trunk(self) -> Iterator[Request]:
        yield netlink.htb_class(self.device, _SPARE, _ORDER, _UNLIMITED, _UNLIMITED, self._frame_bytes)
        yield self._serve(_NEIGHBOUR_LEAF, _UNLIMITED, self._frame_bytes)
        yield from self._select(NEIGHBOUR_QUEUE, _NEIGHBOUR_LEAF)

    def changes(self, settings: Sequence[QueueSetting]) -> Iterator[Request]:
        by_priority: dict[tuple[int, bool], list[QueueSetting]] = {}
        self._at_floor = {each.queue for each in settings if self._is_at_floor(each, settings)}
        for setting in settings:
            by_priority.setdefault((setting.priority, setting.queue in self._at_floor), []).append(setting)
        levels = [by_priority[priority] for priority in sorted(by_priority)]
        leaves, wanted = {}, []
        for level, (priority, leads) in enumerate(_places(tuple(map(len, levels)))):
            equals = levels[level]
            total = sum(setting.share_bps for setting in equals)
            parts = [setting.share_bps / total if total else 1.0 for setting in equals]
            # A turn also ends when its queue earns an assured frame, so long ones would all be equal.
            is_short = equals[0].steered or all(each.assured_bps for each in equals)
            unit = self._unit(level, parts, is_short=is_short)
            for setting, part in zip(equals, parts, strict=True):
                rate = max(setting.assured_bps / 8, self._trickle)
                burst_s = min(setting.burst_bytes, self.limit_bytes) / rate if setting.assured_bps else 0.0
                leaves[setting.queue] = leaf = _leaf(setting.queue, priority, setting.assured_bps > 0, leads)
                quantum = self._leading_turn(priority) if leads else self._frame_bytes * max(part / unit, 1.0)
                most_bps, ahead_bytes = setting.ceiling
                ceiling = (most_bps / 8, ahead_bytes * 8 / most_bps) if most_bps else _UNLIMITED
                wanted.append((leaf, (rate, burst_s), round(quantum), ceiling))
        changed = self.classes.changes(wanted)
        self.classes.note(changed)
        yield from starmap(self._serve, changed)
        if leaves != self.leaves:
            yield from self._move_to(leaves)

    def _is_at_floor(self, own: QueueSetting, settings: Sequence[QueueSetting]) -> bool:
        """A queue with an assured rate and next to no share goes behind its equals.

        Among them it would get one frame in each round, on top of that rate.
        """
        if own.steered or not own.assured_bps:
            return False
        largest = max(each.share_bps for each in settings if each.priority == own.priority)
        leeway = _FLOOR_LEEWAY if own.queue in self._at_floor else 1
        return own.share_bps * _STEADY_TURN_FRAMES < largest * leeway

    def _leading_turn(self, priority: int) -> int:
        """ARP and ND take turns with the first priority, so there a turn must end."""
        return _LEADING_TURN_BYTES if priority else _STEADY_TURN_FRAMES * self._frame_bytes

    def _unit(self, level: int, parts: Sequence[float], *, is_short: bool) -> float:
        """The share that earns one frame a turn.

        It rises only slowly. If it followed the smallest share, turns would be longest just when the shares
        are most unequal, and those moments would count for too much.
        """
        last_parts, last_unit = self._units.get(level, ((), 1.0))
        if parts == last_parts:
            return last_unit
        longest = self._steered_turn_frames if last_parts and is_short else _STEADY_TURN_FRAMES
        smallest = min(part for part in parts if part)
        unit = max(min(smallest, last_unit * _UNIT_RISE), max(parts) / longest)
        self._units[level] = parts, unit
        return unit

    def _serve(
        self, leaf: int, assured: Bucket, quantum: int, ceiling: Bucket = _UNLIMITED, *, create: bool = True
    ) -> Request:
        return netlink.htb_class(
            self.device, leaf, _SPARE, assured, ceiling, quantum, leaf & 7, create=create
        )

    def _select(self, queue: int, leaf: int) -> Iterator[Request]:
        yield netlink.byte_fifo(self.device, (_FIFOS + (leaf & 0x3FF)) << 16, leaf, self.limit_bytes)
        yield netlink.byte_filter(self.device, _ORDER, QUEUE_OFFSET, queue, leaf)

    def _move_to(self, leaves: dict[int, int]) -> Iterator[Request]:
        """Sends arrivals to these leaves. All others drain, an earlier controller's among them."""
        for queue, leaf in leaves.items():
            if leaf != self.leaves.get(queue):
                yield from self._select(queue, leaf)
        kinds = product(range(MAX_CLASSES), range(_PRIORITIES), (False, True), (False, True))
        draining = (self.rate * _DRAINING, 2 * self._frame_bytes / self.rate)
        for leaf in set(self.leaves.values() or starmap(_leaf, kinds)) - set(leaves.values()):
            yield self._serve(leaf, draining, self._frame_bytes, create=False)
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

    def configure(self, port: int, rate_bps: float, buffer_bytes: int, framing: Framing = NO_FRAMING) -> None:
        """Builds whatever is missing. Queues that are in place keep their packets."""
        # The path may name a new namespace by now, if the switch was started again.
        self.close()
        with self._explained([port]) as kernel:
            state = _Port(kernel.index(self._devices[port]), rate_bps, buffer_bytes, framing)
            _make(kernel, netlink.htb_qdisc(state.device, _LINK, netlink.ROOT, default=1))
            kernel.send(list(state.link()))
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
