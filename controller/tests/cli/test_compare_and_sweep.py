import csv
import statistics
from pathlib import Path

import pytest

from p4qos._cli import main
from p4qos._figures import with_margin
from p4qos._runs import sweep
from support.recorded import write_scenario

SERVICES = ["--vary", "policy.service=fifo,priority"]


@pytest.fixture
def on_sim(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenario = write_scenario(tmp_path)
    return lambda command, *args: main([command, scenario, "--target", "sim", *args])


def rows(path, metric, class_name="voice"):
    table = csv.DictReader(Path(path).read_text().splitlines())
    return [row for row in table if (row["metric"], row["class"]) == (metric, class_name)]


def test_services_are_compared_on_the_same_traffic(on_sim, capsys):
    assert on_sim("compare", "--out", "c") == 0
    held = {row["run"]: row["value"] for row in rows("c/compare.csv", "max_delay_held")}
    assert held == {"priority": "1", "fifo": "0"}
    assert len({row["value"] for row in rows("c/compare.csv", "offered_packets")}) == 1
    assert "pass on sim fail on sim" in " ".join(capsys.readouterr().out.split())
    assert "Mean delay of voice" in Path("c/compare.html").read_text()
    assert on_sim("compare", "--out", "c") == 2


def test_a_misspelt_service_stops_a_comparison_before_any_run(on_sim, capsys):
    assert on_sim("compare", "--services", "fifo,prioritty", "--out", "c") == 2
    assert "priority" in capsys.readouterr().err
    assert not Path("c").exists()


def test_saved_runs_that_differ_in_more_than_the_service_get_a_warning(on_sim, capsys):
    on_sim("run", "--out", "x/run")
    on_sim("run", "--out", "y/run", "--seed", "2", "--set", "policy.classes.bulk.max_loss=50%")
    assert main(["compare", "x/run", "y/run/summary.json", "--out", "c"]) == 0
    assert "the runs differ in seed" in capsys.readouterr().err
    assert [row["run"] for row in rows("c/compare.csv", "loss")] == ["1-run", "2-run"]


def test_a_sweep_gives_each_run_and_the_means_with_their_intervals(on_sim):
    assert on_sim("sweep", *SERVICES, "--seeds", "3", "--jobs", "1", "--out", "s") == 0
    runs = rows("s/sweep.csv", "delay_mean_s")
    assert [row["policy.service"][0] + row["seed"] for row in runs] == ["f1", "f2", "f3", "p1", "p2", "p3"]
    values = [float(row["value"]) for row in runs[:3]]
    fifo, priority = rows("s/means.csv", "delay_mean_s")
    high = statistics.mean(values) + 4.3027 * statistics.stdev(values) / 3**0.5
    assert float(fifo["ci95_high"]) == pytest.approx(high, rel=1e-4)
    assert float(priority["ci95_high"]) < float(fifo["ci95_low"])


def test_an_interrupted_sweep_resumes_and_equals_one_run_on_several_cores(on_sim, monkeypatch):
    assert on_sim("sweep", *SERVICES, "--seeds", "2", "--jobs", "2", "--out", "whole") == 0
    summary_of, started = sweep._summary_of, []

    def interrupt_the_third(run):
        started.append(run.file)
        if len(started) == 3:
            raise KeyboardInterrupt
        return summary_of(run)

    monkeypatch.setattr(sweep, "_summary_of", interrupt_the_third)
    assert [on_sim("sweep", *SERVICES, "--seeds", "2", "--jobs", "1") for _ in range(2)] == [130, 0]
    assert (len(started), len(set(started))) == (5, 4)
    (resumed,) = Path("results").iterdir()
    assert (resumed / "sweep.csv").read_text() == Path("whole/sweep.csv").read_text()


def test_a_sweep_may_grow_but_never_replaces_another(on_sim, capsys):
    sizes = ["--jobs", "1", "--out", "s", "--vary", "policy.classes.voice.match={dscp: [ef, cs5]}"]
    assert on_sim("sweep", *sizes, "--seeds", "1") == on_sim("sweep", *sizes, "--seeds", "2") == 0
    assert "2 runs into s; 1 already done" in capsys.readouterr().out
    before = Path("s/sweep.csv").read_text()
    assert on_sim("sweep", *sizes, "--seeds", "2", "--set", "duration=2s") == 2
    assert Path("s/sweep.csv").read_text() == before


def test_invalid_runs_are_left_out_of_the_means(on_sim):
    assert (
        on_sim("sweep", "--vary", "traffic.*.stop=100ms,1s", "--seeds", "1", "--jobs", "1", "--out", "s") == 3
    )
    assert [row["runs"] for row in rows("s/means.csv", "offered_packets")] == ["0", "1"]


def test_a_run_that_only_exercised_nothing_keeps_its_figures_in_a_sweep(on_sim, capsys):
    sweep = ("sweep", "--seeds", "1", "--jobs", "1", "--out", "s", "--vary")
    assert on_sim(*sweep, "traffic.0.dscp=0") == 3
    assert on_sim(*sweep, "traffic.0.dscp=0,ef") == 0
    assert "1 already done" in capsys.readouterr().out
    assert [row["runs"] for row in rows("s/means.csv", "loss", "bulk")] == ["1", "1"]


@pytest.mark.parametrize(
    "args",
    [
        ["--vary", "policy.interval"],
        ["--vary", "policy.interval=5ms,,20ms"],
        ["--vary", "policy.interval=5ms,20"],
        ["--vary", "seed=1,2"],
        ["--seeds", "100000"],
    ],
)
def test_a_bad_sweep_is_refused_before_any_run(on_sim, args):
    assert on_sim("sweep", *args) == 2
    assert not Path("results").exists()


def test_green_has_a_metric_against_each_blue_class(on_sim):
    abe = ["policy.service=abe", "policy.abe.green=voice", "policy.classes.idle.match.dscp=cs1"]
    assert on_sim("sweep", "--seeds", "1", "--out", "s", *(f"--set={each}" for each in abe)) == 0
    held = [rows("s/sweep.csv", f"green_delay_ratio_to_{blue}_held") for blue in ("bulk", "idle")]
    assert [row["value"] for (row,) in held] == ["1", ""]


def test_a_comparison_over_seeds_gives_paired_differences_everywhere(on_sim, capsys):
    assert on_sim("compare", "--services=fifo,priority", "--seeds=3", "--jobs=1", "--out=c") == 0
    values = [float(row["value"]) for row in rows("c/compare.csv", "delay_mean_s")]
    each = [priority - fifo for fifo, priority in zip(values[:3], values[3:], strict=True)]
    mean, margin = statistics.mean(each), 4.3027 * statistics.stdev(each) / 3**0.5
    (found,) = rows("c/differences.csv", "delay_mean_s")
    assert (found["run"], found["baseline"], found["pairs"]) == ("priority", "fifo", "3")
    assert float(found["ci95_high"]) == pytest.approx(mean + margin, rel=1e-4)
    for shown in (capsys.readouterr().out, Path("c/compare.html").read_text()):
        assert f"{with_margin(mean, margin, 's')} *" in shown
        assert "0 of 3" in shown and "3 of 3" in shown
    assert main(["run", "c/fifo/seed3.json", "--out=again"]) == 1
    assert Path("again/summary.json").read_bytes() == Path("c/fifo/seed3.json").read_bytes()
    assert main(["compare", "again", "c/fifo", "--seeds=2"]) == 2


def test_a_sweep_is_not_resumed_with_another_trace(on_sim):
    args = ("sweep", "--set=trace=link.txt", "--seeds=1", "--out=s")
    Path("link.txt").write_text("0s 8Mbit\n0.5s 6Mbit")
    assert on_sim(*args) == 0
    Path("link.txt").write_text("0s 8Mbit\n0.5s 5Mbit")
    assert on_sim(*args) == 2
