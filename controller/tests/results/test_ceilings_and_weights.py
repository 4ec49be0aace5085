"""The judges of ceilings and weights, on made-up packets."""

from dataclasses import replace

import numpy as np
import pytest

from p4qos._control.witness import DROPPED, SENT
from support.recorded import Bench, stream

MBIT = 1250  # frames of 1000 B in the ten judged seconds


def verdicts(results, kind):
    return {each["class"]: each["verdict"] for each in results.summary["guarantees"] if each["kind"] == kind}


@pytest.mark.parametrize(("mbit", "verdict"), [(5, "not_exercised"), (10.15, "pass"), (10.3, "fail")])
def test_a_ceiling_allows_2_percent(mbit, verdict):
    results = Bench({"max_rate": "10Mbit"}).finish(stream(0, round(mbit * MBIT)))
    assert verdicts(results, "max_rate") == {"a": verdict}


def test_an_idle_spell_is_no_licence_for_a_flood():
    results = Bench({"max_rate": "10Mbit"}).finish(stream(0, 2500, start_s=4, stop_s=5))
    (ceiling,) = results.summary["guarantees"]
    assert (ceiling["verdict"], ceiling["failed_s"], ceiling["measured"]) == ("fail", [[4, 5]], 20e6)


@pytest.mark.parametrize(("burst", "verdict"), [("1.3MB", "pass"), ("1.2MB", "fail")])
def test_the_burst_is_allowed_once(burst, verdict):
    results = Bench({"max_rate": "10Mbit", "burst": burst}).finish(stream(0, 2500, start_s=4, stop_s=5))
    assert verdicts(results, "max_rate") == {"a": verdict}


POLICED = {"max_rate": "10Mbit", "max_delay": "5ms", "max_loss": "1%"}


@pytest.mark.parametrize(("one_in", "verdict"), [(2, "pass"), (3, "fail")])
def test_a_drop_is_policed_only_if_the_bucket_had_no_room_for_it(one_in, verdict):
    offered = stream(0, 20 * MBIT)
    sent = (np.arange(20 * MBIT) % one_in == 0) | (offered.arrival_s < 1.04)
    packets = replace(offered, fate=np.where(sent, SENT, DROPPED).astype(np.uint8))
    results = Bench(POLICED).finish(packets)
    assert verdicts(results, "max_loss") == {"a": verdict}
    assert results.summary["classes"]["a"]["policed_packets"] == pytest.approx(10 * MBIT, rel=0.01)


def test_a_packet_that_was_moved_within_the_ceiling_is_still_held_to_its_bound():
    late = stream(0, 5 * MBIT, 0.05)
    results = Bench(POLICED | {"exceed": "c"}).finish(replace(late, moved=~late.moved))
    assert verdicts(results, "max_delay") == {"a": "fail"}


def flood(index, sent_mbit, **times):
    return stream(index, 100 * MBIT, drops=round((100 - sent_mbit) * MBIT), **times)


@pytest.mark.parametrize(
    ("a", "b", "expected"), [(75, 25, "pass pass"), (73, 27, "pass fail"), (60, 25, "fail pass")]
)
def test_a_share_is_within_5_percent(a, b, expected):
    results = Bench({"weight": 3}).finish(flood(0, a), flood(1, b))
    assert list(verdicts(results, "weight").values()) == [*expected.split(), "not_exercised"]


def test_a_small_share_may_be_off_by_half_a_percent_of_the_link():
    results = Bench({"weight": 99}).finish(flood(0, 98.6), flood(1, 1.4))
    assert verdicts(results, "weight")["b"] == "pass"


def test_a_class_under_its_share_leaves_the_rest_and_a_floor_outranks_a_weight():
    streams = stream(0, 20 * MBIT), flood(1, 50), flood(2, 30)
    results = Bench({"weight": 3}, {"min_rate": "50%"}).finish(*streams)
    assert verdicts(results, "weight") == {"a": "not_exercised", "b": "pass", "c": "pass"}


def test_what_a_class_leaves_in_its_pauses_is_not_held_against_another():
    bursts = [stream(0, 5000, drops=2750, start_s=s, stop_s=s + 0.2) for s in np.arange(1, 11, 0.5)]
    results = Bench({"weight": 9}).finish(*bursts, flood(1, 64))
    assert verdicts(results, "weight")["b"] == "pass"
