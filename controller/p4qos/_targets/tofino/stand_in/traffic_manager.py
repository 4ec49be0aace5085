"""The stand-in's traffic manager: it starts, rounds and forgets as the vendor's driver has the chip do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from p4qos._targets.tofino.chip import Chip, pipe_of, place_in_pipe
from p4qos._targets.tofino.entries import ALL_PIPES

Fields = dict[str, Any]

_PORT_BURST_BYTES, _BURST_BYTES = 9216, 16384


class Rejected(Exception):
    pass


class _Figures(NamedTuple):
    pool_cells: int
    guaranteed_cells: int
    queue_pool_cells: int
    most_kbps: int


_FIGURES = {
    "tofino1": _Figures(30_284, 20, 13, 124_000_000),
    "tofino2": _Figures(50_195, 36, 43, 409_000_000),
}


class TrafficManager:
    def __init__(self, chip: Chip) -> None:
        figures = self._figures = _FIGURES[chip.name]
        #: The ports that have been added, with their speeds in Gbit/s.
        self.speeds: dict[int, int] = {}
        #: Fields that read as this value, whatever is written.
        self.stuck: Fields = {}
        self.pool_cells = figures.pool_cells
        self._chip = chip
        self._counts: dict[tuple[int, int], list[int]] = defaultdict(
            lambda: [chip.port_queues] * chip.group_ports
        )
        self._held: dict[tuple[object, ...], Fields] = {}
        self._limits = {"dwrr_weight": 1023, "pool_max_cells": chip.cells, "guaranteed_cells": chip.cells}
        self._limits |= dict.fromkeys(("min_rate", "max_rate"), figures.most_kbps)
        shaper = {"unit": "BPS", "provisioning": "UPPER", "max_burst_size": _BURST_BYTES}
        shaper["max_rate"] = chip.speeds_gbps[-1] * 10**6
        self._defaults: dict[str, Fields] = {
            "port.sched_cfg": {"max_rate_enable": False, "scheduling_speed": "BF_SPEED_10G"},
            "port.sched_shaping": shaper,
            "queue.sched_shaping": shaper | {"min_rate": 0, "min_burst_size": _BURST_BYTES},
            "queue.sched_cfg": {"scheduling_enable": True, "dwrr_weight": 1023}
            | {"min_rate_enable": False, "min_priority": "0", "max_rate_enable": False, "max_priority": "0"},
            "queue.buffer": {"guaranteed_cells": figures.guaranteed_cells, "hysteresis_cells": 32}
            | {"tail_drop_enable": True, "pool_id": "EG_APP_POOL_0", "dynamic_baf": "80%"}
            | {"pool_max_cells": figures.queue_pool_cells},
            "counter.queue": {"drop_count_packets": 0, "usage_cells": 0, "watermark_cells": 0},
        }

    def add_port(self, dev_port: int, gbps: int) -> None:
        """For the first time or again. The shapers' switches stay as they were."""
        self.speeds[dev_port] = gbps
        self.port("port.sched_cfg", dev_port)["scheduling_speed"] = f"BF_SPEED_{gbps}G"
        kbps = self._as_kept("max_rate", gbps * 10**6)
        self.port("port.sched_shaping", dev_port).update(max_rate=kbps, max_burst_size=_PORT_BURST_BYTES)
        for qid in range(self._port_config(dev_port)["port_queues_count"]):
            self.queue("queue.sched_shaping", dev_port, qid).update(min_rate=0, max_rate=kbps)
            self.queue("queue.buffer", dev_port, qid)["guaranteed_cells"] = self._figures.guaranteed_cells

    def carve(self, dev_port: int, counts: list[int]) -> None:
        """Gives the ports of this one's group so many queues."""
        key = {"pg_id": self._port_config(dev_port)["pg_id"]}
        self.write("port.group", pipe_of(dev_port), key, {"port_queue_count": counts})

    def port(self, table: str, dev_port: int) -> Fields:
        """The live fields."""
        return self._fields(table, ALL_PIPES, {"dev_port": dev_port})

    def queue(self, table: str, dev_port: int, qid: int) -> Fields:
        """The live fields."""
        config = self._port_config(dev_port)
        key = {"pg_id": config["pg_id"], "pg_queue": config["egress_qid_queues"][qid]}
        return self._fields(table, pipe_of(dev_port), key)

    def write(self, table: str, pipe: int, key: Mapping[str, Any], data: Fields) -> None:
        for name, value in data.items():
            if name in self._limits and value > self._limits[name]:
                raise Rejected(f"{name} cannot be {value}")
        held = self._fields(table, pipe, key)
        if table == "port.group":
            counts = data["port_queue_count"]
            if len(counts) != self._chip.group_ports or sum(counts) > self._chip.group_queues:
                raise Rejected(f"the group cannot be divided into {counts}")
            self._counts[pipe, key["pg_id"]] = counts
        elif "pg_queue" in key and key["pg_queue"] >= sum(self._counts[pipe, key["pg_id"]]):
            raise Rejected("no port has this queue")
        if data.keys() >= {"unit", "provisioning"} and not data.keys() & {"max_rate", "max_burst_size"}:
            held.update(max_rate=0, max_burst_size=0)  # the server sets that shaper without having read it
        held.update({name: self._as_kept(name, value) for name, value in data.items()})

    def read(self, table: str, pipe: int, key: Mapping[str, Any]) -> Fields:
        held = self._fields(table, pipe, key)
        if table == "port.cfg":
            return self._port_config(key["dev_port"])
        if table == "pool.cfg":
            return {"size_cells": self.pool_cells}
        read = {name: self.stuck.get(name, value) for name, value in held.items()}
        return read | {name: "LOW" for name in ("min_priority", "max_priority") if read.get(name) == "0"}

    def _fields(self, table: str, pipe: int, key: Mapping[str, Any]) -> Fields:
        if "pg_id" in key:
            if pipe == ALL_PIPES:
                raise Rejected("a port group is in one pipe")
            if key.get("pg_queue", 0) >= self._chip.group_queues:
                raise Rejected("a port group has no such queue")
        elif "dev_port" in key:
            if pipe not in (ALL_PIPES, pipe_of(key["dev_port"])):
                raise Rejected(f"the port is not in pipe {pipe}")
            pipe = ALL_PIPES
        identity = (table, pipe, *sorted(key.items()))
        if identity not in self._held:
            self._held[identity] = dict(self._defaults.get(table, {}))
        return self._held[identity]

    def _port_config(self, dev_port: int) -> Fields:
        group, position = divmod(place_in_pipe(dev_port), self._chip.group_ports)
        counts = self._counts[pipe_of(dev_port), group]
        first, count = sum(counts[:position]), counts[position]
        queues = [first + qid % (count or 1) for qid in range(self._chip.group_queues)]
        return {"pg_id": group, "port_queues_count": count, "egress_qid_queues": queues}

    def _as_kept(self, name: str, value: Any) -> Any:
        if name in ("min_rate", "max_rate"):
            return int(self._chip.shaper_rate_bps(value * 1000) / 1000)
        if name.endswith("burst_size"):
            # Tofino 1's driver never shifts by more than 12 bits, and the register keeps 4 of what is left.
            bits, most_shift = {"tofino1": (4, 12), "tofino2": (8, 15)}[self._chip.name]
            value = min(value, ((1 << bits) - 1) << 15)
            shift = min(max(value.bit_length() - bits, 0), most_shift)
            return (value >> shift) % (1 << bits) << shift
        return value // 8 * 8 if name == "pool_max_cells" else value
