import numpy as np
import pytest

from support.quality import chain, run, scenario
from support.random_cases import ratio_case

FOUR = chain(4, delay=2, loss=2)


@pytest.mark.parametrize("seed", [21, 22, 23, 24])
def test_delay_and_loss_ratios_hold_for_random_policies_and_loads(seed):
    wires = run(ratio_case(seed))
    assert wires.worst("delay") < 0.03
    assert wires.worst("loss") < 0.03
    assert wires.rate.sum() > 0.99


@pytest.mark.parametrize("load", [0.27, 0.3, 0.4])
def test_periodic_sources_find_no_phase_that_spares_a_class(load):
    wires = run(scenario(FOUR, [(load, {"kind": "cbr", "size": "500B"})] * 4, mbit=10, seconds=15))
    assert max(wires.worst("delay"), wires.worst("loss")) < 0.03


def test_fifo_keeps_no_ratio():
    wires = run(scenario(FOUR, [0.3] * 4, seconds=5, policy={"service": "fifo"}))
    assert wires.errors("delay") == pytest.approx(-0.5, abs=0.03)
    assert wires.errors("loss") == pytest.approx(-0.5, abs=0.1)


@pytest.mark.parametrize(("interval", "windows"), [("5ms", 0.95), ("20ms", 0.85)])
def test_delay_ratios_hold_in_nearly_every_half_second(interval, windows):
    assert run(scenario(FOUR, [0.3] * 4, interval=interval)).good_windows() >= windows


@pytest.mark.parametrize("seed", [21, 22, 23])
def test_ratios_survive_an_interval_of_100_ms(seed):
    wires = run(ratio_case(seed, "100ms"))
    assert max(wires.worst("delay"), wires.worst("loss")) < 0.1


def test_ratios_hold_when_the_buffer_is_far_shorter_than_the_interval():
    loads = [(0.3, {"size": "1500B"})] * 4
    case = scenario(FOUR, loads, mbit=10_000, buffer="1ms", interval="10ms", seconds=1, control_latency="2ms")
    wires = run(case)
    assert max(wires.worst("delay"), wires.worst("loss")) < 0.1


def test_separate_groups_and_a_class_in_none_do_not_disturb_each_other():
    classes = [*chain(2, delay=3, loss=4), *chain(2, first=2, delay=0.5, loss=2), {}]
    wires = run(scenario(classes, [0.2, 0.3, 0.1, 0.3, 0.4]))
    assert max(wires.worst("delay"), wires.worst("loss")) < 0.03


def test_delay_ratios_hold_in_a_queue_that_drops_nothing():
    wires = run(scenario(chain(3, delay=2), [0.33] * 3, buffer="2000 packets", seconds=20))
    assert wires.dropped.sum() == 0
    assert wires.worst("delay") < 0.03


@pytest.mark.parametrize("kind", ["poisson", "pareto"])
def test_nothing_is_dropped_while_the_link_has_room(kind):
    classes = [
        {"max_delay": "8ms", "max_loss": "1%"},
        {"min_rate": "3Mbit"},
        *chain(2, first=2, delay=2, loss=2),
    ]
    loads = [(load, {"kind": kind}) for load in (0.1, 0.3, 0.25, 0.25)]
    assert run(scenario(classes, loads, seconds=10)).dropped.sum() == 0


@pytest.mark.parametrize(
    ("loads", "sources"),
    [
        ([0.3] * 4, [(0, (0.2, {"start": "3s"}))]),
        ([0.3] * 4, [(3, (0.3, {"stop": "3s"}))]),
        ([0.4, (0.3, {"start": "3s"}), 0.4, 0.4], []),
        ([0.4, 0.4, 0.4, (0.3, {"stop": "3s"})], []),
        ([0.2] * 4, [(index, (0.12, {"start": "3s"})) for index in range(4)]),
    ],
    ids=["a class grows", "a class shrinks", "a class starts", "a class stops", "overload begins"],
)
def test_ratios_are_back_soon_after_a_step(loads, sources):
    case = scenario(FOUR, loads, sources=sources, mbit=200, buffer="800 packets", seconds=4)
    after = run(case).between(3.2, 3.7)
    errors = np.concatenate([after.errors("delay"), after.errors("loss")])
    present = np.tile(after.offered[1:] > 0, 2)
    assert np.abs(errors[present]).max() < 0.1


@pytest.mark.parametrize("loads", [[1.0, 1.0, 1.0], [0.62, 0.31, 0.15], [0.7, 1.5, 0.3]])
def test_rate_ratios_hold_within_one_per_cent(loads):
    sizes = ["1500B", "200B", "700B"]
    wires = run(
        scenario(
            chain(3, rate=0.5), [(a, {"size": s}) for a, s in zip(loads, sizes, strict=True)], seconds=10
        )
    )
    assert wires.worst("rate") < 0.01
    assert wires.rate.sum() > 0.99


def test_a_rate_ratio_holds_beside_delay_and_loss_ratios():
    classes = [*chain(2, rate=3), *chain(2, first=2, delay=2, loss=2)]
    wires = run(scenario(classes, [0.3, 0.5, 0.3, 0.3], seconds=10))
    assert wires.worst("rate") < 0.01
    assert max(wires.worst("delay"), wires.worst("loss")) < 0.03
