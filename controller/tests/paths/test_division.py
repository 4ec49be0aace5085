"""The dividing of a budget, by arithmetic."""

import numpy as np
import pytest

from p4qos._control.commands import ManagedPort, SwitchLayout
from p4qos._control.paths.division import Division, Limits, divide
from p4qos._control.paths.ledger import Ledger
from p4qos._policy.budgets import Way
from p4qos._policy.load import load_policy
from p4qos._policy.scenario import End

NOBODY = np.zeros(3, dtype=bool)
DELAY = ("a", "max_delay_s")


def limits(ways=((1, 1, 1),), most=(20, 20, 20)):
    return Limits(np.array(ways, float), np.full(len(ways), 20.0), np.ones(3), np.array(most, float))


@pytest.mark.parametrize(
    ("given", "need", "parts"),
    [
        (limits(), [1, 1, 18], [1, 1, 18]),
        (limits(), [99, 3, 99], [8.5, 3, 8.5]),
        (limits(most=[20, 20, 6]), [99, 3, 99], [11, 3, 6]),
        (limits([[1, 1, 0], [1, 0, 1]]), [4, 99, 99], [4, 16, 16]),
        (limits([[1, 1, 0], [1, 0, 1]]), [99, 2, 7], [13, 7, 7]),
        (limits(), [1, 1, 9], [2.8, 2.8, 14.4]),
    ],
)
def test_needs_are_met_max_min_fairly_and_nothing_is_left_over(given, need, parts):
    assert divide(given, [np.array(need, float)]) == pytest.approx(parts)


def test_a_part_rises_only_when_the_fall_is_written_and_its_packets_have_landed():
    division, need = Division(limits(), flight_s=0.25), [np.array([1.0, 1, 18])]
    written = before = division.parts
    for tenth in range(10):
        assert division.step(tenth / 10, need, written, NOBODY) == pytest.approx([1, 1, before[2]])
    third = [division.step(1 + tenth / 10, need, division.parts, NOBODY)[2] for tenth in range(4)]
    assert third == pytest.approx([before[2]] * 3 + [18])


def test_no_packet_meets_more_than_the_budget_however_late_the_writes_are():
    random, ways = np.random.default_rng(1), np.array([[1, 1, 0], [0, 1, 1], [1, 1, 1]])
    division = Division(limits(ways), flight_s=3)
    pending, in_force = [[part] for part in division.parts], []
    for now in range(600):
        if now % 11 == 0:
            need = [random.uniform(0, 25, 3) * (random.random(3) < 0.5)]
        parts = division.step(now, need, np.array([max(each) for each in pending]), random.random(3) < 0.1)
        for waiting, part in zip(pending, parts, strict=True):
            waiting.append(part)
            del waiting[: random.integers(len(waiting))]
        in_force.append([waiting[0] for waiting in pending])
    met = np.lib.stride_tricks.sliding_window_view(np.array(in_force), 4, axis=0).max(axis=2)
    assert (met @ ways.T).max() == pytest.approx(20)
    assert met.max(axis=0).min() > 15


def ledger_of(*switches, budget="20ms"):
    layouts = [SwitchLayout(name, (1, 2), (ManagedPort(2),)) for name in switches]
    ledger = Ledger.of_switches(layouts, [Way.through(End(f"s{n}", 2) for n in (1, 2, 3, 4))])
    classes = {"a": {"default": True, "max_path_delay": budget}}
    ledger.adopt(load_policy({"link": {"rate": "12.112Mbit"}, "classes": classes}))
    return ledger


def settle(ledger, **needs_ms):
    for tenth in range(30):
        for name, need_ms in needs_ms.items():
            ledger.send(End(name, 2), ledger.parts(End(name, 2)))()
            ledger.report(End(name, 2), tenth / 10, {DELAY: np.array([need_ms / 1e3])})
    return [ledger.parts(End(name, 2))[DELAY] * 1e3 for name in needs_ms]


def test_a_controller_moves_only_what_its_own_hops_started_with():
    assert settle(ledger_of("s1", "s2"), s1=1, s2=50) == pytest.approx([1, 9])
    assert settle(ledger_of("s1", "s2", "s3", "s4"), s1=1, s2=50, s3=1, s4=1) == pytest.approx([1, 17, 1, 1])


def test_nothing_rises_above_what_was_found_while_a_switch_is_out_of_reach():
    ledger = ledger_of("s1", "s2", "s3", "s4")
    ledger.found(End("s2", 2), {DELAY: 0.002})
    assert settle(ledger, s1=1, s2=50, s3=1) == pytest.approx([5, 2, 5])
