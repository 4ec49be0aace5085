"""Gathers digests into lists, and holds back repeats until the controller acknowledges them."""

from __future__ import annotations

import asyncio
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from finsy.proto import p4d, p4i, p4r

from p4qos._targets.embedded.encoding import Catalogue
from p4qos._targets.embedded.refusal import check_presence, invalid
from p4qos._targets.p4runtime.codec import octets

Send = Callable[[p4r.StreamMessageResponse], None]
_Values = tuple[int, ...]

#: Bounds the memory of a controller that never acknowledges: past it, the oldest list is forgotten.
_MAX_REMEMBERED = 65536
_MAX_LIST_SIZE = 4096


@dataclass
class _Subscription:
    digest: p4i.Digest
    config: p4r.DigestEntry.Config
    waiting: list[_Values] = field(default_factory=list)
    timer: asyncio.TimerHandle | None = None
    remembered: set[_Values] = field(default_factory=set)  # waiting or not yet acknowledged
    unacknowledged: dict[int, tuple[int, list[_Values]]] = field(default_factory=dict)  # sent at, in ns

    def forget(self, list_id: int) -> None:
        self.remembered.difference_update(self.unacknowledged.pop(list_id, (0, []))[1])

    def expire(self) -> None:
        cutoff_ns = time.monotonic_ns() - self.config.ack_timeout_ns
        while self.unacknowledged:
            oldest = next(iter(self.unacknowledged))
            if self.unacknowledged[oldest][0] > cutoff_ns and len(self.remembered) < _MAX_REMEMBERED:
                break
            self.forget(oldest)


def _data(digest: p4i.Digest, values: _Values) -> p4d.P4Data:
    members = [p4d.P4Data(bitstring=octets(value)) for value in values]
    if digest.type_spec.HasField("struct"):
        return p4d.P4Data(struct=p4d.P4StructLike(members=members))
    if digest.type_spec.HasField("tuple"):
        return p4d.P4Data(tuple=p4d.P4StructLike(members=members))
    return members[0]


class Digests:
    def __init__(self, p4info: p4i.P4Info, send: Send) -> None:
        self._send = send
        self._digests = Catalogue("digest", p4info.digests)
        self._ids = {digest.preamble.name: digest.preamble.id for digest in p4info.digests}
        self._subscriptions: dict[int, _Subscription] = {}
        self._list_ids = itertools.count(1)

    def write(self, update_type: int, entry: p4r.DigestEntry) -> None:
        digest, config = self._digests[entry.digest_id], entry.config
        check_presence(update_type, entry.digest_id in self._subscriptions, f"{digest.preamble.name}'s entry")
        if min(config.max_timeout_ns, config.max_list_size, config.ack_timeout_ns) < 0:
            raise invalid("a digest's timeouts and list size cannot be negative")
        if update_type == p4r.Update.DELETE:
            if timer := self._subscriptions.pop(entry.digest_id).timer:
                timer.cancel()
        else:
            self._subscriptions.setdefault(entry.digest_id, _Subscription(digest, config)).config = config

    def read(self, wanted: p4r.DigestEntry) -> Iterator[p4r.DigestEntry]:
        for digest in self._digests.select(wanted.digest_id):
            if subscription := self._subscriptions.get(digest.preamble.id):
                yield p4r.DigestEntry(digest_id=digest.preamble.id, config=subscription.config)
            elif wanted.digest_id:
                check_presence(p4r.Update.MODIFY, False, f"{digest.preamble.name}'s entry")

    def offer(self, name: str, values: Sequence[int]) -> None:
        """Takes one digest from the program."""
        subscription = self._subscriptions.get(self._ids.get(name, 0))
        if subscription is None:
            return
        subscription.expire()
        if (sample := tuple(values)) in subscription.remembered:
            return
        subscription.remembered.add(sample)
        subscription.waiting.append(sample)
        config = subscription.config
        limit = min(config.max_list_size or _MAX_LIST_SIZE, _MAX_LIST_SIZE)
        if config.max_timeout_ns == 0 or len(subscription.waiting) >= limit:
            self._flush(subscription)
        elif subscription.timer is None:
            delay_s = config.max_timeout_ns / 1e9
            subscription.timer = asyncio.get_running_loop().call_later(delay_s, self._flush, subscription)

    def _flush(self, subscription: _Subscription) -> None:
        if subscription.timer:
            subscription.timer.cancel()
        samples, subscription.waiting, subscription.timer = subscription.waiting, [], None
        digests = p4r.DigestList(
            digest_id=subscription.digest.preamble.id,
            list_id=next(self._list_ids),
            data=[_data(subscription.digest, sample) for sample in samples],
            timestamp=time.time_ns(),
        )
        subscription.unacknowledged[digests.list_id] = (time.monotonic_ns(), samples)
        self._send(p4r.StreamMessageResponse(digest=digests))

    def acknowledge(self, ack: p4r.DigestListAck) -> None:
        if subscription := self._subscriptions.get(ack.digest_id):
            subscription.forget(ack.list_id)

    def close(self) -> None:
        """Lists that still wait would name the ids of a pipeline that is gone."""
        for subscription in self._subscriptions.values():
            if subscription.timer:
                subscription.timer.cancel()
