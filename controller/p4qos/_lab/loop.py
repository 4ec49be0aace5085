"""The devices that take a managed port's packets from the switch, through the kernel's queues, and back.

switch ─► out ═ mirror ─(mirred)─► queue [HTB] ═ back ─► switch        ═ is a veth pair

With one of Linux's own queues, p4qos-relay takes the place of mirred and HTB:

mirror ─► relay ─► turn ─(mirred)─► qdisc ═ turn ─► relay ─► queue
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple

from p4qos._errors import InputError, RunError
from p4qos._lab.devices import MAX_NAME, Devices
from p4qos._pipeline.wire import STAMP_BYTES

TAGS_BYTES = 8  # room for QinQ


class LoopDevices(NamedTuple):
    out: str  # the switch's `loop_out` port
    mirror: str
    queue: str  # the scheduler sets its root qdisc
    back: str  # the switch's `loop_in` port


class QdiscDevices(NamedTuple):
    qdisc: str
    turn: str


def loop_devices(switch: str, port: int) -> LoopDevices:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", switch):
        raise InputError(
            f"{switch!r} cannot name a switch", fix="use a letter, then letters, digits, - and _"
        )
    names = LoopDevices(*(f"{switch}-{role}{port}" for role in "omqi"))
    if len(names.out.encode()) > MAX_NAME:
        raise InputError(
            f"{names.out} is too long for a device, which has {MAX_NAME} characters", fix="shorten the name"
        )
    return names


def add_loop(devices: Devices, names: LoopDevices, mtu: int = 1500) -> LoopDevices:
    """`mtu` is that of the switch's other ports. On an error, it leaves none of its devices."""
    made = []
    try:
        for near, far in ((names.out, names.mirror), (names.queue, names.back)):
            devices.add_pair(near, far, mtu + TAGS_BYTES + STAMP_BYTES)
            made.append(near)
        devices.pass_on(names.mirror, names.queue)
    except BaseException:
        for name in made:
            with suppress(RunError):
                devices.remove(name)
        raise
    return names


def add_qdisc_loop(devices: Devices, names: LoopDevices, own: QdiscDevices, mtu: int) -> None:
    """For a sandbox, since it does not clear up. A frame's priority survives mirred, but no veth pair."""
    for near, far in ((names.out, names.mirror), (names.queue, names.back)):
        devices.add_pair(near, far, mtu + TAGS_BYTES + STAMP_BYTES)
    devices.add_pair(own.qdisc, own.turn, mtu + TAGS_BYTES)
    devices.pass_on(own.turn, own.qdisc, outgoing=True)


def ensure_loop(devices: Devices, names: LoopDevices, mtu: int) -> bool:
    """Makes the loop unless it is there, since a running switch may hold its devices. True if it is new."""
    if devices.are_pair(names.out, names.mirror) and devices.are_pair(names.queue, names.back):
        return False
    if taken := [name for name in names if devices.index(name)]:
        raise RunError(
            f"the device {taken[0]} exists, and is not part of a whole queue loop",
            fix="remove what is left of the loop with `p4qos loop down`, or choose another --name",
        )
    add_loop(devices, names, mtu)
    return True


def remove_loop(devices: Devices, names: LoopDevices) -> bool:
    """Removes only what `add_loop` could have made. False if there was nothing."""
    pairs = [pair for pair in (names[:2], names[2:]) if devices.are_pair(*pair)]
    for near, _ in pairs:
        devices.remove(near)
    return bool(pairs)
