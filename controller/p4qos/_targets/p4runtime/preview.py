"""Says what attaching would change in a switch. It only reads, so another controller may be steering."""

from __future__ import annotations

import json
from collections import Counter

from p4qos._control.steering import Steering
from p4qos._pipeline.entities import TableEntry
from p4qos._pipeline.program import Program
from p4qos._targets.difference import difference, outline
from p4qos._targets.p4runtime.client import Client
from p4qos._targets.p4runtime.codec import canonical
from p4qos._targets.p4runtime.driver import reconciliation
from p4qos._targets.p4runtime.endpoint import Endpoint


async def preview(steering: Steering, endpoint: Endpoint, program: Program) -> list[str]:
    client = Client(endpoint, program)
    try:
        if not await client.has_pipeline():
            count = len(steering.setup().writes)
            return [f"pipeline: would be loaded, which clears the switch; then {count} entries are written"]
        commands = await reconciliation(client, steering)
    finally:
        await client.channel.close()

    lines = ["pipeline: the same"]
    if (in_force := _outline_from(client.note)) is None:
        lines.append("policy: the switch does not record the one in force")
    else:
        lines += difference(in_force, outline(steering.policy)) or ["policy: the same"]
    counts: dict[str, Counter[str]] = {}
    for verb, entities in (("add", commands.writes), ("remove", commands.deletes)):
        for entry in entities:
            if isinstance(entry, TableEntry) and (
                verb == "remove" or not client.record.has_key_of(canonical(entry))
            ):
                counts.setdefault(entry.table, Counter())[verb] += 1
    lines += [f"table {table}: {n['add']} to add, {n['remove']} to remove" for table, n in counts.items()]
    return lines


def _outline_from(note: bytes) -> dict[str, str] | None:
    try:
        found = json.loads(note)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None
