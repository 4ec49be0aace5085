"""The entries, registers and digests of the marking profile (p4src/tna/p4qos_marking.p4)."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from p4qos._pipeline.entities import RegisterWrite
from p4qos._pipeline.flows import COUNT, HEAVY, ROUND, SIGNAL, WORD, FlowEvent, FlowKey, NewFlow
from p4qos._policy.model import FULL_FRAME_BYTES
from p4qos._targets.tofino.chip import CLOCK_UNIT_US
from p4qos._targets.tofino.entries import Entry

_PERIODS = 256  # a credit's low byte tells them apart
_SALT_PORT_BITS = 9  # above these, a salt counts the periods in an order of its own
_IP_VERSIONS = {"new_ipv4_flows": 4, "new_ipv6_flows": 6}
_EVENTS = "flow_events"
_REGISTERS: dict[str, dict[str, tuple[str, ...]]] = {
    "flow_totals": {"flow_packets": ("f1",), "flow_bytes": ("f1",)},
    "flow_armed": {"flow_armed": ("f1",)},
    "flow_echo": {"flow_echo": ("awaited", "latest")},
}


def whole_buckets(buckets: int) -> int:
    """A hash is cut to size with a mask."""
    return 1 << (buckets - 1).bit_length()


def filter_data(params: Mapping[str, int]) -> dict[str, int]:
    """See filter.p4. The credit is at most the threshold less the frame that a bucket does not count."""
    steps = max((params["threshold"] - FULL_FRAME_BYTES) // _PERIODS - 1, 0)
    return {
        **{name: params[name] for name in ("is_serial", "first_bucket", "salt", "budget", "marks")},
        "later_stages": (1 << params["stages"] - 1) - 1,
        "bucket_mask": whole_buckets(params["buckets"]) - 1,
        "credit": steps * _PERIODS + (params["salt"] >> _SALT_PORT_BITS) % _PERIODS,
    }


def register_entries(write: RegisterWrite) -> list[Entry]:
    """None for the writes that correct a counted backlog, since here the backlog is read."""
    return [
        Entry(name, {"$REGISTER_INDEX": write.index}, dict.fromkeys(words, write.value))
        for name, words in _REGISTERS.get(write.register, {}).items()
    ]


class FlowDigests:
    """Reads them as the control loop knows them, with the time in true microseconds."""

    def __init__(self) -> None:
        self._clock = 0  # the switch's, carried on across its wraps

    def read(self, name: str, fields: Mapping[str, Any]) -> NewFlow | FlowEvent | None:
        """None for a digest that is not about a flow."""
        if name in _IP_VERSIONS:
            key = FlowKey(_IP_VERSIONS[name], *(fields[part] for part in FlowKey._fields[1:]))
            return NewFlow(fields["serial"], fields["slot"], key)
        if name != _EVENTS:
            return None
        self._clock += (fields["time_us"] - self._clock + WORD // 2) % WORD - WORD // 2
        happened = {
            HEAVY: fields["first_is_new"] and fields["second_is_new"],
            ROUND: fields["rounds"],
            SIGNAL: fields["signal"],
            COUNT: fields["packets"].bit_count() == 1,
        }
        return FlowEvent(
            serial=fields["serial"],
            slot=fields["slot"],
            cell=fields["cell"],
            events=sum(event for event, is_set in happened.items() if is_set),
            ecn=fields["ecn"],
            time_us=round(self._clock * CLOCK_UNIT_US) % WORD,
            packets=fields["packets"],
            size_bytes=fields["bytes"],
            rounds=fields["rounds"] % (1 << 16),
        )
