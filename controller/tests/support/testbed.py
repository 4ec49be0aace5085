"""Switches, `p4qos control` processes and traffic, as a testbed's owner would have them.

Everything here runs inside a sandbox. Each switch has hosts on ports 1 and 2, and port 2 is managed.
"""

import heapq
import http.client
import json
import os
import random
import socket
import struct
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from p4qos._lab.devices import Devices
from p4qos._lab.loop import add_loop, loop_devices
from p4qos._lab.priority import Urgency, hurry
from p4qos._lab.switch import GRPC_PORT, running_switch
from support.processes import P4QOS

PATIENCE_S = 30
FRAME_BYTES = 1000
SO_TIMESTAMPNS = 35
SENDER, RECEIVER = bytes.fromhex("020000000001"), bytes.fromhex("020000000002")
IPV4 = 0x0800
STATE = "p4qos_switch_state"


class Packets(NamedTuple):
    dscp: np.ndarray
    sent_s: np.ndarray
    delay_s: np.ndarray  # from host to host; NaN for a packet that was lost
    dscp_received: np.ndarray

    def where(self, chosen):
        return Packets(*(column[chosen] for column in self))

    def of(self, dscp):
        return self.where(self.dscp == dscp)

    def between(self, start_s, stop_s):
        return self.where((self.sent_s >= start_s) & (self.sent_s < stop_s))

    def loss(self):
        return np.isnan(self.delay_s).mean()


def _frame(dscp, number):
    ip = struct.pack("!BBHIBBHII", 0x45, dscp << 2, FRAME_BYTES - 14, 0, 64, 17, 0, 0x0A000001, 0x0A000002)
    udp = struct.pack("!HHHHQ", 1024 + number % 60_000, 5000, FRAME_BYTES - 34, 0, number)
    return (RECEIVER + SENDER + IPV4.to_bytes(2) + ip + udp).ljust(FRAME_BYTES, b"\0")


class Traffic:
    """Poisson sources from port 1 to port 2, by DSCP."""

    def __init__(self, switch):
        self._near, self._far = (socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) for _ in range(2))
        self._near.bind((f"{switch}-h1", 0))
        self._far.bind((f"{switch}-h2", IPV4))
        self._far.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        self._far.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
        self._far.setblocking(False)
        self.rates_bps = {}
        self.rows = {}
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self):
        chance, rates, due, number = random.Random(1), None, [], 0
        while True:
            if rates is not self.rates_bps:
                rates = self.rates_bps
                due = [(time.time(), dscp) for dscp in sorted(rates)]
                self._far.send(b"\xff" * 6 + RECEIVER + b"\x88\xb7" + bytes(46))  # so that it is learned
            while due and due[0][0] <= (now_s := time.time()):
                then_s, dscp = due[0]
                gap_s = chance.expovariate(rates[dscp] / 8 / FRAME_BYTES)
                heapq.heapreplace(due, (max(then_s, now_s - 0.01) + gap_s, dscp))  # no burst after a pause
                self.rows[number] = [dscp, now_s, np.nan, -1]
                self._near.send(_frame(dscp, number))
                number += 1
            self._receive()
            time.sleep(min(max(due[0][0] - time.time(), 0), 0.01) if due else 0.01)

    def _receive(self):
        with suppress(BlockingIOError):
            while True:
                frame, ((_, _, stamp),), _, _ = self._far.recvmsg(64, 64)
                seconds, nanoseconds = struct.unpack("=qq", stamp)
                if row := self.rows.get(int.from_bytes(frame[42:50])):
                    row[2:] = seconds + nanoseconds / 1e9 - row[1], frame[15] >> 2

    def take(self, before_s):
        numbers = [number for number, row in self.rows.copy().items() if row[1] < before_s]
        return Packets(*np.array([self.rows.pop(number) for number in numbers]).reshape(-1, 4).T)


