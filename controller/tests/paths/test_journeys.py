"""Joining the ports' records, whatever the order in which they come."""

from dataclasses import replace

import numpy as np
import pytest

from p4qos._control.witness import DROPPED, SENT, Packets
from p4qos._results.journeys import Journeys
from support.recorded import Bench, stream

# Each packet's number and its wait; None for a drop. Three frames are identical, and 9 never reaches hop 1.
SEEN = [
    [(7, 1), (5, None), (7, None), (7, 3), (9, 4), (6, 5)],
    [(6, None), (7, 10), (7, 30)],
]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_each_packet_has_the_sum_of_its_own_waits(order):
    journeys, ended = Journeys(2), []
    for hop in order:
        numbers, waits = np.array(SEEN[hop], float).T
        zeros, fate = np.zeros(len(waits), np.uint8), np.where(np.isnan(waits), DROPPED, SENT)
        packets = Packets(zeros, zeros, np.arange(len(waits)), waits, fate, zeros > 0, numbers)
        for position in range(len(waits)):
            journeys.add(hop, packets, zeros > 0, np.array([position]))
            ended += journeys.ended()
    rows = np.sort(np.concatenate(ended), order="arrival_s")
    assert rows["delay_s"][rows["fate"] == SENT].tolist() == [11, 33]
    assert rows["last_hop"][rows["fate"] == DROPPED].tolist() == [0, 0, 1]
    assert journeys.unfinished()["journey"].tolist() == [9]


@pytest.mark.parametrize(("shift", "verdict"), [(0, "fail"), (5000, "invalid")])
def test_waits_that_pass_at_each_hop_fail_together_unless_they_cannot_be_joined(shift, verdict):
    traffic = [{"kind": "cbr", "rate": "1Mbit", "from": "h1", "to": "h4"}]
    bounds = {"max_delay": "8ms", "max_path_delay": "10ms"}
    bench = Bench(bounds, scenario={"topology": "line", "traffic": traffic})
    numbers = np.arange(1000, dtype=np.uint64)
    bench.recorder.packets("s2:3", replace(stream(0, 1000, 0.007), journey=numbers + shift << 16 | 3))
    results = bench.finish(replace(stream(0, 1000, 0.004), journey=numbers << 16 | 3))
    assert results.verdict == verdict and results.guarantee("a", "max_delay", "s2:3")["verdict"] == "pass"
    if verdict == "fail":
        found = results.guarantee("a", "max_path_delay")
        assert (found["measured"], found["hop"]) == (pytest.approx(0.011), "s2:3")
