"""From a policy to the tc lines of Linux's own queues."""

import pytest

from p4qos import load_policy
from p4qos._errors import InputError
from p4qos._laws.qdiscs import tree_for
from p4qos._linux import tc

DEFAULT = {"rest": {"default": True}}
LINK = [
    "qdisc add dev D root handle 1: htb default 1",
    "class add dev D parent 1: classid 1:1 htb rate 20mbit burst 1250 cburst 1250 quantum 1514",
]


@pytest.fixture(autouse=True)
def without_tc(monkeypatch):
    monkeypatch.setattr(tc, "run_tc", lambda commands: "")


def policy(service, classes=None, *settings):
    named = {
        name: {"match": {"dscp": at + 1}} | each for at, (name, each) in enumerate((classes or {}).items())
    }
    link = {"rate": "20Mbit", "buffer": "200 packets"}
    return load_policy({"link": link, "service": service, "classes": named | DEFAULT}, settings)


def lines(chosen, installed=None):
    return [command for command, _ in (installed or tc.Installed("D")).bring_to(tree_for(chosen).nodes)]


def hfsc(chosen):
    """By class, its curves and its queue."""
    nodes = tree_for(chosen).nodes[3:]
    pairs = zip(nodes[::2], nodes[1::2], strict=True)
    return {own.remark: (own.settings.removeprefix("hfsc "), leaf.settings) for own, leaf in pairs}


@pytest.mark.parametrize(
    ("service", "settings", "queue"),
    [
        ("linux-codel", [], "codel limit 200 target 5ms interval 100ms ecn"),
        (
            "linux-codel",
            ["codel={target: 2.5ms, interval: 30ms, ecn: false}", "link.buffer=50ms"],
            "codel limit 83 target 2500us interval 30ms noecn",
        ),
        ("linux-pie", [], "pie limit 200 target 15ms tupdate 15ms ecn"),
        (
            "linux-pie",
            ["pie={target: 20ms, update: 30ms, ecn: false}"],
            "pie limit 200 target 20ms tupdate 30ms noecn",
        ),
        (
            "linux-fq-codel",
            [],
            "fq_codel limit 200 memory_limit 33554432 target 5ms interval 100ms quantum 610 drop_batch 1 ecn",
        ),
    ],
)
def test_one_queue_stands_behind_the_link(service, settings, queue):
    chosen = policy(service, None, *settings)
    assert lines(chosen) == [*LINK, f"qdisc add dev D parent 1:1 handle 2: {queue}"]
    assert not chosen.notes


def test_on_a_slow_link_fq_codel_aims_at_one_and_a_half_frames():
    assert lines(policy("linux-fq-codel", None, "link={rate: 1Mbit, buffer: 32kB}"))[-1].endswith(
        "limit 500 memory_limit 50688 target 18168us interval 113168us quantum 300 drop_batch 1 ecn"
    )


@pytest.mark.parametrize(
    ("framing", "table", "rate", "cake"),
    [
        ("ethernet", "24 linklayer ethernet mpu 84 mtu 16383 tsize 16384", "20mbit", "38 mpu 84 noatm"),
        ("bridged-llcsnap", "18 linklayer atm mpu 0 mtu 16383 tsize 16384", "20mbit", "32 mpu 0 atm"),
        ("pppoa-vcmux", "-4 linklayer atm mpu 0 mtu 16383 tsize 16384", "20mbit", "10 mpu 0 atm"),
        ("pppoe-ptm", "17 linklayer ethernet", "19692308bit", "30 mpu 0 ptm"),
    ],
)
def test_the_link_charges_its_framing(framing, table, rate, cake):
    root, link, _ = lines(policy("linux-fq-codel", None, f"link.framing={framing}"))
    assert root == f"qdisc add dev D root handle 1: stab overhead {table} htb default 1"
    assert f" htb rate {rate} " in link
    assert lines(policy("linux-cake", None, f"link.framing={framing}")) == [
        f"qdisc add dev D root handle 1: cake bandwidth 20mbit besteffort overhead {cake} memlimit 460800"
    ]


def test_cake_refuses_an_overhead_that_it_cannot_be_told():
    assert lines(policy("linux-cake", None, "link.overhead=242B"))
    with pytest.raises(InputError, match="up to 242 B"):
        policy("linux-cake", None, "link.overhead=243B")


