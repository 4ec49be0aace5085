"""Sorts the classes into CAKE's tins. A tin has priority up to a fixed part of the link."""

from __future__ import annotations

from p4qos._laws.qdiscs import Node, Tree, bounds_s, buffer_memory_bytes, policed, rate
from p4qos._policy.model import Policy, TrafficClass

_ETHERNET_BYTES = 14  # CAKE's overhead is on top of the IP packet
_PARTS = {"voice": 1 / 4, "video": 1 / 2, "bulk": 1 / 16}
#: The tins of each mode, in the order in which skb->priority names them.
_MODES = {
    "besteffort": ("best effort",),
    "diffserv3": ("bulk", "best effort", "voice"),
    "diffserv4": ("bulk", "best effort", "video", "voice"),
}

_Layout = dict[TrafficClass, str]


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
    """Tries each number of bounded classes in the voice tin, the tightest first, with the others in video."""
    bounded = list(bounds_s(policy))
    layouts = (
        _with_floors(policy, {each: "voice" if at < count else "video" for at, each in enumerate(bounded)})
        for count in range(len(bounded), -1, -1)
    )
    best = min(layouts, key=lambda layout: _faults(policy, layout))
    # Only best effort can hold a floor above the video tin's part, and then only by itself.
    is_taken = any(_part(policy, each) > _PARTS["video"] for each in policy.classes if each not in best)
    for each in (each for each in policy.classes if each not in best):
        is_minor = is_taken or _is_background(policy, each)
        best[each] = "bulk" if is_minor and _part(policy, each) <= _PARTS["bulk"] else "best effort"
    return {each.name: tin for each, tin in best.items()}


def _with_floors(policy: Policy, bounded: _Layout) -> _Layout:
    """The largest floor first, into a tin that has room: one without a bounded class, if there is one."""
    layout = dict(bounded)
    tins = sorted(("voice", "video"), key=lambda tin: tin in bounded.values())
    for each in sorted(policy.classes, key=lambda each: -_part(policy, each)):
        is_bulk = _is_background(policy, each) and _part(policy, each) <= _PARTS["bulk"]
        if each.min_rate_bps and not (each in bounded or each.default or is_bulk):
            for tin in tins:
                if _excess(policy, layout | {each: tin}, tin) == 0:
                    layout[each] = tin
                    break
    return layout


def _faults(policy: Policy, layout: _Layout) -> tuple[float, ...]:
    """The worst first. Within a tin CAKE is fair to flows, so any class there can crowd out another."""
    bounded = bounds_s(policy)
    urgent = {layout[each] for each in bounded}
    return (
        sum(_excess(policy, layout, tin) for tin in ("voice", "video")),
        sum(_part(policy, each) for each in policy.classes if each not in layout),
        sum(_part(policy, each) for each, tin in layout.items() if tin in urgent and each not in bounded),
        sum(layout[each] == "voice" and not each.max_rate_bps for each in bounded),
    )


def _part(policy: Policy, each: TrafficClass) -> float:
    """What a class needs of the link, as far as the policy says."""
    is_capped = each.max_rate_bps and each in bounds_s(policy)
    return ((each.max_rate_bps if is_capped else each.min_rate_bps) or 0.0) / policy.link.rate_bps


def _excess(policy: Policy, layout: _Layout, tin: str) -> float:
    return max(round(sum(_part(policy, each) for each in layout if layout[each] == tin) - _PARTS[tin], 9), 0)


def _is_background(policy: Policy, each: TrafficClass) -> bool:
    """Whether its weight is nearer, as a ratio, to the bulk tin's part than to the default class's."""
    return each.weight <= next(other.weight for other in policy.classes if other.default) / 4