class Testbed:
    __test__ = False

    def __init__(self, devices):
        self._devices = devices
        self._switches = {}
        self._traffic = {}
        self._processes = {}
        self._logs = {}

    def start_switch(self, target, name="s1"):
        """Starts it again, on the same devices, if it has run before."""
        loop = loop_devices(name, 2)
        if name in self._switches:
            self._switches[name].close()
        else:
            for port in (1, 2):
                self._devices.add_pair(f"{name}-p{port}", f"{name}-h{port}")
            add_loop(self._devices, loop)
            self._traffic[name] = Traffic(name)
        self._switches[name] = stack = ExitStack()
        ports = {1: f"{name}-p1", 2: f"{name}-p2", 102: loop.out, 202: loop.back}
        switch = stack.enter_context(running_switch(target, ports, index=int(name[1:]) - 1))
        self._processes[name] = switch.process.popen

    def _command(self, policy, options, switches):
        command = [*P4QOS, "control"]
        for name in switches:
            command += ["--switch", f"{name}=127.0.0.1:{GRPC_PORT + int(name[1:]) - 1}"]
        return [*command, str(policy), "--ports", "1-2", "--manage", "2", *options]

    def start_controller(self, name, policy, *options, switches=("s1",)):
        self._logs[name] = log = os.memfd_create(name)
        command = self._command(policy, ["--log", "json", "--metrics", "0", *options], switches)
        self._processes[name] = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def run_controller(self, policy, *options, switches=("s1",)):
        command = self._command(policy, options, switches)
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, check=False)

    def signal(self, name, number):
        """Returns the time."""
        self._processes[name].send_signal(number)
        return time.time()

    def exit_status(self, name):
        return self._processes[name].wait(PATIENCE_S)

    def output(self, name):
        return os.pread(self._logs[name], 1 << 26, 0).decode()

    def events(self, name, event, **fields):
        lines = [json.loads(line) for line in self.output(name).split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if line.items() >= {"event": event, **fields}.items()]

    def wait_for(self, name, event, count=1, **fields):
        """The `count`th such line of the controller's log, with `time_s` added."""
        (line, *_) = self._until(name, lambda: self.events(name, event, **fields)[count - 1 :])
        return line | {"time_s": datetime.fromisoformat(line["time"]).timestamp()}

    def wait_for_metric(self, controller, name, least, **labels):
        self._until(controller, lambda: (self.metric(controller, name, **labels) or 0) >= least)

    def wait_for_one_steering(self, *names):
        """The controller that steers, and the one that stands by."""

        def settled():
            states = {n: next(h["state"] for m, h, v in self.metrics(n) if m == STATE and v) for n in names}
            return sorted(states.values()) == ["standby", "steering"] and sorted(names, key=states.get)[::-1]

        return self._until(names[0], settled)

    def _until(self, controller, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            is_alive = self._processes[controller].poll() is None
            assert time.monotonic() < deadline and is_alive, self.output(controller)
            time.sleep(0.05)
        return result

    def metrics(self, name):
        """Every sample, as (name, labels, value)."""
        connection = http.client.HTTPConnection(self.wait_for(name, "metrics")["url"].split("/")[2])
        connection.request("GET", "/metrics")
        families = text_string_to_metric_families(connection.getresponse().read().decode())
        return [sample[:3] for family in families for sample in family.samples]

    def metric(self, controller, name, **labels):
        """The sum of the matching samples, or None."""
        values = [
            v for n, have, v in self.metrics(controller) if n == name and have.items() >= labels.items()
        ]
        return sum(values) if values else None

    def resident_bytes(self, name):
        pages = Path(f"/proc/{self._processes[name].pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def hurry(self, switch, controller):
        """Real-time priority, where it is permitted, as `p4qos run` gives."""
        return (
            hurry(self._processes[switch].pid, Urgency.SWITCH)
            and hurry(self._processes[controller].pid, Urgency.CONTROLLER)
            and hurry(os.getpid(), Urgency.TRAFFIC)
        )

    def cpu_s(self, name):
        tasks = Path(f"/proc/{self._processes[name].pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    def offer(self, rates_bps, switch="s1"):
        """Returns the time."""
        self._traffic[switch].rates_bps = dict(rates_bps)
        return time.time()

    def packets(self, before_s, settle_s=0.6, switch="s1"):
        """Those sent before a time, once they have had time to arrive. Each is given only once."""
        time.sleep(max(before_s + settle_s - time.time(), 0))
        return self._traffic[switch].take(before_s)


@contextmanager
def testbed():
    with Devices() as devices:
        yield Testbed(devices)


testbed.__test__ = False
