"""Where `auto` runs, and that it ends with a verdict from one target, however busy the host is."""

import csv
import json
from pathlib import Path

import pytest

import p4qos
from p4qos._cli import main
from p4qos._errors import InputError, RunError
from p4qos._guest import kernel
from p4qos._known_targets import ON_SIM, Venue
from p4qos._lab import probe
from p4qos._lab.probe import HostTooSlow, Obstacle
from p4qos._lab.venue import choose
from p4qos._policy.load import load_scenario
from p4qos._runs.run import Request, prepare
from p4qos._targets.sim import Simulation
from support.emulated import document

UDP = document({"kind": "cbr", "rate": "1Mbit"}, duration="0.2s", warmup="0s")
BBR = document({"kind": "tcp", "cc": "bbr"}, duration="0.2s", warmup="0s")
REAL, GUEST = Venue("embedded", "real"), Venue("embedded", "virtual")


class Host:
    """Stands in for the lab. It keeps time for `good_runs` runs, and simulates them."""

    def __init__(self):
        self.good_runs = 0
        self.runs = []

    def emulate(self, scenario, target, witness, *, clock, impatient, **_):
        self.runs.append(Venue(target, clock))
        Simulation(load_scenario(UDP), witness).finish()
        if clock == "real" and len(self.runs) > self.good_runs:
            if impatient:
                raise HostTooSlow("it stalled")
            witness.invalid("it stalled")


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    kernel.path().parent.mkdir()
    kernel.path().touch()
    for name, scenario in {"udp": UDP, "bbr": BBR}.items():
        Path(f"{name}.json").write_text(json.dumps(scenario))
    monkeypatch.setattr(probe, "namespaces", lambda: None)
    monkeypatch.setattr(probe, "devices", lambda: None)
    monkeypatch.setattr(probe, "bmv2", lambda: Obstacle("no BMv2", "install it"))
    monkeypatch.setattr(probe, "_has_congestion_control", lambda name: True)
    monkeypatch.setattr("p4qos._lab.run.emulate", (host := Host()).emulate)
    return host


def summary(folder):
    return p4qos.read_results(folder).summary


def venues_in(path):
    return {Venue(row["target"], row["clock"]) for row in csv.DictReader(Path(path).read_text().splitlines())}


def test_a_run_that_the_host_spoils_is_repeated_on_sim_and_says_so(host, capsys):
    kernel.path().unlink()
    assert main(["run", "udp.json", "--out", "a"]) == 0
    shown = capsys.readouterr()
    assert "gave up on embedded in real time: it stalled" in shown.err
    assert "run `p4qos kernel build` once and add --clock virtual" in shown.err
    assert "PASS on sim" in shown.out
    assert (summary("a")["target"], summary("a")["clock"]) == ON_SIM
    assert summary("a")["fallback"] == {"target": "embedded", "reason": "it stalled"}
    assert "too slow for embedded" in Path("a/report.html").read_text()


def test_a_scenario_that_needs_linux_goes_to_the_virtual_clock_and_is_repeated_there(host, caplog):
    results = p4qos.run(BBR, target="auto", out="a")
    assert (results.verdict, host.runs) == ("pass", [REAL, GUEST])
    assert "needs Linux itself" in caplog.text
    again = prepare(Request("a/summary.json", "auto"))
    assert (again.venue, again.spare) == (GUEST, None)
    assert prepare(Request("a/summary.json", "auto", clock="real")).venue == REAL


@pytest.mark.parametrize(
    "words", [["udp.json", "--target", "embedded"], ["udp.json", "--clock", "real"], ["bbr.json"]]
)
def test_with_a_named_target_or_clock_or_nowhere_to_go_a_run_stays_invalid(host, words):
    kernel.path().unlink()
    assert main(["run", *words, "--out", "a"]) == 3
    assert (host.runs, summary("a")["invalid"]) == ([REAL], ["it stalled"])


def test_a_run_that_is_invalid_by_its_own_fault_is_not_repeated(host, monkeypatch):
    monkeypatch.setattr("p4qos._lab.run.emulate", lambda *args, **_: args[2].invalid("a source sent nothing"))
    assert main(["run", "udp.json", "--out", "a"]) == 3
    assert summary("a")["target"] == "embedded"


