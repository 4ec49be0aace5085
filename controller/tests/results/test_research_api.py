import csv
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import p4qos
from support.manual import ROOT
from support.recorded import brief_scenario

VARY = {"load": np.array([1.5, 0.5, 1]), "policy.service": ["fifo", "priority"]}
SHORT = ["duration=0.5s"]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    return p4qos.sweep(brief_scenario(), VARY, seeds=2, overrides=SHORT, out=folder), folder


@pytest.fixture(scope="module")
def compared():
    return p4qos.compare(
        brief_scenario(), {"Plain": p4qos.Law, "$ first": "priority"}, seeds=3, overrides=SHORT
    )


def voice_delay(table):
    frame = pd.DataFrame(table)
    return frame[(frame["class"] == "voice") & (frame["metric"] == "delay_mean_s")]


def test_pandas_takes_the_tables_and_they_are_the_csv_files(swept):
    table, folder = swept
    for found, name in ((table, "sweep.csv"), (table.means(), "means.csv")):
        saved = pd.read_csv(folder / name).fillna({"class": ""})
        pd.testing.assert_frame_equal(pd.DataFrame(found), saved, check_dtype=False)
    assert [table[name].dtype.kind for name in ("load", "seed", "value")] == ["f", "i", "f"]


def test_a_point_of_a_sweep_is_that_run(swept):
    run = p4qos.run(brief_scenario("fifo"), seed=2, overrides=[*SHORT, "load=1.5"])
    rows = voice_delay(swept[0]).query("load == 1.5 and seed == 2 and `policy.service` == 'fifo'")
    assert rows["value"].item() == run.classes["voice"]["delay_mean_s"]


def test_differences_are_paired_by_seed(compared):
    by_seed = voice_delay(compared).pivot(index="seed", columns="run", values="value")
    each = by_seed["Plain"] - by_seed["$ first"]
    (found,) = voice_delay(compared.differences("$ first")).itertuples()
    assert (found.run, found.baseline, found.pairs) == ("Plain", "$ first", 3)
    margin = 4.3027 * each.sem()
    assert (found.ci95_low, found.ci95_high) == pytest.approx((each.mean() - margin, each.mean() + margin))
    # The seeds differ in what is offered, and the services do not.
    offered = pd.DataFrame(compared.differences()).query("metric == 'offered_packets'")
    assert (offered[["ci95_low", "ci95_high"]] == 0).all(axis=None)


def test_in_a_sweep_a_difference_keeps_the_other_keys(swept):
    means = voice_delay(swept[0].means()).set_index(["load", "policy.service"])["mean"]
    found = voice_delay(swept[0].differences(0.5)).set_index(["load", "policy.service"])["mean"]
    assert found[1.5, "fifo"] == pytest.approx(means[1.5, "fifo"] - means[0.5, "fifo"])


def test_a_plot_holds_the_means_in_the_unit_of_its_label(swept):
    labels = {"fifo": "FIFO", "load": "Load"}
    figure = swept[0].plot("delay_mean_s", classes=["voice"], labels=labels, title="T", ylabel="Wait (µs)")
    (axes,) = figure.axes
    assert isinstance(figure, Figure)
    assert (axes.get_title("left"), axes.get_xlabel(), axes.get_ylabel()) == ("T", "Load", "Wait (µs)")
    assert [text.get_text() for text in figure.legends[0].texts] == ["FIFO", "priority"]
    means = voice_delay(swept[0].means()).query("`policy.service` == 'fifo'").sort_values("load")
    np.testing.assert_allclose(axes.lines[0].get_xydata(), np.c_[means["load"], means["mean"] * 1e6])


def test_throughput_against_delay_has_a_point_for_each_service(compared, tmp_path):
    figure = compared.plot("throughput_bps", x="delay_mean_s", classes=["voice"], xlabel="Delay")
    assert figure.axes[0].get_xlabel() == "Delay (ms)"
    plain = figure.axes[0].lines[0]
    assert plain.get_xdata() == pytest.approx([voice_delay(compared.means())["mean"].iloc[0] * 1e3])
    figure.savefig(tmp_path / "figure.pdf")
    assert b"/Type3" not in (tmp_path / "figure.pdf").read_bytes()


def test_a_runs_plot_takes_labels():
    results = p4qos.run(brief_scenario(), overrides=SHORT)
    legend = results.plot("delay-cdf", labels={"voice": "Calls"}).legends[0]
    assert [text.get_text() for text in legend.texts] == ["Calls", "bulk", "Calls promised 8 ms"]
    with pytest.raises(p4qos.InputError, match="did you mean 'delay-cdf'"):
        results.plot("delay-cfd")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda table: table.plot("delay_maen_s"), "did you mean 'delay_mean_s'"),
        (lambda table: table.plot("loss", classes=["vioce"]), "did you mean 'voice'"),
        (lambda table: table.plot("loss", x="size"), "does not go by size"),
        (lambda table: table.plot("fairness"), "no point has a mean"),
        (lambda table: table.differences("fifo"), "no baseline 'fifo'"),
        (lambda _: p4qos.sweep("bounds", {"load": "1,2"}), "not a list"),
        (lambda _: p4qos.sweep("bounds", {"load": []}), "a value is missing"),
        (lambda _: p4qos.sweep("bounds", {"load": [1]}, seeds=0), "cannot count 0 seeds"),
        (lambda _: p4qos.compare("bounds", seed=2**32 - 1, seeds=2), "cannot count 2 seeds"),
    ],
)
def test_bad_arguments_name_the_cause(compared, call, message):
    with pytest.raises(p4qos.InputError, match=message):
        call(compared)


def test_a_sweep_never_reuses_the_runs_of_a_class_that_may_have_been_edited(tmp_path):
    made = []

    def law(policy):
        made.append(policy)
        return p4qos.Law(policy)

    for times in (1, 2):
        p4qos.sweep(brief_scenario(), {}, seeds=1, overrides=SHORT, law=law, out=tmp_path)
        assert len(made) == times
    assert {row["seed"] for row in csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines())} == {"1"}


def test_the_example_goes_from_a_law_to_a_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(ROOT / "examples/law_to_figure.py", run_name="__main__")
    delays_s = pd.DataFrame(names["swept"].means()).query("metric == 'delay_mean_s'")["mean"]
    assert delays_s.is_monotonic_increasing and delays_s.iloc[-1] > 2 * delays_s.iloc[0]
    assert names["differences"].loc["completion_p50_s", "ci95_high"] < 0
    assert [path.read_bytes()[:4] for path in Path().glob("*.pdf")] == [b"%PDF"] * 2
