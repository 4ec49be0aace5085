import pytest

from p4qos._policy.load import load_policy
from p4qos._policy.model import HeavyHitters, Link, Policy, Tolerance
from p4qos._services.abe.settings import Abe
from p4qos._services.pi.settings import Pi
from p4qos._services.random_drop.settings import RandomDrop
from p4qos._services.rate_delay.settings import RateDelay
from p4qos._services.red.settings import Red
from support.documents import POLICY, refusal, saved, with_classes

EF = {"match": {"dscp": "ef"}}


@pytest.mark.parametrize(
    ("old", "new", "line", "cause", "fix"),
    [
        ("max_delay", "max_dealy", 6, "unknown key 'max_dealy'", "'max_delay'"),
        ("max_delay", "latency", 6, "unknown key", "'max_delay'"),
        ("max_delay: 8ms", "max_delay: 8", 6, "classes.voice.max_delay: 8 has no unit", "8ms"),
        ("max_delay: 8ms", "max_delay:", 6, "has no value", "remove the key"),
        ("max_delay: 8ms", "delay: 8ms", 6, "not a ratio", "max_delay"),
        ("max_loss: 1%", "max_delay: 9ms", 7, "given twice, first on line 6", "keep one"),
        ("max_loss: 1%", "Max-Delay: 9ms", 7, "given twice, first on line 6", "keep one"),
        ("max_loss: 1%", "max_loss: 101%", 7, "out of range", "0% to 100%"),
        ("video:", "voice:", 8, "given twice", "keep one"),
        ("video:", "VOICE:", 8, "letter case", "rename"),
        ("video:", '"a\\nb":', 8, "cannot be a name", "printable"),
        ("2x web,", "2x wbe,", 10, "no class 'wbe'", "'web'"),
        ("2x web,", "0x web,", 10, "out of range", "0.001"),
        ("dscp: ef", "dscp: 184", 5, "TOS", "dscp: 46"),
        ("dscp: ef", "dscp:ef", 5, "unknown key", "space after the colon"),
        ("dscp: ef", "dscp: ef, af11", 5, "unknown key", "list in [ ]"),
        ("dscp: ef", "dscp: ef, tos: 0xb8", 5, "same bits", "keep one"),
        ("dscp: ef", "port: 5060", 5, "switch port", "dport"),
        ("dscp: ef", "proto: icmp, dport: 1", 5, "only TCP and UDP", "proto"),
        ("dscp: ef", "src: 10.0.0.1, dst: fd00::1", 5, "different IP versions", "one version"),
        ("dscp: ef", "dscp: []", 5, "empty", "add a value"),
        ("{dscp: ef}", "", 5, "has no field", "add one"),
        ("{dscp: ef}", "\n      dscp:\n        - ef\n        - xx", 8, "'xx' is not a DSCP", "ef"),
        ("{dscp: ef}", "{dscp: ef", 5, "not YAML", "close the {"),
        ("    max_loss", "     max_loss", 7, "not YAML", "line it up"),
        ("8000-8080", "8080-8000", 9, "backwards", "lower end"),
        ("7Mbit", "7,5Mbit", 8, "unknown key", "decimals with a point"),
        ("match: {dscp: af41}, ", "", 8, "no `match`", "give it a `match`"),
        ("min_rate: 7Mbit", "default: yes", 10, "'video' is the default class already", "one class"),
        ("rate: 20Mbit, ", "", 1, "`rate` is missing", "20Mbit"),
        ("20Mbit", "401Gbit", 1, "out of range", "400 Gbit/s"),
        ("200 packets", "1kB", 1, "one full frame", "1514"),
        ("interval: 5ms", "service: fifi", 2, "'fifi'", "'fifo'"),
        ("interval: 5ms", "service: abe", 2, "which class", "abe: {green: voice}"),
        ("interval: 5ms", "format: 2", 2, "not known", "format: 1"),
        ("interval: 5ms", "untrusted: true", 2, "one port", "ports"),
        ("interval: 5ms", "ports: {eth0: {}}", 2, "does not name a port", "s2:3"),
        ("interval: 5ms", "ports: {3: {interval: 1ms}}", 2, "cannot differ", "top"),
        ("interval: 5ms", "ports: {3: {classes: {vioce: {max_loss: 2%}}}}", 2, "no `match`", "'voice'"),
    ],
)
def test_a_mistake_is_told_with_file_line_cause_and_fix(old, new, line, cause, fix, tmp_path):
    path = saved(tmp_path, POLICY.replace(old, new, 1))
    error = refusal(load_policy, path)
    assert (error.file, error.line) == (str(path), line)
    assert cause in error.cause
    assert fix in error.fix


