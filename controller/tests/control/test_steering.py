import copy
import struct
from dataclasses import replace

import numpy as np
import pytest

from p4qos._control.commands import ManagedPort, Snapshot, SwitchLayout
from p4qos._control.steering import Steering
from p4qos._errors import RunError
from p4qos._laws.base import Law
from p4qos._pipeline.probes import CLASS_COLUMNS, WRITE_OFF, SwitchReport
from p4qos._pipeline.wire import CLOCK_WRAP_US, FLOW_PERIOD_S, ONE, STATION_DIGEST
from p4qos._policy.load import load_policy

VOICE, BULK = {"match": {"dscp": "ef"}}, {"default": True}


def policy(classes=None, **more):
    link = {"rate": "10Mbit", "buffer": "100 packets"}
    return load_policy({"link": link, "classes": classes or {"voice": VOICE, "bulk": BULK}, **more})


def layout(*ports):
    return SwitchLayout("s1", (1, *ports), tuple(ManagedPort(port, 100 + port, 200 + port) for port in ports))


def tally(packets, size=1000):
    return ((packets * size << 32) + packets) % 2**64


def answer(probe, time_us, *classes):
    """What the switch would reply; each class is a mapping of the columns that are not 0."""
    classes += ({},) * (probe[1] - len(classes))
    columns = [figures.get(name, 0) for figures in classes for name in CLASS_COLUMNS]
    return probe[:16] + struct.pack(f"!{8 + len(columns)}Q", *SwitchReport(time_us), *columns)


class Bench:
    def __init__(self, *ports, **options):
        self.heard = []
        self.steering = Steering(
            policy(), layout(*ports), listener=lambda *step: self.heard.append(step), **options
        )

    def sample(self, time_us, *classes):
        return self.steering.on_report(answer(self.steering.probes()[0], time_us, *classes), time_us / 1e6)


def test_a_sample_is_the_difference_of_two_snapshots():
    bench = Bench(2)
    bench.sample(1000, {"admitted": tally(50), "departed": tally(50), "sent": tally(50)})
    assert bench.heard == []
    later = {"admitted": tally(60), "cap_drops": tally(3), "departed": tally(57), "sent": tally(54)}
    bench.sample(6000, later | {"deadline_drops": tally(1), "backlog": tally(3), "delay_sum_us": 800})
    ((port, sample, _),) = bench.heard
    assert (port, sample.interval_s) == ("s1:2", 0.005)
    assert (sample.offered_packets[0], sample.offered_bytes[0], sample.sent_packets[0]) == (13, 13000, 4)
    assert (sample.host_drops[0], sample.dropped_packets[0], sample.backlog_bytes[0]) == (2, 6, 3000)
    assert sample.delay_sum_s[0] == pytest.approx(800e-6)


def test_counters_and_the_clock_are_read_across_a_wrap():
    bench = Bench(2)
    bench.sample(CLOCK_WRAP_US - 1000, {"admitted": 2**64 - 1, "delay_sum_us": 2**64 - 5})
    bench.sample(4000, {"admitted": tally(7) - 1, "delay_sum_us": 5})
    sample = bench.heard[0][1]
    assert (sample.interval_s, sample.offered_packets[0], sample.offered_bytes[0]) == (0.005, 7, 7000)
    assert sample.delay_sum_s[0] == pytest.approx(10e-6)


def test_counters_that_went_backwards_give_no_sample():
    bench = Bench(2)
    bench.sample(1000, {"admitted": tally(500)})
    bench.sample(6000, {"admitted": tally(2)})
    bench.sample(11000, {"admitted": tally(5)})
    assert [sample.offered_packets[0] for _, sample, _ in bench.heard] == [3]


def test_late_doubled_short_and_unasked_reports_are_ignored():
    bench = Bench(2)
    bench.sample(0)
    late, newest = (answer(bench.steering.probes()[0], time_us) for time_us in (5000, 10000))
    unasked = newest[:4] + struct.pack("!Q", 99) + newest[12:]
    for report in (newest[:-1], unasked, newest, late, newest, b""):
        bench.steering.on_report(report, 0.01)
    assert [sample.interval_s for _, sample, _ in bench.heard] == [0.01]


