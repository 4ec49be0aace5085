"""The site file: where a switch is, and which ports it has."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator

from p4qos._control.commands import ManagedPort, SwitchLayout
from p4qos._pipeline.wire import ROWS
from p4qos._policy.formats import values
from p4qos._policy.formats.topology import node_name
from p4qos._policy.formats.values import Flag, Format, Text
from p4qos._policy.reading import files, header_fields
from p4qos._policy.reading.sections import Section, Value, key
from p4qos._policy.reading.tree import Map, Place, Problem, as_text, quote
from p4qos._policy.reading.units import show_rate
from p4qos._targets.tofino.chip import CHIPS, Chip, pipe_of, place_in_pipe

_BF_RUNTIME_PORT = 50052
_LARGEST_PORT = 510  # 511 stands for no port
_PORTS_IN_A_PIPE = 72


@dataclass(frozen=True)
class Port:
    number: int  # what the policy calls it
    dev_port: int
    speed_bps: float
    managed: bool
    place: Place


@dataclass(frozen=True)
class Site:
    address: str
    chip: Chip
    ports: Mapping[int, Port]  # by number
    name: str = "s1"
    device: int = 0
    program: str = "p4qos"
    bridge: bool = True

    @property
    def layout(self) -> SwitchLayout:
        managed = tuple(ManagedPort(port.number) for port in self.ports.values() if port.managed)
        return SwitchLayout(self.name, tuple(self.ports), managed, pipes=tuple(self.pipes))

    @property
    def pipes(self) -> list[int]:
        return sorted({pipe_of(port.dev_port) for port in self.ports.values()})


def _address(value: Any) -> str:
    text = as_text(value)
    parts = re.fullmatch(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::([0-9]{1,5}))?", text)
    if parts is None or not 0 < int(parts[2] or _BF_RUNTIME_PORT) < 65536:
        raise Problem(f"{quote(text)} is not an address", f"write it like localhost:{_BF_RUNTIME_PORT}")
    return f"{parts[1]}:{parts[2] or _BF_RUNTIME_PORT}"


def _ports(value: Any) -> Map:
    """A speed alone stands for a port with that speed."""
    if not isinstance(value, Map) or not value:
        raise Problem(
            "takes the ports by number", "write it like {1: 100Gbit, 2: {speed: 100Gbit, managed: true}}"
        )
    list(values.entries(value, lambda number, _: header_fields.switch_port(number)))
    for number, settings in value.items():
        if not isinstance(settings, Map):
            value[number] = Map(value.places[number])
            value[number].put("speed", settings, value.places[number])
    return value


class PortSection(Section):
    example: ClassVar[str] = "{dev_port: 132, speed: 100Gbit, managed: true}"
    synonyms: ClassVar[Mapping[str, str]] = {"rate": "speed", "dp": "dev_port"}

    speed: Annotated[float, values.rate(1e9, 400e9)] = key("As the port has been brought up.", ...)
    dev_port: Annotated[int, values.count(0, _LARGEST_PORT)] | None = key("The port's number if left out.")
    managed: Flag = key("The policy governs this output.", False)


class SiteSection(Section):
    example: ClassVar[str] = (
        "{address: localhost:50052, ports: {1: 100Gbit, 2: {speed: 100Gbit, managed: true}}}"
    )
    synonyms: ClassVar[Mapping[str, str]] = {"switch": "address", "host": "address", "arch": "chip"}

    format: Format = key("The version of this format.", values.FORMAT)
    address: Annotated[str, Value("address", _address, {"type": "string"})] = key("Of BF Runtime.", ...)
    chip: Annotated[str, values.choice(*CHIPS)] = key("Which Tofino.", "tofino1")
    name: Annotated[str, Value("name", node_name, {"type": "string"})] = key(
        "As in the policy's `ports`.", "s1"
    )
    device: Annotated[int, values.count(0, 255)] = key("BF Runtime's device id.", 0)
    program: Text = key("The name of the loaded P4 program.", "p4qos")
    bridge: Flag = key("The program forwards with p4qos's learning bridge.", True)
    ports: Annotated[dict[str, PortSection], BeforeValidator(_ports)] = key("Every port with traffic.", ...)


def load_site(path: Path) -> Site:
    section = SiteSection.read(files.read(path), Place(str(path), 1))
    chip = CHIPS[section.chip]
    ports: dict[int, Port] = {}
    for written, settings in section.ports.items():
        number = header_fields.switch_port(written)
        dev_port = number if settings.dev_port is None else settings.dev_port
        port = Port(number, dev_port, settings.speed, settings.managed, section.place("ports", written))
        _check_port(port, chip, ports)
        ports[number] = port

    managed = sum(port.managed for port in ports.values())
    if not 1 <= managed <= ROWS:
        raise section.place("ports").error(
            f"{managed} ports are managed", f"give 1 to {ROWS} `managed: true`"
        )
    return Site(section.address, chip, ports, section.name, section.device, section.program, section.bridge)


def _check_port(port: Port, chip: Chip, earlier: Mapping[int, Port]) -> None:
    if port.number > _LARGEST_PORT or place_in_pipe(port.dev_port) >= _PORTS_IN_A_PIPE:
        fix = "give as `dev_port` the D_P that `pm show` lists in the switch's shell"
        raise port.place.error(f"{chip.name} has no port {port.dev_port}", fix)
    if port.speed_bps / 1e9 not in chip.speeds_gbps:
        speeds = ", ".join(f"{speed}Gbit" for speed in chip.speeds_gbps)
        raise port.place.error(
            f"{chip.name} has no speed of {show_rate(port.speed_bps)}", f"use one of {speeds}"
        )
    for other in earlier.values():
        if other.number == port.number or other.dev_port == port.dev_port:
            raise port.place.error(
                f"this is the same port as on line {other.place.line}", "list each port once"
            )
