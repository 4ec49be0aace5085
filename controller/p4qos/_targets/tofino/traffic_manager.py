"""The traffic manager's settings. A queue id alone gives a packet no priority, weight or buffer."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from p4qos._control.commands import QueueSetting
from p4qos._control.record import Record
from p4qos._errors import RunError
from p4qos._pipeline.wire import SLOTS_PER_ROW
from p4qos._policy.model import FULL_FRAME_BYTES, Link
from p4qos._policy.reading.units import show_rate, show_size
from p4qos._targets.tofino.chip import PRIORITIES, WIRE_OVERHEAD_BYTES, pipe_of
from p4qos._targets.tofino.entries import Connection, Entry
from p4qos._targets.tofino.rounding import dwrr_weights
from p4qos._targets.tofino.site import Port, Site

_POOL = "EG_APP_POOL_0"
_HYSTERESIS_CELLS = 32
_PORT_BURST_FRAMES, _PORT_BURST_S = 2, 10e-6  # a longer burst would let short queues pass unshaped
_ALIASES = {"LOW": "0", "HIGH": str(PRIORITIES - 1)}
#: How far a value that is read back may be from the one written: as a fraction, and in its own unit.
_ROUNDING = {"rate": (0.004, 4), "size": (0.125, 0), "cells": (0.0, 8)}


def check_link(port: Port, link: Link) -> None:
    if link.rate_bps > port.speed_bps:
        cause = f"the policy's link of {show_rate(link.rate_bps)} is faster than this port"
        raise port.place.error(cause, f"lower the link's rate to {show_rate(port.speed_bps)} or less")


class TrafficManager:
    def __init__(self, connection: Connection, site: Site, record: Record[Entry]) -> None:
        self._connection = connection
        self._site = site
        self._prefix = f"{site.chip.tables}.tm."
        self._queues: dict[int, list[Entry]] = {}  # the key and pipe of each managed port's queues
        self._links: dict[int, Link] = {}
        self._record = record

    def queue(self, table: str, port: int, queue: int) -> Entry:
        return replace(self._queues[port][queue], table=self._prefix + table)

    def configure(self, links: Mapping[int, Link]) -> int:
        """Gives each port its rate, and eight queues with their buffers. Returns the number of writes."""
        self._links = dict(links)
        entries = []
        for number, link in links.items():
            port = self._site.ports[number]
            if number not in self._queues:
                self._queues[number] = self._find_queues(port)
            entries += self._port_entries(port, link)
            entries += [self._buffer(number, queue, link) for queue in range(SLOTS_PER_ROW)]
        return self._write(entries)

    def update(
        self, queues: Mapping[int, Sequence[QueueSetting]], frame_bytes: Mapping[int, Sequence[float]]
    ) -> int:
        """`frame_bytes` is the mean size by port and queue, since the shaper counts each frame's overhead."""
        entries = []
        for port, settings in queues.items():
            for setting, weight in zip(settings, dwrr_weights(settings), strict=True):
                size = frame_bytes[port][setting.queue] if frame_bytes else FULL_FRAME_BYTES
                entries += self._service(port, setting, weight, round(1 + WIRE_OVERHEAD_BYTES / size, 3))
        return self._write(entries)

    def differences(self) -> list[str]:
        """Reads back all that was written, and corrects the record. The chip's rounding is no difference."""
        wanted = sorted((each for each in self._record if each.table.startswith(self._prefix)), key=_request)
        wanted += [self._speed(port) for port in self._site.ports.values()]
        found = []
        for entry, actual in zip(wanted, self._connection.read(wanted), strict=True):
            read = {name: actual.data.get(name) for name in entry.data}
            wrong = {
                name: value for name, value in read.items() if not _agrees(name, entry.data[name], value)
            }
            subject = replace(entry, data={}, action=None)
            found += [f"{subject}: {name} is {read[name]}, not {entry.data[name]}" for name in wrong]
            if wrong and "scheduling_speed" not in wrong:  # that one is never written
                self._record.note([replace(entry, data={**entry.data, **wrong})])
        return found + self._pool_shortfall()

    def _find_queues(self, port: Port) -> list[Entry]:
        """A port that lacks eight queues of its own gets them by an even division of its group's."""
        chip, pipe = self._site.chip, pipe_of(port.dev_port)
        for is_carved in (False, True):
            config = self._connection.read([self._port("port.cfg", port, {})])[0].data
            numbers = config["egress_qid_queues"][:SLOTS_PER_ROW]
            if config["port_queues_count"] >= SLOTS_PER_ROW and len(set(numbers)) == SLOTS_PER_ROW:
                return [
                    Entry("", {"pg_id": config["pg_id"], "pg_queue": each}, pipe=pipe) for each in numbers
                ]
            if not is_carved:
                counts = {"port_queue_count": [chip.group_queues // chip.group_ports] * chip.group_ports}
                group = Entry(self._prefix + "port.group", {"pg_id": config["pg_id"]}, counts, "seq", pipe)
                self._connection.modify([group])
                self._queues = {
                    number: self._find_queues(self._site.ports[number]) for number in self._queues
                }
        raise RunError(f"port {port.number} did not get {SLOTS_PER_ROW} queues: its queue map is {numbers}")

    def _port(self, table: str, port: Port, data: Mapping[str, Any]) -> Entry:
        return Entry(self._prefix + table, {"dev_port": port.dev_port}, data, pipe=pipe_of(port.dev_port))

    def _speed(self, port: Port) -> Entry:
        return self._port(
            "port.sched_cfg", port, {"scheduling_speed": f"BF_SPEED_{port.speed_bps / 1e9:.0f}G"}
        )

    def _port_entries(self, port: Port, link: Link) -> list[Entry]:
        is_shaped = link.rate_bps < port.speed_bps
        burst = max(
            _PORT_BURST_FRAMES * (FULL_FRAME_BYTES + WIRE_OVERHEAD_BYTES), link.rate_bps / 8 * _PORT_BURST_S
        )
        shaper = self._port("port.sched_shaping", port, self._shaper("max", link.rate_bps, burst))
        return [shaper] * is_shaped + [self._port("port.sched_cfg", port, {"max_rate_enable": is_shaped})]

    def _buffer(self, port: int, queue: int, link: Link) -> Entry:
        chip = self._site.chip
        data = {
            "guaranteed_cells": chip.frame_cells(FULL_FRAME_BYTES),
            "hysteresis_cells": _HYSTERESIS_CELLS,
            "tail_drop_enable": True,
            "pool_id": _POOL,
            "pool_max_cells": chip.queue_cells(link.buffer_bytes),
            "dynamic_baf": "DISABLE",
        }
        return replace(self.queue("queue.buffer", port, queue), data=data, action="shared_pool")

    def _service(self, port: int, setting: QueueSetting, weight: int, wire_factor: float) -> list[Entry]:
        priority = str(
            PRIORITIES - 1 - min(max(setting.priority, 0), PRIORITIES - 1)
        )  # here the highest is first
        config = {
            "scheduling_enable": True,
            "min_rate_enable": setting.assured_bps > 0,
            "min_priority": priority,
            "max_rate_enable": False,
            "max_priority": priority,
            "dwrr_weight": weight,
        }
        assured_bps = min(setting.assured_bps * wire_factor, self._site.ports[port].speed_bps)
        shaper = self._shaper("min", assured_bps, setting.burst_bytes)
        entries = [replace(self.queue("queue.sched_shaping", port, setting.queue), data=shaper)] * (
            assured_bps > 0
        )
        return [*entries, replace(self.queue("queue.sched_cfg", port, setting.queue), data=config)]

    def _shaper(self, end: str, rate_bps: float, burst_bytes: float) -> dict[str, Any]:
        rate_kbps, burst = math.ceil(rate_bps / 1000), self._site.chip.shaper_burst_bytes(burst_bytes)
        return {"unit": "BPS", "provisioning": "UPPER", f"{end}_rate": rate_kbps, f"{end}_burst_size": burst}

    def _write(self, entries: list[Entry]) -> int:
        changed = self._record.changes(entries)
        self._connection.modify(sorted(changed, key=_request))
        self._record.note(changed)
        return len(changed)

    def _pool_shortfall(self) -> list[str]:
        """The pool is shared with ports that p4qos does not manage, so its size is the owner's to set."""
        pool = Entry(self._prefix + "pool.cfg", {"pool": _POOL})
        size_bytes = self._connection.read([pool])[0].data["size_cells"] * self._site.chip.cell_bytes
        needed_bytes = sum(link.buffer_bytes for link in self._links.values())
        cause = (
            f"{pool}: it holds {show_size(size_bytes)}, and the buffers add up to {show_size(needed_bytes)}"
        )
        return [cause] * (size_bytes < needed_bytes)


def _request(entry: Entry) -> tuple[bool, str, int]:
    """Groups entries into requests. A shaper is set before it is turned on."""
    return not entry.table.endswith("shaping"), entry.table, entry.pipe


def _agrees(name: str, wanted: Any, actual: Any) -> bool:
    rounding = _ROUNDING.get(name.rpartition("_")[2])
    if rounding is not None and actual is not None:
        return math.isclose(wanted, actual, rel_tol=rounding[0], abs_tol=rounding[1])
    if name == "scheduling_speed":  # some speeds have variants, such as BF_SPEED_40G_NB
        return f"{actual}_".startswith(f"{wanted}_")
    return bool(wanted == _ALIASES.get(actual, actual))
