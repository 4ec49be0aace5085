import numpy as np

import p4qos
from p4qos._cli import main
from support.recorded import brief_scenario


def test_each_bottleneck_is_judged_by_its_own_policy(tmp_path):
    scenario = brief_scenario() | {"topology": "line"}
    scenario["policy"]["ports"] = {"s2:3": {"link": {"rate": "5Mbit"}, "service": "fifo"}}
    summary = p4qos.run(scenario, packets=True, out=tmp_path / "a").summary
    saved = p4qos.read_results(tmp_path / "a")

    assert saved.guarantee("voice", "max_delay")["verdict"] == "pass"
    assert saved.guarantee("voice", "max_delay", "s2:3")["verdict"] == saved.verdict == "fail"
    assert summary["classes"] == summary["ports"]["s1:3"]["classes"]
    assert summary["ports"]["s2:3"]["utilization"] > 0.99
    first = summary["ports"]["s1:3"]["accounting"].values()
    assert len(saved.table("packets")["fate"]) == sum(counts["wires"]["offered"] for counts in first)

    series = saved.table("series")
    assert (np.diff(series["time_s"]) >= 0).all()
    second = series["throughput_bps"][(series["port"] == "s2:3") & (series["time_s"] > 0.2)]
    assert 4.9e6 < second.mean() * 2 < 5.1e6
    assert "Against the promises, at s2:3" in (tmp_path / "a/report.html").read_text()

    p4qos.run(brief_scenario(), out=tmp_path / "b")
    assert main(["compare", *(str(tmp_path / name) for name in "ab"), "--out", str(tmp_path / "c")]) == 0
    assert "voice at s2:3" in (tmp_path / "c/compare.html").read_text()
