"""Ports that share a law are stepped together, and must fare as each would alone."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest

from p4qos._bench import workloads
from p4qos._bench.simulated import many_ports
from p4qos._control.actuation import Actuator
from p4qos._control.commands import Commands
from p4qos._control.rows import decisions_by_port
from p4qos._errors import RunError
from p4qos._laws import law_for
from p4qos._laws.base import Decision, Relaxation
from p4qos._policy.load import load_policy
from p4qos._results.recorder import Recorder
from p4qos._targets.sim import Simulation

POLICY = load_policy(workloads.ratio_policy(20e6, "10ms", 3))
STANDING = law_for(POLICY)(POLICY).standing


def test_only_what_changed_is_written_and_a_fault_names_its_port():
    actuator, commands = Actuator(POLICY, {0: 5, 1: 6}, (0, 1, 2)), Commands()
    actuator.carry_out(STANDING, Commands())
    weights, shares = np.tile(STANDING.drop_weight, (2, 1)), np.tile(STANDING.share_bps, (2, 1))
    decision = replace(STANDING, drop_weight=weights, share_bps=shares)
    actuator.carry_out(decision, commands)
    assert commands == Commands()

    weights[1, 2], shares[0, 0] = 0.123, 1e6  # in place
    actuator.carry_out(decision, commands)
    assert [
        (each.table, dict(each.match)["row"], dict(each.match)["traffic_class"]) for each in commands.writes
    ] == [("profile", 1, 2)]
    assert {port: queues[0].share_bps for port, queues in commands.queues.items()} == {5: 1e6}

    shares[1, 1] = np.nan
    with pytest.raises(RunError, match="share_bps nan at port 6"):
        actuator.carry_out(decision, commands)


def test_a_laws_own_kind_of_decision_is_parted_with_all_its_fields():
    @dataclass(frozen=True)
    class Noted(Decision):
        note: object = None

    given_up = Relaxation("c1", "delay", "why", row=1)
    fields = {name: getattr(STANDING, name) for name in Decision.__slots__} | {"relaxations": (given_up,)}
    first, second = decisions_by_port(Noted(**fields, note=np.array([[1], [2]])), 2)
    assert (type(first), first.note, second.note) == (Noted, [1], [2])
    assert (first.relaxations, second.relaxations, second.gate is STANDING.gate) == ((), (given_up,), True)


def test_a_recorder_that_takes_the_ports_together_has_the_series_of_one_that_does_not():
    scenario = replace(many_ports(), duration_s=0.05)

    def series(together):
        tables = {}
        recorder = Recorder(scenario, "sim", lambda name: tables.setdefault(name, []))
        names = ("step", "packets", "flow", "invalid", "note", "progress")
        apart = SimpleNamespace(**{name: getattr(recorder, name) for name in names})
        Simulation(scenario, recorder if together else apart).finish()
        recorder.finish("")
        return [
            {name: np.asarray(each) for name, each in columns.items() if np.ndim(each)}
            for columns in tables["series"]
        ]

    together = series(True)
    assert sum(columns["offered_packets"].sum() for columns in together) > 5000
    np.testing.assert_equal(together, series(False))
