import json
import shutil
import subprocess

import grpc
import pytest
from finsy.proto import p4r, p4r_grpc

from p4qos._targets import embedded
from p4qos._targets.embedded.__main__ import main
from p4qos._targets.embedded.options import parse_options
from support.processes import eventually
from support.sampler_switch import SAMPLER, Controller, entry, started, status_of


def test_the_server_is_on_loopback_by_default():
    assert parse_options(["--no-p4"]).address == "127.0.0.1:9559"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--no-p4 -i 1@a -i 1@b", "port 1 is given twice"),
        ("--no-p4 -i 1@a -i 2@a", "interface a is given twice"),
        ("--no-p4 -i 510@a -- --cpu-port 510", "port 510 is given twice"),
        ("--no-p4 -- --grpc-server-ssl", "--grpc-server-cert"),
        ("--no-p4 -- --grpc-server-with-client-auth", "--grpc-server-ssl"),
        ("--no-p4 -- --grpc-server-ssl --grpc-server-cert absent --grpc-server-key absent", "absent: cannot"),
        ("--no-p4 --stats-file .", "this is not one"),
        ("absent.json", "absent.json: cannot be read"),
        (__file__, "p4c-bm2-ss"),
    ],
)
def test_a_bad_command_line_is_explained(arguments, words, capsys):
    assert main([arguments] if arguments == __file__ else arguments.split()) == 2
    assert words in capsys.readouterr().err


def test_a_missing_interface_is_named(capsys):
    assert main(["--no-p4", "-i", "1@no-such-port"]) == 3
    assert "cannot open no-such-port" in capsys.readouterr().err


def test_a_switch_without_a_pipeline_says_so_and_ends_cleanly():
    with started() as switch, Controller(switch, None) as client:
        assert status_of(lambda: client.read(entry("wire"))) == grpc.StatusCode.FAILED_PRECONDITION
        switch.popen.terminate()
        assert switch.popen.wait() == 0
        assert json.loads(switch.stats_file.read_text())["packet_in_dropped"] == 0


def test_an_address_that_cannot_be_bound_is_named(tmp_path):
    address = f"unix:{tmp_path}/absent/grpc"
    command = [*embedded.command(), "--no-p4", "--", "--grpc-server-addr", address]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 3
    assert f"cannot serve P4Runtime on {address}" in result.stderr and "Traceback" not in result.stderr


@pytest.mark.namespaces
def test_a_program_on_the_command_line_runs_at_once():
    with started(ports=1, program=SAMPLER / "sampler.json") as switch:
        switch.wires[1].send(bytes(60))
        assert eventually(lambda: switch.statistics()["ports"]["1"]["received"]) == 1


def self_signed(folder, name):
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost"
    subprocess.run([*command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make certificates")
def test_tls_admits_only_a_client_with_a_trusted_certificate(tmp_path):
    server, trusted, stranger = (self_signed(tmp_path, name) for name in ("server", "trusted", "stranger"))
    options = ["--grpc-server-ssl", "--grpc-server-cert", server[0], "--grpc-server-key", server[1]]
    options += ["--grpc-server-with-client-auth", "--grpc-server-cacert", trusted[0]]

    def ask(channel):
        with channel:
            return p4r_grpc.P4RuntimeStub(channel).Capabilities(p4r.CapabilitiesRequest(), timeout=30)

    def secure(pair=()):
        pems = [path.read_bytes() for path in (server[0], *reversed(pair))]
        name = [("grpc.ssl_target_name_override", "localhost")]
        return grpc.secure_channel(switch.address, grpc.ssl_channel_credentials(*pems), name)

    with started("embedded", *options) as switch:
        assert ask(secure(trusted)).p4runtime_api_version
        for channel in (secure(stranger), secure(), grpc.insecure_channel(switch.address)):
            assert status_of(lambda channel=channel: ask(channel)) == grpc.StatusCode.UNAVAILABLE