def test_ports_of_one_policy_are_stepped_together_but_heard_apart():
    bench = Bench(2, 3)
    for time_us in (0, 5000):
        for row, probe in enumerate(bench.steering.probes()):
            bench.steering.on_report(
                answer(probe, time_us, {"admitted": tally(time_us // 1000 * (row + 1))}), 0
            )
    assert {port: sample.offered_packets.tolist() for port, sample, _ in bench.heard} == {
        "s1:2": [5, 0],
        "s1:3": [10, 0],
    }
    assert all(decision.share_bps.shape == (2,) for _, _, decision in bench.heard)


@pytest.mark.parametrize("law", [None, Law], ids=["together", "apart"])
def test_one_snapshot_steps_every_port_whatever_the_order_of_its_rows(law):
    bench = Bench(2, 3, 4, law=law)
    for step in (0, 1):
        classes = np.zeros((3, 8, len(CLASS_COLUMNS)), np.uint64)
        classes[:, 1, CLASS_COLUMNS.index("admitted")] = [tally(step * count) for count in (40, 20, 30)]
        bench.steering.on_snapshot(Snapshot((2, 0, 1), step * 5000, classes, [0] * 3), 0)
    offered = {port: sample.offered_packets.tolist() for port, sample, _ in bench.heard}
    assert offered == {"s1:2": [0, 20], "s1:3": [0, 30], "s1:4": [0, 40]}


def test_an_array_that_a_law_alters_in_place_is_sent_and_an_equal_copy_is_not():
    class InPlace(Law):
        def __init__(self, policy):
            super().__init__(policy)
            self.standing = replace(self.standing, flow_limit_bps=np.full(2, 1e6))

        def step(self, sample):
            if sample.time_s > 0.01:
                return copy.deepcopy(self.standing)
            self.standing.drop_weight[1] += 0.25
            self.standing.share_bps[0] /= 2
            self.standing.flow_limit_bps[0] *= 2
            return self.standing

    bench = Bench(2, law=InPlace)
    *_, changed, same = (bench.sample(time_us) for time_us in (0, 5000, 10000, 15000))
    params = {entry.table: dict(entry.params) for entry in reversed(changed.writes)}
    assert (params["profile"]["slot"], params["profile"]["drop_odds"]) == (1, ONE)
    assert params["flow_rule"]["limit_bytes"] == int(4e6 / 8 * FLOW_PERIOD_S)
    assert changed.queues[2][0].share_bps == 1.25e6
    assert (same.writes, same.queues) == ([], {})


def test_backlog_that_never_leaves_an_idle_link_is_written_off():
    bench = Bench(2)
    stuck = {"admitted": tally(9), "departed": tally(5), "sent": tally(5), "backlog": tally(4)}
    writes = [write for step in range(8) for write in bench.sample(step * 100_000, {}, stuck).registers]
    assert [(write.register, write.index, write.value) for write in writes] == [(WRITE_OFF, 1, tally(9))]


def test_a_class_starved_on_a_busy_link_is_not_written_off():
    bench = Bench(2)
    for step in range(20):
        busy = dict.fromkeys(("admitted", "departed", "sent"), tally(step * 125))
        assert bench.sample(step * 100_000, busy, {"admitted": tally(4), "backlog": tally(4)}).registers == []


def test_a_new_policy_is_written_before_the_port_turns_to_it_and_classes_keep_their_slots():
    steering = Steering(policy(), layout(2))
    commands = steering.change_policy(
        policy({"video": {"match": {"dscp": "af41"}}, "voice": VOICE, "bulk": BULK})
    )
    tables = [entry.table for entry in commands.writes]
    assert tables[-1] == "managed_port"
    slots = {
        dict(e.match).get("dscp"): dict(e.params)["traffic_class"]
        for e in commands.writes
        if "ipv4" in e.table
    }
    assert slots == {(34, 63): 2, (46, 63): 0, None: 1}
    assert {entry.table for entry in commands.deletes} == {"classify_ipv4", "classify_ipv6"}
    assert not {entry.key for entry in commands.deletes} & {entry.key for entry in commands.writes}


def test_the_same_policy_changes_nothing():
    commands = Steering(policy(), layout(2)).change_policy(policy())
    assert (commands.writes, commands.deletes) == ([], [])


def test_a_station_that_moves_is_forgotten_at_its_old_port():
    steering = Steering(policy(), layout(2))
    steering.on_digest(STATION_DIGEST, (0x0200_0000_0001, 1), 0)
    moved = steering.on_digest(STATION_DIGEST, (0x0200_0000_0001, 2), 0)
    assert [dict(entry.match)["port"] for entry in moved.deletes] == [1]
    assert dict(moved.writes[0].params) == {"port": 2}
    assert steering.on_digest(STATION_DIGEST, (0xFFFF_FFFF_FFFF, 1), 0).writes == []


@pytest.mark.parametrize(
    "change",
    [{"share_bps": np.array([np.nan, 1])}, {"drop_weight": np.array([-1, 0])}, {"gate": np.zeros(3)}],
)
def test_a_law_that_decides_nonsense_is_named(change):
    class Broken(Law):
        def step(self, sample):
            return replace(self.standing, **change)

    bench = Bench(2, law=Broken)
    bench.sample(0)
    with pytest.raises(RunError, match="the law decided on"):
        bench.sample(5000)
