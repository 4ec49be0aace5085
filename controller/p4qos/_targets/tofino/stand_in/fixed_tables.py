"""The tables that every Tofino has, as far as the driver uses them, in the JSON of BF Runtime."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from p4qos._targets.tofino.chip import Chip


class _Kind(NamedTuple):
    takes: Any  # a width in bits, bool, or the strings to choose from
    repeated: bool = False
    read_only: bool = False


def fixed_tables(chip: Chip) -> dict[str, Any]:
    port, queue = {"dev_port": 32}, {"pg_id": 8, "pg_queue": 8}
    priority = ["LOW", "HIGH", *"01234567"]
    shaper = {"unit": ["BPS"], "provisioning": ["UPPER"], "max_rate": 32, "max_burst_size": 32}
    speeds = ["BF_SPEED_NONE", *(f"BF_SPEED_{speed}G" for speed in chip.speeds_gbps)]
    pool, byte = ["EG_APP_POOL_0"], _Kind(8, read_only=True)
    traffic_manager: dict[str, tuple[Any, ...]] = {
        "pool.cfg": ({"pool": pool}, {"size_cells": 32}),
        "port.cfg": (
            port,
            {"pg_id": byte, "port_queues_count": byte, "egress_qid_queues": _Kind(8, True, True)},
        ),
        "port.group": ({"pg_id": 8}, {}, {"seq": {"port_queue_count": _Kind(8, True)}}),
        "port.sched_cfg": (port, {"max_rate_enable": bool, "scheduling_speed": speeds}),
        "port.sched_shaping": (port, shaper),
        "queue.buffer": (
            queue,
            {"guaranteed_cells": 32, "hysteresis_cells": 32, "tail_drop_enable": bool},
            {"shared_pool": {"pool_id": pool, "pool_max_cells": 32, "dynamic_baf": ["DISABLE", "80%"]}},
        ),
        "queue.sched_cfg": (
            queue,
            dict.fromkeys(("min_rate_enable", "max_rate_enable", "scheduling_enable"), bool)
            | {"min_priority": priority, "max_priority": priority, "dwrr_weight": 16},
        ),
        "queue.sched_shaping": (queue, shaper | {"min_rate": 32, "min_burst_size": 32}),
        "counter.queue": (
            queue,
            {"drop_count_packets": 64, "usage_cells": _Kind(64, read_only=True), "watermark_cells": 64},
        ),
    }
    node = {"$MULTICAST_RID": 16, "$MULTICAST_LAG_ID": _Kind(8, True), "$DEV_PORT": _Kind(32, True)}
    group = {
        "$MULTICAST_NODE_ID": _Kind(32, True),
        "$MULTICAST_NODE_L1_XID_VALID": _Kind(bool, True),
        "$MULTICAST_NODE_L1_XID": _Kind(16, True),
    }
    tables = {f"{chip.tables}.tm.{name}": parts for name, parts in traffic_manager.items()} | {
        "$pre.node": ({"$MULTICAST_NODE_ID": 32}, node),
        "$pre.mgid": ({"$MGID": 16}, group),
        "$PORT": ({"$DEV_PORT": 32}, {"$SPEED": speeds}),
    }
    return {"tables": [_table(name, *parts) for name, parts in tables.items()]}


def _table(
    name: str, key: Mapping[str, Any], data: Mapping[str, Any], actions: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    return {
        "name": name,
        "id": zlib.crc32(name.encode()),
        "table_type": "Fixed",
        "size": 1 << 16,
        "key": _fields(key),
        "data": [
            {"singleton": each, "read_only": each["read_only"], "mandatory": False} for each in _fields(data)
        ],
        "action_specs": [
            {"id": number, "name": action, "data": _fields(params, len(data))}
            for number, (action, params) in enumerate((actions or {}).items(), 1)
        ],
        "supported_operations": [],
        "attributes": [],
    }


def _fields(kinds: Mapping[str, Any], earlier: int = 0) -> list[dict[str, Any]]:
    fields = []
    for number, (name, written) in enumerate(kinds.items(), earlier + 1):
        takes, repeated, read_only = written if isinstance(written, _Kind) else _Kind(written)
        if isinstance(takes, list):
            kind = {"type": "string", "choices": takes}
        else:
            kind = {"type": "bool" if takes is bool else f"uint{takes}"}
        flags = {"repeated": repeated, "read_only": read_only, "mandatory": False, "match_type": "Exact"}
        fields.append({"id": number, "name": name, "type": kind, "annotations": [], **flags})
    return fields
