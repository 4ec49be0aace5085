"""Network devices, set up over netlink so that neither iproute2 nor ethtool is needed."""

from __future__ import annotations

import array
import errno
import fcntl
import ipaddress
import os
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from pyroute2 import IPRoute, NetlinkError

from p4qos._errors import RunError
from p4qos._lab.sandbox import inside

MAX_NAME = 15

_SIOCETHTOOL = 0x8946
_GET_FEATURES, _SET_FEATURES = 0x3A, 0x3B
_FEATURE_WORDS = 16  # more than any kernel has
_ETH_P_ALL = 3
_INGRESS, _EGRESS = 0xFFFF_0000, 0xFFFF_FFF3
_IFA_F_NODAD = 0x02
_NUD_PERMANENT = 0x80
_IFF_UP = 1
MODULES_FIX = "sudo modprobe -a veth sch_htb sch_ingress cls_u32 act_mirred"


class Devices:
    """The devices of one network namespace: this thread's, or the one at the path `network`."""

    def __init__(self, network: str | None = None) -> None:
        self._network = network
        with inside(network):
            self._control = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            self._netlink = IPRoute()
            self._netlink.bind(groups=0)  # the socket is opened on first use, which must be in here

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._netlink.close()
        self._control.close()

    def index(self, name: str) -> int:
        """The kernel's number for a device, or 0 if there is none of that name."""
        with inside(self._network), suppress(OSError):
            return socket.if_nametoindex(name)
        return 0

    def are_pair(self, name: str, peer: str) -> bool:
        if not (self.index(name) and self.index(peer)):
            return False
        link = self._netlink.link("get", index=self.index(name))[0]
        return bool(link.get(("linkinfo", "kind")) == "veth" and link.get("link") == self.index(peer))

    def add_pair(self, name: str, peer: str, mtu: int = 1500) -> None:
        """A veth pair with both ends here, up and silent."""
        self.create_pair(name, peer, mtu)
        for end in (name, peer):
            self.silence(end)
            self.set_up(end)

    def create_pair(self, name: str, peer: str, mtu: int, peer_pid: int | None = None) -> None:
        far: dict[str, object] = {"ifname": peer, "mtu": mtu}
        if peer_pid is not None:
            far["net_ns_pid"] = peer_pid
        with _explained(f"make the devices {name} and {peer}"):
            self._netlink.link("add", ifname=name, kind="veth", mtu=mtu, peer=far)

    def remove(self, name: str) -> None:
        with _explained(f"remove the device {name}"):
            self._netlink.link("del", index=self.index(name))

    def silence(self, name: str) -> None:
        """No IPv6 on the device, and so no solicitations or reports from it."""
        self.sysctl(f"ipv6/conf/{name}/disable_ipv6", 1)

    def set_up(self, name: str, **attributes: object) -> None:
        """Brings a device up, with frames as they would be on a wire: checksummed, and one segment each."""
        with _explained(f"set up the device {name}"):
            _, words, *features = self._ethtool(
                name, _GET_FEATURES, _FEATURE_WORDS, *[0] * 4 * _FEATURE_WORDS
            )
            changeable = features[: 4 * words : 4]
            self._ethtool(name, _SET_FEATURES, words, *(word for mask in changeable for word in (mask, 0)))
            self._netlink.link("set", index=self.index(name), state="up", **attributes)

    def _ethtool(self, name: str, *words: int) -> list[int]:
        data = array.array("I", words)
        fcntl.ioctl(self._control, _SIOCETHTOOL, struct.pack("16sP16x", name.encode(), data.buffer_info()[0]))
        return data.tolist()

    def set_state(self, name: str, state: str) -> None:
        self._netlink.link("set", index=self.index(name), state=state)

    def is_up(self, name: str) -> bool:
        return bool(self._netlink.link("get", index=self.index(name))[0]["flags"] & _IFF_UP)

    def pass_on(self, source: str, target: str, *, outgoing: bool = False) -> None:
        """Whatever comes in by `source`, or else goes out by it, goes out by `target`.

        It goes as a mirrored copy. The original is charged to the sender's socket for as long as it waits,
        so a queue of originals could never be longer than that socket's send buffer.
        """
        index = self.index(source)
        action = {"kind": "mirred", "direction": "egress", "action": "mirror", "ifindex": self.index(target)}
        with _explained(f"join {source} to {target} with tc's ingress, u32 and mirred"):
            self._netlink.tc("add", "clsact" if outgoing else "ingress", index, _INGRESS)
            parent = _EGRESS if outgoing else _INGRESS
            everything = {"protocol": _ETH_P_ALL, "keys": ["0x0/0x0+0"], "target": 1}
            self._netlink.tc("add-filter", "u32", index, parent=parent, action=action, **everything)

    def add_address(self, name: str, address: str) -> None:
        """Gives the device an address, and makes every other address a neighbour on its link."""
        index = self.index(name)
        four = ipaddress.ip_address(address).version == 4
        with _explained(f"give {name} the address {address}"):
            self._netlink.addr(
                "add", index=index, address=address, prefixlen=8 if four else 64, flags=_IFA_F_NODAD
            )
            family = socket.AF_INET if four else socket.AF_INET6
            self._netlink.route("add", family=family, dst_len=0, oif=index, scope=253 if four else 0)

    def add_neighbour(self, name: str, address: str, mac: str) -> None:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        with _explained(f"tell {name} the neighbour {address}"):
            self._netlink.neigh(
                "replace",
                ifindex=self.index(name),
                family=family,
                dst=address,
                lladdr=mac,
                state=_NUD_PERMANENT,
            )

    def sysctl(self, name: str, value: int | str) -> None:
        """Sets one of this namespace's own values under /proc/sys/net, if the kernel has it."""
        with inside(self._network), suppress(FileNotFoundError):
            Path("/proc/sys/net", name).write_text(str(value))


@contextmanager
def _explained(doing: str) -> Iterator[None]:
    try:
        yield
    except (NetlinkError, OSError) as error:
        code = (error.errno if isinstance(error, OSError) else error.code) or 0
        fixes = {errno.EPERM: "run it with sudo", errno.EOPNOTSUPP: MODULES_FIX, errno.ENOENT: MODULES_FIX}
        raise RunError(f"cannot {doing}: {os.strerror(code)}", fix=fixes.get(code, "")) from error
