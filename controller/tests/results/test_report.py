import re
from html.parser import HTMLParser

import numpy as np
import pytest

from p4qos._results.charts import run_charts
from p4qos._results.comparison import Comparison
from p4qos._results.export import export
from p4qos._results.folder import summary_bytes
from p4qos._results.report import write_report
from p4qos._results.saved import read_results
from support.recorded import PORT, Bench, sample, stream

HOSTILE = "<script>alert(1)</script> $\\oops$"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links |= {value for name, value in attributes if name in ("href", "src")}

    def handle_data(self, data):
        self.text += data + "\n"


@pytest.fixture(scope="module")
def results():
    bench = Bench({"max_delay": "8ms"}, c={"delay": "2x b"}, target="embedded")
    bench.recorder.step(PORT, sample(1.0), bench.standing)
    bench.recorder.note("heavy_hitters", [{"port": PORT, "flow": HOSTILE, "class": "a", "rate_bps": 1e6}])
    return bench.finish(stream(0, 1000, 0.002), stream(1, 1000, 0.01, drops=100), stream(2, 1000, 0.03))


def test_the_report_opens_offline_with_the_target_and_verdicts_first(results, tmp_path):
    write_report(results, tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    order = ["target embedded", "FAIL", "delay 2× b", "Mean delay", "Delay ratios", "Packets over a delay"]
    order += ["What the controller decided", "Heavy hitters", HOSTILE, "Tolerances"]
    places = [page.text.index(text) for text in order]
    assert places == sorted(places)
    assert not page.tags & {"script", "link", "img"}
    assert all(link.startswith("#") for link in page.links)


def test_the_tc_lines_are_saved_and_shown_in_the_report_and_in_a_comparison(results, tmp_path):
    lines = ["tc qdisc add dev s1-eth3 root handle 1: htb", "tc qdisc add dev <s1> parent 1:20 fq_codel"]
    bench = Bench()
    bench.recorder.note("tc", {PORT: lines})
    linux = bench.finish(stream(0, 100))
    (tmp_path / "summary.json").write_bytes(summary_bytes(linux.summary))
    assert read_results(tmp_path).summary["tc"] == {PORT: lines}
    write_report(linux, tmp_path / "report.html")
    Comparison({"ours": results, "peer": linux}).write(tmp_path)
    assert "\n".join([f"Linux's queue at {PORT}", *lines]) in Page(tmp_path / "report.html").text
    assert "\n".join([f"peer: Linux's queue at {PORT}", *lines]) in Page(tmp_path / "compare.html").text


def test_the_plots_show_what_was_measured_against_what_was_promised(results):
    charts = {chart.name: chart for section in run_charts(results, PORT).values() for chart in section}
    ratio, promise = charts["delay-ratio"].lines
    np.testing.assert_allclose(ratio.y[ratio.x > 1.3], 3)
    assert promise.y.tolist() == [2, 2]
    assert np.nanmean(charts["loss"].lines[1].y) == pytest.approx(0.1, abs=0.01)
    assert np.isnan(charts["delay"].lines[0].y[0]), "no packet is a gap, not a delay of zero"


def test_a_run_in_which_nothing_happened_still_has_a_report(tmp_path):
    write_report(Bench({"max_delay": "8ms"}, c={"loss": "2x b"}).finish(), tmp_path / "report.html")
    assert "the run proves nothing" in Page(tmp_path / "report.html").text
    assert not re.search(r"\b(nan|inf)\b", (tmp_path / "report.html").read_text())


def test_a_plot_is_exported_in_each_format_and_names_its_target(results, tmp_path):
    chart = run_charts(results, PORT)["Delay distributions"][1]
    png, svg, pdf = export([chart], tmp_path / "plots", ["png", "svg", "pdf"], HOSTILE, print)
    assert png.read_bytes().startswith(b"\x89PNG")
    assert pdf.read_bytes().startswith(b"%PDF")
    assert HOSTILE in Page(svg).text
    assert "a promised 8 ms" in Page(svg).text
