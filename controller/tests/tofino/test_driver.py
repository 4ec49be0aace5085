"""The driver, against a stand-in that checks each request against the tables' schemas."""

import asyncio
import importlib
import itertools
from dataclasses import replace
from types import SimpleNamespace

import pytest

from p4qos._control.commands import Commands
from p4qos._control.steering import Steering
from p4qos._errors import InputError
from p4qos._pipeline.probes import CLASS_COLUMNS, read_report, snapshot_probe
from p4qos._pipeline.wire import STATION_DIGEST
from p4qos._resources import shipped
from p4qos._targets.status import SwitchStatus
from p4qos._targets.tofino import snapshots
from p4qos._targets.tofino.control import attach, dry_run
from p4qos._targets.tofino.driver import TofinoDriver
from p4qos._targets.tofino.entries import Refused
from p4qos._targets.tofino.site import load_site
from support.tofino_rig import CLASSES, policy, until, wait_for


@pytest.fixture
def lab(stand_in):
    return stand_in()


def test_entries_are_in_the_terms_of_the_chip(lab):
    switch = lab.switch
    lab.rig(policy())
    assert {entry["port"]: entry["row"] for entry in switch.entries("managed_port")} == {142: 0, 160: 1}
    assert {"port": 132, "untrusted": 1, "number": 1} in switch.entries("port_role")
    rules = sorted(switch.entries("classify_ipv4"), key=lambda entry: entry["$MATCH_PRIORITY"])
    assert [rules[0]["traffic_class"], rules[-1]["traffic_class"]] == [0, 3]
    assert switch.entries("profile")[0]["deadline_us"] * 1.024 == pytest.approx(100, abs=1.1)
    pace = switch.entries("pace")[0]
    assert pace["drain"] * 8 / (2 ** pace["tick_shift"] * 1024e-9) == pytest.approx(25e9, 1e-4)
    assert {"$MULTICAST_NODE_ID": 512 + 132, "$DEV_PORT": [141, 142, 160]}.items() <= switch.entries(
        "$pre.node"
    )[0].items()


def test_a_dry_run_prints_as_many_writes_as_a_switch_gets_and_sends_none(lab):
    lines = dry_run(policy(), lab.site)
    assert lab.server.requests == []
    lab.rig(policy())
    assert len(lines) - 1 == lab.writes().total()


def test_a_controller_that_starts_again_keeps_what_is_right_and_removes_the_rest(lab):
    switch = lab.switch
    lab.rig(policy(service="fifo"))
    lab.server.requests.clear()
    rig = lab.rig(policy(service="fifo"))
    assert not {"profile", "classify_ipv4", "managed_port", "node", "group"} & set(lab.writes())
    assert set(rig.session.switch.queue_of_slot.values()) == {0}

    lab.server.requests.clear()
    lab.rig(policy({"voice": CLASSES["voice"], "rest": {"default": True}}))
    assert (len(switch.entries("profile")), len(switch.entries("classify_ipv6"))) == (4, 2)
    order = {each: position for position, request in enumerate(lab.server.requests) for each in request}
    steps = [("add", "classify_ipv4"), ("modify", "managed_port"), ("delete", "classify_ipv4")]
    assert order[steps[0]] < order[steps[1]] < order[steps[2]]


def test_a_port_does_not_turn_to_rules_that_the_switch_refused(lab):
    rig = lab.rig(policy())
    before, rules = lab.switch.entries("managed_port"), lab.switch.schema.table("classify_ipv4")
    object.__setattr__(rules, "size", len(lab.switch.entries("classify_ipv4")) + 1)
    with pytest.raises(Refused, match=r"classify_ipv4 .*Not enough space"):
        rig.session.apply(
            rig.steering.change_policy(policy({"voice": CLASSES["voice"], "rest": {"default": True}}))
        )
    assert lab.switch.entries("managed_port") == before


