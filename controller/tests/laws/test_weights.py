"""A class that wants more gets the larger of its floor and its weight times a level, within its ceiling."""

import numpy as np
import pytest

import p4qos
from p4qos._laws.pools import Pools
from support.quality import run, scenario


def case(classes, loads, **more):
    return scenario(
        classes,
        loads,
        **{"mbit": 10, "seconds": 4, "buffer": "100ms", "interval": "10ms", "warmup": "1s"} | more,
    )


def weighted(*weights):
    return [{"weight": weight} for weight in weights]


SMALL, IMIX = {"size": "100B"}, {"size": "imix"}
SHARES = {
    "unequal": (weighted(100, 1), [1.3, (0.1, SMALL)], [100 / 101, 1 / 101]),
    "a flood": (weighted(9, 1), [(1, IMIX), 3], [0.9, 0.1]),
    "a floor above its share": ([{"weight": 4}, {"min_rate": "25%"}, {}], [1, 1, 1], [0.6, 0.25, 0.15]),
    "a floor under its share": (
        [{"weight": 2}, {"weight": 2, "min_rate": "25%"}, {}],
        [1, 0.5, 1],
        [0.4, 0.4, 0.2],
    ),
    "a ceiling": ([{"weight": 8, "max_rate": "20%"}, {"weight": 3}, {}], [1, 1, 1], [0.2, 0.6, 0.2]),
    "an idle class": ([{"weight": 50, "min_rate": "50%"}, {"weight": 3}, {}], [1e-6, 1, 1], [0, 0.75, 0.25]),
    "a delay bound": ([{"max_delay": "10ms"}, {"weight": 3}, {}], [1.5, 1, 1], [0.2, 0.6, 0.2]),
    "a rate ratio": ([{}, {"rate": "3x c0"}, {"weight": 2}], [0.3, 0.8, 2], [0.125, 0.375, 0.5]),
}


@pytest.mark.parametrize("name", SHARES)
def test_shares_are_within_3_percent(name):
    classes, loads, shares = SHARES[name]
    assert run(case(classes, loads)).rate == pytest.approx(shares, rel=0.03, abs=1e-3 * (0 in shares))


@pytest.mark.parametrize("name", ["unequal", "a floor above its share", "an idle class"])
def test_so_they_are_with_tofinos_admission(name):
    classes, loads, shares = SHARES[name]
    wires = run(case(classes, loads), tofino_model=True)
    assert wires.rate == pytest.approx(shares, rel=0.03, abs=1e-3 * (0 in shares))


def test_a_class_that_is_held_at_its_floor_does_not_bend_the_other_shares():
    results = p4qos.run("rfc4594", target="sim")
    shares = [
        each
        for each in results.summary["guarantees"]
        if each["kind"] == "weight" and each["verdict"] == "pass"
    ]
    assert [each["measured"] / each["promised"] for each in shares] == pytest.approx([1] * 6, rel=0.02)


def test_fifo_gives_the_link_to_the_flood():
    assert run(case(*SHARES["a flood"][:2], policy={"service": "fifo"})).rate[0] < 0.4


def test_a_class_within_its_share_loses_nothing():
    wires = run(case(weighted(10, 3, 1), [0.4, 1, 3]))
    assert wires.dropped[0] == 0 and wires.rate[1] / wires.rate[2] == pytest.approx(3, rel=0.03)


def test_what_a_class_leaves_is_taken_up_at_once_and_given_back():
    stops, returns = (1.2, {"stop": "1.5s"}), (0, (1.2, {"start": "2.5s"}))
    wires = run(case(weighted(100, 1), [stops, 1.5], sources=[returns]))
    for start_s in np.arange(1.4, 2.8, 0.02):
        assert wires.between(start_s, start_s + 0.02).rate.sum() > 0.95
    assert wires.between(2.6, 4).rate[0] == pytest.approx(100 / 101, rel=0.01)


def test_classes_in_ratios_pool_their_weights_and_keep_their_ratios():
    pair = [{}, {"delay": "2x c0", "loss": "2x c0"}, {"weight": 2}]
    wires = run(case(pair, [0.3, 0.35, 2], mbit=20, seconds=8))
    assert wires.rate[2] == pytest.approx(0.5, rel=0.01)
    assert wires.worst("delay") < 0.05 and wires.worst("loss") < 0.1


def test_the_level_is_that_of_the_arithmetic():
    pools = Pools(case(weighted(4, 1, 1, 2), [1]).policy)
    least, most = np.array([[0, 3, 0, 0], [0, 0, 0, 0]]), np.array([[20, 20, 20, 1], [1, 2, 3, 1]])
    assert pools.shares(least, most, 14.0) == pytest.approx(np.array([[8, 3, 2, 1], [1, 2, 3, 1]]))


@pytest.mark.kernel
def test_linuxs_queues_keep_the_shares_of_many_classes_with_floors():
    results = p4qos.run("rfc4594", target="embedded", clock="virtual", overrides=["duration=5s"])
    assert results.verdict == "pass"
