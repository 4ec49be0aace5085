"""Linux's own queues at a managed port: where they can run, what they see, and how their drops count."""

from dataclasses import fields

import numpy as np
import pytest

import p4qos
from p4qos._cli import main
from p4qos._errors import InputError, RunError
from p4qos._lab import probe
from p4qos._lab.accounts import Account
from p4qos._lab.observer import LEFT, QUEUED, RECORD, PortRecords
from p4qos._lab.peers import for_the_switches
from p4qos._lab.venue import choose
from p4qos._laws.base import Sample
from p4qos._linux.tc import tc_program
from p4qos._policy.load import load_scenario
from support.emulated import document

PORTS = {"linux-cake": 2, "linux-fq-codel": 3, "linux-hfsc": 4, "linux-codel": 5, "linux-pie": 6, "fifo": 7}
PEERS = [name for name in PORTS if name != "fifo"]
CLASSES = {
    "old": {"match": {"dscp": 1}},
    "urgent": {"match": {"dscp": 2}, "max_delay": "30ms", "max_loss": "1%"},
    "rest": {"default": True},
}


def quickstart(service, *settings):
    return load_scenario("quickstart", [f"policy.service={service}", *settings])


@pytest.fixture
def host_lacks_cake(monkeypatch):
    lack = probe.Obstacle("this kernel lacks cake", "modprobe")
    monkeypatch.setattr(probe, "devices", lambda qdiscs=(): lack if "cake" in qdiscs else None)
    for name in ("namespaces", "tc", "guest_kernel"):
        monkeypatch.setattr(probe, name, lambda: None)
    monkeypatch.setattr(probe, "bmv2", lambda: probe.Obstacle("not installed", ""))


def test_auto_takes_all_services_to_the_virtual_clock_if_the_host_lacks_a_qdisc(host_lacks_cake):
    venue, reason, spare = choose("auto", None, [quickstart("guarantees"), quickstart("linux-cake")])
    assert (venue, spare) == (("embedded", "virtual"), None) and "lacks cake" in reason
    assert choose("auto", None, [quickstart("linux-hfsc")])[::2] == (
        ("embedded", "real"),
        ("embedded", "virtual"),
    )
    with pytest.raises(RunError, match="lacks cake"):
        choose("embedded", None, [quickstart("linux-cake")])


