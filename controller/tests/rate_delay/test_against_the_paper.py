"""The switch and the paper's algorithm get the same packets. With -s, this prints the table in the manual."""

import numpy as np
import pytest

from support.rate_delay_model import SIZE, D, PaperLink, R, phases
from support.simulated import record, scenario_of

LINK_BPS, BUFFER_BYTES, K, BOUND_S = 20e6, 625_000, 2, 0.02
COUNTS, PHASE_S = ((20, 10), (8, 30), (60, 20), (20, 8)), 4


@pytest.fixture(scope="module")
def arrivals():
    return phases(COUNTS, PHASE_S, LINK_BPS, K, load=1.15)


@pytest.fixture(scope="module")
def switch(arrivals, tmp_path_factory):
    path = tmp_path_factory.mktemp("rate-delay") / "arrivals.pcap"
    arrivals.save(path)
    settings = {"delay_class": "d", "k": K, "max_delay": "20ms"}
    scenario = scenario_of(
        {"kind": "capture", "file": str(path)},
        rate="20Mbit",
        buffer="625kB",
        classes={"d": {"match": {"dscp": "ef"}}, "r": {"default": True}},
        duration=f"{len(COUNTS) * PHASE_S}s",
        policy={"service": "rate-delay", "rate-delay": settings, "interval": "20ms"},
    )
    return record(scenario)


def figures(arrivals, waits_s):
    sent, is_d = ~np.isnan(waits_s), arrivals.side == D
    left_s = arrivals.time_s + waits_s

    def rates_bps(side):
        edges = np.arange(0, len(COUNTS) * PHASE_S + 1, 0.5)[:-1]
        return np.histogram(left_s[sent & (arrivals.side == side)], edges)[0] * SIZE * 8 / 0.5

    settled = [rates_bps(side).reshape(len(COUNTS), -1)[:, -3:].mean(axis=1) for side in (R, D)]
    return {
        "k": settled[R] / settled[D] * [d_flows / r_flows for r_flows, d_flows in COUNTS],
        "d_mbit": rates_bps(D) / 1e6,
        "d_loss": 1 - sent[is_d].mean(),
        "r_loss": 1 - sent[~is_d].mean(),
        "d_mean_s": np.nanmean(waits_s[is_d]),
        "d_longest_s": np.nanmax(waits_s[is_d]),
    }


def test_shares_and_losses_are_close_to_the_papers(arrivals, switch):
    paper = PaperLink(LINK_BPS, BUFFER_BYTES, K, BOUND_S)
    theirs, ours = figures(arrivals, paper.run(arrivals)), figures(arrivals, switch.at().delay_s)
    print(f"\n{paper.flushed} flushed", *(f"{key}\n  {theirs[key]}\n  {ours[key]}" for key in ours), sep="\n")
    assert np.abs(ours["k"] - K).max() <= np.abs(theirs["k"] - K).max()
    assert ours["k"] == pytest.approx(K, rel=0.03)
    assert ours["d_loss"] == pytest.approx(theirs["d_loss"], abs=0.03)
    assert ours["r_loss"] == pytest.approx(theirs["r_loss"], abs=0.03)


def test_the_bound_holds_through_every_change_with_no_flush_and_no_deadline_drop(arrivals, switch):
    assert 0.8 * BOUND_S < figures(arrivals, switch.at().delay_s)["d_longest_s"] <= BOUND_S
    assert not any(sample.deadline_drops.any() for sample in switch.samples["s1:3"])


@pytest.mark.parametrize("flushes", [True, False])
def test_the_paper_keeps_the_bound_on_these_arrivals_only_by_its_flush(arrivals, flushes):
    waits_s = PaperLink(LINK_BPS, BUFFER_BYTES, K, BOUND_S, flushes=flushes).run(arrivals)
    print(f"\nflush {flushes}: {figures(arrivals, waits_s)['d_longest_s']}")
    assert (figures(arrivals, waits_s)["d_longest_s"] <= BOUND_S) == flushes
