"""For each kind of promise, the service's own law keeps it and a law with one fault does not."""

from dataclasses import replace

import numpy as np
import pytest

import p4qos
from p4qos._promises import kinds


class Static(p4qos.Law):
    """A queue for each class, with equal shares and half of the buffer. It never steers."""

    changes = ()

    def __init__(self, policy):
        super().__init__(policy)
        half_bytes = np.full(2, policy.link.buffer_bytes / 2)
        self.standing = replace(self.standing, queue=np.arange(2), cap_bytes=half_bytes)
        self.standing = replace(self.standing, **{key: np.array(value) for key, value in self.changes})


def static(**changes):
    return type("Changed", (Static,), {"changes": tuple(changes.items())})


class Lapse(Static):
    """Serves a first, but for one second, in which it serves b first."""

    def step(self, sample):
        return replace(self.standing, priority=np.array([1, 0] if 2 <= sample.time_s < 3.1 else [0, 1]))


def udp(a_rate="3Mbit", b_rate="3Mbit", **more):
    return [
        {"kind": "poisson", "dscp": 1, "rate": a_rate, "size": "500B", **more},
        {"kind": "poisson", "rate": b_rate, "size": "500B", **more},
    ]


def case(a=None, b=None, traffic=None, duration="4s", **policy):
    classes = {"a": {"match": {"dscp": 1}, **(a or {})}, "b": {"default": True, **(b or {})}}
    link = {"rate": "4Mbit", "buffer": "50kB"}
    policy = {"link": link, "interval": "10ms", "classes": classes, **policy}
    return {"policy": policy, "duration": duration, "warmup": "1s", "traffic": traffic or udp()}


LIKE = {"thresholds": ["20%", "50%"]}
RATE_DELAY = {"service": "rate-delay", "rate-delay": {"delay_class": "a", "k": 2, "max_delay": "20ms"}}
CASES = {
    "max_delay": (case({"max_delay": "10ms"}), Static),
    "max_loss": (case({"max_loss": "1%"}), Static),
    "max_path_delay": (case({"max_path_delay": "10ms"}) | {"topology": "line"}, Static),
    "max_path_loss": (case({"max_path_loss": "1%"}) | {"topology": "line"}, Static),
    "min_rate": (case({"min_rate": "2Mbit"}, traffic=udp("3Mbit", "3.5Mbit")), Lapse),
    "max_rate": (case({"max_rate": "1Mbit"}), static(queue=[0, 0])),
    "weight": (case({"weight": 2}), Static),
    "delay": (case(b={"delay": "2x a"}), Static),
    "loss": (case(b={"loss": "2x a"}), Static),
    "rate": (case(b={"rate": "2x a"}), Static),
    "green_delay": (case(service="abe", abe={"green": "a"}), static(priority=[1, 0])),
    "green_jitter": (case(service="abe", abe={"green": "a"}), static(priority=[1, 0])),
    "blue_rate": ("abe-15-flows", Static),
    "share": (case(service="random-drop"), Lapse),
    "delay_order": (case(LIKE, LIKE, service="random-drop"), Static),
    "loss_order": (
        case(
            LIKE,
            LIKE,
            udp("2.3Mbit", "2.3Mbit"),
            service="random-drop",
            **{"random-drop": {"scheduler": "fcfs"}},
        ),
        static(share_bps=[1.9e6, 2.1e6]),
    ),
    "flow_rate": (case(traffic=udp(flows=5), **RATE_DELAY) | {"warmup": "2s"}, Static),
}


def verdicts(scenario, kind, law=None):
    summary = p4qos.run(scenario, target="sim", law=law).summary
    return [each for each in summary["guarantees"] if each["kind"] == kind]


def test_every_kind_of_promise_has_a_case():
    assert CASES.keys() == kinds().keys()


@pytest.mark.parametrize("kind", CASES)
def test_a_broken_law_fails_with_times_and_a_cause_where_the_sound_one_passes(kind):
    scenario, law = CASES[kind]
    assert {each["verdict"] for each in verdicts(scenario, kind)} == {"pass"}
    found = next(each for each in verdicts(scenario, kind, law) if each["verdict"] == "fail")
    assert "your law let it go" in found["cause"]
    assert found["failed_s"] == [[2, 3]] if law is Lapse else found["failed_s"]
