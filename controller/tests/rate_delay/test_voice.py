import numpy as np
import pytest

import p4qos
from p4qos._results.voice import CODECS, mos, rating


def test_the_default_connection_has_the_rating_that_g107_gives():
    assert rating(CODECS["g711"], 0, 0) == pytest.approx(93.2, abs=0.05)


def test_ratings_map_to_the_published_scores():
    scores = [mos(r) for r in (-20, 50, 60, 70, 80, 90, 100, 120)]
    assert scores == pytest.approx([1, 2.58, 3.10, 3.60, 4.03, 4.34, 4.5, 4.5], abs=0.01)


def test_delay_costs_little_up_to_150_ms_and_much_at_400():
    costs = [93.2 - rating(CODECS["g711"], delay_s, 0) for delay_s in (0.15, 0.4)]
    assert costs[0] < 4
    assert 28 < costs[1] < 34


def test_a_loss_equal_to_the_codecs_robustness_costs_half_of_what_is_left():
    assert rating(CODECS["amr"], 0.1, 0) - rating(CODECS["amr"], 0.1, 0.10) == pytest.approx((95 - 5) / 2)


def calls(service, **more):
    policy = {"link": {"rate": "10Mbit", "buffer": "250ms"}, "interval": "20ms", "service": service}
    policy["classes"] = {"d": {"match": {"dscp": "ef"}}, "r": {"default": True}}
    policy["rate-delay"] = {"delay_class": "d", "max_delay": "50ms"}
    bulk = {
        "kind": "poisson",
        "flows": 10,
        "rate": "10Mbit",
        "wave": {"low": 0.5, "high": 1.4, "period": "2s"},
    }
    traffic = [bulk, {"kind": "voip", "flows": 10, "dscp": "ef", "rtt": "150ms", **more}]
    scenario = {"policy": policy, "duration": "5s", "warmup": "1s", "traffic": traffic}
    return p4qos.run(scenario, target="sim", packets=True)


def test_calls_are_rated_in_the_summary_and_one_by_one():
    results = calls("rate-delay")
    (voice,), flows = results.summary["voice"], results.table("flows")
    assert (voice["source"], voice["calls"], voice["loss"], voice["late"]) == (1, 10, 0, 0)
    assert voice["mouth_to_ear_s"] == pytest.approx(0.075 + 0.025 + 0.060, abs=0.001)
    assert voice["mos"] > 4.1
    assert flows["mos"][flows["kind"] == "voip"].mean() == pytest.approx(voice["mos"], abs=0.001)
    assert np.isnan(flows["mos"][flows["kind"] != "voip"]).all()


def test_packets_that_miss_the_jitter_buffer_count_as_lost():
    results = calls("fifo")
    packets, (voice,) = results.table("packets"), results.summary["voice"]
    waits_s = packets["delay_s"][(packets["class"] == "d") & (packets["arrival_s"] >= 1)]
    assert voice["late"] == pytest.approx(np.mean(waits_s > np.nanmean(waits_s) + 0.06), abs=0.01)
    assert voice["late"] > 0.1
    assert voice["mos"] < 3
    assert calls("fifo", jitter_buffer="250ms").summary["voice"][0]["late"] == 0


def test_an_adaptive_playout_waits_for_every_packet_and_no_longer():
    short, long = (calls(each, playout="adaptive").summary["voice"][0] for each in ("rate-delay", "fifo"))
    assert short["late"] == long["late"] == 0
    assert short["mouth_to_ear_s"] == pytest.approx(0.075 + 0.025, abs=0.003)
    assert 0.2 < long["mouth_to_ear_s"] < 0.1 + 0.25


def test_a_call_with_talk_spurts_sends_its_part_of_the_time():
    calls = {"kind": "voip", "flows": 200, "on": "1s", "off": "1.5s", "dscp": "ef"}
    results = p4qos.run({"policy": "rate-delay", "duration": "20s", "traffic": [calls]})
    assert results.classes["delay"]["offered_bps"] == pytest.approx(200 * 87 * 8 * 50 * 0.4, rel=0.05)
    assert results.summary["voice"][0]["mos"] > 4.1
    with pytest.raises(p4qos.InputError, match="needs `off`"):
        p4qos.load_scenario({"policy": "rate-delay", "duration": "1s", "traffic": [calls | {"off": None}]})
