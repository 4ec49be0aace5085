import ipaddress
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from p4qos._policy.altq.convert import import_altq
from p4qos._policy.classify import Headers, classify
from p4qos._policy.load import load_policy
from p4qos._policy.model import Link, Ratio
from support.documents import refusal, saved, seeded

ALTQ = """\
# Three classes in a chain, after one with bounds.
interface fxp0 bandwidth 45M qlimit 100 jobs
class jobs fxp0 high NULL priority 0 adc 2000 rdc -1 alc 0.005 rlc -1 arc 1500K
class jobs fxp0 low NULL priority 3 default adc -1 rdc 9 alc -1 rlc 9 arc -1
class jobs fxp0 one NULL priority 1 rdc 2 rlc 4
class jobs fxp0 two NULL priority 2 \\
    rdc 3 rlc 5  # continued
filter fxp0 high 0 0 0 0 0 tos 0xb8 tosmask 0xfc
filter6 fxp0 high ::/0 0 0 0 0 tclass 0xb8 tclassmask 0xfc
filter fxp0 one name web ruleno 1 10.0.4.0 netmask 0xffffff00 http 10.0.1.1 1024 tcp
filter6 fxp0 two ruleno 2 2001:db8::/32 0 0 0 17
"""


def imported(folder, text, interface=None):
    result = import_altq(saved(folder, text, "altq.conf"), interface)
    return load_policy(saved(folder, result.text)), result.losses


def packet(dst, dport=0, src="10.0.1.1", sport=1024, proto=6, dscp=0):
    source, destination = ipaddress.ip_address(src), ipaddress.ip_address(dst)
    ports = (sport, dport) if proto in (6, 17) else (None, None)
    return Headers(destination.version, dscp, proto, int(source), int(destination), *ports)


def class_of(policy, headers):
    return policy.names[classify(policy, headers).class_index]


def test_guarantees_move_to_the_class_that_they_bind(tmp_path):
    policy, losses = imported(tmp_path, ALTQ)
    high, one, two, low = (policy.classes[policy.names.index(name)] for name in ("high", "one", "two", "low"))
    assert policy.link == Link(45e6, 100, "packets")
    assert (high.max_delay_s, high.max_loss, high.min_rate_bps) == (0.002, 0.005, 1.5e6)
    assert (one.delay, two.delay, low.delay) == (None, Ratio(2, "one"), Ratio(3, "two"))
    assert (one.loss, two.loss, low.loss) == (None, Ratio(4, "one"), Ratio(5, "two"))
    assert (low.default, len(high.matches), losses) == (True, 1, ())


def test_the_destination_comes_first_and_the_larger_ruleno_wins(tmp_path):
    policy, _ = imported(tmp_path, ALTQ)
    assert class_of(policy, packet("10.0.4.9", 80, dscp=46)) == "one"
    assert class_of(policy, packet("10.0.5.9", 80, dscp=46)) == "high"
    assert class_of(policy, packet("10.0.1.1", 1024, src="10.0.4.9", sport=80)) == "low"
    assert class_of(policy, packet("2001:db8::1", src="fd00::1", proto=17)) == "two"


@pytest.mark.parametrize(
    ("line", "dst", "codes"),
    [
        ("filter fxp0 a 0 0 0 0 6 tos 0 tosmask 0xfc", "10.0.0.9", range(64)),
        ("filter fxp0 a 0 0 0 0 6 tos 0 tosmask 0x03", "10.0.0.9", range(64)),
        ("filter6 fxp0 a 0 0 0 0 6 tclass 0 tclassmask 0xe0", "fd00::9", range(64)),
        ("filter fxp0 a 0 0 0 0 6 tos 0xa0 tosmask 0xe0", "10.0.0.9", range(40, 48)),
        ("filter fxp0 a 0 0 0 0 6 tosmask 0xe0 tos 0xa0", "10.0.0.9", [40]),
        ("filter fxp0 a 0 0 0 0 6 tos 0xb8 tosmask 0xe0", "10.0.0.9", []),
        ("filter fxp0 a 0 0 0 0 6 tos 0xb8 tosmask 0", "10.0.0.9", []),
        ("filter fxp0 a 10.0.0.1 netmask 0 0 0 0 6", "10.0.0.9", []),
        ("filter6 fxp0 a ::1/64 0 0 0 6", "fd00::9", range(64)),
    ],
)
def test_zero_and_masks_mean_what_they_do_to_altqs_kernel(line, dst, codes, tmp_path):
    head = (
        "interface fxp0 jobs\nclass jobs fxp0 a NULL priority 0\nclass jobs fxp0 b NULL priority 1 default\n"
    )
    policy, _ = imported(tmp_path, head + line)
    assert [code for code in range(64) if class_of(policy, packet(dst, dscp=code)) == "a"] == list(codes)