def test_nine_classes_are_too_many():
    assert "limit of 16" in refusal(load_policy, with_classes(**{f"c{n}": EF for n in range(17)})).cause


def test_the_settings_of_every_service_can_share_a_file(tmp_path):
    settings = """\
  af1: {match: {dscp: [af11, af12, af13]}, weight: 3, thresholds: [20%, 40%],
        precedences: {af13: 60%, af11: 100%, af12: 80%}}
  lab: {match: {src: 10.0.1.0/24}, set_dscp: cs1}
relax: [loss, ratios]
marking: off
tolerance: {delay: 5%, late: 0}
heavy_hitters: {form: serial, stages: 2, buckets: 8, threshold: 30kB, period: 100ms}
abe: {green: Voice, beta: 2, blue_offset: 100ms}
rate-delay: {delay_class: voice, k: 3, max_delay: 20ms}
random-drop: {scheduler: wfq}
red: {thresholds: [0%, 60%], max_p: 20%, weight: 0.02, ecn: no}
pi: {target: 50%, flows: 50, rtt: 300ms}
"""
    policy = load_policy(saved(tmp_path, POLICY + settings))
    af1, lab = policy.classes[4:]
    assert (af1.weight, af1.thresholds, lab.set_dscp) == (3, (0.2, 0.4), 8)
    assert [(each.dscp, each.threshold) for each in af1.precedences] == [(10, 1), (12, 0.8), (14, 0.6)]
    assert (policy.relax, policy.marking) == (("loss", "ratios", "delay", "rate"), "off")
    assert policy.tolerance == Tolerance(late=0, delay=0.05)
    assert policy.heavy_hitters == HeavyHitters("serial", 2, 8, 30_000, 0.1)
    assert (policy.abe, policy.rate_delay) == (Abe("voice", 2, 0.1), RateDelay("voice", 3, 0.02))
    assert (policy.random_drop, policy.red) == (RandomDrop("wfq"), Red((0, 0.6), 0.2, 0.02, ecn=False))
    assert policy.pi == Pi(0.5, 50, 0.3)


def test_what_is_left_out_has_the_default_of_the_model():
    empty = {key: {} for key in ("tolerance", "heavy_hitters", "random-drop", "red", "pi")}
    policy = load_policy(with_classes(all={"default": True}) | empty)
    assert policy == Policy(Link(20e6, 200, "packets"), policy.classes, heavy_hitters=HeavyHitters())


@pytest.mark.parametrize(
    ("classes", "default"),
    [
        ({"voice": EF}, "default"),
        ({"rest": None, "voice": EF}, "rest"),
        ({"Default": {"match": {"dscp": 0}}, "voice": EF}, "Default"),
        ({f"c{n}": {"match": {"dscp": n}} for n in range(8)}, "c7"),
        ({f"c{n}": {"match": {"dscp": n}} for n in range(16)}, "c15"),
    ],
)
def test_without_a_default_class_one_is_chosen_and_named(classes, default):
    policy = load_policy(with_classes(**classes))
    assert [each.name for each in policy.classes if each.default] == [default]
    assert len(policy.notes) == 1
    assert repr(default) in policy.notes[0]


def test_a_port_changes_only_what_it_names(tmp_path):
    ports = """\
ports:
  s2:3: {link: {Rate: 10Mbit}, classes: {voice: {match: {vlan: 5}, max_loss: null}, video: null}}
  3: {service: priority}
  s1:1: {untrusted: true}
"""
    policy = load_policy(saved(tmp_path, POLICY.replace("200 packets", "40ms") + ports))
    changed = policy.at("s2", 3)
    assert (policy.link, changed.link) == (Link(20e6, 100_000, "bytes"), Link(10e6, 50_000, "bytes"))
    assert changed.names == ("voice", "web", "bulk")
    voice = changed.classes[0]
    assert (voice.max_delay_s, voice.max_loss) == (0.008, None)
    assert (voice.matches[0].dscp, voice.matches[0].vlan) == ((), ((5, 5),))
    assert [policy.at(*port).service for port in (("s2", 3), ("s1", 3), ("s1", 2))] == ["priority"] * 2 + [
        "guarantees"
    ]
    assert [policy.at("s1", port).untrusted for port in (1, 2)] == [True, False]
    assert policy.at("s1", 1).classes == policy.classes


def test_loading_leaves_the_mapping_as_it_was():
    document = {"LINK": {"rate": "1M"}, "classes": {"all": None}}
    load_policy(document, ["link.rate=2M"])
    assert document == {"LINK": {"rate": "1M"}, "classes": {"all": None}}
