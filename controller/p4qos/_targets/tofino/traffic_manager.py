"""The traffic manager's settings. A queue id alone gives a packet no priority, weight or buffer."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from p4qos._control.commands import QueueSetting
from p4qos._control.record import Record
from p4qos._errors import RunError
from p4qos._pipeline.wire import SLOTS_PER_ROW
from p4qos._policy.model import FULL_FRAME_BYTES, Link
from p4qos._policy.reading.units import show_rate, show_size
from p4qos._targets.tofino.chip import PRIORITIES, WIRE_OVERHEAD_BYTES, pipe_of
from p4qos._targets.tofino.entries import Connection, Entry, Refused
from p4qos._targets.tofino.rounding import dwrr_weights
from p4qos._targets.tofino.site import Port, Site

_POOL = "EG_APP_POOL_0"
_HYSTERESIS_CELLS = 32
_PORT_BURST_FRAMES, _PORT_BURST_S = 2, 10e-6  # a longer burst would let short queues pass unshaped
_UNUSED_BURST_BYTES = 16384  # of a shaper that is off; the chip starts with this
_ALIASES = {"LOW": "0", "HIGH": str(PRIORITIES - 1)}
#: How far a value that is read back may be from the one written: as a fraction, and in its own unit.
_ROUNDING = {"rate": (0.004, 4), "size": (0.125, 0), "cells": (0.0, 8)}

_Service = tuple[int, float, float, float, float]  # priority, then rate and burst of each shaper


def check_link(port: Port, link: Link) -> None:
    if link.rate_bps > port.speed_bps:
        cause = f"the policy's link of {show_rate(link.rate_bps)} is faster than this port"
        raise port.place.error(cause, f"lower the link's rate to {show_rate(port.speed_bps)} or less")


@dataclass
class _Managed:
    """What has been written for one port. Weights change at every step, so they are kept apart."""

    port: Port
    link: Link
    pipe: int
    keys: list[dict[str, int]]  # of its queues
    standing: Record[Entry] = field(default_factory=lambda: Record(Entry.identity))
    services: dict[int, _Service] = field(default_factory=dict)  # by queue
    weights: dict[int, int] = field(default_factory=dict)
    wrong: set[tuple[object, ...]] = field(default_factory=set)  # at the last reading


class TrafficManager:
    def __init__(self, connection: Connection, site: Site) -> None:
        #: The number of entries written.
        self.updates = 0
        #: Goes up whenever a port's queues are other ones than before.
        self.generation = 0
        self._connection = connection
        self._site = site
        self._prefix = f"{site.chip.tables}.tm."
        self._managed: dict[int, _Managed] = {}

    def queue(self, table: str, port: int, queue: int) -> Entry:
        managed = self._managed[port]
        return Entry(self._prefix + table, managed.keys[queue], pipe=managed.pipe)

    def configure(self, links: Mapping[int, Link]) -> None:
        """Gives each port its rate, and its queues with their buffers."""
        self._map_queues(links)
        entries = []
        for number, link in links.items():
            managed = self._managed[number]
            managed.link = link
            entries += self._noted(managed, self._link_entries(managed))
        self._write(entries)

    def update(
        self, queues: Mapping[int, Sequence[QueueSetting]], frame_bytes: Mapping[int, Sequence[float]]
    ) -> None:
        """`frame_bytes` is the mean size by port and queue, since a shaper counts each frame's overhead."""
        entries, table = [], self._prefix + "queue.sched_cfg"
        for number, settings in queues.items():
            managed = self._managed[number]
            services, weights = managed.services, managed.weights
            for setting, weight in zip(settings, dwrr_weights(settings), strict=True):
                queue, assured_bps = setting.queue, setting.assured_bps
                ceiling_bps, ceiling_burst_bytes = setting.ceiling
                if assured_bps or ceiling_bps:
                    size = frame_bytes[number][queue] if frame_bytes else FULL_FRAME_BYTES
                    factor = round(1 + WIRE_OVERHEAD_BYTES / size, 3)
                    assured_bps, ceiling_bps = assured_bps * factor, ceiling_bps * factor
                service = (
                    setting.priority,
                    assured_bps,
                    setting.burst_bytes,
                    ceiling_bps,
                    ceiling_burst_bytes,
                )
                if services.get(queue) != service:
                    services[queue] = service
                    entries += self._noted(managed, self._service_entries(managed, queue))
                if weights.get(queue) != weight:
                    weights[queue] = weight
                    entries.append(
                        Entry(table, managed.keys[queue], {"dwrr_weight": weight}, None, managed.pipe)
                    )
        self._write(entries)

    def repair(self, ports: Iterable[int]) -> list[str]:
        """Reads these ports' settings back, and writes again what differs by more than the chip's rounding.

        Adding a port again, as a change of its speed does, resets its shaper and its queues' rates. Gives
        the differences that the last reading did not have.
        """
        found = []
        for number in ports:
            managed = self._managed[number]
            wanted = self._wanted(managed)
            config, *read = self._connection.read([self._port("port.cfg", managed.port, {}), *wanted])
            if self._keys_in(config) != managed.keys:
                found.append(f"port {number}: its queues have been mapped anew")
                self._map_queues({each: other.link for each, other in self._managed.items()})
                continue
            wrong = {
                (entry.identity(), name): (entry, actual.data.get(name))
                for entry, actual in zip(wanted, read, strict=True)
                for name, value in entry.data.items()
                if not _agrees(name, value, actual.data.get(name))
            }
            found += [
                _difference(entry, name, value)
                for (identity, name), (entry, value) in wrong.items()
                if (identity, name) not in managed.wrong
            ]
            managed.wrong = set(wrong)
            self._write(list({identity: entry for (identity, _), (entry, _) in wrong.items()}.values()))
        return found

    def differences(self) -> list[str]:
        """Repairs every port, and also names what is the owner's to set: the ports' speeds and the pool."""
        for managed in self._managed.values():
            managed.wrong.clear()
        return self.repair(self._managed) + self._port_faults() + self._pool_shortfall()

    def _map_queues(self, links: Mapping[int, Link]) -> None:
        """A port that lacks queues of its own gets them by an even division of its group's."""
        ports = [self._site.ports[number] for number in links]
        asked = [self._port("port.cfg", port, {}) for port in ports]
        configs = self._connection.read(asked)
        if lacking := {(each.pipe, each.data["pg_id"]) for each in configs if not self._keys_in(each)}:
            chip = self._site.chip
            counts = {"port_queue_count": [chip.port_queues] * chip.group_ports}
            table = self._prefix + "port.group"
            self._write([Entry(table, {"pg_id": group}, counts, "seq", pipe) for pipe, group in lacking])
            configs = self._connection.read(asked)
        for port, config in zip(ports, configs, strict=True):
            if not (keys := self._keys_in(config)):
                raise RunError(f"port {port.number} did not get {SLOTS_PER_ROW} queues: {config}")
            managed = self._managed.get(port.number)
            if managed is None:
                self._managed[port.number] = _Managed(port, links[port.number], config.pipe, keys)
            elif managed.keys != keys:
                self._move(managed, keys)
            else:
                continue
            self.generation += 1

    def _move(self, managed: _Managed, keys: list[dict[str, int]]) -> None:
        managed.keys = keys
        managed.standing.reset(self._link_entries(managed))
        for queue in managed.services:
            managed.standing.note(self._service_entries(managed, queue))
        self._write(self._wanted(managed))

    def _keys_in(self, config: Entry) -> list[dict[str, int]]:
        """Empty unless each of the port's classes would have a queue of its own."""
        numbers = config.data["egress_qid_queues"][:SLOTS_PER_ROW]
        if min(config.data["port_queues_count"], len(set(numbers))) < SLOTS_PER_ROW:
            return []
        return [{"pg_id": config.data["pg_id"], "pg_queue": each} for each in numbers]

    def _wanted(self, managed: _Managed) -> list[Entry]:
        weights: dict[object, int] = {managed.keys[q]["pg_queue"]: w for q, w in managed.weights.items()}
        return [
            replace(entry, data={**entry.data, "dwrr_weight": weights[entry.key["pg_queue"]]})
            if entry.table.endswith("queue.sched_cfg")
            else entry
            for entry in managed.standing
        ]

    def _port(self, table: str, port: Port, data: Mapping[str, Any]) -> Entry:
        return Entry(self._prefix + table, {"dev_port": port.dev_port}, data, pipe=pipe_of(port.dev_port))

    def _link_entries(self, managed: _Managed) -> list[Entry]:
        chip, port, link = self._site.chip, managed.port, managed.link
        is_shaped = link.rate_bps < port.speed_bps
        burst = max(
            _PORT_BURST_FRAMES * (FULL_FRAME_BYTES + WIRE_OVERHEAD_BYTES), link.rate_bps / 8 * _PORT_BURST_S
        )
        buffer = {
            "guaranteed_cells": int(chip.frame_cells(FULL_FRAME_BYTES)),
            "hysteresis_cells": _HYSTERESIS_CELLS,
            "tail_drop_enable": True,
            "pool_id": _POOL,
            "pool_max_cells": chip.queue_cells(link.buffer_bytes),
            "dynamic_baf": "DISABLE",
        }
        table = self._prefix + "queue.buffer"
        return [
            *[self._port("port.sched_shaping", port, self._shaper("max", link.rate_bps, burst))] * is_shaped,
            self._port("port.sched_cfg", port, {"max_rate_enable": is_shaped}),
            *(Entry(table, key, buffer, "shared_pool", managed.pipe) for key in managed.keys),
        ]

    def _service_entries(self, managed: _Managed, queue: int) -> list[Entry]:
        """A shaper is set before it is turned on. Both are always given: with the unit and only the first,
        the server would set the second to 0."""
        order, assured_bps, burst_bytes, ceiling_bps, ceiling_burst_bytes = managed.services[queue]
        speed_bps = managed.port.speed_bps
        is_assured, has_ceiling = assured_bps > 0, 0 < ceiling_bps < speed_bps
        floor = (min(assured_bps, speed_bps), burst_bytes) if is_assured else (0, _UNUSED_BURST_BYTES)
        ceiling = (ceiling_bps, ceiling_burst_bytes) if has_ceiling else (speed_bps, _UNUSED_BURST_BYTES)
        shapers = self._shaper("min", *floor) | self._shaper("max", *ceiling)
        priority = str(PRIORITIES - 1 - min(max(order, 0), PRIORITIES - 1))  # here the highest is first
        config = {
            "scheduling_enable": True,
            "min_rate_enable": is_assured,
            "min_priority": priority,
            "max_rate_enable": has_ceiling,
            "max_priority": priority,
        }
        return [
            Entry(self._prefix + table, managed.keys[queue], data, pipe=managed.pipe)
            for table, data in (("queue.sched_shaping", shapers), ("queue.sched_cfg", config))
        ]

    def _shaper(self, end: str, rate_bps: float, burst_bytes: float) -> dict[str, Any]:
        """A bucket smaller than a frame would cost the rate its precision, and one of 0 would stop it."""
        rate_kbps = math.ceil(rate_bps / 1000)
        burst = self._site.chip.shaper_burst_bytes(max(burst_bytes, FULL_FRAME_BYTES + WIRE_OVERHEAD_BYTES))
        return {"unit": "BPS", "provisioning": "UPPER", f"{end}_rate": rate_kbps, f"{end}_burst_size": burst}

    @staticmethod
    def _noted(managed: _Managed, entries: list[Entry]) -> list[Entry]:
        """Those that have yet to be written."""
        changed = managed.standing.changes(entries)
        managed.standing.note(changed)
        return changed

    def _write(self, entries: list[Entry]) -> None:
        self._connection.modify(entries)
        self.updates += len(entries)

    def _port_faults(self) -> list[str]:
        """The scheduler gives a port that was never added 10 Gbit/s, so the ports' own table is asked too."""
        added = None
        if self._connection.has("$PORT"):
            with suppress(Refused):  # a switch without a port manager, such as the software model
                added = {each.key["$DEV_PORT"] for each in self._connection.read_all("$PORT", ["$SPEED"])}
        found, ports = [], self._site.ports.values()
        speeds = [
            self._port("port.sched_cfg", port, {"scheduling_speed": f"BF_SPEED_{port.speed_bps / 1e9:.0f}G"})
            for port in ports
        ]
        for port, entry, actual in zip(ports, speeds, self._connection.read(speeds), strict=True):
            speed = actual.data.get("scheduling_speed")
            if added is not None and port.dev_port not in added:
                found.append(f"port {port.number}: dev_port {port.dev_port} has not been added to the switch")
            elif not f"{speed}_".startswith(f"{entry.data['scheduling_speed']}_"):  # as in BF_SPEED_40G_NB
                found.append(_difference(entry, "scheduling_speed", speed))
        return found

    def _pool_shortfall(self) -> list[str]:
        """The pool is shared with ports that p4qos does not manage, so its size is the owner's to set."""
        pool = Entry(self._prefix + "pool.cfg", {"pool": _POOL})
        size_bytes = self._connection.read([pool])[0].data["size_cells"] * self._site.chip.cell_bytes
        needed_bytes = sum(managed.link.buffer_bytes for managed in self._managed.values())
        cause = (
            f"{pool}: it holds {show_size(size_bytes)}, and the buffers add up to {show_size(needed_bytes)}"
        )
        return [cause] * (size_bytes < needed_bytes)


def _difference(entry: Entry, name: str, actual: object) -> str:
    return f"{replace(entry, data={}, action=None)}: {name} is {actual}, not {entry.data[name]}"


def _agrees(name: str, wanted: Any, actual: Any) -> bool:
    if wanted == actual:
        return True
    rounding = _ROUNDING.get(name.rpartition("_")[2])
    if rounding is not None and actual is not None:
        return math.isclose(wanted, actual, rel_tol=rounding[0], abs_tol=rounding[1])
    return bool(wanted == _ALIASES.get(actual, actual))
