"""Reads the command line's account of the switches: their addresses, ports and queue loops."""

from __future__ import annotations

import ipaddress
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from p4qos._control.commands import ManagedPort, SwitchLayout
from p4qos._errors import InputError
from p4qos._linux.netlink import interface_names, namespace_path
from p4qos._pipeline.wire import CPU_PORT
from p4qos._policy.budgets import Way
from p4qos._policy.scenario import End
from p4qos._targets.layout import looped

_GUESSED_PORTS = range(1, 9)

_NAME = r"[A-Za-z][A-Za-z0-9_-]{0,31}"
_SWITCH = re.compile(
    rf"(?:(?P<name>{_NAME})=)?"
    r"(?:(?P<unix>unix:.+)|(?P<host>\[[0-9A-Fa-f:.]+\]|[A-Za-z0-9_.-]+):(?P<port>[0-9]{1,5}))"
    r"(?:/(?P<device>[0-9]{1,19}))?"
)


@dataclass(frozen=True)
class QueueLoop:
    port: int
    loop_out: int
    loop_in: int
    device: str  # the interface whose egress holds the queues


@dataclass(frozen=True)
class Attachment:
    name: str
    address: str
    device_id: int = 1
    ports: tuple[int, ...] = ()
    loops: tuple[QueueLoop, ...] = ()
    netns: str | None = None
    ports_are_guessed: bool = False

    @property
    def layout(self) -> SwitchLayout:
        managed = tuple(ManagedPort(loop.port, loop.loop_out, loop.loop_in) for loop in self.loops)
        return SwitchLayout(self.name, self.ports, managed)


def default_loop(switch: str, port: int) -> QueueLoop:
    """The loop that `p4qos loop up` makes."""
    managed = looped(port)
    return QueueLoop(port, managed.loop_out, managed.loop_in, f"{switch}-q{port}")


def read_attachments(
    switches: Sequence[str],
    ports: Sequence[str],
    manage: Sequence[str],
    netns: Sequence[str],
    interfaces: Callable[[str | None], Sequence[str]] = interface_names,
) -> list[Attachment]:
    """An option that names no switch is for all of them."""
    if not switches:
        raise InputError("no switch is named", fix="add --switch HOST:PORT, such as --switch 127.0.0.1:9559")
    named = [_switch(text, f"s{number}") for number, text in enumerate(switches, 1)]
    _refuse_repeats([each.name for each in named], "the switch name")
    _refuse_repeats([f"{each.address}/{each.device_id}" for each in named], "the switch")
    found = {each.name: each for each in named}
    for name, text in _by_switch("--ports", ports, ":", list(found)):
        found[name] = replace(found[name], ports=found[name].ports + _port_list(text))
    for name, text in _by_switch("--manage", manage, ":", list(found)):
        found[name] = replace(found[name], loops=(*found[name].loops, _loop(name, text)))
    for name, text in _by_switch("--netns", netns, "=", list(found)):
        found[name] = replace(found[name], netns=namespace_path(text))
    attachments = [_checked(_completed(each, interfaces)) for each in found.values()]
    _refuse_repeats(
        [f"{loop.device}{f' in {a.netns}' if a.netns else ''}" for a in attachments for loop in a.loops],
        "the queue device",
    )
    return attachments


def read_ways(texts: Sequence[str], attachments: Sequence[Attachment]) -> list[Way]:
    """A way may cross switches that are not among `attachments`, which other controllers steer."""
    managed = {each.name: [loop.port for loop in each.loops] for each in attachments}
    ways = []
    for text in texts:
        parts = [re.fullmatch(rf" *({_NAME}):([0-9]+) *", part) for part in text.split(",")]
        ends = [End(part[1], _port(part[2])) for part in parts if part]
        if len(ends) < len(parts):
            fix = "list the managed ports in order, each with its switch, such as s1:2,s2:3"
            raise InputError(f"--path {text} is not a way", fix=fix)
        _refuse_repeats([end.node for end in ends], f"in --path {text}, the switch")
        for end in (end for end in ends if end.port not in managed.get(end.node, [end.port])):
            fix = f"leave it out, or add --manage {end.name}"
            raise InputError(f"--path {text} names {end.name}, which is not a managed port", fix=fix)
        ways.append(Way.through(ends))
    return list(dict.fromkeys(ways))


