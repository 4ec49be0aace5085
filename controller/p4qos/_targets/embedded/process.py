"""Starts the forwarding thread and the server, and ends them on a signal."""

from __future__ import annotations

import asyncio
import errno
import gc
import json
import signal
import sys
import time
from pathlib import Path

import grpc
from finsy.proto import p4r_grpc

from p4qos._errors import InputError, RunError
from p4qos._softswitch import ExecutorError, Forwarder, Switch
from p4qos._targets.embedded.options import DROP_PORT, Options
from p4qos._targets.embedded.service import Service
from p4qos._targets.p4runtime.endpoint import read_file

_SERVER_OPTIONS = (
    ("grpc.so_reuseport", 0),  # or a second switch would silently share the address
    ("grpc.max_receive_message_length", 256 << 20),  # a pipeline is one message
    ("grpc.http2.bdp_probe", 0),  # its pings would double the messages of a control loop
    ("grpc.enable_channelz", 0),
)


def _open_ports(options: Options) -> Forwarder:
    try:
        return Forwarder(options.interface, DROP_PORT if options.cpu_port is None else options.cpu_port)
    except OSError as error:
        fixes = {
            errno.EPERM: "run the switch as root, or with its interfaces under `unshare -Urn`",
            errno.ENODEV: "name an interface that `ip link` lists",
        }
        raise RunError(f"cannot open {error.strerror}", fix=fixes.get(error.errno or 0, "")) from None


def _read_program(path: Path) -> Switch:
    try:
        return Switch(read_file(path).decode(errors="replace"))
    except ExecutorError as error:
        raise InputError(str(error), file=str(path), fix="give the JSON that p4c-bm2-ss wrote") from None


def _listen(server: grpc.aio.Server, options: Options) -> None:
    try:
        if tls := options.tls:
            pairs = [(tls.key, tls.certificate)]
            credentials = grpc.ssl_server_credentials(
                pairs, tls.authority, options.grpc_server_with_client_auth
            )
            server.add_secure_port(options.address, credentials)
        else:
            server.add_insecure_port(options.address)
    except RuntimeError:
        fix = "give --grpc-server-addr a free HOST:PORT"
        fix += ", and check that the certificate and key are PEM files of one pair" if options.tls else ""
        raise RunError(f"cannot serve P4Runtime on {options.address}", fix=fix) from None


def _write_statistics(path: Path | None, forwarder: Forwarder, service: Service) -> None:
    if path is None:
        return
    statistics = {
        "ports": forwarder.statistics(),
        "packet_in_dropped": forwarder.packet_ins_dropped() + service.controllers.dropped["packet"],
        "digest_dropped": service.controllers.dropped["digest"],
        "cpu_s": time.process_time(),
    }
    try:
        draft = path.with_name(f".{path.name}.part")  # so that a reader never sees half a file
        draft.write_text(json.dumps(statistics, indent=2) + "\n")
        draft.replace(path)
    except OSError as error:
        print(f"warning: cannot write {path}: {error.strerror}", file=sys.stderr)


async def serve(options: Options) -> None:
    program = _read_program(options.program) if options.program else None
    forwarder = _open_ports(options)
    service = Service(options.device_id, forwarder, program, has_cpu_port=options.cpu_port is not None)
    server = grpc.aio.server(options=_SERVER_OPTIONS)
    p4r_grpc.add_P4RuntimeServicer_to_server(service, server)  # type: ignore[arg-type]

    stopped = asyncio.Event()
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGINT, stopped.set)
    loop.add_signal_handler(signal.SIGTERM, stopped.set)
    loop.add_signal_handler(signal.SIGUSR1, _write_statistics, options.stats_file, forwarder, service)
    loop.add_reader(forwarder.fileno(), service.on_forwarder_event)
    gc.freeze()  # a full collection over the imported modules would hold up a probe for tens of ms

    _listen(server, options)
    await server.start()
    await stopped.wait()
    loop.remove_reader(forwarder.fileno())
    _write_statistics(options.stats_file, forwarder, service)
    await server.stop(grace=None)
