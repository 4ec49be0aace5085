"""Forwarding: the routes that were given, or the stations that have been learned."""

from __future__ import annotations

from p4qos._control.commands import Commands, SwitchLayout
from p4qos._pipeline import tables
from p4qos._pipeline.entities import Entity, MulticastGroup
from p4qos._pipeline.wire import FLOOD_GROUP

_MOST_STATIONS = 4000  # the tables in bridge.p4 hold a few more
_GROUP_BIT = 1 << 40


class Stations:
    def __init__(self, layout: SwitchLayout) -> None:
        self._layout = layout
        self.learns = not layout.routes
        self._ports = {int(address.replace(":", ""), 16): port for address, port in layout.routes.items()}

    def entities(self) -> list[Entity]:
        flood_ports = self._layout.ports if self._layout.flood_ports is None else self._layout.flood_ports
        entities: list[Entity] = [MulticastGroup(FLOOD_GROUP, tuple(flood_ports))]
        for address, port in self._ports.items():
            entities += self._entries(address, port)
        return entities

    def learn(self, address: int, port: int) -> Commands:
        """When the tables are full, the station that was learned first makes way."""
        commands = Commands()
        if not self.learns or address & _GROUP_BIT or self._ports.get(address) == port:
            return commands
        if address in self._ports:
            commands.deletes.append(tables.known_station(address, self._ports.pop(address)))
        elif len(self._ports) >= _MOST_STATIONS:
            oldest = next(iter(self._ports))
            commands.deletes += self._entries(oldest, self._ports.pop(oldest))
        self._ports[address] = port
        commands.writes += self._entries(address, port)
        return commands

    def _entries(self, address: int, port: int) -> list[Entity]:
        route = tables.forward(address, port)
        return [route, tables.known_station(address, port)] if self.learns else [route]