@pytest.mark.parametrize(
    ("classes", "mode", "tins"),
    [
        ({"a": {"max_delay": "9ms"}}, "diffserv3", [3, 2]),
        ({"a": {"max_loss": "1%"}, "b": {"weight": 0.25}, "c": {"weight": 0.5}}, "diffserv3", [3, 1, 2, 2]),
        ({"a": {"max_delay": "9ms"}, "b": {"min_rate": "10%"}}, "diffserv4", [4, 3, 2]),
        ({"a": {"min_rate": "40%"}, "b": {"min_rate": "20%"}}, "diffserv4", [3, 4, 2]),
        ({"a": {"min_rate": "70%"}}, "diffserv3", [2, 1]),
        (
            {"a": {"max_delay": "20ms", "max_rate": "15%"}, "b": {"max_delay": "9ms", "max_rate": "15%"}},
            "diffserv4",
            [3, 4, 2],
        ),
    ],
)
def test_cake_has_the_fewest_tins_that_suit_the_promises(classes, mode, tins):
    tree = tree_for(policy("linux-cake", classes))
    assert f" {mode} " in tree.nodes[0].settings
    assert list(tree.priorities) == [0x10000 + tin for tin in tins]


def test_the_remark_names_cakes_tins():
    assert tree_for(load_policy("wan-edge", ["service=linux-cake"])).nodes[0].remark == (
        "voice tin: voice; video tin: conferencing, control, signalling, streaming; "
        "best effort tin: critical, rest; bulk tin: scavenger; the switch polices voice, conferencing"
    )


def test_hfsc_has_a_curve_for_each_bound_floor_weight_and_ceiling():
    classes = {
        "calls": {"max_delay": "10ms", "max_rate": "2Mbit", "burst": "5kB"},
        "video": {"min_rate": "6Mbit", "weight": 2},
        "backup": {"max_rate": "4Mbit"},
    }
    chosen = policy("linux-hfsc", classes, "link.buffer=100ms")
    leaf = "fq_codel limit 3906 memory_limit 382464 target 25ms interval 120ms quantum 300 drop_batch 1 ecn"
    assert lines(chosen) == [
        *LINK,
        "qdisc add dev D parent 1:1 handle 2: hfsc",
        "class add dev D parent 2: classid 2:501 hfsc rt m1 8mbit d 5ms m2 2mbit ls m2 4mbit",
        "qdisc add dev D parent 2:501 bfifo limit 6099",
        "class add dev D parent 2: classid 2:102 hfsc rt m1 0 d 5ms m2 6mbit ls m2 8mbit",
        f"qdisc add dev D parent 2:102 {leaf}",
        "class add dev D parent 2: classid 2:203 hfsc ls m2 4mbit ul m2 4mbit",
        f"qdisc add dev D parent 2:203 {leaf}",
        "class add dev D parent 2: classid 2:4 hfsc ls m2 4mbit",
        f"qdisc add dev D parent 2:4 {leaf}",
    ]
    assert tree_for(chosen).priorities == (0x20501, 0x20102, 0x20203, 0x20004)


def test_hfsc_gives_a_bound_without_a_ceiling_most_of_what_the_floors_leave():
    classes = {"a": {"max_delay": "8ms", "max_loss": "1%"}, "b": {"min_rate": "10Mbit"}, "c": {}}
    assert hfsc(policy("linux-hfsc", classes))["a"] == ("rt m2 9mbit ls m2 5mbit", "bfifo limit 302800")
    assert hfsc(policy("linux-hfsc", classes, "relax=[loss, delay]"))["a"][1] == "bfifo limit 8319"
    weighted = policy("linux-hfsc", classes, "classes.c.weight=2")
    assert hfsc(weighted)["a"][0] == "rt m1 9mbit d 8ms m2 4mbit ls m2 4mbit"


def test_hfsc_turns_rate_ratios_into_shares_and_delay_ratios_into_lengths():
    found = hfsc(policy("linux-hfsc", {"a": {"rate": "3x b"}, "b": {}, "c": {"delay": "3x rest"}}))
    assert [found[name][0] for name in "abc"] == ["ls m2 7500kbit", "ls m2 2500kbit", "ls m2 5mbit"]
    assert (found["c"][1], found["rest"][1]) == ("bfifo limit 227100", "bfifo limit 75700")


def test_a_change_touches_only_what_differs_and_a_class_with_other_curves_is_new():
    installed = tc.Installed("D")
    lines(policy("linux-hfsc", {"a": {"max_rate": "4Mbit"}}), installed)
    assert lines(policy("linux-hfsc", {"a": {"max_rate": "5Mbit"}}, "link.overhead=4B"), installed)[::2][
        :2
    ] == [
        "qdisc change dev D root handle 1: stab overhead 4 linklayer ethernet",
        "class change dev D parent 2: classid 2:201 hfsc ls m2 10mbit ul m2 5mbit",
    ]
    added, leaf = lines(policy("linux-hfsc", {"a": {}}, "link.overhead=4B"), installed)
    assert added == "class add dev D parent 2: classid 2:1 hfsc ls m2 10mbit"
    assert leaf.startswith("qdisc add dev D parent 2:1 fq_codel ")
    unframed = lines(policy("linux-hfsc", {"a": {}}), installed)[0]
    assert unframed.endswith("stab overhead 0 linklayer ethernet")  # tc refuses a table that says nothing
