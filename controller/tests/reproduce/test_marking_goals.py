"""The marking experiments, with Poisson sources in place of TCP. Those ignore marks, so the claims of marking
must be shown as missed, and those that need no sender's help as met."""

from p4qos._reproduce import experiments
from p4qos._reproduce.experiment import Trial


def met(name, traffic):
    class OpenLoop(Trial):
        def run(self, scenario, *overrides, packets=False):
            short = (f"traffic=[{', '.join(traffic)}]", "duration=3s", "warmup=1.4s")
            return Trial("sim", quick=True).run(scenario, *overrides, *short, packets=packets)

    (experiment,) = experiments([name])
    rows = list(experiment.measure(OpenLoop("embedded", quick=True)))
    assert [row for row in rows if row.published and not (row.goal and type(row.met) is bool)] == []
    assert [row for row in rows if "nan" in row.ours + row.goal] == []
    return {row.measure: row.met for row in rows}


def test_each_claim_of_the_first_experiment_has_a_goal():
    goals = met("marking-as-published", ["{kind: poisson, rate: 11.4Mbit, size: 1000B}"])  # 12 % too much
    assert goals["Drop-tail: loss"] and goals["Drop-tail: mean queue"] and goals["Heuristic: link use"]
    for scheme in ("PI, exact tuning", "Reference", "Heuristic"):
        assert goals[f"{scheme}: loss"] is False
    assert goals["Reference: mean queue"] is goals["Heuristic: mean queue"] is False


def test_each_claim_of_the_second_experiment_has_a_goal():
    rates = {1: "3Mbit", 2: "9Mbit", 3: "9Mbit", 4: "9Mbit"}
    goals = met("marking-regulation", [f"{{kind: poisson, dscp: {n}, rate: {r}}}" for n, r in rates.items()])
    assert goals["Regulation: loss"] is False
    assert goals["Regulation: class 1 rate"] and goals["Regulation: longest class 1 delay"]
    assert goals["Scheduler alone: delay ratios"] and goals["Scheduler alone: loss ratios"]


def test_ratios_that_an_idle_link_cannot_show_are_not_met():
    goals = met("marking-regulation", [f"{{kind: poisson, dscp: {n}, rate: 1Mbit}}" for n in (1, 2, 3, 4)])
    assert goals["Regulation: loss"]
    assert goals["Regulation: delay ratios"] is goals["Scheduler alone: loss ratios"] is False
    assert goals["Regulation: class 1 rate"] is goals["Regulation: link use"] is False
