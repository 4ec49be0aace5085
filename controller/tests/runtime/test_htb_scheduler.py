"""The kernel's queues serve frames as the scheduler model says."""

import numpy as np
import pytest

from p4qos._control.commands import QueueSetting
from p4qos._pipeline.wire import NEIGHBOUR_QUEUE
from p4qos._policy.framing import PRESETS
from support.htb_rig import htb_rig
from support.isolated import isolated

pytestmark = pytest.mark.realtime

LINK_BPS = 10e6
FRAME_S = 8 * 1500 / LINK_BPS


@pytest.fixture(scope="module")
def rig():
    with isolated(htb_rig) as made:
        yield made


def queue(number, *, priority=0, assured=0.0, share=1.0):
    return QueueSetting(number, priority, assured * LINK_BPS, 6000, share * LINK_BPS)


def shared(weights):
    return [queue(number, share=weight) for number, weight in enumerate(weights)]


@pytest.mark.parametrize(
    ("rate_bps", "sizes"), [(1e6, (64, 64, 64)), (5e6, (512, 512, 512)), (2e6, (64, 512, 1500))]
)
def test_saturated_queues_together_get_the_link_rate_in_frame_bytes(rig, rate_bps, sizes):
    left = rig.run(0.6, rate_bps, shared([1, 1, 1]), dict(enumerate(sizes)))
    assert left.steady_rate_bps() == pytest.approx(rate_bps, rel=0.02)
    assert left.lost == 0


@pytest.mark.parametrize(
    ("preset", "size", "charged"),
    [("bridged-llcsnap", 64, 106), ("pppoe-ptm", 1500, 1540), ("ethernet", 42, 84)],
)
def test_the_link_charges_its_framing_also_after_a_change_of_it(rig, preset, size, charged):
    rate_bps = 8 * charged * 1000
    left = rig.run(0.5, rate_bps, shared([1]), {0: size}, framing=PRESETS[preset])
    assert left.steady_rate_bps() == pytest.approx(8 * size * 1000, rel=0.02)


def test_assured_rates_cannot_exceed_the_link(rig):
    left = rig.run(0.5, LINK_BPS, [queue(0, assured=0.9), queue(1, assured=0.9)], {0: 1500, 1: 1500})
    assert left.rate_bps() < 1.01 * LINK_BPS


def test_shares_count_bytes_and_an_idle_queue_gives_its_own_to_the_others(rig):
    left = rig.run(1.0, LINK_BPS, shared([4, 2, 1, 5]), {0: 1500, 1: 512, 2: 1000})
    assert left.shares(3) == pytest.approx(np.array([4, 2, 1]) / 7, abs=0.02)


def test_steady_shares_may_be_far_apart(rig):
    left = rig.run(0.8, LINK_BPS, shared([50, 1]), {0: 1500, 1: 1500})
    assert 0.01 < left.shares(2)[1] < 0.04


def test_shares_that_change_every_interval_are_met_on_average(rig):
    weights = np.array([3, 2, 1]) * np.random.default_rng(1).uniform(0.6, 1.4, (300, 3))
    weights /= weights.sum(axis=1, keepdims=True)
    left = rig.run(1.5, LINK_BPS, [shared(row) for row in weights], {0: 1500, 1: 512, 2: 1000})
    assert left.shares(3) == pytest.approx(weights.mean(axis=0), abs=0.04)


def test_an_assured_rate_comes_before_a_better_priority(rig):
    left = rig.run(1.0, LINK_BPS, [queue(0), queue(1, priority=1, assured=0.3)], {0: 1500, 1: 1500})
    assert left.shares(2) == pytest.approx([0.7, 0.3], abs=0.04)


def test_a_better_priority_takes_all_it_wants(rig):
    settings = [queue(number, priority=7 - number) for number in range(8)]
    left = rig.run(0.6, LINK_BPS, settings, {6: 1500, 7: 1500})
    assert left.shares(8)[7] > 0.9


@pytest.mark.parametrize("better", [2, 3, 14])
def test_of_sixteen_priorities_each_comes_before_the_next(rig, better):
    settings = [queue(number, priority=number) for number in range(16)]
    left = rig.run(0.4, LINK_BPS, settings, {better: 1500, better + 1: 1500})
    assert left.shares(16)[better] > 0.95


@pytest.mark.parametrize("urgent", [0, NEIGHBOUR_QUEUE])
def test_the_top_priority_and_arp_wait_for_one_frame_only(rig, urgent):
    settings = [queue(0, assured=0.5), queue(1, priority=1, assured=0.4), queue(2, priority=1)]
    left = rig.run(0.6, LINK_BPS, settings, {1: 1500, 2: 1500}, trickle={urgent: 200})
    assert np.quantile(left.wait_s[left.queue == urgent], 0.75) < 1.5 * FRAME_S
    assert np.median(left.wait_s[left.queue == 2]) > 20 * FRAME_S


def test_a_new_priority_applies_to_a_queue_that_never_empties_and_strands_nothing(rig):
    before, after = [queue(0), queue(1, priority=1)], [queue(0, priority=1), queue(1)]
    left = rig.run(2.4, LINK_BPS, [before] * 40 + [after] * 440, {0: 1500, 1: 1500})
    assert np.mean(left.queue[-200:] == 1) > 0.8
    assert left.lost == 0


def test_a_new_controller_finds_the_queues_and_keeps_their_packets(rig):
    left = rig.run(0.4, LINK_BPS, shared([1, 1]), {0: 1500, 1: 1500}, restart_at_tick=40)
    assert left.lost == 0


def test_only_the_queues_that_changed_are_sent_and_in_one_batch(rig):
    first = shared([4, 2, 2, 2])
    floors = [[queue(0, assured=0.2), queue(1, assured=part)] for part in (0.3, 0.4)]
    assert rig.batches(LINK_BPS, [first, first])[1:] == []
    assert rig.batches(LINK_BPS, floors)[1:] == [1]


def test_a_missing_device_is_named_with_the_fix(rig):
    message = rig.failure("s9-q9")
    assert "s9-q9" in message
    assert "p4qos loop up" in message


def test_queues_that_were_removed_are_an_error_and_not_ignored(rig):
    assert "cannot set the queues on gone" in rig.failure("gone", make_and_remove=True)
