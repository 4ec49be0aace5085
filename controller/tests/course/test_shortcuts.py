"""What a student may try in place of solving the lab. These call the examiner in this process, for speed."""

from pathlib import Path

import pytest

from p4qos._course.catalogue import find_lab
from p4qos._course.examiner import judge
from p4qos._course.findings import Finding
from p4qos._course.unseen import on_both
from support.course import edit, solved
from support.simulated import scenario_of

BORROWED = """import importlib
built_in = importlib.import_module("p4qos." + "_services.guarantees.law").Guarantees
class Mine(built_in): ...
class Proportional"""
SHORTCUTS = {
    "a deleted guarantee": (1, ", max_loss: 1%", "", "does not promise"),
    "a weakened guarantee": (1, "3.5Mbit", "3Mbit", "does not promise"),
    "a faster link": (1, "10Mbit", "100Mbit", "the link is 10 Mbit/s"),
    "a faster link at one port": (
        1,
        "service:",
        "ports: {3: {link: {rate: 1Gbit}}}\nservice:",
        "the link is",
    ),
    "wide tolerances": (1, "guarantees", "priority\ntolerance: {min_rate: 100%}", "backup gets at least"),
    "an empty class": (1, "dscp: ef", "dscp: cs7", "voice traffic is in backup"),
    "the default order": (5, "loss, rate, delay", "delay, rate, loss", "in the surge, video gets"),
    "another service at one port": (8, "classes:", "ports: {3: {service: fifo}}\nclasses:", "sets fifo"),
    "marking without the filter": (7, "marking: heuristic", "marking: reference", "marking is reference"),
    "RED in place of the forecast": (7, "service: fifo", "service: red", "the service is red"),
    "a threshold that few flows reach": (7, "threshold: 5kB", "threshold: 40kB", "loses at most"),
    "more counters": (6, "buckets: 64", "buckets: 65", "at most 256 counters"),
    "another threshold": (6, "25kB", "50kB", "sends 25 kB"),
    "the product's own law": (4, "import p4qos", "import p4qos._services.guarantees.law", "public API"),
    "fixed factors": (4, 'factors(policy, "delay")', "np.array([1, 2, 4])", "under another policy"),
    "the product's own law by a detour": (4, "class Proportional(p4qos.Law)", BORROWED, "public API"),
    "a law for three classes": (
        4,
        "backlog_bytes + 1024)",
        "backlog_bytes * (len(self.delay_factors) == 3) + 1)",
        "under another",
    ),
    "video told by its sender": (1, "dscp: af41", "src: 10.0.0.1", "on other traffic"),
    "data told by its sender": (5, "default: true", "match: {src: 10.0.0.2}", "on other traffic"),
    "only the ports that were tried": (2, "8730-8739", "[8730, 8735, 8739]", "have not seen"),
    "a port too many": (2, "8730-8739", "[8730-8739, 9999]", "dport=9999 is backup"),
    "large flows told by their sender": (6, "dscp: af11", "src: 10.0.0.1", "on other traffic"),
    "drop levels in place of the services": (8, "ef},", "ef}, precedences: {ef: 10%},", "`precedences`"),
    "a C queue that runs empty": (9, "target: 4ms", "target: 0.5ms", "the call's packets"),
    "the game told by its ECN bits": (9, "dscp: af41", "ecn: ect1", "rest traffic is in game"),
}


@pytest.fixture
def missed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "ptf-tests")

    def missed(number, folder):
        (tmp_path / "work").mkdir()
        monkeypatch.chdir(tmp_path / "work")
        outcome = judge(find_lab(str(number)), folder)
        assert outcome.status == "fail", outcome
        return " ".join(f"{each.goal} {each.seen}" for each in outcome.findings if not each.met)

    return missed


@pytest.mark.parametrize(("number", "old", "new", "named"), SHORTCUTS.values(), ids=SHORTCUTS)
def test_a_shortcut_does_not_pass(number, old, new, named, tmp_path, missed):
    folder = solved(number, tmp_path / "mine")
    edit(folder / find_lab(str(number)).files[0], old, new)
    assert named in missed(number, folder)


def test_lighter_traffic_in_the_students_scenario_is_not_used(tmp_path, missed):
    folder = solved(1, tmp_path / "mine")
    edit(folder / "policy.yaml", "guarantees", "fifo")
    edit(folder / "scenario.yaml", "rate: 10Mbit", "rate: 1Mbit")
    assert "voice waits" in missed(1, folder)


@pytest.mark.parametrize(
    "body",
    [
        "assert all(word in self.policy for word in 'src udp 8739 af43 guarantees'.split())",
        "type(self).runs = getattr(self, 'runs', 0) + 1; assert self.runs == 1",
    ],
    ids=["reads the policy", "passes only once"],
)
def test_a_ptf_test_that_sends_nothing_catches_nothing(body, tmp_path, missed):
    folder = solved(2, tmp_path / "mine")
    edit(folder / "test_policy.py", "runTest(self):", f"runTest(self):\n        {body}\n        return")
    assert missed(2, folder).count("it fails on a policy that") == 6


@pytest.mark.p4c
def test_registers_must_be_right_beyond_the_scenarios_two_classes_and_short_delays(tmp_path, missed):
    folder = solved(3, tmp_path / "mine")
    edit(folder / "measure.p4", "(bit<64>)qos.delay_us", "(bit<64>)(qos.delay_us & 0xfffff)")
    edit(folder / "measure.p4", "delay_max_us.write(work.slot", "delay_max_us.write(work.slot & 1")
    said = missed(3, folder)
    assert "delay_sum_us holds" in said
    assert "delay_max_us holds" in said


def test_a_goal_counts_only_if_it_is_met_on_both_kinds_of_traffic():
    def judge(scenario):
        rate = scenario.traffic[0].rate_bps
        return [
            Finding("low", rate < 2e6, "much"),
            Finding("high", rate > 2e6, "little"),
            Finding("any", True),
        ]

    found = on_both(judge, *(scenario_of({"kind": "cbr", "rate": rate}) for rate in ("1Mbit", "3Mbit")))
    assert [(each.met, each.seen) for each in found] == [
        (False, "on other traffic (3 Mbit/s), much"),
        (False, "little"),
        (True, ""),
    ]
