"""Whole labs on the virtual clock."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import p4qos
from p4qos._cli import main
from support.emulated import document

pytestmark = pytest.mark.kernel


def test_linux_tcp_repeats_from_its_summary_byte_for_byte(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    traffic = (
        {"kind": "tcp", "flows": 2, "rtt": "10ms", "cc": "cubic"},
        {"kind": "poisson", "rate": "200kbit"},
    )
    scenario = document(*traffic, rate="2Mbit", duration="1.5s", warmup="0.5s", policy={"interval": "10ms"})
    first = p4qos.run(scenario, target="embedded", clock="virtual", packets=True, out="first")
    assert first.summary["utilization"] == pytest.approx(1, abs=0.01)
    assert first.summary["accounting"]["s1:3"]["registers_match_wires"]
    assert first.table("series")["interval_s"] == pytest.approx(0.01, abs=1e-4)

    assert main(["run", "first/summary.json", "--packets", "--out", "again"]) == 0
    assert "PASS on embedded with a virtual clock" in capsys.readouterr().out
    assert json.loads(Path("again/summary.json").read_text())["clock"] == "virtual"
    assert Path("again/packets.csv").read_bytes() == Path("first/packets.csv").read_bytes()


@pytest.mark.parametrize("target", ["embedded", pytest.param("bmv2", marks=pytest.mark.bmv2)])
def test_a_decision_takes_effect_after_the_control_latency(target):
    class Shuts(p4qos.Law):
        """Lets nothing in from the first sample that shows traffic."""

        seen = False

        def step(self, sample):
            self.seen |= bool(sample.offered_packets.any())
            return replace(self.standing, limit=self.standing.limit * (not self.seen))

    scenario = document(
        {"kind": "cbr", "rate": "2Mbit"}, duration="0.5s", warmup="0s", control_latency="150ms"
    )
    results = p4qos.run(scenario, target=target, clock="virtual", law=Shuts, packets=True)
    packets, series = results.table("packets"), results.table("series")
    decided_s = series["time_s"][series["offered_bps"] > 0].min()
    assert packets["arrival_s"][packets["fate"] == "dropped"].min() - decided_s == pytest.approx(
        0.152, abs=0.003
    )
