"""What codel, pie and dualpi2 have in common."""

from itertools import permutations

import numpy as np
import pytest

import p4qos
from p4qos._errors import InputError
from p4qos._policy.load import load_policy
from p4qos._targets.tofino.fit import fit
from support.simulated import record, scenario_of

SERVICES = ("codel", "pie", "dualpi2")
MIX = [{"kind": "poisson", "rate": "6Mbit", "ecn": ecn} for ecn in ("ect1", False)]


@pytest.mark.parametrize(
    ("name", "service"), [("home-uplink", "codel"), ("wan-edge", "pie"), ("path-budget", "dualpi2")]
)
def test_it_takes_a_policy_that_was_written_for_guarantees(name, service):
    overrides = [f"policy.service={service}", "duration=1s", "warmup=0.5s", "traffic.*.start=0s"]
    results = p4qos.run(name, target="sim", overrides=[*overrides, "traffic.*.stagger=0s"])
    assert results.verdict == "fail" and results.summary["utilization"] > 0.8


@pytest.mark.parametrize("service", SERVICES)
def test_tofino_refuses_it_by_name(service):
    policy = load_policy(
        {"link": {"rate": "1Gbit"}, "service": service, "classes": {"all": {"default": True}}}
    )
    assert not fit(policy).fits
    with pytest.raises(InputError, match=f"no service {service}"):
        record(scenario_of(*MIX, policy={"service": service}), tofino_model=True)


def test_changes_of_service_under_load_leave_no_backlog_behind():
    order = [service for pair in permutations((*SERVICES, "fifo"), 2) for service in pair]
    changes = [{"at": f"{turn + 1}00ms", "set": {"policy.service": each}} for turn, each in enumerate(order)]
    traffic = [each | {"stop": "2.6s"} for each in MIX]
    recording = record(scenario_of(*traffic, duration="3s", changes=changes, policy={"interval": "10ms"}))
    samples = recording.samples["s1:3"]
    assert max(each.backlog_packets.sum() for each in samples) <= 100
    assert samples[-1].backlog_bytes.sum() == 0
    packets = recording.at()
    assert packets.size_bytes[~np.isnan(packets.delay_s)].sum() * 8 > 0.97 * 2.6 * 10e6


@pytest.mark.parametrize("service", ["pie", "dualpi2"])
def test_the_probability_outlasts_a_change_of_the_link(service):
    rates = [
        {"at": f"{turn}00ms", "set": {"policy.link.rate": f"10.0{turn % 2}Mbit"}} for turn in range(1, 50)
    ]

    def mean_s(**more):
        flood, policy = {"kind": "poisson", "rate": "14Mbit"}, {"service": service, "interval": "15ms"}
        packets = record(scenario_of(flood, buffer="1MB", duration="5s", policy=policy, **more)).at()
        return np.nanmean(packets.delay_s)

    assert mean_s(changes=rates) == pytest.approx(mean_s(), rel=0.2)


@pytest.mark.parametrize(
    ("ecn", "name"), [("ect1", "l4s"), ("ECT(1)", "l4s"), ("ect0", "rest"), (True, "rest")]
)
def test_a_source_sends_the_code_that_it_names(ecn, name):
    classes = {"l4s": {"match": {"ecn": "ect1"}}, "rest": {"default": True}}
    source = {"kind": "cbr", "rate": "1Mbit", "ecn": ecn, "ipv6": ecn == "ECT(1)"}
    recording = record(scenario_of(source, classes=classes, duration="0.1s"))
    assert [flow.traffic_class for flow in recording.flows] == [name]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ({"kind": "tcp", "ecn": "ect1"}, "only `cc: prague`"),
        ({"kind": "tcp", "ecn": "ce"}, "neither true nor"),
    ],
)
def test_a_code_that_cannot_be_sent_is_refused(source, said):
    with pytest.raises(InputError, match=said):
        scenario_of(source)
