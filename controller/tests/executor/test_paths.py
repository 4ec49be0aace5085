"""The limits of specialising by path: more paths than are kept, and a path too long to keep."""

import random

import pytest

from p4qos._softswitch import Switch
from support.programs import EXTRACT, program


def field(name):
    return {"type": "field", "value": ["numbers", name]}


def constant(value):
    return {"type": "hexstr", "value": hex(value)}


def operation(left, op, right):
    return {"type": "expression", "value": {"op": op, "left": left, "right": right}}


def assign(name, value, op="assign"):
    return {"op": op, "parameters": [field(name), value]}


def test_packets_that_each_take_another_path_are_all_right():
    calls = []
    for bit in range(64):
        is_set = operation(field("bits"), "&", constant(1 << bit))
        calls.append({"op": "_jump_if_zero", "parameters": [is_set, constant(len(calls) + 2)]})
        calls.append(assign("sum", operation(field("sum"), "+", constant(1 << 63 - bit))))
    switch = Switch(program([["bits", 64], ["sum", 64]], calls))
    draw = random.Random(1)
    for _ in range(5000):
        bits, start = draw.getrandbits(64), draw.getrandbits(64)
        total = (start + int(f"{bits:064b}"[::-1], 2)) % 2**64
        assert switch.process(0, bits.to_bytes(8) + start.to_bytes(8)) == [
            (0, bits.to_bytes(8) + total.to_bytes(8), 16)
        ]


@pytest.mark.parametrize(("headers", "parsed"), [(3, 3), (3000, 3000), (12_000, 10_000)])
def test_a_parser_loops_until_its_last_header_or_its_timeout(headers, parsed):
    mirror = assign("number", operation(field("number"), "^", constant(0xFFFF)), "set")
    again = {"type": "hexstr", "value": "0x01", "mask": None, "next_state": "start"}
    switch = Switch(program([["more", 8], ["number", 16]], [], [EXTRACT, mirror], [field("more")], [again]))
    packet = b"".join(bytes([n < headers]) + n.to_bytes(2) for n in range(1, headers + 1)) + b"payload"
    wanted = bytes([parsed < headers]) + (parsed ^ 0xFFFF).to_bytes(2) + packet[3 * parsed :]
    for _ in range(2):  # the second time along the path that the first has left
        assert switch.process(0, packet) == [(0, wanted, len(wanted))]