def _switch(text: str, default_name: str) -> Attachment:
    parts = _SWITCH.fullmatch(text.strip())
    if parts is None or not (parts["unix"] or (0 < int(parts["port"]) < 65536 and _is_host(parts["host"]))):
        raise InputError(
            f"--switch {text} is not an address",
            fix="write [NAME=]HOST:PORT[/DEVICE_ID], such as 127.0.0.1:9559 or s2=[::1]:9560/0",
        )
    address = parts["unix"] or f"{parts['host']}:{int(parts['port'])}"
    return Attachment(parts["name"] or default_name, address, int(parts["device"] or 1))


def _is_host(host: str) -> bool:
    if host.startswith("[") or host.replace(".", "").isdigit():
        try:
            ipaddress.ip_address(host.strip("[]"))
        except ValueError:
            return False
    return True


def _by_switch(option: str, texts: Sequence[str], mark: str, names: list[str]) -> Iterator[tuple[str, str]]:
    for text in texts:
        prefix = re.match(rf"({_NAME}){mark}", text)
        if prefix is None:
            yield from ((name, text) for name in names)
        elif prefix[1] in names:
            yield prefix[1], text[prefix.end() :]
        else:
            raise InputError(
                f"{option} {text} names the unknown switch {prefix[1]}",
                fix=f"use {' or '.join(names)}, or name a switch with --switch {prefix[1]}=HOST:PORT",
            )


def _port(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,3}", text.strip()) or int(text) >= CPU_PORT:
        raise InputError(f"{text!r} is not a switch port", fix=f"use a number from 0 to {CPU_PORT - 1}")
    return int(text)


def _port_list(text: str) -> tuple[int, ...]:
    ports: list[int] = []
    for part in text.split(","):
        first, dash, last = part.partition("-")
        low, high = sorted((_port(first), _port(last if dash else first)))
        ports += range(low, high + 1)
    return tuple(ports)


def _loop(switch: str, text: str) -> QueueLoop:
    number, *details = text.split(",")
    loop = default_loop(switch, _port(number))
    for detail in details:
        match detail.strip().partition("="):
            case "out", "=", value:
                loop = replace(loop, loop_out=_port(value))
            case "in", "=", value:
                loop = replace(loop, loop_in=_port(value))
            case "dev", "=", value if value:
                loop = replace(loop, device=value)
            case _:
                raise InputError(
                    f"--manage {text}: {detail!r} is not understood",
                    fix="write PORT[,out=N][,in=N][,dev=INTERFACE], and --manage again for another port",
                )
    if max(loop.loop_out, loop.loop_in) >= CPU_PORT:
        raise InputError(f"port {loop.port} is too high for the default loop ports", fix="add ,out=N,in=N")
    return loop


def _completed(attachment: Attachment, interfaces: Callable[[str | None], Sequence[str]]) -> Attachment:
    """What is not given is read from the names of the interfaces, as `loop up` and Mininet make them."""
    name, ports, loops = attachment.name, attachment.ports, attachment.loops
    if ports and loops:
        return attachment
    devices = interfaces(attachment.netns)

    def numbered(role: str) -> list[int]:
        matches = (re.fullmatch(f"{name}-{role}([0-9]{{1,3}})", device) for device in devices)
        return sorted(int(match[1]) for match in matches if match and int(match[1]) < CPU_PORT)

    loops = loops or tuple(default_loop(name, port) for port in numbered("q"))
    if ports := ports or tuple(numbered("eth")):
        return replace(attachment, ports=ports, loops=loops)
    taken = {port for loop in loops for port in (loop.loop_out, loop.loop_in)}
    guess = tuple(port for port in _GUESSED_PORTS if port not in taken)
    return replace(attachment, ports=guess, loops=loops, ports_are_guessed=True)


def _checked(attachment: Attachment) -> Attachment:
    name, loops = attachment.name, attachment.loops
    _refuse_repeats([f"{name}:{loop.port}" for loop in loops], "the managed port")
    ports = sorted({*attachment.ports, *(loop.port for loop in loops)})
    if len(ports) < 2:
        raise InputError(f"{name} has only one port", fix="list the ports that carry traffic: --ports 1,2,3")
    loop_ports = [port for loop in loops for port in {loop.loop_out, loop.loop_in}]
    for port, count in Counter(ports + loop_ports).items():
        if count > 1:
            raise InputError(
                f"port {port} of {name} has two uses",
                fix="leave loop ports out of --ports, and give each loop its own with ,out=N,in=N",
            )
    return replace(attachment, ports=tuple(ports))


def _refuse_repeats(values: Sequence[str], what: str) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise InputError(f"{what} {value} is given twice", fix="give each only once")
