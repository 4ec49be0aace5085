"""Ceilings and percentages, as a policy states them."""

import pytest

import p4qos


def load(first, second=None, **more):
    classes = {"a": {"match": {"dscp": 1}, **first}, "b": {"default": True, **(second or {})}}
    return p4qos.load_policy({"link": {"rate": "50Mbit"}, "classes": classes, **more})


def test_a_percentage_is_of_each_ports_own_link():
    policy = load({"min_rate": "10 %", "max_rate": "25%"}, ports={"3": {"link": {"rate": "8Mbit"}}})
    rates = [
        (each.classes[0].min_rate_bps, each.classes[0].max_rate_bps) for each in (policy, policy.at("s1", 3))
    ]
    assert rates == [(5e6, 12.5e6), (0.8e6, 2e6)]


@pytest.mark.parametrize(
    ("keys", "excess", "burst_bytes"),
    [
        ({}, "shaped", 12_500),
        ({"max_delay": "50ms"}, "policed", 62_500),
        ({"max_delay": "2ms"}, "policed", 10_000),
        ({"max_path_delay": "50ms"}, "policed", 62_500),
        ({"exceed": "B", "burst": "30kB"}, "moved", 30_000),
    ],
)
def test_what_becomes_of_the_excess_and_the_default_burst(keys, excess, burst_bytes):
    capped = load({"max_rate": "5Mbit", **keys}).classes[0]
    assert (capped.excess, capped.burst_bytes) == (excess, burst_bytes)


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({"max_rate": "120%"}, {}, "out of range"),
        ({"max_rate": 0}, {}, "too low"),
        ({"max_rate": 10}, {}, "no unit"),
        ({"burst": "30kB"}, {}, "no ceiling"),
        ({"exceed": "b"}, {}, "no ceiling"),
        ({"max_rate": "5Mbit", "burst": "1kB"}, {}, "cannot hold one full frame"),
        ({"max_rate": "5Mbit", "exceed": "a"}, {}, "the class itself"),
        ({"max_rate": "5Mbit", "exceed": "drop"}, {}, "no class"),
        ({"max_rate": "5Mbit", "exceed": "b"}, {"max_rate": "5Mbit", "exceed": "a"}, "meter of its own"),
        ({"max_rate": "5Mbit", "min_rate": "20%"}, {}, "more than its ceiling"),
        ({"min_rate": "3Mbit"}, {"rate": "2x a", "max_rate": "5Mbit"}, "more than its ceiling"),
    ],
)
def test_what_cannot_be_kept_is_refused(first, second, cause):
    with pytest.raises(p4qos.InputError, match=cause):
        load(first, second)


def test_a_weight_of_1_counts_only_where_it_is_stated():
    assert [load(keys).is_weighted for keys in ({}, {"weight": 1})] == [False, True]
