"""The part of `simple_switch_grpc`'s command line that the embedded switch shares."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from p4qos._errors import InputError
from p4qos._targets.p4runtime.endpoint import Tls, read_file

DROP_PORT = 511


class Options(argparse.Namespace):
    interface: list[tuple[int, str]]
    device_id: int
    program: Path | None
    address: str
    cpu_port: int | None
    tls: Tls | None
    grpc_server_with_client_auth: bool
    stats_file: Path | None


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) < DROP_PORT):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port number from 0 to {DROP_PORT - 1}")
    return int(text)


def _interface(text: str) -> tuple[int, str]:
    port, _, name = text.partition("@")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not PORT@INTERFACE, such as 1@veth0")
    return _port(port), name


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m p4qos._targets.embedded",
        description="Runs p4c's BMv2 JSON on network interfaces, and serves P4Runtime.",
    )
    add = parser.add_argument
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("program", nargs="?", type=Path, help="BMv2 JSON to run until a controller sends one")
    source.add_argument("--no-p4", action="store_true", help="discard frames until a controller sends one")
    add("-i", "--interface", action="append", default=[], type=_interface, metavar="PORT@INTERFACE")
    add("--device-id", type=int, default=0, metavar="N")
    add("--cpu-port", type=_port, metavar="PORT", help="without it there is no packet-in or packet-out")
    add("--grpc-server-addr", dest="address", default="127.0.0.1:9559", help="default: %(default)s")
    add("--grpc-server-ssl", action="store_true", help="serve TLS")
    add("--grpc-server-cert", type=Path, metavar="PEM")
    add("--grpc-server-key", type=Path, metavar="PEM")
    add("--grpc-server-cacert", type=Path, metavar="PEM", help="the authority of the clients' certificates")
    add("--grpc-server-with-client-auth", action="store_true", help="require a client certificate")
    add("--stats-file", type=Path, metavar="FILE", help="write port counts here on SIGUSR1 and at exit")
    ignored = parser.add_argument_group("accepted for BMv2's sake, without effect").add_argument
    ignored("-L", "--log-level", metavar="LEVEL")
    ignored("--log-console", action="store_true")
    ignored("--notifications-addr", metavar="ADDRESS")
    ignored("--thrift-port", metavar="PORT")
    return parser


def _tls(given: argparse.Namespace) -> Tls | None:
    certificate, key, authority = given.grpc_server_cert, given.grpc_server_key, given.grpc_server_cacert
    client_auth = given.grpc_server_with_client_auth
    if not given.grpc_server_ssl:
        if certificate or key or authority or client_auth:
            raise InputError("TLS is configured but not switched on", fix="add --grpc-server-ssl")
        return None
    if not (certificate and key):
        raise InputError(
            "TLS needs a certificate and its key", fix="add --grpc-server-cert and --grpc-server-key"
        )
    if client_auth and not authority:
        raise InputError(
            "client certificates need an authority to check them", fix="add --grpc-server-cacert"
        )
    pair = read_file(certificate), read_file(key)
    return Tls(authority and read_file(authority), *pair)


def parse_options(arguments: Sequence[str]) -> Options:
    """BMv2 wants its gRPC options after `--`. Here they may stand on either side."""
    given = _parser().parse_args([word for word in arguments if word != "--"], Options())
    ports: list[object] = [*(port for port, _ in given.interface), given.cpu_port]
    names: list[object] = [name for _, name in given.interface]
    for kind, values in (("port", ports), ("interface", names)):
        for value in values:
            if values.count(value) > 1:
                raise InputError(f"{kind} {value} is given twice", fix="give each port one interface")
    if given.stats_file and given.stats_file.exists() and not given.stats_file.is_file():
        raise InputError("statistics replace their file, and this is not one", file=str(given.stats_file))
    given.tls = _tls(given)
    return given
