"""`p4qos bench` reports figures, and what it cannot measure. No test here judges a speed."""

import json
import shutil

from p4qos._bench.figures import Figure
from p4qos._cli import main
from p4qos._lab import probe


def test_each_named_benchmark_gives_its_figures(capsys):
    assert main(["bench", "executor", "sim", "law", "--quick", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)["figures"]
    assert [figure["benchmark"] for figure in figures] == ["executor", "sim", "sim", "law", "law"]
    assert all(figure["value"] > 0 for figure in figures)


def test_the_tofino_driver_is_measured_while_it_writes(capsys):
    assert main(["bench", "tofino", "--quick", "--json"]) == 0
    figures = {each["measure"]: each["value"] for each in json.loads(capsys.readouterr().out)["figures"]}
    assert figures["entries written in a step"] > 64
    assert min(figures.values()) > 0


def test_a_benchmark_without_its_tool_is_skipped_with_the_reason(capsys, monkeypatch):
    monkeypatch.setattr(probe, "namespaces", lambda: probe.Obstacle("namespaces are forbidden", ""))
    assert main(["bench", "forwarding", "overhead", "loop", "tcp"]) == 0
    assert capsys.readouterr().out.count("namespaces are forbidden") == 4


def test_ns2_is_skipped_where_it_is_not_installed(capsys, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert main(["bench", "ns2"]) == 0
    assert "ns-2 is not installed" in capsys.readouterr().out


def test_classify_is_compared_with_tshark_only_where_that_is_installed(capsys, monkeypatch):
    if shutil.which("tshark"):
        assert main(["bench", "classify", "--quick", "--json"]) == 0
        assert [each["unit"] for each in json.loads(capsys.readouterr().out)["figures"]] == ["s", "times"]
    monkeypatch.setenv("PATH", "")
    assert main(["bench", "classify"]) == 0
    assert "tshark is not on the PATH" in capsys.readouterr().out


def test_an_unknown_name_lists_the_known_ones(capsys):
    assert main(["bench", "simm"]) == 2
    assert "executor, sim" in capsys.readouterr().err


def test_a_figure_is_judged_only_against_a_goal():
    goals = [{}, {"least": 1}, {"least": 3}, {"most": 3}, {"most": 0}]
    assert [Figure("rate", 2, "", **goal).met for goal in goals] == [None, True, False, True, False]
