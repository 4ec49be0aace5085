"""The digests of the marking profile (p4src/tna/p4qos_marking.p4)."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from p4qos._pipeline.flows import WORD, FlowEvent, FlowKey, NewFlow, events_of
from p4qos._targets.tofino.chip import CLOCK_UNIT_US

_IP_VERSIONS = {"new_ipv4_flows": 4, "new_ipv6_flows": 6}
_EVENTS = "flow_events"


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
        passed = fields["first_is_new"] and fields["second_is_new"]
        return FlowEvent(
            serial=fields["serial"],
            slot=fields["slot"],
            cell=fields["cell"],
            events=events_of(
                passed=passed, rounds=fields["rounds"], signal=fields["signal"], packets=fields["packets"]
            ),
            ecn=fields["ecn"],
            time_us=round(self._clock * CLOCK_UNIT_US) % WORD,
            packets=fields["packets"],
            size_bytes=fields["bytes"],
            rounds=fields["rounds"] % (1 << 16),
        )