def test_the_file_may_be_saved_on_windows(tmp_path):
    windows = ALTQ.replace("\n", "\r\n").replace(" ", "\t").replace("jobs", "JoBS").encode("utf-16")
    assert imported(tmp_path, windows) == imported(tmp_path, ALTQ)


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("100 jobs", "100 separate jobs", 2, "separate"),
        ("100 jobs", "100 tbrsize 16K jobs", 2, "tbrsize"),
        ("10.0.1.1", "files.example.org", 10, "host name"),
        ("0xffffff00", "255.0.255.0", 10, "holes"),
        ("0 tos 0xb8 tosmask 0xfc", "0 tos 1", 8, "ECN bits"),
        ("0 tos 0xb8 tosmask 0xfc", "0 tos 0xb8", 8, "ECN-capable packets match too"),
        ("tos 0xb8 tosmask 0xfc", "tos 0 tosmask 0xfc", 8, "ALTQ matches any tos"),
        ("tos 0xb8 tosmask 0xfc", "tos 0xb8 tosmask 0xe0", 8, "matches nothing"),
        ("tos 0xb8 tosmask 0xfc", "tosmask 0xe0 tos 0xb8", 8, "only straight after"),
        (" ruleno 1", "", 8, "the later wins"),
        ("# Three", "interface xl0 bandwidth 10M cbq\nclass cbq xl0 root NULL\n#", 1, "does not use JoBS"),
    ],
)
def test_what_is_not_carried_over_is_listed_by_line(old, new, line, words, tmp_path):
    _, losses = imported(tmp_path, ALTQ.replace(old, new))
    assert any(f"altq.conf:{line}: " in loss and words in loss for loss in losses)


def test_ratios_are_multiplied_around_a_class_that_is_left_out(tmp_path):
    policy, losses = imported(tmp_path, ALTQ.replace("filter6 fxp0 two", "#"))
    assert policy.classes[-1].delay == Ratio(6, "one")
    assert "class 'two'" in losses[0]


def test_another_interface_can_be_chosen(tmp_path):
    both = ALTQ + "interface fxp1 jobs\nclass jobs fxp1 007 NULL default\n"
    policy, losses = imported(tmp_path, both, "fxp1")
    assert (policy.link, policy.names) == (Link(100e6, 200, "packets"), ("007",))
    assert "--interface" in losses[0]


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("bandwidth", "bandwith", 2, "'bandwidth'"),
        ("alc 0.005", "alc 5", 3, "fraction"),
        ("adc 2000", "adc 2ms", 3, "microseconds"),
        ("rdc 3", "rcd 3", 6, "'rdc'"),
        ("fxp0 one name", "fxp0 ome name", 10, "'one'"),
        ("1024 tcp", "1024", 10, "ends before the protocol"),
        ("10.0.4.0", "10.0.400.0", 10, "destination address"),
    ],
)
def test_a_mistake_is_told_by_line(old, new, line, words, tmp_path):
    error = refusal(import_altq, saved(tmp_path, ALTQ.replace(old, new), "altq.conf"))
    assert error.line == line
    assert words in str(error)


FILTERS = st.tuples(
    st.sampled_from("abc"), st.sampled_from((0, 8, 24)), st.sampled_from((0, 80)), st.sampled_from((0, 6, 17))
)


@seeded(30)
@given(st.lists(FILTERS, min_size=3, max_size=6))
def test_each_packet_gets_the_class_of_the_first_filter_that_matches(tmp_path_factory, filters):
    text = "interface e0 jobs\nclass jobs e0 a NULL\nclass jobs e0 b NULL\nclass jobs e0 c NULL default\n"
    for rank, (name, length, dport, proto) in enumerate(filters):
        mask = 2**32 - 2 ** (32 - length)
        dst = f"10.0.0.0 netmask {mask:#x}" if length else "0"
        text += f"filter e0 {name} ruleno {9 - rank} {dst} {dport} 0 0 {proto}\n"
    policy, _ = imported(tmp_path_factory.getbasetemp(), text)
    for dst, dport, proto in product(("10.0.0.1", "10.1.0.1", "11.0.0.1"), (80, 81), (1, 6, 17)):
        headers = packet(dst, dport, proto=proto)
        taken = (
            name
            for name, length, own_port, own_proto in filters
            if ipaddress.ip_address(dst) in ipaddress.ip_network(("10.0.0.0", length), strict=False)
            and own_port in (0, headers.dport)
            and own_proto in (0, proto)
        )
        assert class_of(policy, headers) == next(taken, "c")
