from dataclasses import fields, replace

import numpy as np
import pytest

from p4qos._laws import law_for
from p4qos._laws.base import Sample
from p4qos._laws.marking.forecast import Flows
from p4qos._laws.marking.marker import Marker
from support.watched import policy

AIM_BYTES = 0.25 * 150e3
LINK = 10e6 / 8
TWO = {"gold": {"match": {"dscp": 1}}, "bulk": {"default": True}}


def flows(windows, **columns):
    """Windows in packets of 500 bytes. Every round of 0.1 s has just begun."""
    standing = {
        "traffic_class": 0,
        "round_start_s": 10.0,
        "rtt_s": 0.1,
        "packet_bytes": 500,
        "growth_bytes": 500,
    }
    standing |= {
        "window_bytes": np.array(windows) * 500,
        "signal_s": -np.inf,
        "cut_bytes": 0,
        "heeds_marks": 1,
    }
    return Flows(**{name: np.ones(len(windows)) * value for name, value in (standing | columns).items()})


def marked(flows, backlog, *, sent=(LINK,), delay_s=0.0, correction=None, **settings):
    chosen = policy(marking="reference" if correction is None else "heuristic", **settings)
    zeros = {field.name: np.zeros(len(sent)) for field in fields(Sample) if field.type == "Floats"}
    sent = np.array(sent) * 100
    sample = replace(
        Sample(10.0, 100.0, **zeros),
        backlog_bytes=np.atleast_1d(backlog),
        sent_bytes=sent,
        sent_packets=sent / 500,
        delay_sum_s=sent / 500 * delay_s,
    )
    return Marker(chosen).step(sample, law_for(chosen)(chosen).standing, flows, correction)


@pytest.mark.parametrize("buffer", ["150kB", "300 packets"])
@pytest.mark.parametrize(
    ("excess", "chosen"), [(-500, []), (10_000, [1]), (11_500, [1, 2]), (1e5, [1, 2, 0])]
)
def test_the_reference_marks_the_fewest_of_the_largest(excess, chosen, buffer):
    link = {"rate": "10Mbit", "buffer": buffer}
    assert marked(flows([10, 40, 20]), AIM_BYTES - 1500 + excess, link=link) == chosen


def test_the_heuristic_counts_marks_by_the_mean_window_and_scales_the_growth():
    ten = flows([10] * 9 + [110])  # the mean is 20, so a mark gains 5,500 bytes
    assert len(marked(ten, AIM_BYTES - 5000 + 12_000, correction=1.0)) == 3
    assert marked(ten, AIM_BYTES - 6000, correction=1.0) == []
    assert marked(ten, AIM_BYTES - 6000, correction=1.5) == [9]


def test_a_mark_that_is_under_way_counts_and_is_not_repeated():
    under_way = {"signal_s": [9.95, -np.inf], "cut_bytes": [10_000, 0]}
    assert marked(flows([20, 10], **under_way), AIM_BYTES + 8000) == []
    assert marked(flows([20, 10], **under_way), AIM_BYTES + 50_000) == [1]


def test_silent_flows_and_those_that_ignore_marks_are_passed_over():
    three = flows([80, 60, 20], round_start_s=[9.0, 10, 10], heeds_marks=[1, 0, 1])
    assert marked(three, AIM_BYTES + 1000) == [2]


def test_growth_into_an_idle_link_is_left_alone():
    doubling = flows([100], growth_bytes=50_000)
    assert (marked(doubling, 0, sent=[LINK / 2]), marked(doubling, 0)) == ([], [0])


def test_a_delay_bound_has_only_its_own_class_marked():
    classes = TWO | {"gold": {"match": {"dscp": 1}, "max_delay": "10ms"}}
    both = flows([20, 80], traffic_class=[0, 1])
    case = {"sent": [LINK * 0.99, LINK * 0.01], "delay_s": 0.006, "classes": classes}
    assert marked(both, [8000, 0], service="guarantees", **case) == [0]
    assert marked(both, [3000, 0], service="guarantees", **case) == []
    assert marked(both, [8000, 0], service="fifo", **case) == []


def test_a_flood_that_ignores_marks_cannot_have_a_floor_marked_away():
    classes = TWO | {"gold": {"match": {"dscp": 1}, "min_rate": "6Mbit"}}
    case = {"service": "guarantees", "classes": classes}
    gold = flows([30] * 5)
    assert marked(gold, [10_000, 110_000], sent=[LINK * 0.62, LINK * 0.38], **case) == []
    assert len(marked(gold, [10_000, 110_000], sent=[LINK * 0.74, LINK * 0.26], **case)) == 2


def test_the_target_is_a_setting():
    three = flows([10, 40, 20])
    assert marked(three, 70e3, marker={"target": "50%"}) == []
    assert marked(three, 80e3, marker={"target": "50%"}) == [1]


def test_as_published_each_next_window_counts_whole_against_all_that_the_link_sends():
    settings = {"marker": {"target": "100%", "forecast": "windows"}}
    room = 150e3 + 0.1 * LINK - 500 * (201 + 301)
    assert marked(flows([200, 300]), room - 1000, **settings) == []
    assert marked(flows([200, 300]), room + 1000, **settings) == [1]
