"""Lab 2: the policy sorts packets as specified, and the student's PTF test tells it from faulty ones."""

from collections.abc import Iterable, Iterator
from ipaddress import IPv4Address
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

from ruamel.yaml import YAML

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding
from p4qos._course.goals import scenario_of
from p4qos._course.ptf_bench import first_failure, load_cases
from p4qos._course.unseen import chance
from p4qos._laws import law_for
from p4qos._packets.described import described_frame
from p4qos._packets.frames import read_headers
from p4qos._policy.classify import Headers, classify
from p4qos._policy.fields import KEYS
from p4qos._policy.load import load_policy
from p4qos._policy.model import Policy

#: Each line of the handout's specification, packets that try it with their class, and a hint.
_LINES = {
    "EF is voice, from the phone alone": (
        {"dscp=ef src=10.0.0.1": "voice", "dscp=ef src=10.0.0.2": "rest", "dscp=ef src=10.0.0.0": "rest"}
        | {"src=10.0.0.1": "rest", "dscp=ef src=10.0.0.1 proto=tcp dport=8730": "voice"},
        "All the fields of one match must hold.",
    ),
    "UDP to port 5060 is voice": (
        {"dport=5060": "voice", "dport=5060 dscp=af41": "voice", "dport=5060 proto=tcp": "rest"}
        | {"sport=5060": "rest", "dport=5061": "rest"},
        "A list of matches means any of them.",
    ),
    "ports 8730 to 8739 are backup, even if marked as video": (
        {"dport=8730": "backup", "dport=8739 proto=tcp": "backup", "dport=8735 dscp=af41": "backup"}
        | {"dport=8729": "rest", "dport=8740": "rest"},
        "The first class that matches takes the packet.",
    ),
    "AF41, AF42 and AF43 are video": (
        {
            "dscp=af41": "video",
            "dscp=af42": "video",
            "dscp=af43": "video",
            "dscp=35": "rest",
            "dscp=cs4": "rest",
        },
        "A field takes a list. A range would also take the code points in between.",
    ),
}

_HEAD = "link: {rate: 10Mbit}\nservice: guarantees\nclasses:\n"
_VOICE = "  voice: {match: [{dscp: ef, src: 10.0.0.1}, {proto: udp, dport: 5060}]}\n"
_BACKUP = "  backup: {match: {dport: 8730-8739}}\n"
_VIDEO = "  video: {match: {dscp: [af41, af42, af43]}}\n"
_RIGHT = f"{_HEAD}{_VOICE}{_BACKUP}{_VIDEO}  rest: {{default: true}}\n"
#: For each kind of fault: a hint, and policies that have it, as what they do and the text that they replace.
_FAULTS: dict[str, tuple[str, *tuple[tuple[str, str, str], ...]]] = {
    "gets the phone's match wrong": (
        "Also send what must not match: make each field wrong in turn.",
        ("trusts EF from any host", ", src: 10.0.0.1", ""),
        ("takes all that the phone sends", "dscp: ef, ", ""),
    ),
    "gets the signalling wrong": (
        "Send what must match, and then make each field wrong in turn.",
        ("takes TCP as well", "proto: udp, ", ""),
        ("tests the source port", "dport: 5060", "sport: 5060"),
        ("takes it from the phone alone", "dport: 5060", "dport: 5060, src: 10.0.0.1"),
    ),
    "gets the port range wrong": (
        "Try both ends of a range, from inside and from outside.",
        ("ends it too early", "8739", "8738"),
        ("ends it too late", "8739", "8740"),
        ("starts it too early", "8730", "8729"),
        ("starts it too late", "8730", "8731"),
    ),
    "has its classes in the wrong order": (
        "Send a packet that matches both.",
        ("puts video before backup", _BACKUP + _VIDEO, _VIDEO + _BACKUP),
    ),
    "gets video's code points wrong": (
        "Try every value of a list, and those in between.",
        ("forgets the first", "af41, ", ""),
        ("forgets the second", "af42, ", ""),
        ("forgets the third", ", af43", ""),
        ("takes them as a range", "[af41, af42, af43]", "34-38"),
    ),
    "gets the queues wrong": (
        "Compare `self.offer(packet).queue` between classes.",
        ("has one for all", "guarantees", "fifo"),
    ),
}
_RIGHT_AGAIN = 2  # times among the faulty ones, so that their order tells a test nothing
_PHONE = int(IPv4Address("10.0.0.1"))


