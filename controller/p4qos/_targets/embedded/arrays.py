"""Indexed counters and meters."""

from __future__ import annotations

from collections.abc import Iterator

from finsy.proto import p4i, p4r
from grpc import StatusCode

from p4qos._softswitch import Switch
from p4qos._targets.embedded.encoding import Catalogue
from p4qos._targets.embedded.refusal import Refusal, invalid

#: Committed rate, committed burst, peak rate, peak burst.
Rates = tuple[int, int, int, int]


def require_modify(update_type: int, kind: str) -> None:
    if update_type != p4r.Update.MODIFY:
        raise invalid(f"a {kind} always exists, and is written by MODIFY")


def decode_count(data: p4r.CounterData) -> tuple[int, int]:
    if data.packet_count < 0 or data.byte_count < 0:
        raise invalid("a count cannot be negative")
    return data.packet_count, data.byte_count


def decode_rates(config: p4r.MeterConfig) -> Rates:
    rates = (config.cir, config.cburst, config.pir, config.pburst)
    if min(rates) < 0:
        raise invalid("a meter's rate or burst cannot be negative")
    if config.cir > config.pir:
        raise invalid("a meter's committed rate cannot be above its peak rate")
    return rates


def encode_rates(rates: Rates) -> p4r.MeterConfig:
    return p4r.MeterConfig(cir=rates[0], cburst=rates[1], pir=rates[2], pburst=rates[3])


def _indexes(array: p4i.Counter | p4i.Meter, entry: p4r.CounterEntry | p4r.MeterEntry) -> range:
    """An entry without an index stands for the whole array."""
    if not entry.HasField("index"):
        return range(array.size)
    index = entry.index.index
    if not 0 <= index < array.size:
        code = StatusCode.INVALID_ARGUMENT if index < 0 else StatusCode.OUT_OF_RANGE
        raise Refusal(code, f"{array.preamble.name} has {array.size} cells, and none with index {index}")
    return range(index, index + 1)


class Counters:
    def __init__(self, p4info: p4i.P4Info, switch: Switch) -> None:
        self._switch = switch
        self._counters = Catalogue("counter", p4info.counters)

    def write(self, update_type: int, entry: p4r.CounterEntry) -> None:
        counter = self._counters[entry.counter_id]
        require_modify(update_type, "counter")
        for index in _indexes(counter, entry):
            self._switch.write_counter(counter.preamble.name, index, *decode_count(entry.data))

    def read(self, wanted: p4r.CounterEntry) -> Iterator[p4r.CounterEntry]:
        for counter in self._counters.select(wanted.counter_id):
            counts = self._switch.read_counters(counter.preamble.name)
            for index in _indexes(counter, wanted):
                data = p4r.CounterData(packet_count=counts[index][0], byte_count=counts[index][1])
                yield p4r.CounterEntry(
                    counter_id=counter.preamble.id, index=p4r.Index(index=index), data=data
                )


class Meters:
    def __init__(self, p4info: p4i.P4Info, switch: Switch) -> None:
        self._switch = switch
        self._meters = Catalogue("meter", p4info.meters)
        self._rates: dict[tuple[int, int], Rates | None] = {}

    def write(self, update_type: int, entry: p4r.MeterEntry) -> None:
        meter = self._meters[entry.meter_id]
        require_modify(update_type, "meter")
        rates = decode_rates(entry.config) if entry.HasField("config") else None
        for index in _indexes(meter, entry):
            self._switch.write_meter(meter.preamble.name, index, rates)
            self._rates[entry.meter_id, index] = rates

    def read(self, wanted: p4r.MeterEntry) -> Iterator[p4r.MeterEntry]:
        for meter in self._meters.select(wanted.meter_id):
            for index in _indexes(meter, wanted):
                rates = self._rates.get((meter.preamble.id, index))
                config = encode_rates(rates) if rates else None
                yield p4r.MeterEntry(meter_id=meter.preamble.id, index=p4r.Index(index=index), config=config)
