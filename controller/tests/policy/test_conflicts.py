import re

import pytest

from p4qos._policy.load import load_policy, load_scenario
from support.documents import POLICY, refusal, saved, with_classes, with_traffic


def policy(**guarantees):
    classes = {name: {"match": {"dscp": code}} | guarantees.get(name, {}) for code, name in enumerate("abcd")}
    return with_classes(**classes, rest={"default": True})


def floor(megabits, **more):
    return {"min_rate": f"{megabits}Mbit"} | more


@pytest.mark.parametrize(
    ("guarantees", "named"),
    [
        ({"a": floor(21), "b": floor(1)}, "a: min_rate"),
        ({"a": floor(1), "b": floor(12), "c": floor(2), "d": floor(9)}, "b: min_rate, d: min_rate"),
        ({"a": floor(8), "b": {"rate": "2x a"}, "c": {"rate": "0.1x a"}}, "a: min_rate, b: rate"),
        ({"a": floor(8, rate="0.5x b")}, "a: min_rate, a: rate"),
        ({"a": {"delay": "2x b"}, "b": {"delay": "2x a"}, "c": {"delay": "2x a"}}, "a: delay, b: delay"),
        (
            {"a": {"loss": "2x b"}, "b": {"loss": "2x c"}, "c": {"loss": "1/4x a"}},
            "a: loss, b: loss, c: loss",
        ),
        ({"a": {"rate": "2x a"}}, "a: rate"),
        ({"a": {"delay": "2x b"}, "b": {"rate": "2x a", "loss": "2x a"}}, "a: delay, b: rate"),
        ({"b": {"delay": "2x a"}, "c": {"delay": "2x b", "rate": "2x a"}}, "b: delay, c: delay, c: rate"),
        ({"a": floor(12), "b": floor(12), "c": {"max_delay": "600us"}}, "c: max_delay"),
    ],
)
def test_the_fewest_guarantees_in_conflict_are_named(guarantees, named):
    cause = refusal(load_policy, policy(**guarantees)).cause
    assert ", ".join(re.findall(r"(?m)^ +(\w+: \w+)", cause)) == named


@pytest.mark.parametrize(
    "guarantees",
    [
        {"a": floor(12), "b": floor(7.9), "c": {"max_delay": "606us"}},
        {"a": floor(6), "b": floor(12, rate="2x a")},
        {"a": {"delay": "2x b"}, "b": {"loss": "2x a"}, "c": {"rate": "2x a"}},
    ],
)
def test_what_can_hold_is_accepted_in_silence(guarantees):
    assert load_policy(policy(**guarantees)).notes == ()


def test_a_conflict_at_one_port_names_the_port_and_the_line(tmp_path):
    error = refusal(load_policy, saved(tmp_path, POLICY + "ports: {s2:3: {link: {rate: 5Mbit}}}"))
    assert error.line == 8
    assert "s2:3" in error.cause


def test_a_scenario_is_refused_for_its_policy_under_any_service():
    scenario = with_traffic({"kind": "tcp"}, policy=policy(a=floor(21)))
    assert "never hold" in refusal(load_scenario, scenario, ["policy.service=fifo"]).cause


@pytest.mark.parametrize(
    ("guarantees", "warning"),
    [
        ({"a": floor(20)}, "may get nothing"),
        ({"b": {"loss": "2x a", "rate": "2x a"}}, "only at some loads"),
        ({"a": {"max_loss": 0}, "b": {"loss": "2x a"}}, "may lose nothing"),
        ({"b": {"max_delay": "8ms", "delay": "4x a"}}, "5 frame times"),
        ({"a": {"precedences": {"af11": "50%"}}}, "never matches DSCP 10"),
        ({"a": {"match": {"tos": 46}}}, "did you mean `dscp: 46`"),
    ],
)
def test_what_is_unlikely_to_be_meant_gets_a_warning(guarantees, warning):
    assert warning in load_policy(policy(**guarantees)).notes[0]


@pytest.mark.parametrize(
    ("first", "second", "last", "takers"),
    [
        ({"dscp": "40-47"}, {"dscp": 1}, {"dscp": "ef", "dport": 80}, "'first'"),
        ({"dport": "0-99"}, {"dport": "100-200"}, {"dport": "50-150"}, "'first', 'second'"),
        ({"proto": "tcp"}, {"proto": "udp"}, {"sport": 53}, "'first', 'second'"),
        ({"src": "0.0.0.0/0"}, {"dst": "::/0"}, {"dscp": "ef"}, "'first', 'second'"),
        ({"dport": "0-99"}, {"dport": "101-200"}, {"dport": "50-150"}, None),
        ({"src": "0.0.0.0/0"}, {"dst": "::/0"}, {"vlan": 5}, None),  # frames that are not IP
        ({"dport": "0-65535"}, {"dscp": 1}, {"proto": "udp"}, None),  # later fragments
    ],
)
def test_a_shadowed_class_gets_a_warning(first, second, last, takers):
    classes = {"first": {"match": first}, "second": {"match": second}, "last": {"match": last}}
    notes = load_policy(with_classes(**classes, rest={"default": True})).notes
    assert [re.search(r"'last' is shadowed.*goes to (.*);", note)[1] for note in notes] == [takers] * bool(
        takers
    )
