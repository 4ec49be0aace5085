"""Prints the packets a second of our HTB and of CAKE under each preset. It needs a network of its own."""

import json
import socket
import struct
import subprocess
from contextlib import suppress

from p4qos._control.commands import QueueSetting
from p4qos._lab.devices import Devices
from p4qos._policy.framing import PRESETS
from support.htb_rig import EVERY_TYPE, SO_TIMESTAMPNS, htb_rig

RATE_BPS = 1_000_000
IPV4 = 0x0800


def cake(preset, size):
    tc = [
        "tc",
        "qdisc",
        "replace",
        "dev",
        "cake",
        "root",
        "cake",
        "bandwidth",
        f"{RATE_BPS}bit",
        "besteffort",
    ]
    subprocess.run([*tc, "raw"], check=True)
    subprocess.run([*tc, "noatm", "mpu", "0", preset], check=True)
    frame = bytes(12) + struct.pack("!HBBH", IPV4, 0x45, 0, size - 14) + bytes(size - 18)
    times_ns = []
    with (
        socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) as sender,
        socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) as receiver,
    ):
        sender.bind(("cake", IPV4))
        receiver.bind(("cake", EVERY_TYPE))
        receiver.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        receiver.settimeout(0.1)
        for _ in range(40):
            sender.send(frame)
        with suppress(TimeoutError):
            while True:
                seconds, nanoseconds = struct.unpack("=qq", receiver.recvmsg(2048, 64)[1][0][2])
                times_ns.append(seconds * 10**9 + nanoseconds)
    return (len(times_ns) - 3) * 1e9 / (times_ns[-1] - times_ns[2])


def ours(rig, preset, size):
    queues = [QueueSetting(0, 0, 0, 3000, RATE_BPS)]
    left = rig.run(0.5 if size > 1000 else 0.15, RATE_BPS, queues, {0: size}, framing=PRESETS[preset])
    return left.rate_bps() / 8 / size


if __name__ == "__main__":
    with Devices() as devices:
        devices.add_pair("cake", "cake-peer", mtu=1600)
    with htb_rig() as rig:
        rows = [
            [each, size, ours(rig, each, size), cake(each, size)] for each in PRESETS for size in (64, 1514)
        ]
    print(json.dumps(rows))
