import random

import pytest

from p4qos._softswitch import ExecutorError
from support.features import Feature, Request, answer, exchange


def test_an_entry_is_inserted_replaced_and_deleted(switch):
    request = Request(Feature.EXACT, x=5)
    number = switch.write_entry("exact_table", {"x": 5}, "answer", {"value": 2**64 - 1})
    assert exchange(switch, request) == [(1, request._replace(result=2**64 - 1))]
    assert switch.write_entry("exact_table", {"x": 5}, "widen", {"value": 2**127 + 1}) == number
    assert exchange(switch, request) == [(1, request._replace(wide=2**127 + 1))]
    assert switch.delete_entry("exact_table", {"x": 5})
    assert exchange(switch, request) == [(2, request)]
    assert not switch.delete_entry("exact_table", {"x": 5})


def test_a_written_default_is_still_a_miss_and_can_be_reset(switch):
    request = Request(Feature.EXACT)
    switch.write_default("exact_table", "answer", {"value": 9})
    assert exchange(switch, request) == [(2, request._replace(result=9))]
    switch.write_default("exact_table", None, {})
    assert exchange(switch, request) == [(2, request)]


def test_a_table_holds_as_many_entries_as_it_declares(switch):
    for x in range(100, 400):
        switch.write_entry("exact_table", {"x": x}, "answer", {"value": x})
    with pytest.raises(ExecutorError, match="room for only 300"):
        switch.write_entry("exact_table", {"x": 1}, "NoAction", {})
    assert all(answer(switch, Request(Feature.EXACT, x=x)).result == x for x in range(100, 400))


def test_the_longest_prefix_wins(switch):
    address = 2**128 - 1
    for length in (64, 0, 128, 3, 65, 127):
        switch.write_entry("lpm_table", {"wide": (address, length)}, "answer", {"value": length})
    for shared, length in [(0, 0), (3, 3), (63, 3), (64, 64), (65, 65), (127, 127), (128, 128)]:
        assert answer(switch, Request(Feature.LPM, wide=address ^ (2**127 >> shared))).result == length


@pytest.mark.parametrize("short", [False, True], ids=["whole key", "a start that is remembered"])
def test_ternary_lookups_agree_with_a_linear_search_while_entries_come_and_go(switch, short):
    draw = random.Random(1)
    bits = {"wide": (0, 63, 64, 127), "x": (0, 31), "result": (0, 63)}
    bits = {"wide": bits["wide"]} if short else bits

    def sparse(field):
        return sum(draw.getrandbits(1) << bit for bit in bits[field])

    def matches(match, request):
        low, high = match["small"]
        masked = all((getattr(request, field) ^ match[field][0]) & match[field][1] == 0 for field in bits)
        return masked and low <= request.small <= high and match.get("flags", request.flags) == request.flags

    rules, outcomes = {}, set()
    for priority in draw.sample(range(1, 1000), 300):
        match = {field: (sparse(field), sparse(field)) for field in bits}
        match["small"] = tuple(sorted(draw.choices(range(8), k=2)))
        if draw.random() < 0.5 and not short:
            match["flags"] = draw.randrange(2)
        rules[priority] = match
        switch.write_entry("ternary_table", match, "answer", {"value": priority}, priority)
        if draw.random() < 0.4:
            gone = draw.choice(list(rules))
            assert switch.delete_entry("ternary_table", rules.pop(gone), gone)
        for _ in range(5):
            fields = {field: sparse(field) for field in bits}
            request = Request(Feature.TERNARY, draw.randrange(8), draw.randrange(2), **fields)
            best = sorted(rank for rank, rule in rules.items() if matches(rule, request))[-1:]
            assert [reply.result for _, reply in exchange(switch, request)] == best
            outcomes.add(tuple(best))
    assert () in outcomes
    assert len(outcomes) > 50


def test_the_first_constant_entry_that_matches_wins(switch):
    assert [answer(switch, Request(Feature.FIXED, small)).result for small in range(4)] == [3, 1, 2, 1]


@pytest.mark.parametrize(
    ("table", "match", "action", "params", "complaint"),
    [
        ("absent", {}, "answer", {}, "no table named 'absent'"),
        ("exact_table", {}, "NoAction", {}, "exact value is needed for 'hdr.request.x'"),
        ("exact_table", {"y": 1}, "NoAction", {}, "no key field named 'y'"),
        ("exact_table", {"x": 2**32}, "NoAction", {}, "wider than the 32 bits"),
        ("exact_table", {"x": -1}, "NoAction", {}, "0 or more, not -1"),
        ("exact_table", {"x": 1}, "absent", {}, "no action named 'absent'"),
        ("exact_table", {"x": 1}, "answer", {}, "no value for the parameter 'value'"),
        ("exact_table", {"x": 1}, "NoAction", {"value": 1}, "too many parameters"),
        ("lpm_table", {"wide": (0, 129)}, "NoAction", {}, "prefix is longer"),
        ("fixed_table", {"small": 1}, "answer", {"value": 1}, "fixes the entries"),
    ],
)
def test_a_bad_entry_is_refused_by_name(switch, table, match, action, params, complaint):
    with pytest.raises(ExecutorError, match=complaint):
        switch.write_entry(table, match, action, params)
    assert exchange(switch, Request(Feature.EXACT, x=1))[0][0] == 2


def test_a_direct_counter_and_meter_belong_to_their_entry(switch):
    for x in (1, 2):
        switch.write_entry("exact_table", {"x": x}, "colour", {})
    switch.write_direct_meter("exact_table", {"x": 1}, 0, (0, 1, 0, 2))
    assert [answer(switch, Request(Feature.EXACT, x=x)).result for x in (1, 2, 1, 1)] == [0, 0, 1, 2]
    assert switch.read_direct_counter("exact_table", {"x": 1}) == (3, 96)
    assert switch.read_direct_counter("exact_table", {"x": 2}) == (1, 32)
