"""Carries out the controller's commands on one switch, and writes only what it does not hold already."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import attrgetter

from p4qos._control.commands import Commands
from p4qos._errors import InputError
from p4qos._pipeline.entities import Entity, TableEntry
from p4qos._policy.model import Link
from p4qos._targets.tofino.entries import Connection, Entry
from p4qos._targets.tofino.flows import register_entries
from p4qos._targets.tofino.program import (
    BRIDGE_TABLES,
    FLOOD_GROUPS,
    METERS,
    PROFILE_OF_TABLE,
    QOS_TABLES,
    entries_for,
)
from p4qos._targets.tofino.site import Site
from p4qos._targets.tofino.traffic_manager import TrafficManager


class Switch:
    def __init__(self, connection: Connection, site: Site) -> None:
        self.traffic_manager = TrafficManager(connection, site)
        #: The queue that each slot's packets go to.
        self.queue_of_slot: dict[int, int] = {}
        self.updates = 0
        self._connection = connection
        self._site = site
        self._held: dict[tuple[object, ...], Entry] = {}

    def install(self, links: Mapping[int, Link], setup: Commands) -> None:
        """Leaves exactly this in p4qos's tables. The switch forwards throughout."""
        self.check_profile(setup)
        tables = QOS_TABLES + BRIDGE_TABLES * self._site.bridge
        tables += tuple(filter(self._connection.has, PROFILE_OF_TABLE))
        found = (entry for table in tables for entry in self._connection.read_all(table))
        self._held = {entry.identity: entry for entry in found if _is_ours(entry)}
        self.configure(links)
        self.apply(setup, {})
        wanted = {entry.identity for entry in self._entries(setup.writes)}
        self._delete([entry for identity, entry in self._held.items() if identity not in wanted])

    def check_profile(self, setup: Commands) -> None:
        tables = {entity.table for entity in setup.writes if isinstance(entity, TableEntry)}
        for table in tables & PROFILE_OF_TABLE.keys():
            if not self._connection.has(table):
                raise InputError(
                    f"the policy needs the table {table}, and the program {self._site.program} has none",
                    fix=f"load the profile {PROFILE_OF_TABLE[table]}, which `make tofino` builds",
                )

    def configure(self, links: Mapping[int, Link]) -> None:
        self.updates += self.traffic_manager.configure(links)

    def apply(self, commands: Commands, frame_bytes: Mapping[tuple[int, int], float]) -> None:
        self.updates += self.traffic_manager.update(commands.queues, frame_bytes)
        for entity in commands.writes:
            if isinstance(entity, TableEntry) and entity.table == "profile":
                params = dict(entity.params)
                self.queue_of_slot[params["slot"]] = params["queue"]

        changed = [entry for entry in self._entries(commands.writes) if not self._holds(entry)]
        for exists, run in groupby(_in_few_requests(changed), self._exists):
            batch = list(run)
            (self._connection.modify if exists else self._connection.add)(batch)
            self._held |= {entry.identity: entry for entry in batch if entry.table not in METERS}
        self.updates += len(changed)
        self._delete([entry for entry in self._entries(commands.deletes) if entry.identity in self._held])
        cells = (entry for write in commands.registers for entry in register_entries(write))
        self._connection.modify(sorted(cells, key=attrgetter("table")))

    def _entries(self, entities: Sequence[Entity]) -> list[Entry]:
        entries = (entry for entity in entities for entry in entries_for(entity, self._site))
        return list({entry.identity: entry for entry in entries}.values())

    def _exists(self, entry: Entry) -> bool:
        return entry.table in METERS or entry.identity in self._held

    def _holds(self, entry: Entry) -> bool:
        """A read gives more fields than a write has to."""
        held = self._held.get(entry.identity)
        return held is not None and held.action == entry.action and entry.data.items() <= held.data.items()

    def _delete(self, entries: list[Entry]) -> None:
        self._connection.delete(entries)
        self.updates += len(entries)
        for entry in entries:
            del self._held[entry.identity]


def _is_ours(entry: Entry) -> bool:
    return not entry.table.startswith("$pre.") or all(number in FLOOD_GROUPS for number in entry.key.values())


def _in_few_requests(entries: list[Entry]) -> list[Entry]:
    """Table by table. A port turns to its profiles and rules only once they are all there."""
    return sorted(entries, key=lambda entry: (entry.table in ("managed_port", "$pre.mgid"), entry.table))
