"""Mininet's classes, changed to need no ifconfig, no installed mnexec and no host-wide setting."""

from __future__ import annotations

import os
from typing import Any

from mininet.link import Intf, Link
from mininet.net import Mininet
from mininet.node import Host, Node

from p4qos._lab.devices import Devices
from p4qos._lab.sandbox import network_of
from p4qos._resources import native_program


class Interface(Intf):  # type: ignore[misc]
    """A device that `Network` has already set up."""

    def config(self, ip: str | None = None, **_: Any) -> dict[str, Any]:
        self.ip = ip
        return {}

    def updateIP(self) -> str | None:
        return self.ip

    def isUp(self, setUp: bool = False) -> bool:
        with Devices(network_of(self.node.pid)) as devices:
            if setUp:
                devices.set_state(self.name, "up")
            return devices.is_up(self.name)

    def ifconfig(self, *args: str) -> str:
        if args not in (("up",), ("down",)):
            return str(super().ifconfig(*args))
        with Devices(network_of(self.node.pid)) as devices:
            devices.set_state(self.name, args[0])
        return ""

    def status(self) -> str:
        return "OK" if self.isUp() else "DOWN"


class Cable(Link):  # type: ignore[misc]
    """`Network` makes the devices: a cable with a delay is more than one pair."""

    @classmethod
    def makeIntfPair(cls, *_: Any, **__: Any) -> None:
        pass


class LabHost(Host):  # type: ignore[misc]
    isSetup = True  # skips the search for ifconfig


class P4Switch(Node):  # type: ignore[misc]
    isSetup = True
    portBase = 1


class Lab(Mininet):  # type: ignore[misc]
    """It is never stopped: its nodes and links end with the sandbox."""

    def __init__(self) -> None:
        os.environ["PATH"] = os.pathsep.join((str(native_program("mnexec").parent), *os.get_exec_path()))
        Mininet.inited = True  # or it raises a dozen limits of the whole machine
        super().__init__(switch=P4Switch, host=LabHost, controller=None, link=Cable, intf=Interface)
