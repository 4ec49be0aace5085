"""Scapy layers with the addresses filled in, so that scapy never asks the host for a route or a neighbour."""

from __future__ import annotations

from typing import Any

from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether
from scapy.packet import Packet, Raw

BROADCAST = "ff:ff:ff:ff:ff:ff"
EF, AF41, AF21, CS1 = 46, 34, 18, 8
NOT_ECT, ECT1, ECT0, CE = 0, 1, 2, 3


def mac(host: int) -> str:
    return f"02:00:00:00:00:{host:02x}"


def ether(to: int = 3, **fields: Any) -> Packet:
    return Ether(**{"src": mac(1), "dst": mac(to), **fields})


def ipv4(dscp: int = 0, ecn: int = NOT_ECT, **fields: Any) -> Packet:
    return IP(**{"src": "10.0.0.1", "dst": "10.0.0.3", "tos": dscp << 2 | ecn, **fields})


def ipv6(dscp: int = 0, ecn: int = NOT_ECT, **fields: Any) -> Packet:
    return IPv6(**{"src": "fd00::1", "dst": "fd00::3", "tc": dscp << 2 | ecn, **fields})


def padded(packet: Packet, size: int) -> Packet:
    """With a payload that makes the frame `size` bytes long."""
    return packet / Raw(bytes(index % 251 for index in range(size - len(packet))))


def udp(dscp: int = 0, ecn: int = NOT_ECT, *, size: int = 100, to: int = 3) -> Packet:
    return padded(ether(to) / ipv4(dscp, ecn) / UDP(sport=40000, dport=9), size)


def udp6(dscp: int = 0, ecn: int = NOT_ECT, *, size: int = 100, to: int = 3) -> Packet:
    return padded(ether(to) / ipv6(dscp, ecn) / UDP(sport=40000, dport=9), size)