def test_a_sample_is_right_across_a_wrap_of_the_delay_registers(lab):
    switch = lab.switch
    rig = lab.rig(policy())
    switch.add_to_register("delays", 1, pipe=1, sum_us=2**32 - 10, packets=2**32 - 10)
    switch.count("admitted", 1, 2**32 - 5, 1000)
    rig.step()

    switch.count("admitted", 1, 100, 1000)
    for fate, packets in ((1, 7), (2, 5), (3, 3)):
        switch.count("dropped", 4 + fate, packets, 1000)
    for fate, packets in ((0, 58), (1, 2), (2, 1)):
        switch.count("departures", 4 + fate, packets, 1000)
    switch.add_to_register("delays", 1, pipe=1, sum_us=50 * 976_562, packets=50)  # read a little earlier
    switch.add_to_register("delay_max_us", 1, pipe=1, f1=976_563)
    switch.queue("counter.queue", 142, 1).update(usage_cells=30 * 13)
    sample = rig.step()

    expected = {
        "offered_packets": 115,
        "weight_drops": 7,
        "cap_drops": 5,
        "overflow_drops": 3,
        "deadline_drops": 1,
    }
    expected |= {
        "host_drops": 0,
        "dropped_packets": 16,
        "sent_packets": 60,
        "marked_packets": 2,
        "sent_bytes": 60_000,
    }
    expected |= {"backlog_packets": 30, "backlog_bytes": 30_000, "delay_sum_s": 60, "delay_max_s": 1}
    assert {name: getattr(sample, name)[1] for name in expected} == pytest.approx(expected, 1e-5)
    assert rig.step().delay_max_s[1] == 0


def test_classes_in_one_queue_share_its_backlog(lab):
    switch = lab.switch
    rig = lab.rig(policy(service="fifo"))
    rig.step()
    switch.count("admitted", 0, 100, 1000)
    switch.count("admitted", 3, 300, 1000)
    switch.queue("counter.queue", 142, 0).update(usage_cells=40 * 13)
    assert rig.step().backlog_packets.tolist() == [10, 0, 0, 30]


def test_a_queues_drops_of_a_whole_second_are_told_over_the_next(lab, monkeypatch):
    rig, ticks = lab.rig(policy()), itertools.count(10**12, 10**8)
    monkeypatch.setattr(snapshots, "time", SimpleNamespace(monotonic_ns=lambda: next(ticks)))
    lab.switch.queue("counter.queue", 142, 1)["drop_count_packets"] = 12345  # before this controller's time
    rig.step()
    lab.switch.queue("counter.queue", 142, 1)["drop_count_packets"] += 900
    assert [rig.step().host_drops[1] for _ in range(12)] == [90] * 10 + [0, 0]


def test_a_snapshot_takes_four_requests_and_keeps_each_pipes_registers(lab):
    rig = in_two_pipes(lab)
    for pipe, level in ((1, 1000), (3, 500)):
        lab.switch.add_to_register("virtual_backlog", 1, pipe=pipe, f1=level)
        lab.switch.add_to_register("offered_bytes", 9, pipe=pipe, f1=level)
        lab.switch.add_to_register("delay_max_us", 9, pipe=pipe, f1=level)
    lab.server.requests.clear()
    snapshot = rig.session.snapshots.take(rig.steering.slots_read)
    assert (snapshot.rows, len(lab.server.requests)) == ((0, 1), 4)
    assert snapshot.pipes.levels[1].tolist() == snapshot.pipes.offered_bytes[1, :, 1].tolist() == [1000, 500]


def in_two_pipes(lab):
    lab.switch.traffic_manager.add_port(384, 100)
    lab.site.write_text(lab.site.read_text() + "  5: {dev_port: 384, speed: 100Gbit}\n")
    return lab.rig(policy())


def test_two_pipes_drain_the_parts_of_the_link_that_enter_by_them(lab):
    rig, packets = in_two_pipes(lab), 31_250  # of 1000 bytes, fill the link for an interval
    for _ in range(10):
        for counter, index in (("admitted", 3), ("departures", 4 * 3)):
            lab.switch.count(counter, index, packets, 1000)
        for pipe, part in ((1, 0.75), (3, 0.25)):
            lab.switch.add_to_register("offered_bytes", 3, pipe=pipe, f1=int(packets * 1000 * part))
        rig.step()
    paces = {each["pipe"]: each for each in lab.switch.entries("pace") if each["row"] == 0}
    gbps = {pipe: each["drain"] * 8 / (2 ** each["tick_shift"] * 1024) for pipe, each in paces.items()}
    assert gbps == pytest.approx({1: 18.75, 3: 6.25}, rel=0.03)


def test_reading_one_port_leaves_the_longest_wait_of_another(lab):
    rig, column = lab.rig(policy()), CLASS_COLUMNS.index("delay_max_us")
    for slot in (0, 8):
        lab.switch.add_to_register("delay_max_us", slot, pipe=1, f1=1000)
    taken = [rig.session.snapshots.take({row: 1}).classes[0, 0, column] for row in (0, 0, 1)]
    assert taken == [1024, 0, 1024]


