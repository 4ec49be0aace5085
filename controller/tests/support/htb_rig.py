"""Feeds stamped frames to the HTB scheduler, with no switch, and records when each one leaves.

Everything here runs inside a sandbox.
"""

import socket
import struct
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from unittest import mock

import numpy as np

from p4qos._control.commands import QueueSetting
from p4qos._errors import RunError
from p4qos._lab.devices import Devices
from p4qos._linux.htb import HtbScheduler
from p4qos._linux.netlink import Netlink
from p4qos._pipeline.wire import ETHERTYPE_STAMP, QUEUE_OFFSET, STAMP_BYTES
from p4qos._policy.framing import NO_FRAMING

TICK_S = 0.005
PORT = 1
BUFFER_BYTES = 1_000_000
EVERY_TYPE = 3
SO_TIMESTAMPNS = 35


@dataclass
class Departures:
    queue: np.ndarray
    size_bytes: np.ndarray
    time_s: np.ndarray
    wait_s: np.ndarray
    lost: int

    def rate_bps(self):
        return 8 * self.size_bytes[:-1].sum() / (self.time_s[-1] - self.time_s[0])

    def steady_rate_bps(self):
        """The median of ten parts, which a pause of the host cannot move."""
        parts = zip(np.array_split(self.size_bytes, 10), np.array_split(self.time_s, 10), strict=True)
        return np.median([8 * sizes[:-1].sum() / (times[-1] - times[0]) for sizes, times in parts])

    def shares(self, count):
        return np.bincount(self.queue, self.size_bytes, count) / self.size_bytes.sum()


class Rig:
    def __init__(self, scheduler, sender, receiver):
        self.scheduler = scheduler
        self._sender = sender
        self._receiver = receiver
        self._waiting = Counter()
        self._rows = []

    def send(self, queue, size_bytes):
        frame = bytearray(STAMP_BYTES + size_bytes)
        frame[QUEUE_OFFSET] = queue
        struct.pack_into("!H", frame, 12, ETHERTYPE_STAMP)
        struct.pack_into("=q", frame, STAMP_BYTES, time.time_ns())
        self._sender.send(frame)
        self._waiting[queue] += size_bytes

    def collect(self):
        with suppress(BlockingIOError):
            while True:
                frame, ((_, _, stamp),), _, _ = self._receiver.recvmsg(2048, 64)
                seconds, nanoseconds = struct.unpack("=qq", stamp)
                left_ns = seconds * 10**9 + nanoseconds
                (came_ns,) = struct.unpack_from("=q", frame, STAMP_BYTES)
                queue, size_bytes = frame[QUEUE_OFFSET], len(frame) - STAMP_BYTES
                self._waiting[queue] -= size_bytes
                self._rows.append((queue, size_bytes, left_ns / 1e9, (left_ns - came_ns) / 1e9))

    def batches(self, rate_bps, updates):
        """The number of requests in each system call."""
        self.scheduler.configure(PORT, rate_bps, BUFFER_BYTES)
        with mock.patch.object(Netlink, "send", autospec=True, side_effect=Netlink.send) as send:
            for settings in updates:
                self.scheduler.update({PORT: settings})
        return [len(call.args[1]) for call in send.call_args_list]

    def failure(self, device, make_and_remove=False):
        with Devices() as devices, HtbScheduler({PORT: device}) as scheduler:
            try:
                if make_and_remove:
                    devices.add_pair(device, f"{device}-peer")
                scheduler.configure(PORT, 1e6, BUFFER_BYTES)
                devices.remove(device)
                scheduler.update({PORT: [QueueSetting(0, 0, 1e5, 3000, 1e6)]})
            except RunError as error:
                return str(error)
        return ""

    def run(
        self, seconds, rate_bps, settings, saturated, trickle=None, restart_at_tick=None, framing=NO_FRAMING
    ):
        """`saturated` queues are kept full and `trickle` ones get a frame each tick; both map to frame sizes.

        `settings` is a list of queues, or one such list for each tick.
        """
        self._rows, depth_bytes = [], rate_bps / 8 * 0.06
        ticks, start = round(seconds / TICK_S), time.monotonic()
        for tick in range(ticks):
            if tick in (0, restart_at_tick):
                self.scheduler.configure(PORT, rate_bps, BUFFER_BYTES, framing)
            self.scheduler.update({PORT: settings[tick] if isinstance(settings[0], list) else settings})
            self.collect()
            while hungry := [queue for queue in saturated if self._waiting[queue] < depth_bytes]:
                for queue in hungry:
                    self.send(queue, saturated[queue])
            if tick == 0:
                first_s = time.time() + 0.05
            for queue, size_bytes in (trickle or {}).items():
                self.send(queue, size_bytes)
            time.sleep(max(start + (tick + 1) * TICK_S - time.monotonic(), 0))
        last_s, deadline = time.time(), time.monotonic() + 2
        while self._waiting.total() and time.monotonic() < deadline:
            time.sleep(TICK_S)
            self.collect()
        lost, self._waiting = self._waiting.total(), Counter()
        queue, size_bytes, time_s, wait_s = np.array([r for r in self._rows if first_s < r[2] < last_s]).T
        return Departures(queue.astype(int), size_bytes, time_s, wait_s, lost)


@contextmanager
def htb_rig():
    with Devices() as devices:
        devices.add_pair("in", "in-peer", mtu=1600)
        devices.add_pair("queue", "out", mtu=1600)
        devices.pass_on("in-peer", "queue")
    with (
        HtbScheduler({PORT: "queue"}) as scheduler,
        socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) as sender,
        socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) as receiver,
    ):
        sender.bind(("in", 0))
        receiver.bind(("queue", EVERY_TYPE))  # at the far end, a frame would still carry its time of arrival
        receiver.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        receiver.setblocking(False)
        yield Rig(scheduler, sender, receiver)
