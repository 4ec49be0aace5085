import pytest

from support.features import Feature, Request, answer, exchange

KEPT = 0xAA00  # the preserved metadata byte, then the one that is not


def test_multicast_sends_one_copy_to_each_replica(switch):
    switch.write_multicast_group(3, [(4, 40), (5, 50)])
    copies = exchange(switch, Request(Feature.MULTICAST, 3))
    assert [(port, copy.result >> 16) for port, copy in copies] == [(4, 5 << 16 | 40), (5, 5 << 16 | 50)]
    switch.write_multicast_group(3, [])
    assert exchange(switch, Request(Feature.MULTICAST, 3)) == []


def test_an_ingress_clone_is_the_packet_as_it_came(switch):
    request = Request(Feature.CLONE, 2, x=9, rest=b"payload")
    switch.write_clone_session(2, [(6, 0)])
    assert exchange(switch, request) == [
        (6, request._replace(result=1 << 32 | KEPT)),
        (1, request._replace(x=0)),
    ]


def test_an_egress_clone_is_the_packet_as_it_leaves(switch):
    request = Request(Feature.EGRESS_CLONE, 2, x=9, rest=b"payload")
    switch.write_clone_session(2, [(6, 0)])
    leaving = request._replace(x=0)
    assert exchange(switch, request) == [(1, leaving), (6, leaving._replace(result=2 << 32 | KEPT))]


@pytest.mark.parametrize(
    ("feature", "instance_type", "x"), [(Feature.RESUBMIT, 6, 9), (Feature.RECIRCULATE, 4, 0)]
)
def test_a_second_pass_keeps_only_listed_metadata(switch, feature, instance_type, x):
    reply = answer(switch, Request(feature, x=9, rest=b"abc"))
    assert (reply.x, reply.result, reply.rest) == (x, instance_type << 32 | 35 << 16 | KEPT, b"abc")


def test_endless_recirculation_ends_in_a_drop(switch):
    assert exchange(switch, Request(Feature.FOREVER)) == []
    assert answer(switch, Request(Feature.ECHO)) == Request(Feature.ECHO)


def test_truncation_shortens_only_its_own_packet(switch):
    data = bytes(Request(Feature.TRUNCATE, 9))
    assert switch.process(7, data, wire_size=100) == [(1, data[:10], 10)]
    assert answer(switch, Request(Feature.ECHO, rest=bytes(9000))).rest == bytes(9000)


def test_exit_ends_ingress(switch):
    assert [answer(switch, Request(Feature.EXIT, small)).result for small in (0, 1)] == [1, 0]


@pytest.mark.parametrize(
    ("feature", "small", "before", "port", "after"),
    [
        (Feature.PUSH, 0, "02 05 ff", 1, "aa 02 05 ff"),
        (Feature.PUSH, 0, "02 04 07 ff", 1, "aa 02 04 ff"),
        (Feature.POP, 0, "02 05 ff", 1, "05 ff"),
        (Feature.POP, 0, "02 04 06 09", 2, "02 04 06 09"),  # the stack overflows
        (Feature.POP, 0, "02", 3, "02"),
        (Feature.INDEX, 1, "02 05", 1, "02 07"),
        (Feature.INDEX, 1, "03", 1, "03"),
        (Feature.OPTIONS, 0, "10 abcd ff", 5, "10 abcd 10 abcd ff"),
        (Feature.OPTIONS, 1, "00 ff", 1, "00 01 ff"),
        (Feature.OPTIONS, 0, "10 ab", 3, "10 ab"),
        (Feature.OPTIONS, 0, "03 ab", 2, "03 ab"),  # not whole bytes
        (Feature.OPTIONS, 0, "68" + "ab" * 13, 2, "68" + "ab" * 13),  # longer than the varbit
        (Feature.UNION, 1, "01 02", 1, "beef 02"),
        (Feature.UNION, 0, "01 02", 1, "beef"),
    ],
)
def test_stacks_varbits_and_unions_are_parsed_and_emitted(switch, feature, small, before, port, after):
    request = Request(feature, small, rest=bytes.fromhex(before))
    assert exchange(switch, request) == [(port, request._replace(rest=bytes.fromhex(after)))]


@pytest.mark.parametrize("size", [0, 1, 31])
def test_a_short_packet_reaches_ingress_with_an_error(switch, size):
    assert switch.process(7, b"\xff" * size) == [(3, b"\xff" * size, size)]


def test_a_trace_names_headers_lookups_and_metadata(switch):
    number = switch.write_entry("exact_table", {"x": 5}, "answer", {"value": 6})
    trace = switch.trace(7, bytes(Request(Feature.EXACT, wide=2**100, x=5)))
    assert [(name, fields["wide"], fields["result"]) for name, fields in trace.headers] == [
        ("request", 2**100, 0)
    ]
    assert trace.lookups == [("Choose.exact_table", number, "Choose.answer", {"value": 6})]
    assert (trace.parser_error, trace.metadata["standard_metadata.egress_spec"]) == ("NoError", 1)
    assert switch.trace(7, bytes(Request(Feature.EXACT))).lookups == [
        ("Choose.exact_table", None, "NoAction", {})
    ]
    assert switch.trace(7, bytes(Request(Feature.ECHO, x=13))).parser_error == "Unlucky"
