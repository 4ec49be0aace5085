"""Puts the controller's entities into the terms of the TNA program (p4src/tna)."""

from __future__ import annotations

import math
from typing import Any

from p4qos._pipeline.entities import Entity, FieldMatch, MeterEntry, MulticastGroup, RegisterWrite, TableEntry
from p4qos._policy.rules import MAX_RULES, field_widths
from p4qos._targets.tofino.chip import CLOCK_UNIT_US
from p4qos._targets.tofino.entries import Entry
from p4qos._targets.tofino.site import Site

#: What p4qos fills, in an order in which nothing is still in use when it is deleted.
QOS_TABLES = ("managed_port", "classify_ipv4", "classify_ipv6", "profile", "pace", "port_role")
BRIDGE_TABLES = ("forward", "known_station", "$pre.mgid", "$pre.node")
_WORDS = {
    "drop_account": ("f1",),
    "flow_packets": ("f1",),
    "flow_armed": ("f1",),
    "flow_echo": ("first", "second"),
}
#: The tables that only one profile of the program has.
PROFILE_OF_TABLE = {
    "flow_rule": "p4qos_rate_delay",
    **dict.fromkeys(("watch", "tracked_ipv4", "tracked_ipv6"), "p4qos_marking"),
}
METERS = ("class_cap", "class_reserve")

FLOOD_GROUPS = range(512, 1024)  # one for each ingress port; see bridge.p4
_CLASSIFIER_KEYS = {"classify_ipv4": field_widths(4), "classify_ipv6": field_widths(6)}


def entries_for(entity: Entity, site: Site) -> list[Entry]:
    """None for what only the v1model program has: queue loops, and the neighbours' meter."""
    if isinstance(entity, MeterEntry):
        return [_meter(entity)] if entity.meter in METERS else []
    if isinstance(entity, MulticastGroup):
        return _flood_groups(entity, site) if site.bridge else []
    if entity.action == "loop_port" or (entity.table in BRIDGE_TABLES and not site.bridge):
        return []
    return [_table_entry(entity, site)]


def _table_entry(entity: TableEntry, site: Site) -> Entry:
    key: dict[str, FieldMatch] = dict(entity.match)
    data: dict[str, Any] = dict(entity.params)
    action = entity.action
    if entity.table in _CLASSIFIER_KEYS:
        # Here the lowest number wins, and a read names the wildcards too.
        key = {**dict.fromkeys(_CLASSIFIER_KEYS[entity.table], (0, 0)), **key}
        key["$MATCH_PRIORITY"] = 2 * MAX_RULES - entity.priority
    elif isinstance(number := key.get("port"), int):
        key["port"] = site.ports[number].dev_port

    if entity.table == "port_role":
        action, data = "edge_port", {"untrusted": data["untrusted"], "number": number}
    elif entity.table == "managed_port":
        action, data = "manage", {"row": data["row"], "ruleset": data["ruleset"]}
    elif entity.table == "forward" or (entity.action == "track" and data["port"] in site.ports):
        data["port"] = site.ports[data["port"]].dev_port
    elif entity.table == "flow_rule":
        data["limit_bytes"] = round(data["limit_bytes"] * CLOCK_UNIT_US)
    elif entity.table == "pace":
        data["drain"] = round(data["drain"] * CLOCK_UNIT_US)
    elif entity.table == "profile" and data["deadline_us"]:
        data["deadline_us"] = max(1, int(data["deadline_us"] / CLOCK_UNIT_US))
    return Entry(entity.table, key, data, action)


def register_entries(write: RegisterWrite) -> list[Entry]:
    """None for the writes that correct a counted backlog, since here the backlog is read."""
    if write.register not in _WORDS:
        return []
    data = dict.fromkeys(_WORDS[write.register], write.value)
    return [Entry(write.register, {"$REGISTER_INDEX": write.index}, data)]


def _meter(entity: MeterEntry) -> Entry:
    kbps, kbits = math.ceil(entity.rate_bytes_per_s / 125), math.ceil(entity.burst_bytes / 125)
    spec = {"CIR_KBPS": kbps, "PIR_KBPS": kbps, "CBS_KBITS": kbits, "PBS_KBITS": kbits}
    data = {f"$METER_SPEC_{name}": value for name, value in spec.items()}
    return Entry(entity.meter, {"$METER_INDEX": entity.index}, data)


def _flood_groups(group: MulticastGroup, site: Site) -> list[Entry]:
    nodes, groups = [], []
    for port in site.ports.values():
        number = FLOOD_GROUPS[port.dev_port]
        others = sorted(site.ports[other].dev_port for other in group.ports if other != port.number)
        node = {"$MULTICAST_RID": 0, "$MULTICAST_LAG_ID": [], "$DEV_PORT": others}
        nodes.append(Entry("$pre.node", {"$MULTICAST_NODE_ID": number}, node))
        members = {
            "$MULTICAST_NODE_ID": [number],
            "$MULTICAST_NODE_L1_XID_VALID": [False],
            "$MULTICAST_NODE_L1_XID": [0],
        }
        groups.append(Entry("$pre.mgid", {"$MGID": number}, members))
    return nodes + groups
