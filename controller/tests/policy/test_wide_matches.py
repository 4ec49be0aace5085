"""The fields beyond the basic ones, as they are written, echoed and checked against each other."""

import pytest

from p4qos._policy.describe import match_keys, show_match
from p4qos._policy.load import load_policy
from p4qos._policy.rules import expand, is_wide
from p4qos._targets.tofino.fit import fit
from support.documents import refusal, with_classes


def policy_of(*matches):
    classes = {f"c{number}": {"match": match} for number, match in enumerate(matches)}
    return load_policy(with_classes(**classes, rest={"default": True}))


@pytest.mark.parametrize(
    ("match", "shown"),
    [
        ({"ecn": ["ECT(0)", "ect1"]}, "ecn 1 (ect1), 2 (ect0)"),
        ({"ecn": "not-ect"}, "ecn 0 (not-ect)"),
        ({"smac": "0200.0000.00AB"}, "smac 02:00:00:00:00:ab"),
        ({"smac": "02-00-00-00-00-01-02-00-00-00-00-09"}, "smac 02:00:00:00:00:01-02:00:00:00:00:09"),
        ({"dmac": "01:00:5e:00:00:00/25"}, "dmac 01:00:5e:00:00:00-01:00:5e:7f:ff:ff"),
        ({"dmac": "broadcast"}, "dmac ff:ff:ff:ff:ff:ff"),
        ({"ethertype": ["pppoe-discovery", 0x88F7]}, "ethertype 0x8863 (pppoe-discovery), 0x88f7 (ptp)"),
        ({"length": ["0-200B", "1kB-1.5kB"]}, "length 0-200, 1000-1500"),
        ({"teid": "0x10", "inner": {"tos": "0xb8"}}, "teid 16 and inner.dscp 46 (ef)"),
        ({"inner": {"dscp": "any"}}, "inner.dscp 0-63"),
    ],
    ids=str,
)
def test_a_value_is_echoed_as_understood_and_reads_back(match, shown):
    (read,) = policy_of(match).classes[0].matches
    assert show_match(read) == shown
    assert policy_of(match_keys(read)).classes[0].matches == (read,)


@pytest.mark.parametrize(
    "match",
    [
        {"vni": 1, "teid": 1},
        {"vni": 1, "proto": "tcp"},
        {"teid": 1, "dport": 4789},
        {"ethertype": "arp", "dscp": "ef"},
        {"ethertype": "ipv4", "exp": 5},
        {"ethertype": "ipv4", "src": "fd00::1"},
        {"proto": "icmp", "inner": {"dscp": "ef"}},
        {"inner": {"proto": "icmp", "dport": 53}},
        {"inner": {"src": "10.0.0.1", "dst": "fd00::1"}},
    ],
    ids=str,
)
def test_a_match_that_no_frame_can_have_is_refused(match):
    assert "nothing matches" in refusal(policy_of, match).cause


@pytest.mark.parametrize(
    ("first", "second", "is_shadowed"),
    [
        ({"vlan": "0-4095"}, {"pcp": 5}, True),
        ({"vlan": 7}, {"pcp": 5}, False),
        ({"dport": 4789}, {"vni": 7}, True),
        ({"vni": "0-16777215"}, {"dport": 4789}, False),
        ({"proto": "udp"}, {"inner": {"dscp": "ef"}}, False),
        ({"proto": ["udp", "gre", "ipip", "ipv6"]}, {"inner": {"dscp": "ef"}}, True),
        ({"dscp": "ef"}, {"inner": {"dscp": "ef"}}, False),
        ({"inner": {"proto": ["tcp", "udp"]}}, {"inner": {"dport": 53}}, True),
        ({"inner": {"src": "0.0.0.0/0"}}, {"inner": {"dst": "10.0.0.1"}}, True),
        ({"inner": {"src": "0.0.0.0/0"}}, {"inner": {"dst": "fd00::1"}}, False),
        ({"ethertype": ["ipv4", "ipv6"]}, {"dscp": "ef"}, False),  # it may be behind labels
        ({"exp": "0-7"}, {"ethertype": "mpls"}, True),
        ({"ecn": "0-3"}, {"dscp": "ef"}, True),
        ({"length": "0-200"}, {"length": 100, "dmac": "broadcast"}, True),
    ],
    ids=str,
)
def test_a_shadow_follows_from_how_headers_depend_on_each_other(first, second, is_shadowed):
    assert any("'c1' is shadowed" in note for note in policy_of(first, second).notes) == is_shadowed


def test_only_a_policy_that_needs_the_wide_tables_pays_for_them():
    assert not is_wide(expand(policy_of({"dscp": "ef", "vlan": 7, "src": "fd00::1", "dport": 53, "port": 1})))
    assert is_wide(expand(policy_of({"dscp": "ef"}, {"pcp": "0-7", "length": 64})))


def test_tofino_refuses_by_name_what_it_does_not_read():
    findings = fit(policy_of({"dscp": "ef", "vni": 7, "inner": {"dport": 53}})).unsupported
    assert [finding.value for finding in findings] == ["c0 match on vni", "c0 match on inner.dport"]
