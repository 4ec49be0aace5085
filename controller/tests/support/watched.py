"""A switch that watches flows: the compiled program and its controller, with the test as the network."""

import struct
from collections import Counter

from p4qos._control.commands import ManagedPort, SwitchLayout
from p4qos._control.steering import Steering
from p4qos._pipeline.flows import read_digest
from p4qos._pipeline.program import load_program
from p4qos._pipeline.wire import CPU_PORT
from p4qos._policy.load import load_policy
from p4qos._targets.executor import Executor

SENDER, RECEIVER = bytes.fromhex("020000000001"), bytes.fromhex("020000000003")
LAYOUT = SwitchLayout("s1", (1, 3), (ManagedPort(3, 103, 203),), {SENDER.hex(":"): 1, RECEIVER.hex(":"): 3})


def policy(**more):
    standing = {"link": {"rate": "10Mbit", "buffer": "150kB"}, "service": "fifo", "interval": "10ms"}
    return load_policy(standing | {"classes": {"all": {"default": True}}} | more)


def segment(sport, *, back=False, proto=6, ecn=0, sequence=0, timestamps=None):
    """The headers of an IPv4 packet from 10.0.0.1 to 10.0.0.3, or of one on its way `back`."""
    ends = [(SENDER, bytes([10, 0, 0, 1]), sport), (RECEIVER, bytes([10, 0, 0, 3]), 80)]
    (src_mac, src, sport), (dst_mac, dst, dport) = ends[::-1] if back else ends
    options = struct.pack("!3I", 0x0101080A, *timestamps) if timestamps else b""
    tcp = struct.pack("!HHIIB7x", sport, dport, sequence, 0, (5 + len(options) // 4) << 4) + options
    return dst_mac + src_mac + struct.pack("!HBBH4xBB2x", 0x0800, 0x45, ecn, 486, 64, proto) + src + dst + tcp


class Watched:
    """Packets leave the queue at once. `digests` has all that the switch sent."""

    def __init__(self, gate="backlog", **settings):
        self.steering = Steering(policy(**settings), LAYOUT, gate=gate)
        self.executor = Executor(load_program())
        self.executor.apply(self.steering.setup())
        self.now_s = 0.0
        self.digests = []
        self.loses_digest = lambda digest: False
        self._next_step_s = 0.0
        self.wait(0)

    def wait(self, until_s):
        while self._next_step_s <= until_s + 1e-9:
            self.now_s = self._next_step_s
            for probe in self.steering.probes():
                ((_, report, _),) = self._process(CPU_PORT, probe)
                self.executor.apply(self.steering.on_report(report, self.now_s))
            self._next_step_s += self.steering.interval_s
        self.now_s = until_s

    def send(self, frame, size=500):
        """Returns the frame as it left the switch."""
        frames = self._process(1 if frame.startswith(RECEIVER) else 3, frame, size)
        for name, values in self.executor.switch.take_digests():
            digest = read_digest(name, values)
            if not self.loses_digest(digest):
                self.digests.append(digest)
                self.executor.apply(self.steering.on_digest(name, values, self.now_s))
        if frames[0][0] == 103:
            frames = self._process(203, *frames[0][1:])
        return frames[0][1]

    def tracked_ports(self):
        return {key.sport for key in self.steering.flows.table.by_key}

    def entries(self):
        return Counter(entry.table for entry in self.executor.entries.values())

    def _process(self, port, frame, size=0):
        return self.executor.switch.process(port, frame, round(self.now_s * 1e9), size)
