import re
import subprocess
import sys
from pathlib import Path

import pytest

from p4qos._cli import main
from p4qos._control.commands import QueueSetting
from p4qos._errors import InputError
from p4qos._policy.load import load_policy
from p4qos._targets.tofino.chip import TOFINO1, TOFINO2
from p4qos._targets.tofino.control import dry_run
from p4qos._targets.tofino.fit import fit
from p4qos._targets.tofino.rounding import dwrr_weights
from p4qos._targets.tofino.site import load_site

PORTS = "ports:\n  1: 100G\n  3: {speed: 100Gbit, managed: true}\n"


def site_file(tmp_path, text):
    (tmp_path / "site.yaml").write_text(text)
    return tmp_path / "site.yaml"


def policy(rate="100Gbit", buffer="1ms", **voice):
    classes = {"voice": {"match": {"dscp": "ef"}} | voice, "rest": {"default": True}}
    return load_policy({"link": {"rate": rate, "buffer": buffer}, "interval": "10ms", "classes": classes})


def test_a_site_needs_only_an_address_and_ports(tmp_path):
    site = load_site(site_file(tmp_path, "address: switch.lab\n" + PORTS))
    assert (site.address, site.chip, site.program) == ("switch.lab:50052", TOFINO1, "p4qos")
    assert [(port.dev_port, port.managed) for port in site.ports.values()] == [(1, False), (3, True)]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("adress: a\n" + PORTS, 1, "did you mean 'address'"),
        ("address: a:99999\n" + PORTS, 1, "not an address"),
        ("address: a\nchip: tofino3\n" + PORTS, 2, "tofino"),
        ("address: a\nports:\n  1: 100G\n", 2, "0 ports are managed"),
        ("address: a\n" + PORTS + "  4: 400Gbit\n", 5, "tofino1 has no speed of 400"),
        ("address: a\n" + PORTS + "  4: 100\n", 5, "unit"),
        ("address: a\n" + PORTS + "  4: {dev_port: 1, speed: 10G}\n", 5, "same port as on line 3"),
        ("address: a\n" + PORTS + "  100: 10G\n", 5, "no port 100"),
        ("address: a\n" + PORTS + "  eth0: 10G\n", 5, "switch port"),
        ("address: a\n" + PORTS + "  4:\n", 5, "speed"),
    ],
)
def test_a_bad_site_is_refused_with_its_line(tmp_path, text, line, words):
    with pytest.raises(InputError, match=words) as refusal:
        load_site(site_file(tmp_path, text))
    assert (refusal.value.line, bool(refusal.value.fix)) == (line, True)


def test_a_missing_site_file_is_bad_input(tmp_path):
    assert main(["control", "quickstart", "--target", "tofino", "--site", str(tmp_path / "no.yaml")]) == 2


def test_a_link_faster_than_its_port_is_refused(tmp_path):
    site = site_file(tmp_path, "address: a\nports:\n  3: {speed: 25G, managed: true}\n")
    with pytest.raises(InputError, match=r"site\.yaml:3.*faster than this port"):
        dry_run(policy(), site)


def test_each_pipe_with_a_port_gets_a_pace_of_its_own(tmp_path):
    def paces(ports):
        lines = dry_run(policy(), site_file(tmp_path, "address: a\n" + ports))
        return sum(line.startswith("add pace") for line in lines)

    assert paces(PORTS + "  128: 100G\n") == 2 * paces(PORTS) > 0


def test_a_dry_run_loads_neither_grpc_nor_finsy(tmp_path):
    site = site_file(tmp_path, "address: localhost\n" + PORTS)
    script = (
        "import sys; from p4qos._cli import main; status = main(sys.argv[1:]); "
        "print(status, [name for name in ('finsy', 'grpc') if name in sys.modules])"
    )
    arguments = ["control", "quickstart", "--target", "tofino", "--site", str(site), "--dry-run"]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    assert "modify tf1.tm.queue.sched_cfg" in done.stdout
    assert done.stdout.endswith("0 []\n")


def test_each_value_is_exact_or_rounded_to_something():
    lines = fit(policy(max_delay="1024us", max_loss="1%", min_rate="7Mbit")).lines
    assert "voice max_delay 1.024 ms: exact" in lines
    assert "voice max_loss 1%: rounded to 10485 in 1048576 packets" in lines
    assert "voice min_rate 7 Mbit/s: rounded to 7.00696 Mbit/s" in lines  # 941 / 2^14 bytes in 80 clocks


@pytest.mark.parametrize(
    ("values", "why"),
    [
        ({"rate": "400Gbit", "buffer": "1MB"}, "fastest port has 100"),
        ({"rate": "64kbit", "buffer": "100 packets"}, "clock needs at least"),
        ({"buffer": "5ms"}, "whole chip holds 22.9"),
        ({"max_loss": "0.0001%"}, "an allowance needs"),
        ({"match": {"sport": "1-65534", "dport": "1-65534", "proto": "udp"}}, "the table holds 512"),
    ],
)
def test_what_tofino_1_cannot_do_is_given_with_the_reason(values, why):
    found = fit(policy(**values), TOFINO1)
    assert not found.fits
    assert why in str(found.unsupported[0])


def test_a_policy_for_a_faster_port_is_fitted_to_tofino_2(capsys):
    assert fit(policy("400Gbit", "1MB")).chip is TOFINO2
    assert main(["check", "quickstart", "--target", "tofino"]) == 0
    assert main(["check", "quickstart", "--target", "tofino", "--set", "policy.link.buffer=100MB"]) == 2
    assert "unsupported: the whole chip holds" in capsys.readouterr().out


def test_weights_are_scaled_within_each_priority_and_never_zero():
    queues = [
        QueueSetting(0, priority, 0, 0, share) for priority, share in ((0, 0), (1, 3e9), (1, 1e9), (1, 1))
    ]
    assert dwrr_weights(queues) == [1, 1023, 341, 1]


def test_a_burst_keeps_four_bits_on_tofino_1_and_eight_on_tofino_2():
    assert [chip.shaper_burst_bytes(18_000) for chip in (TOFINO1, TOFINO2)] == [16_384, 17_920]
    assert TOFINO1.shaper_burst_bytes(1e9) == 61_440


def test_the_manuals_steps_run_with_its_site_file(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "tofino.md").read_text()
    site_file(tmp_path, re.search(r"```yaml\n(address:.*?)```", page, re.DOTALL)[1])
    monkeypatch.chdir(tmp_path)
    steps = [line.split() for line in re.findall(r"^ +p4qos (.*--target tofino.*)", page, re.MULTILINE)]
    assert any("--set" in step for step in steps)
    for step in steps:
        assert main(step + ["--dry-run"] * (step[0] == "control")) == 0, step
