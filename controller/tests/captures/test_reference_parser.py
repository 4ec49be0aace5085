"""The parser that the verdicts rest on reads from a frame what the switch reads."""

import random
import struct
from dataclasses import replace

import pytest

from p4qos._control.commands import Commands
from p4qos._packets.capture import Frame
from p4qos._packets.frames import read_headers
from p4qos._pipeline import tables
from p4qos._pipeline.program import load_program
from p4qos._policy.fields import FLAGS, KEYS
from p4qos._policy.load import load_policy
from p4qos._policy.rules import Rule
from p4qos._runs.classify import Place
from p4qos._runs.idle_switch import IdleSwitch, class_lookup
from support import seeded_frames, wrapped_frames
from support.documents import with_classes


@pytest.fixture
def switch():
    policy = load_policy(with_classes(alike={"match": {"length": 0}}, rest={"default": True}))
    return IdleSwitch(policy, load_program(), Place("s1", 1, 2), protect_neighbours=False)


def rule_for(headers):
    """It takes a frame that has each of these values, and lacks what they lack."""
    fields = {"inner_is_ipv6": (int(headers.inner_version == 6), 1)} if headers.inner_version else {}
    for field in KEYS:
        value = getattr(headers, field.name)
        if field.header in FLAGS:
            fields[FLAGS[field.header]] = (int(value is not None), 1)
        if value is not None:
            family = headers.inner_version if field.is_inner else headers.version
            fields[field.name] = (value, 2 ** field.width(family) - 1)
    return Rule(headers.version or 4, tuple(fields.items()), 0, 0, "")


def is_read_alike(switch, frame):
    """None for a frame that the switch refuses."""
    ruleset = next(
        dict(each.params)["ruleset"] for each in switch.setup.writes if each.key[0] == "managed_port"
    )
    (entry,) = tables.classifier(ruleset, [rule_for(read_headers(frame, 1))], [0])
    entry = replace(entry, priority=99)  # above the policy's own
    switch.executor.write([entry])
    lookup = class_lookup(switch.trace(Frame(0, frame, len(frame))))
    switch.executor.apply(Commands(deletes=[entry]))
    return lookup and lookup[3]["traffic_class"] == 0


@pytest.mark.parametrize(
    "make",
    [lambda draw: seeded_frames.frame(draw, 2), wrapped_frames.damaged],
    ids=["any", "wrapped and damaged"],
)
def test_frames_of_every_shape_are_read_alike(switch, make):
    draw = random.Random(1)
    outcomes = {frame: is_read_alike(switch, frame) for frame in (make(draw) for _ in range(800))}
    assert [frame.hex() for frame, outcome in outcomes.items() if outcome is False] == []
    assert sum(map(bool, outcomes.values())) > 600


def test_both_stop_at_an_authentication_header(switch):
    payload = bytes([17, 4]) + bytes(22) + struct.pack("!HHHH", 5060, 5060, 8, 0)
    frame = bytes(12) + struct.pack("!HIHBB", 0x86DD, 6 << 28, len(payload), 51, 64) + bytes(32) + payload
    headers = read_headers(frame)
    assert (headers.proto, headers.dport) == (51, None)
    assert is_read_alike(switch, frame)
