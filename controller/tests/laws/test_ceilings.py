"""A ceiling holds on an idle link and without a controller, and its excess costs the others nothing."""

import pytest

import p4qos
from p4qos._targets.sim import Simulation
from support.quality import Wires, run, scenario
from support.simulated import Recording

SHAPED, POLICED = {"max_rate": "20%"}, {"max_rate": "20%", "max_delay": "20ms", "max_loss": "1%"}


def case(classes, loads, **more):
    return scenario(
        classes, loads, **{"mbit": 10, "seconds": 4, "buffer": "100ms", "interval": "10ms"} | more
    )


@pytest.mark.parametrize("capped", [SHAPED, POLICED], ids=["shaped", "policed"])
def test_it_holds_on_an_idle_link_with_no_controller(capped):
    flood, recording = case([capped, {}], [(0.9, {"size": "imix"}), 0.01]), Recording()
    simulation = Simulation(flood, recording)
    simulation.controllers["s1"].frozen = True
    simulation.finish()
    assert Wires(recording.at(), flood, 1, 4).rate[0] == pytest.approx(0.2, rel=0.02)


@pytest.mark.parametrize("buffer", ["100ms", "100 packets"])
@pytest.mark.parametrize("capped", [SHAPED, SHAPED | {"max_loss": "1%"}, POLICED])
def test_a_flood_costs_the_others_nothing(capped, buffer):
    flood = (2, {"size": "400B", "start": "1s"})
    wires = run(case([capped, {"min_rate": "50%"}, {}], [flood, 0.45, 0.25], buffer=buffer, seconds=3))
    assert wires.dropped[1:].tolist() == [0, 0] and wires.delay_s[1:].max() < 0.02


def test_a_shaped_class_does_not_upset_the_ratios_of_the_others():
    wires = run(case([SHAPED, {}, {"delay": "2x c1", "loss": "2x c1"}], [1, 0.5, 0.5], mbit=20, seconds=6))
    assert wires.worst("delay") < 0.05 and wires.worst("loss") < 0.1


def two_classes(first, *traffic, rate="20Mbit", duration="5s", **policy):
    classes = {"capped": {"match": {"dscp": 1}, **first}, "rest": {"default": True}}
    policy |= {"link": {"rate": rate}, "interval": "20ms", "classes": classes}
    document = {"policy": policy, "duration": duration, "warmup": "2s", "traffic": list(traffic)}
    summary = p4qos.run(document, target="sim").summary
    return summary["classes"], {each["kind"]: each["verdict"] for each in summary["guarantees"]}


@pytest.mark.parametrize(("flows", "rtt"), [(1, "150ms"), (10, "20ms")])
def test_tcp_gets_95_percent_of_a_shaper(flows, rtt):
    tcp = {"kind": "tcp", "dscp": 1, "flows": flows, "rtt": rtt}
    classes, verdicts = two_classes({"max_rate": "3Mbit"}, tcp, rate="100Mbit", duration="15s")
    assert 0.95 < classes["capped"]["throughput_bps"] / 3e6 < 1.02 and verdicts == {"max_rate": "pass"}


FLOOD = {"kind": "poisson", "dscp": 1, "rate": "12Mbit"}


def test_policed_packets_are_counted_and_left_out_of_the_loss_bound():
    classes, verdicts = two_classes(POLICED, FLOOD)
    capped = classes["capped"]
    assert capped["policed_packets"] == capped["dropped_packets"] > capped["offered_packets"] * 0.6
    assert set(verdicts.values()) == {"pass"}


def test_fifo_polices_nothing_and_fails():
    classes, verdicts = two_classes(POLICED, FLOOD | {"rate": "30Mbit"}, service="fifo")
    assert classes["capped"]["policed_packets"] == 0 and set(verdicts.values()) == {"fail"}


def test_moved_packets_count_in_the_class_that_took_them():
    classes, verdicts = two_classes(
        POLICED | {"exceed": "rest"}, FLOOD, {"kind": "poisson", "rate": "12Mbit"}
    )
    assert classes["capped"]["throughput_bps"] == pytest.approx(4e6, rel=0.02)
    assert classes["rest"]["offered_bps"] == pytest.approx(20e6, rel=0.04)
    assert classes["capped"]["dropped_packets"] == 0 and set(verdicts.values()) == {"pass"}
