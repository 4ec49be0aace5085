import numpy as np
import pytest

import p4qos
from p4qos._control.commands import ManagedPort, SwitchLayout
from p4qos._control.flows.table import FlowTable
from p4qos._control.steering import Steering
from p4qos._errors import InputError
from p4qos._pipeline.flows import HEAVY, NewFlow
from support import captures
from support.simulated import record, scenario_of
from support.watched import Watched, policy, segment

FILTER = {"threshold": "5kB", "period": "100ms"}


def send_udp(switch, sport, packets):
    for _ in range(packets):
        switch.send(segment(sport, proto=17))


@pytest.mark.parametrize(("form", "most_false"), [("parallel", 2), ("serial", 60)])
def test_no_flow_over_the_threshold_is_missed_in_a_crowded_filter(form, most_false):
    switch = Watched(heavy_hitters=FILTER | {"form": form, "buckets": 256})
    sizes = {**dict.fromkeys(range(1, 21), 10), **dict.fromkeys(range(100, 700), 1)}
    for sport in np.random.default_rng(1).permutation(np.repeat(list(sizes), list(sizes.values()))):
        send_udp(switch, int(sport), 1)
    reported = [digest.key.sport for digest in switch.digests if isinstance(digest, NewFlow)]
    assert len(reported) == len(set(reported))
    assert set(reported) >= set(range(1, 21))
    assert len(reported) <= 20 + most_false


@pytest.mark.parametrize("form", ["parallel", "serial"])
def test_tofinos_filter_misses_no_flow_in_any_period_and_is_at_most_2_kb_a_stage_early(form):
    switch = Watched("meter", heavy_hitters=FILTER | {"form": form, "stages": 2, "threshold": "20kB"})
    for period in range(1, 4):
        switch.digests.clear()
        for packets in (40, 29):
            send_udp(switch, 100 * period + packets, packets)
        assert [each.key.sport for each in switch.digests if isinstance(each, NewFlow)] == [100 * period + 40]
        switch.wait(period / 10)


def test_each_further_stage_removes_false_reports():
    false = []
    for stages in (1, 2, 4):
        switch = Watched(heavy_hitters=FILTER | {"stages": stages, "buckets": 32})
        for sport, packets in {
            **dict.fromkeys(range(1, 17), 10),
            **dict.fromkeys(range(100, 200), 1),
        }.items():
            send_udp(switch, sport, packets)
        false.append(len(switch.tracked_ports()) - 16)
    assert false[0] > 1.5 * false[1] > 3 * false[2]


@pytest.mark.parametrize(("gate", "too_few"), [("backlog", 9), ("meter", 6)])
def test_a_tracked_flow_is_reported_once_a_period_and_counts_do_not_carry_over(gate, too_few):
    switch = Watched(gate, heavy_hitters=FILTER)
    for period in range(1, 5):
        send_udp(switch, 1, 30)
        send_udp(switch, 2, too_few)
        switch.wait(period / 10)
    assert switch.tracked_ports() == {1}
    assert sum(isinstance(each, NewFlow) or bool(each.events & HEAVY) for each in switch.digests) == 4


def test_a_flow_moves_through_both_lists_and_then_gives_up_its_entries():
    switch = Watched(heavy_hitters=FILTER, interval="100ms")
    for _ in range(10):
        switch.send(segment(1))
    (flow,) = switch.steering.flows.table.by_key.values()
    lists = [(flow.in_l1, flow.in_l2)]
    for time_s in (0.1, 0.2):
        switch.wait(time_s)
        lists.append((flow.in_l1, flow.in_l2))
    assert lists == [(True, False), (False, True), (False, False)]
    assert switch.entries()["tracked_ipv4"] == 2
    switch.wait(5.5)
    assert switch.entries()["tracked_ipv4"] == 0


def test_the_correction_factor_is_all_bytes_over_those_of_the_listed_flows():
    switch = Watched(heavy_hitters=FILTER)
    for tick in range(1, 41):
        send_udp(switch, 1, 10)
        send_udp(switch, 100 + tick, 5)
        switch.wait(tick / 100)
    assert switch.steering.flows.ports[0].correction == pytest.approx(1.5, rel=0.15)


def test_the_largest_flows_stay_in_a_full_table_and_the_others_are_counted():
    switch = Watched(heavy_hitters=FILTER)
    switch.steering.flows.table = FlowTable(connections=8)
    for tick in range(100):  # the eight small flows are there first
        for sport in range(1, 9):
            send_udp(switch, sport, 2)
        for sport in range(11, 15):
            send_udp(switch, sport, 8 * (tick >= 20))
        switch.wait((tick + 1) / 100)
    assert switch.tracked_ports() >= {11, 12, 13, 14}
    assert switch.entries()["tracked_ipv4"] == 8
    counts = switch.steering.flows.counts()
    assert counts["evictions"] >= 4
    assert counts["table_overflow"] >= 4 * 6


