"""Heavy hitters and marking through the driver, against a stand-in with the marking profile's schema."""

import asyncio

import pytest

from p4qos._control.commands import Commands
from p4qos._errors import InputError
from p4qos._pipeline import flows
from p4qos._pipeline.entities import RegisterWrite
from p4qos._policy.load import load_policy
from p4qos._policy.model import HeavyHitters
from p4qos._targets.tofino.control import attach
from p4qos._targets.tofino.fit import fit
from support.tofino_rig import until

PLAIN = {
    "link": {"rate": "25Gbit", "buffer": "1ms"},
    "interval": "10ms",
    "classes": {"all": {"default": True}},
}
MARKING = PLAIN | {"marking": "heuristic", "heavy_hitters": {"buckets": 5000, "threshold": "1MB"}}
QUIET = {"slot": 0, "cell": 0, "first_is_new": 0, "second_is_new": 0, "signal": 0, "ecn": 2}


def report(switch, serial=1, version=4, sport=1000):
    src = 1 << (31 if version == 4 else 127)
    switch.send_digest(
        f"new_ipv{version}_flows", serial=serial, slot=0, src=src, dst=src + 1, proto=6, sport=sport, dport=80
    )


def hear(rig, count=1):
    heard = []
    while len(heard) < count:
        heard += rig.session.digests(20).flows or pytest.fail("no digest came")
    for digest in heard:
        rig.session.apply(rig.steering.flows.on_digest(digest, 0.0))


@pytest.fixture(params=["tofino1", "tofino2"])
def lab(stand_in, request):
    started = stand_in(request.param, "p4qos_marking")
    return started.switch, started.rig(load_policy(MARKING))


def test_each_port_has_buckets_of_its_own(lab):
    switch, _ = lab
    first, second = switch.entries("watch")
    half = switch.schema.table("filter_stage0").size // 2
    assert (first["port"], first["later_stages"], first["bucket_mask"]) == (142, 0b011, 8191)
    assert (second["port"], first["first_bucket"], second["first_bucket"]) == (160, 0, half)


@pytest.mark.parametrize("threshold", [2048, 25_000, 10**9])
def test_the_credit_is_new_in_each_period_and_misses_no_flow_over_the_threshold(threshold):
    settings = HeavyHitters(threshold_bytes=threshold)
    credits = {dict(flows.watch(3, settings, n, refined=False).params)["credit"] for n in range(256)}
    assert len(credits) == 256
    assert threshold - 2048 <= min(credits) < max(credits) <= threshold - 1514


@pytest.mark.parametrize("version", [4, 6])
def test_a_reported_flow_is_tracked_both_ways_from_fresh_counts(lab, version):
    switch, rig = lab
    switch.add_to_register("flow_packets", 0, pipe=1, f1=99)
    report(switch, version=version)
    hear(rig)
    entries = [
        (each["sport"], each["cell"], each["port"]) for each in switch.entries(f"tracked_ipv{version}")
    ]
    assert entries == [(1000, 0, 142), (80, 1, 511)]
    assert switch.entries("flow_packets")[0]["f1"] == [0] * 4

    rig.session.apply(Commands(registers=[RegisterWrite("flow_armed", 0, 1)]))
    assert switch.entries("flow_armed")[0]["f1"] == [1] * 4


def test_round_trip_and_window_are_right_across_a_wrap_of_the_clock(lab):
    switch, rig = lab
    report(switch)
    for n in range(1, 9):
        time_us, packets = (n * 10_000 - 30_000) % 2**32, 20 * n
        counts = {"time_us": time_us, "packets": packets, "bytes": 1000 * packets, "rounds": n}
        switch.send_digest("flow_events", serial=n + 1, **QUIET | counts)
    hear(rig, 9)
    hitter = rig.steering.flows.history()[0]
    assert (hitter["window_packets"], hitter["rtt_s"]) == pytest.approx((20, 0.01024))
    assert hitter["rate_bps"] == pytest.approx(20 * 8000 / 0.01024)


def test_the_runner_tracks_a_burst_of_flows_in_one_request_and_lists_them(stand_in):
    lab = stand_in(profile="p4qos_marking")
    switch, site = lab.switch, lab.site
    (steered,) = attach(load_policy(MARKING | {"heavy_hitters": {"period": "50ms"}}), site, listener=None)
    for n in range(50):
        report(switch, serial=n + 1, sport=1000 + n)

    async def story():
        running = asyncio.create_task(steered.run())
        await until(lambda: len(steered.heavy_hitters()) == 50)
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)

    asyncio.run(story())
    assert max(request["add", "tracked_ipv4"] for request in lab.server.requests) == 100


def test_a_policy_without_marking_leaves_no_flow_behind(lab):
    switch, rig = lab
    report(switch)
    hear(rig)
    rig.session.apply(rig.steering.change_policy(load_policy(PLAIN)))
    assert switch.entries("watch") == switch.entries("tracked_ipv4") == []


def test_the_plain_program_is_refused_with_the_profile_to_load(stand_in):
    with pytest.raises(InputError, match="load the profile p4qos_marking"):
        stand_in().rig(load_policy(MARKING))


def test_check_says_how_the_filter_is_rounded():
    found = fit(load_policy(MARKING))
    assert found.fits
    assert "buckets 5000: rounded to 8192" in found.lines
