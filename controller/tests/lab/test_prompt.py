"""`p4qos lab shell`, fed a script."""

import re
import shutil
import subprocess
import sys

import pytest

from p4qos._cli import main
from support.emulated import as_ordinary_user
from support.processes import P4QOS

TOOLS = ("ping", "iperf3", "tcpdump")
# Twice the link's rate, to a neighbour that the kernel need not look up, so that every cache stays empty.
FLOOD = """
import socket, time
out = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
frame = bytes.fromhex("020000000003020000000002" "88b7") + bytes(986)
start_s = time.monotonic()
for sent in range(30_000):
    out.sendto(frame, ("h2-eth0", 0))
    time.sleep(max(start_s + sent / 1000 - time.monotonic(), 0))
    if sent == 300:
        open("flooding", "w").close()
"""
SCRIPT = """
h2 {python} flood.py &
sh for turn in $(seq 600); do [ -e flooding ] || sleep 0.05; done
h1 ping -c1 -W2 -Q 0xb8 h3
h2 ping -c1 -W2 -Q 0xb8 fd00::3
h3 ping -c1 -W2 -Q 0xb8 h2
qos
h2 kill %1
h1 ping -c1 -W2 -M do -s 1472 h3
pingall
h3 iperf3 -s -1 -D
h3 tcpdump -n -c1 -i h3-eth0 tcp > seen.txt &
sh sleep 0.5
h1 iperf3 -c h3 -n 200K
link s1 h1 down
links
exit
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        pytest.skip(f"not installed: {', '.join(missing)}")
    folder = tmp_path_factory.mktemp("prompt")
    (folder / "flood.py").write_text(FLOOD)
    (folder / "policy.yaml").write_text(
        "link: {rate: 4Mbit, buffer: 20 packets}\n"
        "classes: {voice: {match: {dscp: ef}, max_delay: 30ms, max_loss: 0%}, bulk: {default: true}}\n"
    )
    script = SCRIPT.format(python=sys.executable)
    command = [*as_ordinary_user(), *P4QOS, "lab", "shell", "policy.yaml", "--target", "embedded"]
    ended = subprocess.run(command, input=script, cwd=folder, capture_output=True, text=True, timeout=90)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout + ended.stderr + (folder / "seen.txt").read_text()


@pytest.mark.realtime
def test_neighbours_find_each_other_across_a_saturated_link(session):
    assert float(re.search(r"s1:3 +bulk +\d+ +([\d.]+)%", session)[1]) > 5
    assert "64 bytes from 10.0.0.3" in session
    assert "64 bytes from fd00::3" in session
    assert "64 bytes from 10.0.0.2" in session
    assert "0% dropped (6/6 received)" in session


@pytest.mark.realtime
def test_full_size_packets_that_may_not_be_fragmented_get_through(session):
    assert "1480 bytes from 10.0.0.3" in session


@pytest.mark.realtime
def test_iperf3_tcpdump_and_link_commands_work(session):
    assert "iperf Done" in session
    assert re.search(r"IP 10\.0\.0\.1\.\d+ > 10\.0\.0\.3\.5201: Flags \[S\]", session)
    assert "(DOWN DOWN)" in session


def test_sim_has_no_prompt(capsys):
    assert main(["lab", "shell", "--target", "sim"]) == 2
    assert "--target embedded" in capsys.readouterr().err