def test_a_comparison_starts_again_as_a_whole(host):
    host.good_runs = 1
    assert main(["compare", "udp.json", "--services", "fifo,priority", "--out", "a"]) == 0
    assert host.runs == [REAL, REAL]
    assert venues_in("a/compare.csv") == {ON_SIM}
    assert summary("a/fifo")["target"] == "sim"


def test_a_sweep_starts_again_as_a_whole_and_resumes_where_it_went(host, capsys):
    host.good_runs = 1
    words = ["sweep", "udp.json", "--jobs", "1", "--out", "a", "--seeds"]
    assert main([*words, "2"]) == main([*words, "3"]) == 0
    assert "3 runs into a; 2 already done" in capsys.readouterr().out
    assert host.runs == [REAL, REAL]
    assert venues_in("a/sweep.csv") == venues_in("a/means.csv") == {ON_SIM}
    assert [summary(path)["target"] for path in Path("a/runs/real-time").glob("*.json")] == ["embedded"]


def test_an_experiment_starts_again_as_a_whole(host, monkeypatch, capsys):
    from p4qos._reproduce.design import Design
    from p4qos._reproduce.designed import Designed

    design = Design(
        title="",
        scenario=UDP | {"traffic": {"only": UDP["traffic"][0]}},
        cases={"a": {}, "b": {"load": 2}},
        claims=[{"says": "use", "of": "utilization in each"}],
    )
    words = {"name": "e", "title": "", "paper": "", "targets": ("embedded",), "assumptions": ()}
    host.good_runs = 1
    monkeypatch.setattr(
        "p4qos._cli.reproduce.experiments", lambda _: [Designed(**words, design=design, more=None)]
    )
    assert main(["reproduce", "--json", "--out", "a"]) == 0
    (outcome,) = json.loads(capsys.readouterr().out)["experiments"]
    assert (outcome["clock"], host.runs) == ("virtual", [REAL, REAL, GUEST, GUEST])
    assert [summary(folder)["clock"] for folder in Path("a/e").glob("[0-9]")] == ["virtual"] * 2
    assert main(["reproduce", "--target", "embedded"]) == 3


def test_without_namespaces_all_the_scenarios_go_to_one_place(host, monkeypatch):
    monkeypatch.setattr(probe, "namespaces", lambda: Obstacle("they are forbidden", "allow them"))
    udp, bbr = load_scenario(UDP), load_scenario(BBR)
    venue, reason, _ = choose("auto", None, [udp])
    assert venue == ON_SIM and "they are forbidden" in reason and "--clock virtual" in reason
    assert choose("auto", None, [udp, bbr]).venue == choose("embedded", "virtual", [bbr]).venue == GUEST
    kernel.path().unlink()
    with pytest.raises(RunError, match=r"allow them; or for a virtual clock, run `p4qos kernel build`"):
        choose("auto", None, [udp, bbr])


def test_a_clock_that_cannot_be_had_is_refused(host):
    for target, clock in [("sim", "real"), ("embedded", "fast")]:
        with pytest.raises(InputError, match="clock"):
            p4qos.run(UDP, target=target, clock=clock)
    with pytest.raises(RunError, match="no congestion control named vegas"):
        p4qos.run(BBR, target="embedded", clock="virtual", overrides=["traffic.0.cc=vegas"])
    kernel.path().unlink()
    with pytest.raises(RunError, match="p4qos kernel build"):
        p4qos.run(UDP, target="auto", clock="virtual")


def test_a_summary_without_a_clock_is_repeated_on_its_targets_own(host):
    host.good_runs = 1
    old = dict(p4qos.run(UDP, target="embedded").summary)
    del old["clock"]
    for target, venue in {"embedded": REAL, "sim": ON_SIM}.items():
        Path("old.json").write_text(json.dumps(old | {"target": target}))
        assert prepare(Request("old.json", "auto")).venue == venue


@pytest.mark.realtime
def test_a_load_beyond_any_machine_is_given_up_within_seconds(monkeypatch):
    monkeypatch.setattr("p4qos._targets.sim.Simulation.finish", lambda self: None)
    scenario = document({"kind": "cbr", "rate": "100Gbit", "size": "200B"}, rate="80Gbit", duration="900s")
    assert "fallback" in p4qos.run(scenario, target="auto").summary
