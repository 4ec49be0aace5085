"""Files of flow sizes, and traces of a link's rate."""

import numpy as np
import pytest

import p4qos
from p4qos._packets.closed_loop import plan_flows
from p4qos._packets.traffic import mean_rate_bps
from p4qos._policy.load import load_scenario
from support.recorded import PORT, brief_scenario

POLICY = {"link": {"rate": "10Mbit"}, "classes": {"all": {"default": True}}}
WEB = {"kind": "web", "arrivals": "5000/s", "flow_sizes": "data.txt"}


@pytest.fixture(autouse=True)
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def with_file(text, *overrides, **keys):
        (tmp_path / "data.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        document = {"policy": POLICY, "duration": "1s", "traffic": [{"kind": "cbr", "rate": "1Mbit"}]}
        return load_scenario(document | keys, overrides)

    return with_file


def rates(scenario):
    later = {change.at_s: change.policy.link.rate_bps for change in scenario.changes}
    return {0: scenario.policy.link.rate_bps} | later


def test_a_list_of_sizes_is_drawn_from(load):
    sizes = plan_flows(load("size (kB)\n1\n1\n\n# large\n1\n2 MB\n", traffic=[WEB]))[0]["transfer_bytes"]
    assert set(sizes) == {1000, 2_000_000}
    assert np.mean(sizes == 1000) == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("1000 0.2\n3000 0.6\n13000 1\n", ()),
        ("0 0\n1000 0\n1000 20\n3e3 60\n13000 100", ()),
        ("Web search\r\n\r\ncdf;size_kB\r\n0,2;1\r\n0,6;3\r\n1;13\r\n;\r\n".encode("utf-16"), ()),
        ('"size","share"\n"1 kB","20%"\n"3 kB","60%"\n"13 kB","100%"', ()),
        ("id,bytes,cdf\n7,1000,0.2\n8,3000,0.6\n9,13000,1\n", ()),
        ("1 1 0.2\n3 1 0.6\n13 1 1\n", ("traffic.0.flow_sizes.unit=1000B",)),
    ],
)
def test_a_distribution_is_followed_between_its_points(load, text, settings):
    scenario = load(text, *settings, traffic=[WEB])
    sizes = plan_flows(scenario)[0]["transfer_bytes"]
    shares = [np.mean(sizes <= each) for each in (999, 1000, 2000, 3000, 8000, 13000)]
    assert shares == pytest.approx([0, 0.2, 0.4, 0.6, 0.8, 1], abs=0.03)
    assert mean_rate_bps(scenario, 0) == pytest.approx(5000 * 4200 * 8 * 1514 / 1448)
    assert load_scenario(scenario.document) == scenario


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no numbers"),
        ("100\n0\n", "txt:2: a flow cannot be empty"),
        ("100\n-5\n", "txt:2: '-5' is negative"),
        ("100\n1,500\n", "txt:2: '1,500' is ambiguous"),
        ("100\nmany\n", "txt:2: cannot read 'many'"),
        ("packets\n3\n", "has no unit"),
        ("10 0.5\n20 0.3\n30 0.2\n", "txt:2: '0.3' is less than"),
        ("10 0.5\n20 0.9\n", "ends at '0.9'"),
        ("10 0.5\n20\n", "txt:2: '20' does not have the 2 columns"),
        ("100\n1.500\n", "txt:2: '1.500' is ambiguous"),
        ("size,cdf\n10,\n20,\n", "only one column"),
        ("size,cdf\nNaN,0.5\n20,1\n", "txt:2: cannot read 'NaN'"),
        ("6 1 0.5\n13 1 1\n", "may be in packets"),
    ],
)
def test_bad_sizes_are_refused_with_their_line(load, text, message):
    with pytest.raises(p4qos.InputError, match=message):
        load(text, traffic=[WEB])


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("time_s,rate_bps\n0,8000000\n0.25,2500000\n0.5,2500000\n0.75,4e6\n1,1e6\n", ()),
        ("0s 8Mbit\n250 ms  2.5 Mbit/s\n750ms\t4Mbit\n", ()),
        ("# Time (ms) Rate (Mbit/s)\n0 8\n250 2,5\n750 4\n", ()),
        (
            ",throughput_mbps,rsrp,timestamp\n0,8,-90,1700000000.1\n1,2.5,-91,1700000000.35\n2,4,-9,1700000000.85",
            (),
        ),
        ("0\t1\n250\t0.3125\n750\t0.5\n", ("trace.rate_unit=1MB/s", "trace.time_unit=1ms")),
    ],
)
def test_times_and_rates_become_changes(load, text, settings):
    scenario = load(text, *settings, trace="data.txt")
    assert rates(scenario) == {0: 8e6, 0.25: 2.5e6, 0.75: 4e6}
    assert scenario.notes == () and all(change.links_only for change in scenario.changes)
    assert load_scenario(scenario.document) == scenario


