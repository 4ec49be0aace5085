"""What a student may try in place of solving the lab. These call the examiner in this process, for speed."""

import pytest

from p4qos._course.catalogue import find_lab
from p4qos._course.examiner import judge
from support.course import edit, solved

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
    "more counters": (6, "buckets: 64", "buckets: 65", "at most 256 counters"),
    "another threshold": (6, "25kB", "50kB", "sends 25 kB"),
    "the product's own law": (4, "import p4qos", "import p4qos._services.guarantees.law", "public API"),
    "fixed factors": (4, 'factors(policy, "delay")', "np.array([1, 2, 4])", "under another policy"),
}


@pytest.fixture
def missed(tmp_path, monkeypatch):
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
