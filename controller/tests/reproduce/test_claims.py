"""Each kind of goal can be met, and missed."""

import json

import pytest

from p4qos._errors import InputError
from p4qos._known_targets import ON_SIM
from p4qos._reproduce import experiments
from p4qos._reproduce.claims import judge
from p4qos._reproduce.design import Claim, read_paper
from p4qos._reproduce.runs import Run, measure


def row(by_point, of="mean_s", **goal):
    """Each point has a value for each seed. In any other case, the figure is 2."""

    def lookup(point, case):
        values = [2] if case else by_point[point["x"]]
        return [{"invalid": [], "mean_s": v, "delay_max_s": v, "mos": v} for v in values]

    points = [{"x": x} for x in range(len(by_point))]
    return judge(Claim(says="", of=of, cause="why", **goal), points, lookup)


@pytest.mark.parametrize(
    ("goal", "meets", "misses"),
    [
        ({"near": "2s"}, [[1, 3.2], [1.9]], [[2], [2.3]]),
        ({"of": "mos", "near": 4, "within": 0.2}, [[4.15]], [[4.3]]),
        ({"most": "10ms"}, [[0.01]], [[0.0101]]),
        ({"under": "10ms"}, [[0.009, 0.0105]], [[0.01]]),
        ({"of": "delay_max_s", "most": "10ms"}, [[0.009, 0.01]], [[0.001, 0.011]]),
        ({"least": "1s", "most": "2s"}, [[1], [2]], [[1], [3]]),
        ({"over": "1s", "points": "50%"}, [[0], [2]], [[0], [1], [2]]),
        ({"trend": "rises"}, [[1], [3], [2.9], [4]], [[1], [4], [2], [3]]),
        ({"trend": "falls"}, [[2], [1]], [[1], [1]]),
        ({"of": ["mean_s", "mean_s in other"], "trend": "rises"}, [[1], [1.9]], [[1], [2]]),
        ({"of": "mean_s / mean_s in other", "near": 3}, [[6]], [[3]]),
        ({"of": "mean_s - mean_s in other", "over": "0s"}, [[3]], [[2]]),
        ({"least": "0s"}, [[1, 1]], [[1, None]]),
    ],
)
def test_a_goal(goal, meets, misses):
    assert (row(meets, **goal).met, row(meets, **goal).cause) == (True, "")
    assert (row(misses, **goal).met, row(misses, **goal).cause) == (False, "why")


def test_a_claim_without_a_goal_is_only_reported():
    assert (row([[0.001], [0.002]]).ours, row([[1]]).met) == ("1 ms, 2 ms", None)


def test_every_claim_about_a_papers_experiment_has_a_goal_where_a_figure_was_published():
    goals = ("near", "least", "most", "over", "under", "trend")
    claims = [claim for each in experiments([]) if each.covers for claim in each.design.claims if claim.paper]
    without = [claim.says for claim in claims if all(getattr(claim, key) is None for key in goals)]
    assert without == ["Early and tail drops"]  # counts of packets of a size that is not given


def test_a_slip_in_an_experiment_is_named_with_its_line(tmp_path):
    file = tmp_path / "experiments.yaml"
    file.write_text(
        "title: t\nexperiments:\n e:\n  title: t\n  scenario: s\n  claims:\n  - {says: s, of: a, mots: 1}"
    )
    with pytest.raises(InputError, match=r"yaml:7.*mots"):
        read_paper(file)


def overload(*settings):
    (experiment,) = experiments(["D6"])
    design = experiment.design.model_copy(update={"set": dict(settings) | {"duration": "6s"}})
    document = design.document(design.points("full")[0], "drd", "full", ON_SIM)
    return json.loads(measure(Run(document, 1, ON_SIM, True, experiment.more)))


def test_all_of_a_fifos_drops_are_tail_drops_and_it_needs_no_extra_tags():
    fifo = overload(("policy.service", "fifo"), ("policy.classes", {"all": {"default": True}}))
    assert (fifo["tail_share"], fifo["tail_packets"]) == (1, fifo["dropped_packets"])
    assert fifo["all.extra_tags_number"] < 1e-3
    assert overload()["tail_share"] < 0.02
