"""What a Tofino's BF Runtime tables take: the program's, and the fixed ones that we use."""

import json
from typing import NamedTuple


class Field(NamedTuple):
    kind: object  # a width in bits, bool, or the set of strings that it takes
    repeated: bool = False
    read_only: bool = False
    match: str = "Exact"


class Spec(NamedTuple):
    key: dict
    data: dict
    actions: dict
    size: int = 1 << 16
    operations: tuple = ()
    kind: str = ""


def fields(**kinds):
    return {name: kind if isinstance(kind, Field) else Field(kind) for name, kind in kinds.items()}


def fixed_tables(prefix):
    """The traffic manager's and the replication engine's, as far as the driver uses them."""
    port, queue = fields(dev_port=32), fields(pg_id=8, pg_queue=8)
    priority = {"LOW", "HIGH", *"01234567"}
    shaper = fields(unit={"BPS"}, provisioning={"UPPER"}, max_rate=32, max_burst_size=32)
    speeds = {f"BF_SPEED_{speed}" for speed in ("NONE", "1G", "10G", "25G", "40G", "50G", "100G")}
    speeds |= {"BF_SPEED_200G", "BF_SPEED_400G"} if prefix == "tf2" else set()
    pool = {"EG_APP_POOL_0"}
    byte, many, count = Field(8, read_only=True), Field(8, repeated=True), Field(64, read_only=True)
    traffic_manager = {
        "pool.cfg": (fields(pool=pool), fields(size_cells=32), {}),
        "port.cfg": (
            port,
            fields(pg_id=byte, port_queues_count=byte, egress_qid_queues=Field(8, True, True)),
            {},
        ),
        "port.group": (fields(pg_id=8), {}, {"seq": fields(port_queue_count=many)}),
        "port.sched_cfg": (port, fields(max_rate_enable=bool, scheduling_speed=speeds), {}),
        "port.sched_shaping": (port, shaper, {}),
        "queue.buffer": (
            queue,
            fields(guaranteed_cells=32, hysteresis_cells=32, tail_drop_enable=bool),
            {"shared_pool": fields(pool_id=pool, pool_max_cells=32, dynamic_baf={"DISABLE"})},
        ),
        "queue.sched_cfg": (
            queue,
            fields(min_rate_enable=bool, min_priority=priority, max_rate_enable=bool, max_priority=priority)
            | fields(dwrr_weight=16, scheduling_enable=bool),
            {},
        ),
        "queue.sched_shaping": (queue, shaper | fields(min_rate=32, min_burst_size=32), {}),
        "counter.queue": (queue, fields(drop_count_packets=64, usage_cells=count), {}),
    }
    node = {"$MULTICAST_RID": Field(16), "$MULTICAST_LAG_ID": many, "$DEV_PORT": Field(32, True)}
    group = {
        "$MULTICAST_NODE_ID": Field(32, True),
        "$MULTICAST_NODE_L1_XID_VALID": Field(bool, True),
        "$MULTICAST_NODE_L1_XID": Field(16, True),
    }
    return {f"{prefix}.tm.{name}": Spec(*parts) for name, parts in traffic_manager.items()} | {
        "$pre.node": Spec({"$MULTICAST_NODE_ID": Field(32)}, node, {}, kind="PreNode"),
        "$pre.mgid": Spec({"$MGID": Field(16)}, group, {}, kind="PreMgid"),
    }


def ranges(prefix):
    """What the SDE's drivers accept, where that is less than the field's width."""
    cells, kbps, burst, queues = {
        "tf1": (280 * 1024, 124_000_000, 15 << 15, 32),
        "tf2": (384 * 1024, 409_000_000, 255 << 15, 128),
    }[prefix]
    return {
        "dwrr_weight": range(1024),
        "pg_queue": range(queues),
        **dict.fromkeys(("min_rate", "max_rate"), range(kbps)),
        **dict.fromkeys(("min_burst_size", "max_burst_size"), range(burst + 1)),
        **dict.fromkeys(("pool_max_cells", "guaranteed_cells"), range(cells + 1)),
    }


def read_schema(path):
    """The tables and the digests of a file in BF Runtime's own format."""
    document = json.loads(path.read_text())
    tables = {
        table["name"]: Spec(
            _fields(table["key"]),
            _fields(table["data"]),
            {action["name"]: _fields(action["data"]) for action in table.get("action_specs", [])},
            table["size"],
            tuple(table["supported_operations"]),
            table["table_type"],
        )
        for table in document["tables"]
    }
    return tables, {digest["name"]: _fields(digest["fields"]) for digest in document.get("learn_filters", [])}


def _fields(listed):
    found = {}
    for outer in listed:
        inner = outer.get("singleton", outer)
        if (kind := inner.get("type")) is None:
            continue
        if kind["type"] == "string":
            takes = set(kind.get("choices", ()))
        elif "int" in kind["type"]:
            takes = int(kind["type"].lstrip("uint"))
        else:
            takes = kind.get("width") or {"bool": bool, "float": float}[kind["type"]]
        found[inner["name"]] = Field(
            takes,
            inner.get("repeated", False),
            outer.get("read_only", False),
            inner.get("match_type", "Exact"),
        )
    return found