def check(lab: Lab) -> Iterator[Finding]:
    policy = scenario_of(lab).policy
    for goal, (packets, hint) in _LINES.items():
        got = {packet: _class_of(policy, packet) for packet in packets}
        wrong = (f"{each} is {got[each]}, not {name}" for each, name in packets.items() if got[each] != name)
        problem = next(wrong, "")
        yield Finding(goal, not problem, problem, hint)
    draw = chance(lab)
    problem = _misplaced(policy, _unseen_packets(policy, draw))
    hint = "State the specification itself, with no more and no fewer fields."
    yield Finding("packets that you have not seen are sorted as specified", not problem, problem, hint)
    queues = len(set(law_for(policy)(policy).standing.queue.tolist()))
    hint = "A class is only a label until a service gives it a queue. Look at `service`."
    yield Finding("each of the four classes has its own queue", queues == 4, f"there are {queues}", hint)

    yield from _test_findings(draw)


def _test_findings(draw: Random) -> Iterator[Finding]:
    cases = load_cases(Path("test_policy.py"))
    faulty = [_RIGHT.replace(old, new) for _, *faults in _FAULTS.values() for _, old, new in faults]
    turns = [*faulty, *[_RIGHT] * _RIGHT_AGAIN]
    draw.shuffle(turns)
    passed, failure = set(), None
    for policy in (_RIGHT, *turns):
        if (said := first_failure(cases, policy)) is None:
            passed.add(policy)
        elif policy == _RIGHT:
            failure = said
            break
    hint = "Assert only what the specification says, by sending packets."
    yield Finding("the PTF test passes on a right policy", failure is None, failure or "", hint)
    for kind, (hint, *faults) in _FAULTS.items():
        goal = f"it fails on a policy that {kind}"
        missed = (
            f"it passes on one that {does}" for does, old, new in faults if _RIGHT.replace(old, new) in passed
        )
        seen = "not tried" if failure else next(missed, "")
        yield Finding(goal, not seen, seen, "" if failure else hint)


def _unseen_packets(policy: Policy, draw: Random) -> Iterator[Headers]:
    """Every mix of the values around the specification's, and packets at the ends of the policy's own."""

    def packet(**given: Any) -> Headers:
        fields: dict[str, Any] = {
            "dscp": draw.randrange(64),
            "proto": draw.choice((6, 17)),
            "port": draw.randint(1, 2),
        }
        fields |= {name: draw.getrandbits(32) for name in ("src", "dst")}
        fields |= {name: draw.getrandbits(16) for name in ("sport", "dport")} | given
        if fields["proto"] not in (6, 17):
            fields |= {"sport": None, "dport": None}
        return Headers(4, **fields)

    sources = (_PHONE, _PHONE + 1, draw.getrandbits(32))
    for dport in (5059, 5060, 5061, *range(8729, 8741), draw.getrandbits(16)):
        for dscp, src, proto in product((0, 34, 36, 38, 46), sources, (6, 17, 47)):
            yield packet(dscp=dscp, src=src, proto=proto, dport=dport)
    yield from (packet(dscp=dscp, src=src) for dscp, src in product(range(64), sources))
    for match in (match for each in policy.classes for match in each.matches):
        asked = {field.name: ranges for field in KEYS if (ranges := field.ranges(match, 4))}
        for name, span in ((name, span) for name, ranges in asked.items() for span in ranges):
            inside = {other: draw.randint(*draw.choice(ranges)) for other, ranges in asked.items()}
            yield from (packet(**inside | {name: end}) for end in span)


def _misplaced(policy: Policy, packets: Iterable[Headers]) -> str:
    right = load_policy(YAML(typ="safe", pure=True).load(_RIGHT))
    for packet in packets:
        got, name = (each.names[classify(each, packet).class_index] for each in (policy, right))
        if got != name:
            port = "" if packet.dport is None else f" dport={packet.dport}"
            source = IPv4Address(packet.src or 0)
            return f"dscp={packet.dscp} src={source} proto={packet.proto}{port} is {got}, not {name}"
    return ""


def _class_of(policy: Policy, packet: str) -> str:
    frame = described_frame(packet.split())
    return policy.names[classify(policy, read_headers(frame.head(frame.length))).class_index]