def test_each_histogram_is_read_once_a_second_and_counted_across_a_wrap(lab):
    switch = lab.switch
    rig = lab.rig(policy())
    for packets in (2**32 - 1, 43):
        switch.count("delay_histogram", (8 + 2) * 16 + 5, packets)
        for _ in range(100):
            for histogram in rig.session.histograms(rig.steering.histogram_slots(), 0.01):
                rig.steering.on_histogram(histogram)
    assert rig.steering.histograms[4, "web"][5] == 2**32 + 42


def test_a_program_with_its_own_forwarding_gets_no_bridge_entries(lab):
    site = lab.site
    site.write_text(site.read_text() + "bridge: false\n")
    rig = lab.rig(policy())
    rig.session.apply(rig.steering.on_digest(STATION_DIGEST, (2, 1), 0.0), Commands())
    assert not {"forward", "known_station", "node", "mgid"} & {
        table for each in lab.server.requests for _, table in each
    }


def test_the_runner_steers_learns_reloads_and_survives_a_restart(lab, monkeypatch):
    switch, site = lab.switch, lab.site
    monkeypatch.setattr(TofinoDriver, "reconnect_s", 0.01)
    (steered,) = attach(policy(), site, listener=None)

    async def story():
        running = asyncio.create_task(steered.run())
        await until(lambda: steered.status.state == "steering")
        switch.send_digest("stations", address=0x0200_0000_0009, port=511)
        switch.send_digest("stations", address=0x0200_0000_0002, port=2)
        await until(lambda: switch.entries("forward"))
        assert switch.entries("forward") == [{"address": 0x0200_0000_0002, "port": 141}]

        await steered.change_policy(policy({"all": {"default": True}}))
        assert len(switch.entries("profile")) == 2
        with pytest.raises(InputError, match="faster than this port"):
            await steered.change_policy(replace(policy(), link=replace(policy().link, rate_bps=40e9)))

        lab.server.is_up = False
        await until(lambda: steered.status.state == "connecting")
        switch.restart()
        lab.server.is_up = True
        await until(lambda: steered.status.state == "steering")
        assert (len(switch.entries("profile")), steered.status.attachments) == (2, 2)
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)

    asyncio.run(story())
    wait_for(lambda: not lab.server.clients)


def test_a_station_that_is_read_during_a_change_of_policy_is_learned_after_it(lab):
    switch, site = lab.switch, lab.site
    driver = TofinoDriver(load_site(site))

    async def story():
        async with driver.connect(SwitchStatus("s1", (3, 4)), 0.01, lambda: 0.0) as connection:
            await connection.install(driver.steering(policy(), None, None))
            switch.send_digest("stations", address=0x0200_0000_0002, port=2)
            await until(connection._session.connection._digests.qsize)
            asyncio.get_running_loop().call_soon(setattr, connection, "is_changing", True)
            await connection.step()
            assert switch.entries("forward") == []
            connection.is_changing = False
            await connection.step()
            assert switch.entries("forward") == [{"address": 0x0200_0000_0002, "port": 141}]

    asyncio.run(story())


def test_the_ptf_adapter_installs_a_case_and_reads_its_counters(lab, monkeypatch):
    switch, site = lab.switch, lab.site
    monkeypatch.syspath_prepend(shipped("ptf-tests"))
    target = importlib.import_module("harness.tofino").TofinoTarget({"site": str(site)})
    case = policy(link={"rate": "10Gbit", "buffer": "100 packets"}, service="priority")
    switch.count("admitted", 2, 9, 100)
    target.reset(Steering(case, replace(target.layout, routes={"02:00:00:00:00:03": 3})).setup())
    assert switch.entries("profile")[0]["limit"] == 100 * 1514
    assert switch.entries("forward") == [{"address": 0x0200_0000_0003, "port": 142}]

    switch.count("admitted", 2, 1, 100)
    switch.count("filtered", 0, 3)
    switch.send_digest("stations", address=5, port=1)
    assert read_report(target.exchange(snapshot_probe(0, 4, 1), 1)).slot(2)["admitted"] == 100 << 32 | 1
    assert (target.read_counter("filtered", 0), target.receive_digest(20)) == (
        (3, 0),
        (STATION_DIGEST, (5, 1)),
    )
    target.close()
    for name in target.lacks:
        file, _, case_name = name.partition(".")
        assert f"class {case_name}" in shipped(f"ptf-tests/cases/{file}.py").read_text()