@pytest.mark.parametrize(
    "words",
    [
        "run quickstart --target sim --set policy.service=linux-cake",
        "run quickstart --target sim --set policy.ports.3.service=linux-pie",
        "compare quickstart --target sim --services guarantees,linux-hfsc",
        "control quickstart --set service=linux-fq-codel --dry-run",
        "control quickstart --set service=linux-cake --target tofino --site none.yaml --dry-run",
    ],
)
def test_only_a_lab_has_them(words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(words.split()) == 2
    said = capsys.readouterr().err
    assert "is Linux's own queue" in said and "--target auto, embedded or bmv2" in said


@pytest.mark.parametrize(("first", "later"), [("fifo", "linux-cake"), ("linux-cake", "linux-hfsc")])
def test_a_change_cannot_bring_or_take_one(first, later):
    scenario = quickstart(first, f"changes=[{{at: 5s, set: {{policy.service: {later}}}}}]")
    with pytest.raises(InputError, match="neither come nor go"):
        choose("embedded", "virtual", [scenario])


def test_the_switch_marks_nothing_and_polices_what_the_queue_cannot_shape():
    for service, excess in (("linux-cake", "policed"), ("linux-hfsc", "shaped")):
        scenario = quickstart(service, "policy.marking=heuristic", "policy.classes.web.max_rate=5Mbit")
        policy = for_the_switches(scenario, None).policy
        assert (policy.marking, policy.classes[2].excess) == ("off", excess)
    with pytest.raises(InputError, match="no law steers"):
        for_the_switches(scenario, p4qos.Law)


@pytest.mark.parametrize(("qdisc_drops", "lost"), [(25, 0), (5, 20)])
def test_what_is_missing_beyond_the_qdiscs_own_count_is_host_loss(qdisc_drops, lost):
    scenario = load_scenario(
        document({"kind": "cbr", "rate": "1Mbit"}, policy={"classes": {"a": {"default": True}}})
    )
    records = np.zeros(100, RECORD)
    records["bytes"], records["stage"] = 100, [LEFT] * 70 + [QUEUED] * 30
    account = Account(PortRecords(scenario, scenario.topology.managed[0]))
    account.taps.add(records)
    counts = {"offered_packets": 100, "sent_packets": 70, "policed_drops": 5, "dropped_packets": 17}
    account.add(Sample(*(np.array([counts.get(field.name, 0.0)]) for field in fields(Sample))))
    account.qdisc_drops = qdisc_drops
    assert (account.lost_unseen, account.summary()["balanced"]) == (lost, not lost)


def run_side_by_side():
    """A port for each service. In each, an ECN-capable flood shares its class and its VLAN with a thin flow.

    The rate steps every 100 ms, and a class goes, so that the others' numbers are not their positions.
    """
    if not tc_program():
        pytest.skip("tc is not installed")
    topology = {
        "hosts": ["h1", *(f"h{port}" for port in PORTS.values())],
        "switches": ["s1"],
        "links": [[f"h{port}", f"s1:{port}"] for port in (1, *PORTS.values())],
        "managed": [f"s1:{port}" for port in PORTS.values()],
    }
    sources = (
        {"kind": "cbr", "rate": "3Mbit", "size": "1000B", "vlan": 7, "ecn": True},
        {"kind": "poisson", "rate": "50kbit", "size": "200B", "vlan": 7},
        {"kind": "cbr", "rate": "300kbit", "size": "500B", "dscp": 2},
    )
    policy = {
        "link": {"rate": "3Mbit", "buffer": "40 packets", "framing": "bridged-llcsnap"},
        "classes": CLASSES,
        "interval": "50ms",
        "ports": {port: {"service": service} for service, port in PORTS.items()},
    }
    steps = [{"at": f"{at}00ms", "set": {"policy.link.rate": f"{3 - at % 2}Mbit"}} for at in range(5, 12)]
    fewer = {"at": "100ms", "set": {"policy.classes": {name: CLASSES[name] for name in ("urgent", "rest")}}}
    traffic = [source | {"from": "h1", "to": f"h{port}"} for port in PORTS.values() for source in sources]
    scenario = document(
        *traffic, duration="1.5s", warmup="0.3s", policy=policy, topology=topology, changes=[fewer, *steps]
    )
    return p4qos.run(scenario, target="embedded", clock="virtual")


@pytest.mark.kernel
def test_each_queue_sees_flows_classes_and_ecn_and_accounts_for_its_drops():
    results = run_side_by_side()
    summary, series, flows = results.summary, results.table("series"), results.table("flows")
    assert summary["invalid"] == [] and set(summary["tc"]) == {f"s1:{PORTS[name]}" for name in PEERS}
    for at, (service, number) in enumerate(PORTS.items()):
        port = f"s1:{number}"
        figures, account = summary["ports"][port], summary["accounting"][port]
        assert figures["utilization"] == pytest.approx(1, abs=0.01), service
        assert account["balanced"] and account["registers_match_wires"], service
        assert account["host_loss_packets"] == 0, service

        verdicts = {each["verdict"] for each in summary["guarantees"] if each["port"] == port}
        (thin_s,) = flows["delay_mean_s"][flows["source"] == 3 * at + 1]
        has_flow_queues = service in ("linux-cake", "linux-fq-codel", "linux-hfsc")
        assert (verdicts == {"pass"}) == (thin_s < 0.01) == has_flow_queues, service
        if service in PEERS:
            own = series["port"] == port
            wires = account["classes"]["rest"]["wires"]
            assert account["qdisc_drops"] > 50, service
            assert wires["marked"] or service == "linux-pie"  # which marks only under a mild overload
            assert series["dropped_packets"][own].sum() == pytest.approx(account["qdisc_drops"], rel=0.1)
            assert summary["tc"][port][0].startswith(f"tc qdisc add dev s1-k{number} root ")
            assert summary["tc"][port][-1].endswith("  # at 1.10 s")
