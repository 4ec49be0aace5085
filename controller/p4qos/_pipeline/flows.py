"""The entries and digests of the controls that follow flows, as in p4src/shared/flows/watch.p4."""

from __future__ import annotations

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

from p4qos._pipeline.entities import TableEntry
from p4qos._pipeline.wire import FLOW_EVENT_DIGEST, NEW_IPV4_FLOW_DIGEST
from p4qos._policy.model import FULL_FRAME_BYTES, HeavyHitters

CONNECTIONS = 1024  # each has two cells, one for each direction
FILTER_BUCKETS = 65536  # in each stage, for all of a switch's ports together
WORD = 1 << 32
TCP = 6

#: The bits of `FlowEvent.events`.
HEAVY, ROUND, SIGNAL, COUNT = 1, 2, 4, 8

_NO_PORT = 511
_PERIODS = 256  # a credit's low byte tells them apart
_PROTOCOLS = {TCP: "tcp", 17: "udp"}
# How many new flows a port may report, so that a threshold which is too low cannot swamp the controller.
_BUDGET_PER_S, _LEAST_BUDGET, _MOST_BUDGET = 8000, 64, 2 * CONNECTIONS


class FlowKey(NamedTuple):
    """The ports are 0 where a packet has none."""

    version: int
    src: int
    dst: int
    proto: int
    sport: int
    dport: int

    @property
    def reverse(self) -> FlowKey:
        return FlowKey(self.version, self.dst, self.src, self.proto, self.dport, self.sport)

    @property
    def name(self) -> str:
        return self.text(has_ports=bool(self.sport or self.dport))

    def text(self, *, has_ports: bool) -> str:
        """As in flows.csv: "10.0.0.1:5001>10.0.0.2:6001/udp"."""

        def end(address: int, port: int) -> str:
            text = str(IPv4Address(address)) if self.version == 4 else f"[{IPv6Address(address)}]"
            return f"{text}:{port}" if has_ports else text

        proto = _PROTOCOLS.get(self.proto, self.proto)
        return f"{end(self.src, self.sport)}>{end(self.dst, self.dport)}/{proto}"


class NewFlow(NamedTuple):
    """The filter has passed a flow that is not tracked."""

    serial: int
    slot: int
    key: FlowKey


class FlowEvent(NamedTuple):
    """The totals and the time are modulo 2^32, and `rounds` modulo 2^16."""

    serial: int
    slot: int
    cell: int
    events: int
    ecn: int
    time_us: int
    packets: int
    size_bytes: int
    rounds: int  # only with ROUND


def events_of(*, passed: bool, rounds: int, signal: int, packets: int) -> int:
    """Why the switch has sent a flow's event, from what it carries."""
    happened = {HEAVY: passed, ROUND: rounds, SIGNAL: signal, COUNT: packets.bit_count() == 1}
    return sum(event for event, is_set in happened.items() if is_set)


def read_digest(name: str, values: Sequence[int]) -> NewFlow | FlowEvent:
    head = values[0]
    serial, slot, last = head >> 32, head >> 16 & 0xFFFF, head & 0xFFFF
    if name == FLOW_EVENT_DIGEST:
        _, total, detail = values
        (size_bytes, packets), rounds, ecn = divmod(total, WORD), detail % WORD >> 5, detail & 3
        events = events_of(passed=detail >> 3 & 3 == 3, rounds=rounds, signal=detail & 4, packets=packets)
        return FlowEvent(serial, slot, last, events, ecn, detail >> 32, packets, size_bytes, rounds & 0xFFFF)
    version, (src, dst) = (4, divmod(values[2], WORD)) if name == NEW_IPV4_FLOW_DIGEST else (6, values[2:])
    return NewFlow(serial, slot, FlowKey(version, src, dst, last, *divmod(values[1], 1 << 16)))


def whole_buckets(buckets: int) -> int:
    """Tofino cuts a hash to size with a mask."""
    return 1 << (buckets - 1).bit_length()


def watch(
    port: int,
    settings: HeavyHitters,
    period: int,
    *,
    first_bucket: int = 0,
    marks: bool = False,
    refined: bool = True,
) -> TableEntry:
    """An entry with another `period` empties the filter. Tofino's is not `refined`: see RefineFilter."""
    is_serial = settings.form == "serial"
    # A flow's bytes pass the serial stages one after another, so each may hold back only its share.
    threshold = max(settings.threshold_bytes // (settings.stages if is_serial else 1), 1)
    salt = ((period << 9 | port) + 1) * 0x9E3779B1 % WORD
    # At most the threshold less the frame that a bucket does not count.
    credit = max((threshold - FULL_FRAME_BYTES) // _PERIODS - 1, 0) * _PERIODS + (salt >> 9) % _PERIODS
    params = (
        ("is_serial", int(is_serial)),
        ("later_stages", (1 << settings.stages - 1) - 1),
        ("first_bucket", first_bucket),
        ("bucket_mask", (settings.buckets if refined else whole_buckets(settings.buckets)) - 1),
        ("credit", salt if refined else credit),
        ("exact_bytes", threshold if refined else 0),
        ("salt", salt),
        ("budget", min(max(round(_BUDGET_PER_S * settings.period_s), _LEAST_BUDGET), _MOST_BUDGET)),
        ("marks", int(marks)),
    )
    return TableEntry("watch", (("port", port),), "set_filter", params)


def tracked(key: FlowKey, cell: int, port: int | None, gap_us: int = 0) -> TableEntry:
    """Without a port, the entry only names the way back of the flow in the neighbouring cell."""
    match = tuple(zip(FlowKey._fields[1:], key[1:], strict=True))
    params = (("cell", cell), ("port", _NO_PORT if port is None else port), ("gap_us", gap_us))
    return TableEntry(f"tracked_ipv{key.version}", match, "track", params)
