"""Carries out the controller's commands on one switch, and writes only what it does not hold already."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from p4qos._control.commands import Commands
from p4qos._control.record import Record
from p4qos._errors import InputError
from p4qos._pipeline.entities import Entity, TableEntry
from p4qos._policy.model import Link
from p4qos._targets.tofino.entries import Connection, Entry
from p4qos._targets.tofino.program import (
    BRIDGE_TABLES,
    FLOOD_GROUPS,
    METERS,
    PROFILE_OF_TABLE,
    QOS_TABLES,
    entries_for,
    register_entries,
)
from p4qos._targets.tofino.site import Site
from p4qos._targets.tofino.traffic_manager import TrafficManager

_TURNING = ("managed_port", "$pre.mgid")


class Switch:
    def __init__(self, connection: Connection, site: Site) -> None:
        self._record = Record(Entry.identity, Entry.satisfies)
        self.traffic_manager = TrafficManager(connection, site)
        #: The queue that each slot's packets go to.
        self.queue_of_slot: dict[int, int] = {}
        self._updates = 0
        self._connection = connection
        self._site = site

    @property
    def updates(self) -> int:
        return self._updates + self.traffic_manager.updates

    def install(self, links: Mapping[int, Link], setup: Commands) -> None:
        """Leaves exactly this in p4qos's tables. The switch forwards throughout."""
        self.check_profile(setup)
        tables = QOS_TABLES + BRIDGE_TABLES * self._site.bridge
        tables += tuple(filter(self._connection.has, PROFILE_OF_TABLE))
        found = (entry for table in tables for entry in self._connection.read_all(table))
        self._record.reset(filter(_is_ours, found))
        profiles = (entry.data for entry in self._record if entry.table == "profile")
        self.queue_of_slot = {data["slot"]: data["queue"] for data in profiles}
        surplus = self._record.besides(self._entries(setup.writes))
        self.configure(links)
        self.apply(setup, {})
        self._delete(surplus)

    def check_profile(self, setup: Commands) -> None:
        tables = {entity.table for entity in setup.writes if isinstance(entity, TableEntry)}
        for table in tables & PROFILE_OF_TABLE.keys():
            if not self._connection.has(table):
                raise InputError(
                    f"the policy needs the table {table}, and the program {self._site.program} has none",
                    fix=f"load the profile {PROFILE_OF_TABLE[table]}, which `make tofino` builds",
                )

    def configure(self, links: Mapping[int, Link]) -> None:
        self.traffic_manager.configure(links)

    def apply(self, commands: Commands, frame_bytes: Mapping[int, Sequence[float]]) -> None:
        self.traffic_manager.update(commands.queues, frame_bytes)
        changed = self._record.changes(self._entries(commands.writes))
        # A port turns to its profiles and rules only once the switch has taken them all.
        self._write([entry for entry in changed if entry.table not in _TURNING])
        self._write([entry for entry in changed if entry.table in _TURNING])
        self._delete(self._record.among(self._entries(commands.deletes)))
        cells = (entry for write in commands.registers for entry in register_entries(write))
        self._connection.modify(list(cells))

    def _write(self, entries: list[Entry]) -> None:
        added: list[Entry] = []
        modified: list[Entry] = []
        for entry in entries:
            (modified if entry.table in METERS or self._record.has_key_of(entry) else added).append(entry)
            if entry.table == "profile":
                self.queue_of_slot[entry.data["slot"]] = entry.data["queue"]
        self._connection.add(added)
        self._connection.modify(modified)
        self._record.note(entries)
        self._updates += len(entries)

    def _entries(self, entities: Sequence[Entity]) -> list[Entry]:
        return [entry for entity in entities for entry in entries_for(entity, self._site)]

    def _delete(self, entries: list[Entry]) -> None:
        entries = [entry for entry in entries if entry.table not in METERS]  # those can only be changed
        self._connection.delete(entries)
        self._record.forget(entries)
        self._updates += len(entries)


def _is_ours(entry: Entry) -> bool:
    return not entry.table.startswith("$pre.") or all(number in FLOOD_GROUPS for number in entry.key.values())
