"""Runs packets through BMv2 in a given order, by way of capture files, so that the kernel changes none."""

import os
import pickle
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

from p4qos._control.commands import Commands
from p4qos._lab.process import Process
from p4qos._lab.sandbox import sandboxed
from p4qos._lab.switch import BMV2, GRPC_PORT, THRIFT_PORT, bmv2_says, connect, deepen_queues
from p4qos._pipeline.program import Program

PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
RECORD = struct.Struct("<IIII")
PATIENCE_S = 20


class Job(NamedTuple):
    program: Program
    writes: list
    packets: list[tuple[int, bytes]]
    expected: dict[int, list[bytes]]  # for every port; BMv2 runs until it has sent as much, or falls silent
    registers: list[str]


def has_thrift():
    return "--thrift-port" in bmv2_says("--help")


def run_on_bmv2(job, folder):
    """The frames that left each port, and the cells of each register."""
    (folder / "job").write_bytes(pickle.dumps(job))
    command = sandboxed([sys.executable, "-c", f"import {__name__} as it; it.serve()"])
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    subprocess.run(command, cwd=folder, env=environment, check=True, timeout=300)
    frames = {port: list(read_capture(folder / f"{port}_out.pcap")) for port in job.expected}
    return frames, pickle.loads((folder / "registers").read_bytes())


def read_capture(path):
    data, at = path.read_bytes(), len(PCAP_HEADER)
    while at < len(data):
        size = RECORD.unpack_from(data, at)[2]
        at += RECORD.size + size
        yield data[at - size : at]


def read_register(stream, register):
    """All its cells, by one call in Thrift's binary protocol."""
    name = b"standard:bm_register_read_all"
    stream.write(struct.pack(f"!II{len(name)}sIBHi", 0x8001_0001, len(name), name, 0, 8, 1, 0))
    stream.write(struct.pack("!BHI", 11, 2, len(register)) + register.encode() + b"\0")
    stream.flush()
    kind, length = struct.unpack("!II", stream.read(8))
    _, field = struct.unpack("!BH", stream.read(length + 7)[-3:])
    assert (kind, field) == (0x8001_0002, 0), f"BMv2 did not read {register}"
    (count,) = struct.unpack("!xI", stream.read(5))
    return list(struct.unpack(f"!{count}Qx", stream.read(8 * count + 1)))


def feed(pipe, port, packets):
    with pipe:
        for order, (ingress, data) in enumerate(packets):
            if ingress == port:
                pipe.write(RECORD.pack(order, 0, len(data), len(data)) + data)


def wait_for_output(process, expected):
    wanted = sum(RECORD.size + len(frame) for frames in expected.values() for frame in frames)
    size, grew = 0, time.monotonic()
    while size < wanted and time.monotonic() < grew + PATIENCE_S:
        process.check()
        time.sleep(0.1)
        now = sum(max(0, Path(f"{port}_out.pcap").stat().st_size - len(PCAP_HEADER)) for port in expected)
        if now > size:
            size, grew = now, time.monotonic()
    time.sleep(0.2)  # for frames that should not come


def install(job):
    from p4qos._targets.p4runtime.blocking import BlockingClient
    from p4qos._targets.p4runtime.endpoint import Endpoint

    with BlockingClient(Endpoint(f"127.0.0.1:{GRPC_PORT}"), job.program) as client:
        client.load_pipeline(force=True)
        client.apply(Commands(writes=job.writes))


def serve():
    job = pickle.loads(Path("job").read_bytes())
    Path("program.json").write_text(job.program.json_text)
    command = [
        BMV2,
        "program.json",
        "--device-id",
        "1",
        "--use-files",
        "0",
        "--thrift-port",
        str(THRIFT_PORT),
    ]
    if "--notifications-addr" in bmv2_says("--help"):
        command += ["--notifications-addr", "inproc://reference"]
    feeders = []
    for port in job.expected:
        os.mkfifo(f"{port}_in.pcap")
        descriptor = os.open(f"{port}_in.pcap", os.O_RDWR)
        os.write(descriptor, PCAP_HEADER)
        arguments = os.fdopen(descriptor, "wb"), port, job.packets
        feeders.append(threading.Thread(target=feed, args=arguments, daemon=True))
        command += ["-i", f"{port}@{port}"]
    with Process("BMv2", [*command, "--", "--grpc-server-addr", f"127.0.0.1:{GRPC_PORT}"]) as process:
        connect(process, GRPC_PORT).close()
        if job.writes:
            install(job)
        deepen_queues(process, THRIFT_PORT, 1 << 20)
        with connect(process, THRIFT_PORT) as connection, connection.makefile("rwb") as thrift:
            for feeder in feeders:
                feeder.start()
            wait_for_output(process, job.expected)
            cells = {name: read_register(thrift, name) for name in job.registers}
        process.popen.kill()
    Path("registers").write_bytes(pickle.dumps(cells))
