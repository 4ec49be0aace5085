"""The command line of `p4qos control`. Nothing here reaches a switch."""

import pytest

from p4qos._cli import main
from p4qos._errors import InputError
from p4qos._targets.attachment import QueueLoop, read_attachments
from p4qos._targets.p4runtime.endpoint import Endpoint, Tls


def read(switches, ports=(), manage=(), netns=(), interfaces=()):
    return read_attachments(switches, ports, manage, netns, lambda _: interfaces)


def test_options_apply_to_the_switch_that_they_name_or_to_all():
    first, second = read(
        ["127.0.0.1:9559", "core=[::1]:9560/0"],
        ["1-2", "core:7"],
        ["s1:3", "core:2,out=8,in=9,dev=q"],
        ["core=lab"],
    )
    assert (first.name, first.device_id, first.ports, first.netns) == ("s1", 1, (1, 2, 3), None)
    assert first.loops == (QueueLoop(3, 103, 203, "s1-q3"),)
    assert (second.address, second.device_id, second.ports) == ("[::1]:9560", 0, (1, 2, 7))
    assert (second.loops, second.netns) == ((QueueLoop(2, 8, 9, "q"),), "/run/netns/lab")


def test_ports_and_loops_are_found_by_the_names_of_the_interfaces():
    names = ["lo", "s1-eth1", "s1-eth12", "s1-q12", "s1-o12", "s11-eth4", "s2-q3"]
    first, second = read(["localhost:1", "localhost:2"], interfaces=names)
    assert (first.ports, first.loops, first.ports_are_guessed) == (
        (1, 12),
        (QueueLoop(12, 112, 212, "s1-q12"),),
        False,
    )
    assert (second.ports, second.ports_are_guessed) == (tuple(range(1, 9)), True)


@pytest.mark.parametrize(
    ("switches", "ports", "manage", "words"),
    [
        ([], [], [], "no switch is named"),
        (["localhost"], [], [], "not an address"),
        (["localhost:70000"], [], [], "not an address"),
        (["300.1.1.1:9559"], [], [], "not an address"),
        (["localhost:1", "localhost:1"], [], [], "given twice"),
        (["localhost:1"], ["1,two"], [], "not a switch port"),
        (["localhost:1"], ["1-510"], [], "not a switch port"),
        (["localhost:1"], ["s2:1"], [], "unknown switch s2"),
        (["localhost:1"], ["1-3"], ["2,3"], "--manage again"),
        (["localhost:1"], ["1-3"], ["2", "2"], "given twice"),
        (["localhost:1"], ["1-3"], ["2,out=3"], "two uses"),
        (["localhost:1"], ["1"], ["400"], "too high"),
        (["localhost:1"], ["2"], ["2"], "only one port"),
    ],
)
def test_a_mistake_is_named(switches, ports, manage, words):
    with pytest.raises(InputError, match=words):
        read(switches, ports, manage)


@pytest.mark.parametrize(
    ("address", "warns"),
    [
        *((each, False) for each in ("127.0.0.1:1", "127.8.8.8:1", "[::1]:1", "LOCALHOST:1", "unix:/run/s")),
        *((each, True) for each in ("192.0.2.1:1", "[2001:db8::1]:1", "localhost.example:1")),
    ],
)
def test_plain_text_to_another_host_gives_a_warning(address, warns):
    assert ("plain text" in (Endpoint(address).warning or "")) == warns
    assert Endpoint(address, tls=Tls()).warning is None


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--standby --takeover", 2, "give one of them"),
        ("--target tofino", 2, "--site"),
        ("--tls-cert absent.pem", 2, "--tls-key"),
        ("--tls-ca absent.pem", 2, "absent.pem: cannot be read"),
        ("--program absent", 2, "p4qos.json"),
        ("--set classes.voice.max_delay=8", 2, "max_delay"),
        ("--manage 2 --metrics nine", 2, "--metrics nine"),
        ("--metrics off", 3, "p4qos loop up"),
        ("--netns ./absent", 3, "network namespace"),
        ("--manage 2 --metrics off --wait 0", 3, "no connection to the switch"),
        ("--manage 2 --dry-run", 3, "no connection to the switch"),
    ],
)
def test_the_command_fails_with_a_cause_and_its_status(tmp_path, monkeypatch, capsys, options, status, words):
    monkeypatch.chdir(tmp_path)
    switch = f"absent=unix:{tmp_path}/nobody"
    assert main(["control", "quickstart", "--switch", switch, "--ports", "1-2", *options.split()]) == status
    assert words in capsys.readouterr().err
