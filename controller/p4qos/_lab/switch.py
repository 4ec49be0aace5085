"""Starts a software switch with no program, for a controller to load one into."""

from __future__ import annotations

import functools
import shutil
import socket
import struct
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec

from p4qos._errors import RunError
from p4qos._known_targets import TARGETS
from p4qos._lab.process import Process
from p4qos._pipeline.wire import CPU_PORT
from p4qos._targets import embedded

BMV2 = str(TARGETS["bmv2"].executable)
GRPC_PORT = 9559
THRIFT_PORT = 9090
EGRESS_QUEUE_PACKETS = 8192
START_TIMEOUT_S = 60


@dataclass(frozen=True)
class RunningSwitch:
    address: str  # of its P4Runtime server; the device id is 1
    process: Process
    grpc_port: int
    thrift_port: int | None

    def wait(self) -> None:
        """Until it takes connections."""
        connect(self.process, self.grpc_port).close()
        if self.thrift_port is not None:
            deepen_queues(self.process, self.thrift_port)


def installed(target: str) -> bool:
    if executable := TARGETS[target].executable:
        return shutil.which(executable) is not None
    return find_spec("p4qos._softswitch") is not None


@functools.cache
def bmv2_says(option: str) -> str:
    """What BMv2 prints for --help or --version. Its options depend on how it was built."""
    result = subprocess.run([BMV2, option], capture_output=True, text=True, check=False)
    return (result.stdout + result.stderr).strip()


@contextmanager
def running_switch(
    target: str, ports: Mapping[int, str], index: int = 0, *, wait: bool = True
) -> Iterator[RunningSwitch]:
    """Use it only inside a sandbox: BMv2's Thrift server listens on every address and checks no one.

    Switches that share a network namespace need different values of `index`.
    """
    if not installed(target):
        raise RunError(f"the {target} switch is not installed", fix="see `p4qos doctor`")
    address = f"127.0.0.1:{GRPC_PORT + index}"
    executable = TARGETS[target].executable
    known_options = bmv2_says("--help") if executable else ""
    thrift = "--thrift-port" in known_options
    command = [executable] if executable else embedded.command()
    command += ["--no-p4", "--device-id", "1"]
    command += [word for port, device in ports.items() for word in ("-i", f"{port}@{device}")]
    if thrift:
        command += ["--thrift-port", str(THRIFT_PORT + index)]
    if "--notifications-addr" in known_options:
        command += ["--notifications-addr", "inproc://p4qos"]  # the default is one file for all labs
    command += ["--", "--grpc-server-addr", address, "--cpu-port", str(CPU_PORT)]
    with Process(f"the {target} switch", command) as process:
        switch = RunningSwitch(address, process, GRPC_PORT + index, THRIFT_PORT + index if thrift else None)
        if wait:
            switch.wait()
        yield switch


def connect(process: Process, port: int) -> socket.socket:
    """To a port on loopback, once the process listens on it."""
    deadline = time.monotonic() + START_TIMEOUT_S
    while time.monotonic() < deadline:
        process.check()
        try:
            return socket.create_connection(("127.0.0.1", port), timeout=START_TIMEOUT_S)
        except ConnectionRefusedError:
            time.sleep(0.02)
    raise process.failure()


def deepen_queues(process: Process, port: int, packets: int = EGRESS_QUEUE_PACKETS) -> None:
    """BMv2's own queues hold 64 packets, and drop a longer burst where the P4 program cannot see it.

    BMv2 opens its Thrift port before it adds the service that has this call, and refuses it until then.
    """
    call, reply, i32 = 0x8001_0001, 0x8001_0002, 8  # of Thrift's binary protocol
    name = b"simple_switch:set_all_egress_queue_depths"
    message = struct.pack(f"!II{len(name)}sIBHiB", call, len(name), name, 0, i32, 1, packets, 0)
    deadline = time.monotonic() + START_TIMEOUT_S
    while time.monotonic() < deadline:
        with connect(process, port) as connection:
            connection.sendall(message)
            if connection.recv(4096)[:4] == reply.to_bytes(4):
                return
        time.sleep(0.02)
    raise RunError(f"{process.name} refused to deepen its queues over Thrift for {START_TIMEOUT_S} s")
