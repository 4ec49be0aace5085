import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from p4qos import Relaxation
from p4qos._control.witness import DROPPED, MARKED, Flow, Packets
from p4qos._results import wording
from support.recorded import PORT, Bench, sample, stream


def random_packets(count):
    random = np.random.default_rng(1)
    fate = random.choice(3, count, p=[0.8, 0.05, 0.15]).astype(np.uint8)
    return Packets(
        random.integers(0, 3, count, dtype=np.uint8),
        random.integers(64, 1515, count, dtype=np.uint32),
        np.sort(random.uniform(0, 11, count)),
        np.where(fate == DROPPED, np.nan, random.lognormal(-5, 1, count)),
        fate,
        np.zeros(count, dtype=bool),
        np.zeros(count, dtype=np.uint64),
    )


def batches(packets, size):
    for start in range(0, len(packets.fate), size):
        yield Packets(*(getattr(packets, name)[start : start + size] for name in Packets.__slots__))


@pytest.mark.parametrize("batch", [37, 60_000])
def test_figures_equal_those_worked_out_from_every_packet(batch):
    packets = random_packets(60_000)
    results = Bench(packets=True).finish(*batches(packets, batch))
    left_s = packets.arrival_s + packets.delay_s
    for index, figures in enumerate(results.classes.values()):
        own = packets.traffic_class == index
        judged = own & (packets.arrival_s >= 1)
        delays_s = packets.delay_s[judged & (packets.fate != DROPPED)]
        assert figures["offered_packets"] == judged.sum()
        assert figures["dropped_packets"] == (packets.fate[judged] == DROPPED).sum()
        assert figures["marked_packets"] == (packets.fate[judged] == MARKED).sum()
        assert (
            figures["throughput_bps"]
            == packets.size_bytes[own & (left_s >= 1) & (left_s < 11)].sum() * 8 / 10
        )
        assert figures["delay_mean_s"] == pytest.approx(delays_s.mean())
        assert figures["delay_max_s"] == delays_s.max()
        exact_s = np.quantile(delays_s, 0.99, method="inverted_cdf")
        assert figures["delay_p99_s"] == pytest.approx(exact_s, rel=0.002)
    assert results.table("timeline")["offered_packets"].sum() == 60_000
    np.testing.assert_array_equal(results.table("packets")["delay_s"], packets.delay_s)


def test_a_target_may_reuse_its_arrays():
    bench, packets = Bench(), stream(0, 10, 0.001)
    bench.recorder.packets(PORT, packets)
    packets.delay_s[:] = 0.003
    assert bench.finish(packets).classes["a"]["delay_mean_s"] == pytest.approx(0.002)


def test_memory_does_not_grow_with_the_packets():
    bench, packets = Bench(), random_packets(20_000)
    tracemalloc.start()
    for _ in range(30):
        bench.recorder.packets(PORT, packets)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 100_000


def test_the_series_has_each_step_with_its_measurements_and_decisions():
    bench = Bench()
    for step in range(1, 301):
        seen = sample(step * 0.005, sent_packets=2.0 * (step > 1), sent_bytes=2000.0, delay_sum_s=0.006)
        bench.recorder.step(PORT, seen, replace(bench.standing, drop_weight=np.array([0, 0.5, step / 1000])))
    results = bench.finish()
    series = results.table("series")
    assert list(series)[:3] == ["time_s", "port", "class"]
    last = {name: column[-1] for name, column in series.items()}
    assert len(series["time_s"]) == 900
    assert (last["class"], last["throughput_bps"], last["delay_mean_s"]) == ("c", 3.2e6, 0.003)
    assert last["drop_weight"] == 0.3
    assert np.isnan(series["delay_mean_s"][0])
    assert results.summary["ports"][PORT]["accounting"]["a"]["registers"]["sent"] == 598


def test_a_long_run_puts_several_steps_in_a_row_and_loses_none():
    bench = Bench(duration="180s")
    for step in range(1, 1001):
        bench.recorder.step(PORT, sample(step * 0.005, offered_packets=1.0), bench.standing)
    series = bench.finish().table("series")
    assert series["offered_packets"][series["class"] == "a"].tolist() == [3] * 333 + [1]


def relax(bench, when):
    for time_s in np.arange(0, 11, 0.02).round(2):
        given_up = (Relaxation("a", "max_loss", f"load at {time_s:g}"),) if when(time_s) else ()
        bench.recorder.step(PORT, sample(time_s, 0.02), replace(bench.standing, relaxations=given_up))


def test_a_relaxed_guarantee_still_fails_and_says_why():
    bench = Bench({"max_loss": "1%"})
    relax(bench, lambda t: 0.1 <= t < 0.3 or 2 <= t < 3 or 3.1 <= t < 4 or t >= 10.5)
    results = bench.finish(stream(0, 100, drops=5))
    log = [(e["start_s"], e["end_s"], round(e["duration_s"], 6)) for e in results.summary["relaxations"]]
    assert log == [(0.1, 0.3, 0.2), (2, 4, 1.9), (10.5, 11, 0.5)]
    assert results.verdict == "fail"
    assert results.guarantee("a", "max_loss")["reason"].endswith("relaxed it for 2.4 s: load at 2")


def test_the_relaxation_log_is_bounded_and_keeps_the_total():
    bench = Bench({"max_loss": "1%"})
    relax(bench, lambda t: round(t * 50) % 20 == 0)
    log = bench.finish().summary["relaxations"]
    assert len(log) == 20
    assert sum(entry["duration_s"] for entry in log) == pytest.approx(28 * 0.02)


def test_notes_become_strict_json_and_cannot_replace_the_verdict():
    bench = Bench()
    hitter = {"port": PORT, "flow": "f", "class": "a", "rate_bps": np.float32(2e6), "rtt_s": float("nan")}
    bench.recorder.note("heavy_hitters", [hitter])
    bench.recorder.note("verdict", "fail")
    bench.recorder.note("versions", {"bmv2": "1.15"})
    summary = json.loads(json.dumps(bench.finish(stream(0, 10)).summary, allow_nan=False))
    assert (summary["verdict"], summary["versions"]["bmv2"]) == ("pass", "1.15")
    assert wording.heavy_hitters(summary).rows == [("f", "a", "2 Mbit/s", "n/a", "n/a")]


def test_a_flows_missing_figures_are_not_zero():
    bench = Bench()
    bench.recorder.flow(Flow(0, "tcp", "x>y", "a", 1e6, None, 0.01, None))
    flows = bench.finish().table("flows")
    assert (flows["flow"][0], flows["goodput_bps"][0]) == ("x>y", 1e6)
    assert np.isnan(flows["loss"][0])
