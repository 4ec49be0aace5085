"""Sorts the classes into CAKE's tins. A tin has priority up to a fixed part of the link."""

from __future__ import annotations

from p4qos._laws.qdiscs import Node, Tree, buffer_memory_bytes, delay_bound_s, policed, rate
from p4qos._policy.model import Policy

_ETHERNET_BYTES = 14  # CAKE's overhead is on top of the IP packet
_PARTS = {"voice": 1 / 4, "video": 1 / 2, "bulk": 1 / 16}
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
    sizes = f"overhead {framing.overhead_bytes + _ETHERNET_BYTES} mpu {framing.min_frame_bytes} {cells}"
    settings = f"cake bandwidth {rate(link.rate_bps)} {mode} {sizes} memlimit {buffer_memory_bytes(link)}"
    members = {tin: [name for name in policy.names if tins[name] == tin] for tin in reversed(order)}
    remarks = [
        *(f"{tin} tin: {', '.join(names)}" for tin, names in members.items() if names),
        policed(policy),
    ]
    root = Node("qdisc", "root handle 1:", settings, "; ".join(filter(None, remarks)))
    return Tree((root,), tuple(1 << 16 | order.index(tins[name]) + 1 for name in policy.names))


def _tins(policy: Policy) -> dict[str, str]:
    """Delay bounds choose first, the tightest before the others, and then the floors, the lowest first."""
    link_bps = policy.link.rate_bps
    room_bps = {tin: part * link_bps for tin, part in _PARTS.items()}
    tins = dict.fromkeys(policy.names, "best effort")
    default = next(each for each in policy.classes if each.default)
    bounds_s = {each: bound_s for each in policy.classes if (bound_s := delay_bound_s(policy, each))}
    others = [each for each in policy.classes if each not in bounds_s and each is not default]
    for each in (
        *sorted(bounds_s, key=bounds_s.__getitem__),
        *sorted(others, key=lambda c: c.min_rate_bps or 0),
    ):
        needs_bps = each.min_rate_bps or 0.0
        if each in bounds_s:
            needs_bps, choices = each.max_rate_bps or needs_bps, ["voice", "video"]
            tins[each.name] = "video"  # the widest, if it fits neither
        else:
            choices = ["bulk"] * (each.weight <= default.weight / 4) + ["video"] * bool(needs_bps)
        tin = tins[each.name] = next((c for c in choices if needs_bps <= room_bps[c]), tins[each.name])
        if tin in room_bps:
            room_bps[tin] -= needs_bps
    return tins
