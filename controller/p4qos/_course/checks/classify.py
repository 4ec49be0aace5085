"""Lab 2: the policy sorts packets as specified, and the student's PTF test tells it from faulty ones."""

from collections.abc import Iterator
from pathlib import Path

from p4qos._course.catalogue import Lab
from p4qos._course.findings import Finding
from p4qos._course.goals import scenario_of
from p4qos._course.ptf_bench import first_failure, load_cases
from p4qos._laws import law_for
from p4qos._packets.frames import read_headers
from p4qos._policy.classify import classify
from p4qos._policy.model import Policy
from p4qos._runs.explain import described_frame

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

_VOICE = "  voice: {match: [{dscp: ef, src: 10.0.0.1}, {proto: udp, dport: 5060}]}\n"
_BACKUP = "  backup: {match: {dport: 8730-8739}}\n"
_VIDEO = "  video: {match: {dscp: [af41, af42, af43]}}\n"
_RIGHT = f"service: guarantees\nclasses:\n{_VOICE}{_BACKUP}{_VIDEO}  rest: {{default: true}}\n"
#: What is wrong, the text that it replaces, its own text, and a hint.
_FAULTS = (
    ("trusts EF from any host", ", src: 10.0.0.1", "", "Also send what must not match."),
    ("takes TCP to port 5060 as voice", "proto: udp, ", "", "Make each field of a match wrong in turn."),
    ("ends a port range too early", "8739", "8738", "Try both ends of a range."),
    ("puts video before backup", _BACKUP + _VIDEO, _VIDEO + _BACKUP, "Send a packet that matches both."),
    ("forgets AF43", ", af43", "", "Try every value of a list."),
    ("has one queue for all", "guarantees", "fifo", "Compare `self.offer(packet).queue` between classes."),
)


def check(lab: Lab) -> Iterator[Finding]:
    policy = scenario_of(lab).policy
    for goal, (packets, hint) in _LINES.items():
        got = {packet: _class_of(policy, packet) for packet in packets}
        wrong = (f"{each} is {got[each]}, not {name}" for each, name in packets.items() if got[each] != name)
        problem = next(wrong, "")
        yield Finding(goal, not problem, problem, hint)
    queues = len(set(law_for(policy)(policy).standing.queue.tolist()))
    hint = "A class is only a label until a service gives it a queue. Look at `service`."
    yield Finding("each of the four classes has its own queue", queues == 4, f"there are {queues}", hint)

    cases = load_cases(Path("test_policy.py"))
    failure = first_failure(cases, _RIGHT)
    hint = "Assert only what the specification says."
    yield Finding("the PTF test passes on a right policy", failure is None, failure or "", hint)
    for fault, right, wrong_text, hint in _FAULTS:
        goal = f"it fails on a policy that {fault}"
        if failure is not None:
            yield Finding(goal, False, "not tried")
        else:
            caught = first_failure(cases, _RIGHT.replace(right, wrong_text)) is not None
            yield Finding(goal, caught, "" if caught else "it passes", hint)


def _class_of(policy: Policy, packet: str) -> str:
    frame = described_frame(packet.split())
    return policy.names[classify(policy, read_headers(frame.head(frame.length))).class_index]