def test_reports_beyond_the_budget_are_counted_and_the_first_to_cross_are_kept():
    switch = Watched(heavy_hitters={"threshold": "500B", "period": "10ms"})
    for sport in range(1, 101):
        send_udp(switch, sport, 1)
    assert switch.tracked_ports() == set(range(1, 81))
    send_udp(switch, 1, 1)
    assert switch.steering.flows.counts()["lost_digests"] == 20


def test_a_lost_report_is_counted_and_the_flow_keeps_its_cell():
    switch = Watched(heavy_hitters=FILTER)
    for period in range(1, 4):
        switch.loses_digest = lambda digest, period=period: period == 2 and bool(digest.events & HEAVY)
        send_udp(switch, 1, 20)
        switch.wait(period / 10)
    assert sum(isinstance(each, NewFlow) for each in switch.digests) == 1
    assert switch.steering.flows.counts()["lost_digests"] == 1


def test_a_change_of_policy_keeps_the_flows_or_removes_all_trace_of_them():
    switch = Watched(heavy_hitters=FILTER)
    send_udp(switch, 1, 20)
    switch.executor.apply(switch.steering.change_policy(policy(heavy_hitters=FILTER, marking="heuristic")))
    send_udp(switch, 1, 20)
    switch.wait(0.15)
    assert [row["flow"] for row in switch.steering.heavy_hitters()] == ["10.0.0.1:1>10.0.0.3:80/udp"]
    switch.executor.apply(switch.steering.change_policy(policy()))
    switch.digests.clear()
    send_udp(switch, 2, 20)
    assert (switch.digests, switch.steering.heavy_hitters()) == ([], [])
    assert not {"watch", "tracked_ipv4"} & set(switch.entries())


def test_more_buckets_than_the_ports_can_share_are_refused():
    layout = SwitchLayout("s1", (1, 2), (ManagedPort(1, 101, 201), ManagedPort(2, 102, 202)))
    with pytest.raises(InputError, match="32768 for each"):
        Steering(policy(heavy_hitters={"buckets": 40000}), layout)


@pytest.mark.parametrize(
    "settings",
    [{"service": "priority", "heavy_hitters": {}}, {"service": "guarantees", "marking": "reference"}],
)
def test_the_results_name_each_large_flow_with_its_class_and_rate(settings):
    scenario = scenario_of(
        {"kind": "cbr", "rate": "2Mbit", "dscp": 1, "sport": 7, "dport": 8},
        {"kind": "cbr", "rate": "1Mbit", "ipv6": True, "sport": 9, "dport": 10},
        {"kind": "poisson", "rate": "1Mbit", "flows": 50},
        policy=settings,
    )
    rows = record(scenario).notes["heavy_hitters"]
    assert [(row["flow"], row["class"], row["rate_bps"], row["rtt_s"]) for row in rows] == [
        ("10.0.0.1:7>10.0.0.3:8/udp", "a", pytest.approx(2e6, rel=0.01), None),
        ("[fd00::1]:9>[fd00::3]:10/udp", "c", pytest.approx(1e6, rel=0.01), None),
    ]


def test_a_capture_gives_the_round_trip_and_window_of_its_connection(tmp_path):
    packets = []
    for tick in range(100, 500):  # a packet every 4 ms, a round trip of 40 ms, and its answer after 20 ms
        ms = 4 * tick
        packets.append((ms / 1e3, segment(1, timestamps=(ms, ms - 20)), 500))
        packets.append((ms / 1e3, segment(1, back=True, timestamps=(ms, ms - 20)), 66))
    (tmp_path / "tcp.pcap").write_bytes(captures.pcap(packets))
    source = {"kind": "capture", "file": str(tmp_path / "tcp.pcap")}
    results = p4qos.run(scenario_of(source, policy={"heavy_hitters": {"threshold": "10kB"}}))
    data, acknowledgements = results.summary["heavy_hitters"]
    assert (data["flow"], data["rate_bps"]) == ("10.0.0.1:1>10.0.0.3:80/tcp", pytest.approx(1e6, rel=0.01))
    for row in (data, acknowledgements):
        assert (row["rtt_s"], row["window_packets"]) == pytest.approx((0.04, 10), rel=0.02)
