"""Sorts the classes into CAKE's tins. A tin has priority up to a fixed part of the link."""

from __future__ import annotations

from p4qos._laws.qdiscs import Node, Tree, bounds_s, buffer_memory_bytes, policed, rate
from p4qos._policy.model import Policy
from p4qos._services.linux_cake.checks import ETHERNET_BYTES

_PARTS = {"voice": 1 / 4, "video": 1 / 2, "bulk": 1 / 16}
_MINOR_WEIGHT = 1 / 4  # of the default class's: halfway, as a ratio, to the bulk tin's part
#: The tins of each mode, in the order in which skb->priority names them.
_MODES = {
    "besteffort": ("best effort",),
    "diffserv3": ("bulk", "best effort", "voice"),
    "diffserv4": ("bulk", "best effort", "video", "voice"),
}


def tree(policy: Policy) -> Tree:
    link, framing, tins = policy.link, policy.link.framing, _tins(policy)
    mode, order = next(each for each in _MODES.items() if set(tins.values()) <= set(each[1]))
    cells = "noatm" if framing.cells == "none" else framing.cells
    sizes = f"overhead {framing.overhead_bytes + ETHERNET_BYTES} mpu {framing.min_frame_bytes} {cells}"
    settings = f"cake bandwidth {rate(link.rate_bps)} {mode} {sizes} memlimit {buffer_memory_bytes(link)}"
    members = {tin: [name for name in policy.names if tins[name] == tin] for tin in reversed(order)}
    remarks = [
        *(f"{tin} tin: {', '.join(names)}" for tin, names in members.items() if names),
        policed(policy),
    ]
    root = Node("qdisc", "root handle 1:", settings, "; ".join(filter(None, remarks)))
    return Tree((root,), tuple(1 << 16 | order.index(tins[name]) + 1 for name in policy.names))


def _tins(policy: Policy) -> dict[str, str]:
    """Within a tin CAKE is fair to flows, so any class there can crowd out another.

    So the bounded classes choose first, the tightest before the others, and then the floors, from the lowest.
    """
    link_bps, bounded = policy.link.rate_bps, bounds_s(policy)
    room_bps = {tin: part * link_bps for tin, part in _PARTS.items()} | {"best effort": 0.0}
    tins = {}

    def place(name: str, needs_bps: float, choices: list[str], otherwise: str) -> None:
        tins[name] = next((tin for tin in choices if needs_bps <= room_bps[tin]), otherwise)
        room_bps[tins[name]] -= needs_bps

    for each in bounded:
        place(each.name, each.max_rate_bps or each.min_rate_bps or 0.0, ["voice"], "video")
    for_floors = ["video"] if "voice" in tins.values() else ["voice", "video"]
    floors_bps = {each: each.min_rate_bps or 0.0 for each in policy.classes if each not in bounded}
    # Only best effort can hold a floor above the video tin's part, and then only by itself.
    is_taken = max(floors_bps.values(), default=0.0) > _PARTS["video"] * link_bps
    default = next(each for each in policy.classes if each.default)
    for each, floor_bps in sorted(floors_bps.items(), key=lambda item: item[1]):
        is_minor = each.weight <= default.weight * _MINOR_WEIGHT or (is_taken and not floor_bps)
        is_favoured = bool(floor_bps) and (is_taken or not each.default)
        place(each.name, floor_bps, ["bulk"] * is_minor + for_floors * is_favoured, "best effort")
    return tins
