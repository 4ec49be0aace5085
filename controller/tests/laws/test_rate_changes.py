"""What the laws make of a link whose rate changes under them."""

import numpy as np
import pytest

from p4qos._control.witness import DROPPED
from support.simulated import record, scenario_of

AT_S = 1.0
BOUNDED = {"match": {"dscp": 1}, "max_delay": "20ms", "max_loss": "2%"}
OTHERS = {"b": {"match": {"dscp": 2}}, "c": {"default": True, "delay": "2x b", "loss": "2x b"}}


def after_a_change(rate, load, *, classes=None, buffer="100ms", service="guarantees", changes=()):
    traffic = [
        {"kind": "poisson", "dscp": dscp, "rate": f"{40 * load * part:g}Mbit", "size": "1000B"}
        for dscp, part in ((1, 0.05), (2, 0.35), (0, 0.6))
    ]
    return record(
        scenario_of(
            *traffic,
            rate="40Mbit",
            buffer=buffer,
            classes=classes or {"a": BOUNDED} | OTHERS,
            policy={"service": service, "interval": "5ms"},
            changes=list(changes) or [{"at": f"{AT_S}s", "set": {"policy.link.rate": rate}}],
        )
    ).at()


def late_and_lost(packets):
    """Nothing steers the queues as they drain after the run, so its last 20 ms are left out."""
    own = (packets.traffic_class == 0) & (packets.arrival_s >= AT_S) & (packets.arrival_s < 1.98)
    return np.count_nonzero(packets.delay_s[own] > 0.020), np.mean(packets.fate[own] == DROPPED)


def ratios(packets, to, of):
    """Of delay and of loss, from 0.5 s after the change."""
    one, other = ((packets.traffic_class == each) & (packets.arrival_s >= AT_S + 0.5) for each in (to, of))
    delay, lost = packets.delay_s, packets.fate == DROPPED
    return np.nanmean(delay[one]) / np.nanmean(delay[other]), lost[one].mean() / (
        lost[other].mean() or np.nan
    )


def test_when_the_rate_halves_the_bounds_hold_and_the_ratios_are_back_in_half_a_second():
    packets = after_a_change("20Mbit", 1.1)
    assert late_and_lost(packets) == (0, 0)
    assert ratios(packets, 2, 1) == pytest.approx((2, 2), rel=0.07)
    assert late_and_lost(after_a_change("20Mbit", 1.1, service="fifo"))[0] > 50


def test_a_backlog_that_no_longer_fits_the_buffer_does_not_shut_a_bounded_class_out():
    assert late_and_lost(after_a_change("4Mbit", 1.1)) == (0, 0)


@pytest.mark.parametrize(("load", "buffer"), [(1.1, "100ms"), (0.7, "200 packets")])
def test_a_bounded_class_that_waits_its_turn_is_in_time_too(load, buffer):
    classes = {"a": BOUNDED} | OTHERS | {"b": OTHERS["b"] | {"delay": "2x a"}}
    packets = after_a_change("20Mbit", load, classes=classes, buffer=buffer)
    late, lost = late_and_lost(packets)
    assert (late, lost <= 0.02) == (0, True)
    assert ratios(packets, 1, 0)[0] == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("service", ["guarantees", "red"])
def test_a_law_keeps_what_it_has_learnt_through_changes_that_come_faster_than_it_learns(service):
    flutter = [
        {"at": f"{20 * n}ms", "set": {"policy.link.rate": f"{30_000 + n % 2}kbit"}} for n in range(100)
    ]
    steady, changing = (after_a_change("", 0.9, service=service, changes=c) for c in (flutter[:1], flutter))
    for index in (1, 2):
        one, other = (
            np.nanmean(p.delay_s[(p.traffic_class == index) & (p.arrival_s > AT_S)])
            for p in (steady, changing)
        )
        assert other == pytest.approx(one, rel=0.05)
