"""A link charges its framing in the scheduler, the program, the laws and the judge alike."""

import numpy as np
import pytest

import p4qos
from p4qos._errors import InputError
from p4qos._packets.preview import loads
from p4qos._policy.framing import PRESETS, Framing
from p4qos._targets.tofino.fit import fit

#: What CAKE charges under each keyword for IP packets of 50 and 1500 bytes.
CAKE = {"ethernet": (88, 1538), "docsis": (68, 1518), "pppoe-ptm": (82, 1554), "bridged-llcsnap": (106, 1696)}
BULK = {"bulk": {"default": True}}


def scenario(link, classes, *traffic, service="guarantees", seconds=2.5):
    policy = {"link": {"rate": "2Mbit", "buffer": "100ms"} | link, "classes": classes, "service": service}
    policy["interval"] = "20ms"
    return {"policy": policy, "traffic": list(traffic), "duration": f"{seconds}s", "warmup": "0.5s"}


def run(*arguments, **options):
    return p4qos.run(scenario(*arguments, **options), target="sim")


def source(mbit, size, **keys):
    return {"kind": "poisson", "rate": f"{mbit}Mbit", "size": f"{size}B", **keys}


def test_an_array_of_frames_is_charged_as_each_frame_is():
    sizes = np.arange(14, 300)
    for framing in (*PRESETS.values(), Framing(-64)):
        assert framing.charged(sizes).tolist() == [framing.charged(size) for size in sizes.tolist()]
        assert framing.charged(sizes).min() >= max(framing.min_frame_bytes, 1)


@pytest.mark.parametrize("preset", CAKE)
@pytest.mark.parametrize("size", [64, 1514])
def test_a_full_link_sends_as_many_packets_as_cake_and_its_buffer_drains_in_its_time(preset, size):
    charged = CAKE[preset][size == 1514]
    results = run({"framing": preset}, BULK, source(3, size), service="fifo")
    figures = results.classes["bulk"]
    assert figures["throughput_bps"] / 8 / size == pytest.approx(2e6 / 8 / charged, rel=0.005)
    assert figures["charged_bps"] == pytest.approx(2e6, rel=0.005)
    assert results.summary["utilization"] == pytest.approx(1, abs=0.005)
    assert 0.09 < figures["delay_max_s"] < 0.101
    for table in map(results.table, ("series", "timeline")):
        for column in ("throughput_bps", "offered_bps"):
            assert table[column][table["time_s"] > 0.5].mean() == pytest.approx(figures[column], rel=0.02)


@pytest.mark.parametrize(("service", "verdict"), [("guarantees", "pass"), ("fifo", "fail")])
def test_bounds_floors_and_ratios_hold_in_what_the_link_charges(service, verdict):
    classes = {
        "voice": {"match": {"dscp": 1}, "max_delay": "20ms"},
        "floor": {"match": {"dscp": 2}, "min_rate": "0.8Mbit"},
        "small": {"match": {"dscp": 3}, "rate": "1x bulk"},
    }
    traffic = [source(0.2, 80, dscp=1), source(0.6, 80, dscp=2), source(1, 80, dscp=3), source(3, 1514)]
    results = run({"framing": "bridged-llcsnap"}, classes | BULK, *traffic, service=service, seconds=6.5)
    assert [each["verdict"] for each in results.summary["guarantees"]] == [verdict] * 3
    assert results.classes["floor"]["throughput_bps"] < 0.6 * 0.8e6
    assert results.summary["utilization"] > 0.99


def test_a_flood_of_short_frames_is_capped_before_it_wastes_the_link():
    classes = {"flood": {"default": True, "max_delay": "20ms"}}
    results = run({"min_frame": "256B"}, classes, source(1, 64))
    assert results.verdict == "pass" and results.summary["utilization"] > 0.99


def test_check_counts_the_framing_in_the_load_and_in_the_shortest_bound():
    load = loads(p4qos.load_scenario(scenario({"framing": "bridged-llcsnap"}, BULK, source(1.6, 64))))["s1:3"]
    assert (load.declared_bps, load.share) == pytest.approx((1.6e6, 0.8 * 106 / 64))
    tight = {"voice": {"default": True, "max_delay": "6.5ms"}}
    p4qos.load_policy(scenario({}, tight)["policy"])
    with pytest.raises(InputError, match=r"6\.78 ms"):
        p4qos.load_policy(scenario({"framing": "bridged-llcsnap"}, tight)["policy"])


def test_a_key_beside_a_preset_wins():
    link = {"framing": "pppoe-ptm", "overhead": "-4B", "min_frame": 64}
    assert p4qos.load_policy(scenario(link, BULK)["policy"]).link.framing == Framing(-4, 64, "ptm")


def test_tofino_refuses_framing_by_name():
    policy = p4qos.load_policy(scenario({"framing": "pppoe-ptm"}, BULK)["policy"])
    assert [each.value for each in fit(policy).unsupported] == ["overhead 16 B", "cells ptm"]