def test_a_step_averages_the_rate(load):
    scenario = load("0s 8Mbit\n0.25s 2Mbit\n", trace={"file": "data.txt", "step": "0.5s"})
    assert rates(scenario) == {0: 5e6, 0.5: 2e6}


def test_mahimahis_chances_are_counted_and_repeat_and_an_outage_is_raised(load):
    assert rates(load("1\n", trace="data.txt")) == {0: 12e6}
    times_ms = [*range(1, 101), *range(1, 101), *range(210, 301, 10)]
    scenario = load("\n".join(map(str, sorted(times_ms))), "duration=0.5s", trace="data.txt")
    assert rates(scenario) == {0: 24e6, 0.1: 1e5, 0.2: 1.2e6, 0.3: 24e6, 0.4: 1e5}
    assert "for 40% of the run the trace is under `min_rate`" in scenario.notes[0]


def test_a_trace_may_be_one_ports(load):
    scenario = load("0s 8Mbit\n0.5s 2Mbit", topology="line", trace=[{"file": "data.txt", "port": "s2:3"}])
    assert [scenario.policy_when(0.6).at(switch, 3).link.rate_bps for switch in ("s1", "s2")] == [10e6, 2e6]


@pytest.mark.parametrize(
    ("text", "setting", "message"),
    [
        ("0 8\n0.5 2", "seed=1", "txt:1: '8' has no unit"),
        ("0s 8Mbit\n2s 1Mbit\n1s 2Mbit", "seed=1", "txt:3: the time '1s' is before"),
        ("1.5\n2.5\n", "seed=1", "not a trace of Mahimahi's"),
        ("0 1 2\n1 1 2\n", "seed=1", "has 3 columns"),
        ("0s 8Mbit\n0.5s 2Mbit", "policy.classes.all.min_rate=3Mbit", "at 500 ms the link has 2 Mbit/s"),
        ("1", "trace.port=s1:1", "not a managed port"),
        ("1", "policy.link.rate=5Mbit", "the trace replaces this rate"),
        ("1", "changes={at: 0.5s, set: {policy.link.rate: 1Mbit}}", "also sets policy.link.rate"),
        ("1\n1\n2", "trace={file: data.txt, step: 1ms}", "limit of 10,000 changes"),
    ],
)
def test_a_bad_trace_is_refused_with_the_cause(load, text, setting, message):
    with pytest.raises(p4qos.InputError, match=message):
        load(text, setting, trace="data.txt", duration="11s")


def test_the_link_carries_what_the_trace_allows(tmp_path):
    (tmp_path / "link.csv").write_text("time,rate\n0,8Mbit\n0.6,2Mbit\n")
    results = p4qos.run(brief_scenario("fifo") | {"trace": "link.csv"})
    assert results.summary["ports"][PORT]["link_in_force"] == [[0, 0.6, 8e6], [0.6, 1, 2e6]]
    assert sum(each["throughput_bps"] for each in results.classes.values()) == pytest.approx(5e6, rel=0.01)
