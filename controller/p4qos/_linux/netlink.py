"""Traffic-control requests as bytes, and a socket that sends many of them in one system call.

pyroute2 takes about a millisecond to encode one class change; a control interval has room for microseconds.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import socket
import struct
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

from p4qos._errors import RunError

ROOT = 0xFFFFFFFF

_NEW_QDISC, _NEW_CLASS, _NEW_FILTER = 36, 40, 44
_REQUEST, _REPLACE, _EXCLUSIVE, _CREATE = 0x1, 0x100, 0x200, 0x400
_KIND, _OPTIONS, _SIZE_TABLE = 1, 2, 8
_ETHERNET = 1
_TICK_S = 64e-9
_U32_MAX = 0xFFFFFFFF
_SOL_NETLINK, _CAP_ACK, _EXT_ACK = 270, 10, 11
_SIOCGIFINDEX = 0x8933
_CLONE_NEWNET = 0x40000000
_MOST_AT_ONCE = 256  # the kernel refuses a message that is larger than the socket's send buffer

_HEADER = struct.Struct("=IHHII")  # nlmsghdr
_TC = struct.Struct("=4xiIII")  # tcmsg
# TCA_KIND, then TCA_OPTIONS holding tc_htb_opt and the two 64-bit rates.
_HTB_CLASS = struct.Struct("=HH4s HH HH xB6xI xB6xI IIIII HHQ HHQ")

_T = TypeVar("_T")

#: Bytes per second, and seconds of burst.
Bucket = tuple[float, float]


class Request(NamedTuple):
    kind: int
    flags: int
    body: bytes


def _attribute(kind: int, value: bytes) -> bytes:
    return struct.pack("=HH", 4 + len(value), kind) + value + bytes(-len(value) % 4)


def htb_qdisc(device: int, handle: int, parent: int, *, default: int) -> Request:
    """Replaces any other qdisc, and fails with EEXIST where this one is in place."""
    options = _attribute(2, struct.pack("=5I", 3, 10, default & 0xFFFF, 0, 0))
    body = _TC.pack(device, handle, parent, 0) + _attribute(_KIND, b"htb\0") + _attribute(_OPTIONS, options)
    return Request(_NEW_QDISC, _CREATE | _REPLACE | _EXCLUSIVE, body)


def size_table(device: int, handle: int, overhead: int, sizes: bytes = b"") -> Request:
    """Has a root qdisc, and all below it, take a frame's length plus `overhead` for its size.

    With `sizes`, which are 16-bit numbers, that sum is the index of the size. Queued frames keep theirs.
    """
    table = _attribute(1, struct.pack("=4xi4I", overhead, _ETHERNET, 0, 0, len(sizes) // 2))
    table += _attribute(2, sizes) if sizes else b""
    return Request(_NEW_QDISC, _CREATE, _TC.pack(device, handle, ROOT, 0) + _attribute(_SIZE_TABLE, table))


def byte_fifo(device: int, handle: int, parent: int, limit_bytes: int) -> Request:
    """Makes the queue, or changes its limit and keeps its packets."""
    options = _attribute(_OPTIONS, struct.pack("=I", min(limit_bytes, _U32_MAX)))
    body = _TC.pack(device, handle, parent, 0) + _attribute(_KIND, b"bfifo\0") + options
    return Request(_NEW_QDISC, _CREATE | _REPLACE, body)


def htb_class(
    device: int,
    handle: int,
    parent: int,
    rate: Bucket,
    ceiling: Bucket,
    quantum: int,
    priority: int = 0,
    *,
    create: bool = True,
) -> Request:
    """Makes or changes a class."""
    rate_bytes, ceiling_bytes = max(round(rate[0]), 1), max(round(ceiling[0]), 1)
    options = _HTB_CLASS.pack(
        8, _KIND, b"htb\0", _HTB_CLASS.size - 8, _OPTIONS, 48, 1,
        _ETHERNET, min(rate_bytes, _U32_MAX), _ETHERNET, min(ceiling_bytes, _U32_MAX),
        min(int(rate[1] / _TICK_S), _U32_MAX), min(int(ceiling[1] / _TICK_S), _U32_MAX),
        quantum, 0, priority, 12, 6, rate_bytes, 12, 7, ceiling_bytes,
    )  # fmt: skip
    return Request(_NEW_CLASS, _CREATE if create else 0, _TC.pack(device, handle, parent, 0) + options)


def byte_filter(device: int, parent: int, offset: int, value: int, target: int) -> Request:
    """Sends Ethernet frames with `value` at `offset` to the class `target`, in place of any earlier one."""
    terminal, every_protocol = 1, socket.htons(3)
    selector = struct.pack("=BxB13x", terminal, 1) + struct.pack("=B3xB3xii", 0xFF, value, offset - 14, 0)
    options = _attribute(1, struct.pack("=I", target)) + _attribute(5, selector)
    head = _TC.pack(device, 0x80000000 | (value + 1), parent, 1 << 16 | every_protocol)
    return Request(
        _NEW_FILTER, _CREATE | _REPLACE, head + _attribute(_KIND, b"u32\0") + _attribute(_OPTIONS, options)
    )


def namespace_path(name: str) -> str:
    """For a name from `ip netns`, or a path."""
    return name if "/" in name else f"/run/netns/{name}"


def enter_namespace(descriptor: int) -> None:
    """Moves this thread into a network namespace."""
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, _CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _within(namespace: str | None, work: Callable[[], _T]) -> _T:
    """Only a short-lived thread moves. A socket that it makes stays in the namespace."""

    def enter_and_work() -> _T:
        if namespace is not None:
            with Path(namespace).open("rb") as file:
                enter_namespace(file.fileno())
        return work()

    try:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(enter_and_work).result()
    except OSError as error:
        raise RunError(
            f"cannot use the network namespace {namespace or 'of this process'}: {error.strerror}",
            fix="give a path such as /proc/PID/ns/net, of a namespace that this user owns",
        ) from None


def interface_names(namespace: str | None) -> list[str]:
    return [name for _, name in _within(namespace, socket.if_nameindex)]


class Netlink:
    """A routing socket in this network namespace, or in the one at the path `namespace`."""

    def __init__(self, namespace: str | None = None) -> None:
        self._socket = _within(
            namespace, lambda: socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
        )
        self._socket.setsockopt(_SOL_NETLINK, _CAP_ACK, 1)
        self._socket.setsockopt(_SOL_NETLINK, _EXT_ACK, 1)
        self._socket.setblocking(False)

    def close(self) -> None:
        self._socket.close()

    def index(self, name: str) -> int:
        """The number of an interface."""
        if len(name.encode()) > 15:
            raise OSError(errno.ENODEV, os.strerror(errno.ENODEV))
        reply = fcntl.ioctl(self._socket, _SIOCGIFINDEX, struct.pack("16s24x", name.encode()))
        return int(struct.unpack_from("=i", reply, 16)[0])

    def send(self, requests: Sequence[Request]) -> None:
        """Carries out every request, and raises the first failure as an OSError.

        A change to something that is not there is no failure.
        """
        failures: list[OSError] = []
        for start in range(0, len(requests), _MOST_AT_ONCE):
            self._socket.send(
                b"".join(
                    _HEADER.pack(_HEADER.size + len(body), kind, _REQUEST | flags, 0, 0) + body
                    for kind, flags, body in requests[start : start + _MOST_AT_ONCE]
                )
            )
            failures += self._failures()
        if failures:
            raise failures[0]

    def _failures(self) -> list[OSError]:
        """The kernel has done the work when `send` returns, and has answered the failures alone."""
        failures: list[OSError] = []
        while True:
            try:
                reply = self._socket.recv(4096)
            except BlockingIOError:
                return failures
            except OSError as error:
                if error.errno != errno.ENOBUFS:  # more failures than the socket holds
                    raise
            else:
                failure, flags = _failure(reply), _HEADER.unpack_from(reply, _HEADER.size + 4)[2]
                if flags & _CREATE or failure.errno != errno.ENOENT:
                    failures.append(failure)


def _failure(reply: bytes) -> OSError:
    number = -struct.unpack_from("=i", reply, _HEADER.size)[0]
    text, details = os.strerror(number), reply[2 * _HEADER.size + 4 :]
    if details:
        length, kind = struct.unpack_from("=HH", details)
        if kind == 1:  # NLMSGERR_ATTR_MSG
            text = details[4 : length - 1].decode(errors="replace")
    return OSError(number, text)
