import math

import numpy as np
import pytest

import p4qos
from p4qos._control.witness import Flow
from p4qos._results.charts import run_charts
from p4qos._results.points import Points, text_of
from p4qos._results.report import write_report
from p4qos._results.tidy import Metric
from support.recorded import PORT, Bench, brief_scenario, stream

TRAFFIC = [
    {"kind": "tcp"},
    {"kind": "web", "arrivals": "1/s"},
    {"kind": "tcp", "burst": "3 packets", "off": "1s"},
]
MIXED = brief_scenario("fifo") | {
    "duration": "2s",
    "traffic": [
        {"kind": "tcp", "flows": 3, "rtt": "5ms-60ms", "ecn": True},
        {"kind": "web", "dscp": "ef", "arrivals": "20/s", "burst": "8 packets", "rtt": "10ms"},
    ],
}


def long(goodput_bps, start_s=0, source=0):
    return Flow(source, "tcp", "x", "a", goodput_bps, 0, 0, None, start_s, 11)


def transfer(took_s, start_s=2, size=5000):
    return Flow(1, "web", "x", "b", 1, 0, 0, took_s, start_s, 11, size)


def finish(*flows, seed=1):
    bench = Bench(scenario={"traffic": TRAFFIC, "seed": seed})
    for flow in flows:
        bench.recorder.flow(flow)
    return bench.finish(stream(0, 100, 0.001))


def completion(*flows):
    return {each.pop("size"): each for each in finish(*flows).summary["ports"][PORT]["completion"]}


@pytest.mark.parametrize(
    ("goodputs", "index"),
    [([5, 5, 5], 1), ([1, 2, 3], 36 / 42), ([8, 0, 0, 0], 0.25), ([5], None), ([0, 0], None)],
)
def test_fairness_is_jains_index(goodputs, index):
    classes = finish(*map(long, goodputs)).classes
    assert (classes["a"]["fairness"], classes["a"]["long_flows"]) == (pytest.approx(index), len(goodputs))
    assert classes["b"]["fairness"] is None


def test_a_late_flow_and_one_that_pauses_are_not_long():
    found = finish(long(5), long(5), long(1, start_s=8), long(1, source=2)).classes["a"]
    assert (found["fairness"], found["long_flows"]) == (1, 2)


def test_completion_times_go_by_size():
    found = completion(transfer(0.1, size=10_000), transfer(0.3), transfer(2, size=10_001))
    assert list(found) == ["all", "0_10kB", "10kB_100kB"]
    assert found["0_10kB"] == pytest.approx(
        {"class": "b", "transfers": 2, "unfinished": 0, "mean_s": 0.2, "p50_s": 0.1, "p99_s": 0.3}
    )
    assert found["all"]["mean_s"] == pytest.approx(0.8)


def test_a_transfer_that_had_little_time_counts_as_one_of_the_slower():
    found = completion(transfer(1), transfer(None, start_s=9), transfer(3), transfer(5))["all"]
    assert (found["unfinished"], found["p50_s"], found["p99_s"]) == (1, 3, 5)
    assert found["mean_s"] == pytest.approx(1 / 4 + 3 * 3 / 8 + 5 * 3 / 8)


def test_starved_transfers_leave_the_mean_and_the_tail_open():
    some = completion(*[transfer(0.1)] * 9, transfer(None))["all"]
    most = completion(transfer(0.1), transfer(None), transfer(None))["all"]
    assert (some["p50_s"], some["p99_s"], some["mean_s"], most["p50_s"]) == (0.1, None, None, None)


def test_a_seed_that_starved_a_transfer_is_not_skipped_in_the_mean_or_the_difference():
    points, metric = Points(["run"]), Metric(PORT, "b", "completion_0_10kB_mean_s")
    for label, times_s in {"fair": (1, 1), "starves": (0.1, None)}.items():
        for seed, took_s in enumerate(times_s):
            points.add((label,), finish(transfer(took_s), seed=seed).summary)
    fair, starves = points.values()
    assert starves.estimate(metric).mean == math.inf
    assert text_of(starves.minus(fair, metric), metric.name) == "unfinished"


def check_against_the_flows(results):
    flows = results.table("flows")
    goodputs = flows["goodput_bps"][flows["kind"] == "tcp"]
    jain = goodputs.sum() ** 2 / (3 * (goodputs**2).sum())
    assert results.classes["bulk"]["fairness"] == pytest.approx(jain, abs=1e-4)
    small = results.summary["ports"][PORT]["completion"][1]
    took_s = flows["completion_s"][flows["bytes"] <= 10_000]
    assert (small["class"], small["size"], small["transfers"]) == ("voice", "0_10kB", len(took_s))
    assert len(took_s) > 10 and small["unfinished"] == np.isnan(took_s).sum()
    assert small["p50_s"] == pytest.approx(np.nanmedian(took_s), rel=0.3)


def test_on_sim_the_figures_are_those_of_the_flows_and_are_in_the_report(tmp_path):
    results = p4qos.run(MIXED)
    check_against_the_flows(results)
    write_report(results, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(text in page for text in ("s index", "Completion times", "≤ 10 kB", "Median completion"))
    bulk = run_charts(results, PORT)["Throughput, delay and completion"][0].lines[1]
    figures = results.classes["bulk"]
    assert (*bulk.x, bulk.y[0]) == (
        figures["delay_mean_s"],
        figures["delay_p99_s"],
        figures["throughput_bps"],
    )


@pytest.mark.kernel
def test_with_linuxs_tcp_too():
    check_against_the_flows(p4qos.run(MIXED, target="embedded", clock="virtual"))


def test_flows_count_at_each_port_in_the_class_that_they_have_there():
    scenario = brief_scenario("fifo") | {"topology": "line"}
    scenario["policy"]["classes"]["voice"] = {"match": {"dscp": "ef"}, "set_dscp": 0}
    scenario["traffic"] = [{"kind": "tcp", "dscp": "ef", "flows": 2, "from": "h1", "to": "h4", "rtt": "9ms"}]
    ports = p4qos.run(scenario).summary["ports"].values()
    assert [[each["long_flows"] for each in port["classes"].values()] for port in ports] == [[2, 0], [0, 2]]
