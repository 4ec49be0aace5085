"""Path budgets from end to end. At 4 Mbit/s a full frame takes 3 ms."""

import numpy as np
import pytest

import p4qos
from p4qos._cli import main
from p4qos._control.paths.needs import Needs
from p4qos._policy.load import load_scenario
from p4qos._targets.sim import Simulation
from support.fake_switch import sample
from support.simulated import Recording

BUDGET = {"max_path_delay": "36ms", "max_path_loss": "2%"}
HOPS = ["s1:2", "s2:2", "s3:2"]
#: a sends to b across all three hops, x1 to x2 across the first, x2 to x3 across the second, and so on.
TOPOLOGY = {
    "hosts": ["a", "b", "x1", "x2", "x3", "x4"],
    "switches": ["s1", "s2", "s3", "s4"],
    "links": [
        *(["a", "s1:1"], ["s4:2", "b"]),
        *({"from": f"s{n}:2", "to": f"s{n + 1}:1", "delay": "30ms"} for n in (1, 2, 3)),
        *([f"x{n}", f"s{n}:3"] for n in (1, 2, 3, 4)),
    ],
    "managed": HOPS,
}


def bursts(hop, wait_ms=18, start_s=0, stop_s=3):
    """Four a second, each of which takes the link that long to send."""
    source = {
        "kind": "cbr",
        "dscp": 1,
        "rate": "400Mbit",
        "size": "500B",
        "from": f"x{hop}",
        "to": f"x{hop + 1}",
    }
    starts_ms = range(start_s * 1000 + 100, stop_s * 1000, 250)
    return [source | {"start": f"{at}ms", "stop": f"{at + wait_ms / 100}ms"} for at in starts_ms]


def scenario(*cross, calls=BUDGET, duration="3s", **policy):
    classes = {"calls": {"match": {"dscp": 1}, **calls}, "bulk": {"default": True}}
    through = {"kind": "poisson", "from": "a", "to": "b"}
    traffic = [through | {"dscp": 1, "rate": "300kbit", "size": "200B"}, through | {"rate": "5Mbit"}, *cross]
    policy = {"link": {"rate": "4Mbit", "buffer": "60kB"}, "interval": "20ms", "classes": classes, **policy}
    return {"policy": policy, "topology": TOPOLOGY, "duration": duration, "warmup": "1s", "traffic": traffic}


def run(document):
    return p4qos.run(document, target="sim")


def parts_ms(results, at_s):
    series = results.table("series")
    rows = (series["class"] == "calls") & np.isclose(series["time_s"], at_s)
    return (series["path_delay_s"][rows] * 1e3).tolist()


def test_the_budget_follows_the_congestion_where_equal_parts_fail():
    cross = *bursts(1, stop_s=2), *bursts(3, start_s=2, stop_s=6)
    results = run(scenario(*cross, calls=BUDGET | {"max_path_loss": "5%"}, duration="6s"))
    assert [(g["port"], g["verdict"]) for g in results.summary["guarantees"]] == [("path", "pass")] * 2
    assert parts_ms(results, 1.9)[0] > 22 < parts_ms(results, 5.9)[2]
    equal = run(
        scenario(*bursts(1, stop_s=2), calls={"max_delay": "12ms", "max_loss": "1.6%"}, duration="2s")
    )
    assert equal.guarantee("calls", "max_delay")["verdict"] == "fail"


def test_two_congested_hops_share_it_beside_a_bound_of_one_port():
    ports = {"s2:2": {"classes": {"calls": {"max_delay": "3.5ms"}}}}
    results = run(scenario(*bursts(1, 14), *bursts(3, 6), ports=ports))
    assert [g["verdict"] for g in results.summary["guarantees"]] == ["pass"] * 3
    first, second, third = parts_ms(results, 2.9)
    assert first > 17 > third > 9 and second <= 3.5


def test_fifo_fails_and_the_reason_names_the_slow_hop(tmp_path):
    document = scenario(service="fifo", ports={"s2:2": {"link": {"rate": "2Mbit"}}})
    results = p4qos.run(document, target="sim", out=tmp_path)
    for kind in ("max_path_delay", "max_path_loss"):
        found = p4qos.read_results(tmp_path).guarantee("calls", kind)
        assert (found["verdict"], found["hop"], found["path"]) == ("fail", "s2:2", HOPS)
        assert "at s2:2, where fifo takes no account" in found["reason"]
    assert np.isnan(parts_ms(results, 2)).all()
    assert "on the path s1:2 &gt; s2:2 &gt; s3:2" in (tmp_path / "report.html").read_text()

    # What the receiver saw is the waits, three cables and three sending times.
    (way,) = results.summary["paths"].values()
    flows = results.table("flows")
    assert way["classes"]["calls"]["loss"] == pytest.approx(flows["loss"][0], abs=1e-6)
    assert way["classes"]["calls"]["delay_mean_s"] == pytest.approx(flows["delay_mean_s"][0] - 0.0916)


def test_a_busy_way_does_not_hide_a_bad_one():
    busy = {"kind": "cbr", "from": "x1", "to": "x2", "dscp": 1, "rate": "8Mbit", "size": "100B"}
    ports = {"s1:2": {"link": {"rate": "100Mbit"}}}
    results = run(scenario(busy, service="fifo", ports=ports, duration="2s"))
    found = results.guarantee("calls", "max_path_loss")
    assert found["verdict"] == "fail" and "the worst of 2 paths" in found["reason"]


def test_what_is_policed_at_a_later_hop_is_no_loss():
    results = run(scenario(ports={"s2:2": {"classes": {"calls": {"max_rate": "100kbit"}}}}, duration="2s"))
    found = results.guarantee("calls", "max_path_loss")
    assert (found["verdict"], found["measured"]) == ("pass", 0) and "policed" in found["reason"]


def test_a_hop_that_sends_nothing_in_time_asks_for_more():
    needs = Needs(load_scenario(scenario()).policy)
    needs.add(sample(2, offered_packets=10, offered_bytes=2000, deadline_drops=[10, 0]))
    needs.review(np.array([0.004, np.inf]), np.zeros(2))
    assert needs.delay_s[0, 0] > 0.004


def deadlines_ms(simulation):
    entries = (
        e for name in ("s1", "s2", "s3") for e in simulation.controllers[name].executor.entries.values()
    )
    found = (dict(each.params)["deadline_us"] for each in entries if each.table == "profile")
    return [each / 1e3 for each in found if each]


def test_the_switches_never_hold_more_than_the_budget_through_freezes_and_restarts():
    cross = *bursts(1, stop_s=1), *bursts(3, start_s=1)
    simulation = Simulation(load_scenario(scenario(*cross) | {"control_latency": "15ms"}), Recording())
    first, held = simulation.controllers["s1"], []
    for tick in range(300):
        simulation.run_until(tick / 100)
        first.frozen = 95 <= tick < 220
        if tick == 220:
            first.restart()
        held.append(deadlines_ms(simulation))
    met = np.lib.stride_tricks.sliding_window_view(np.array(held), 10, axis=0).max(axis=2)
    assert met.sum(axis=1).max() <= 36
    assert held[219][0] == held[100][0] > 22 < held[-1][2]


def test_a_change_of_the_budget_is_followed_and_judged():
    change = {"at": "2s", "set": {"policy.classes.calls.max_path_delay": "12ms"}}
    results = run(scenario(*bursts(1, 2)) | {"changes": [change]})
    found = [g for g in results.summary["guarantees"] if g["kind"] == "max_path_delay"]
    assert [(g["promised"], g["verdict"]) for g in found] == [(0.036, "pass"), (0.012, "pass")]
    assert sum(parts_ms(results, 1.9)) > 35 and sum(parts_ms(results, 2.02)) <= 12 + 1e-6


@pytest.mark.parametrize(
    ("words", "status", "text"),
    [
        (["path-budget", "--set=policy.classes.calls.max_path_delay=3.6ms"], 2, "3.63 ms in all"),
        (["path-budget", "--set=policy.classes.calls.max_path_delay=3.7ms"], 0, "3.7 ms over its path"),
        (
            ["path-budget", "--set=policy.ports={2: {classes: {calls: {max_path_loss: 2%}}}}"],
            2,
            "cannot differ",
        ),
        (["path-budget", "--target=tofino"], 2, "max_path_delay 15 ms: unsupported"),
        (["quickstart-sim", "--set=policy.classes.web.max_path_delay=0.1ms"], 2, "can never hold"),
    ],
)
def test_check_refuses_what_cannot_hold(words, status, text, capsys):
    assert main(["check", *words]) == status
    assert text in " ".join("".join(capsys.readouterr()).split())
