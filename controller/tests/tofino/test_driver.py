"""The driver, against a stand-in that checks each request against the tables' schemas."""

import asyncio
import importlib
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from p4qos._control.commands import Commands
from p4qos._control.steering import Steering
from p4qos._errors import InputError, RunError
from p4qos._pipeline.probes import read_report, snapshot_probe
from p4qos._pipeline.wire import STATION_DIGEST
from p4qos._policy.load import load_policy
from p4qos._resources import shipped
from p4qos._targets.status import SwitchStatus
from p4qos._targets.tofino.bfrt import Refused
from p4qos._targets.tofino.control import attach, dry_run
from p4qos._targets.tofino.driver import TofinoDriver
from p4qos._targets.tofino.entries import Entry
from p4qos._targets.tofino.site import load_site
from support.tofino_client import stand_in
from support.tofino_rig import Rig, until
from support.tofino_schema import fixed_tables, read_schema

CLASSES = {
    "voice": {"match": {"dscp": "ef"}, "max_delay": "100us", "max_loss": "1%"},
    "video": {
        "match": [{"dport": "5000-5010"}, {"src": "fd00::/64", "vlan": 7, "port": 2}],
        "min_rate": "7Gbit",
    },
    "web": {"match": {"dst": "10.0.0.0/8"}, "set_dscp": "af21"},
    "bulk": {"default": True, "delay": "2x web", "loss": "2x web"},
}
QUEUE = {"pg_id": 3, "pg_queue": 0}


def policy(classes=CLASSES, **more):
    link = {"rate": "25Gbit", "buffer": "1ms"}
    return load_policy(
        {"link": link, "interval": "10ms", "classes": classes, "ports": {"1": {"untrusted": True}}} | more
    )


@pytest.fixture
def lab(monkeypatch, tmp_path):
    return stand_in(monkeypatch, tmp_path)


def writes(switch):
    return [request for request in switch.requests if request[0] in ("add", "modify", "delete")]


@pytest.mark.parametrize("chip", ["tofino1", "tofino2"])
def test_queue_map_priorities_weights_shapers_and_buffers_are_all_set(monkeypatch, tmp_path, chip):
    switch, site = stand_in(monkeypatch, tmp_path, chip)
    rig = Rig(site, policy())
    for port in (142, 160):
        voice, _, web, bulk = (switch.queue("queue.sched_cfg", port, qid) for qid in range(4))
        assert int(voice["max_priority"]) > int(web["max_priority"]) == int(bulk["max_priority"])
        assert web["dwrr_weight"] == pytest.approx(2 * bulk["dwrr_weight"], abs=2)
        assert switch.queue("queue.sched_shaping", port, 1)["min_rate"] == pytest.approx(
            7e6 * 1538 / 1514, 1e-3
        )
        cells = [switch.queue("queue.buffer", port, qid)["pool_max_cells"] for qid in range(8)]
        assert min(cells) * rig.site.chip.cell_bytes >= 2 * 25e9 / 8 * 1e-3
    shaped = {entry["dev_port"]: entry["max_rate_enable"] for entry in switch.entries("port.sched_cfg")}
    assert shaped == {142: False, 160: True}
    assert [entry["max_rate"] for entry in switch.entries("port.sched_shaping")] == [25_000_000]
    assert rig.differences() == []


def test_entries_are_in_the_terms_of_the_chip(lab):
    switch, site = lab
    Rig(site, policy())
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


@pytest.mark.parametrize(
    "wrong",
    [
        Entry("tf1.tm.queue.schedule", QUEUE, {"dwrr_weight": 1}, pipe=1),
        Entry("tf1.tm.queue.sched_cfg", QUEUE, {"weight": 1}, pipe=1),
        Entry("tf1.tm.queue.sched_cfg", QUEUE, {"dwrr_weight": 1024}, pipe=1),
        Entry("tf1.tm.queue.sched_cfg", QUEUE, {"max_priority": "8"}, pipe=1),
        Entry("tf1.tm.queue.sched_cfg", QUEUE, {"dwrr_weight": 1}),
        Entry("tf1.tm.port.cfg", {"dev_port": 142}, {"pg_id": 1}),
        Entry("pace", {"row": 0}, {"tick_shift": 256, "drain": 1}, "set_pace"),
        Entry("pace", {"row": 0}, {"tick_shift": 1}, "set_pace"),
        Entry("pace", {"row": 0}, {"tick_shift": 1, "drain": 1}, "set_speed"),
        Entry("pace", {"line": 0}, {"tick_shift": 1, "drain": 1}, "set_pace"),
        Entry("delay_max_us", {"$REGISTER_INDEX": 512}, {"f1": 0}),
    ],
    ids=str,
)
def test_a_wrong_name_width_or_range_is_refused(lab, wrong):
    connection = Rig(lab[1], policy()).session.connection
    connection.modify([Entry("tf1.tm.queue.sched_cfg", QUEUE, {"dwrr_weight": 1023}, pipe=1)])
    with pytest.raises(Refused):
        connection.modify([wrong])


def test_what_does_not_read_back_is_reported(lab):
    switch, site = lab
    switch.stuck["tail_drop_enable"] = False
    switch.speeds[141] = 10
    switch.pool_cells = 1000
    found = "\n".join(Rig(site, policy()).differences())
    assert "tf1.tm.queue.buffer pipe=1 pg_id=3 pg_queue=16: tail_drop_enable is False, not True" in found
    assert "dev_port=141: scheduling_speed is BF_SPEED_10G, not BF_SPEED_25G" in found
    assert "it holds 80 kB, and the buffers add up to 6.25 MB" in found


def test_a_value_that_reads_back_wrong_is_written_again_and_no_other(lab):
    switch, site = lab
    rig = Rig(site, policy())
    switch.queue("queue.sched_cfg", 142, 2)["dwrr_weight"] = 1
    switch.requests.clear()
    rig.session.apply(rig.steering.setup())
    assert writes(switch) == []
    assert len(rig.differences()) == 1
    rig.session.apply(rig.steering.setup())
    assert [count for _, _, count in writes(switch)] == [1]
    assert switch.queue("queue.sched_cfg", 142, 2)["dwrr_weight"] > 1


def test_the_driver_does_not_import_finsy():
    code = "import sys, p4qos._targets.tofino.control; sys.exit('finsy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_dry_run_prints_as_many_writes_as_a_switch_gets_and_sends_none(lab):
    switch, site = lab
    lines = dry_run(policy(), site)
    assert switch.requests == []
    Rig(site, policy())
    assert len(lines) - 1 == sum(count for _, _, count in writes(switch))


def test_a_controller_that_starts_again_keeps_what_is_right_and_removes_the_rest(lab):
    switch, site = lab
    Rig(site, policy()).session.connection.close()
    switch.requests.clear()
    Rig(site, policy()).session.connection.close()
    assert not {"profile", "classify_ipv4", "managed_port", "node", "group"} & {
        table for _, table, _ in writes(switch)
    }

    switch.requests.clear()
    Rig(site, policy({"voice": CLASSES["voice"], "rest": {"default": True}}))
    assert (len(switch.entries("profile")), len(switch.entries("classify_ipv6"))) == (4, 2)
    order = [request[:2] for request in switch.requests]
    steps = [("add", "classify_ipv4"), ("modify", "managed_port"), ("delete", "classify_ipv4")]
    assert sorted(steps, key=order.index) == steps


def test_a_sample_is_right_across_a_wrap_of_the_delay_registers(lab):
    switch, site = lab
    rig = Rig(site, policy())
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
    switch.queue("counter.queue", 142, 1).update(usage_cells=30 * 13, drop_count_packets=9)
    sample = rig.step()

    expected = {
        "offered_packets": 115,
        "weight_drops": 7,
        "cap_drops": 5,
        "overflow_drops": 3,
        "deadline_drops": 1,
    }
    expected |= {
        "host_drops": 9,
        "dropped_packets": 25,
        "sent_packets": 60,
        "marked_packets": 2,
        "sent_bytes": 60_000,
    }
    expected |= {"backlog_packets": 30, "backlog_bytes": 30_000, "delay_sum_s": 60, "delay_max_s": 1}
    assert {name: getattr(sample, name)[1] for name in expected} == pytest.approx(expected, 1e-5)
    assert rig.step().delay_max_s[1] == 0


def test_classes_in_one_queue_share_its_backlog(lab):
    switch, site = lab
    rig = Rig(site, policy(service="fifo"))
    rig.step()
    switch.count("admitted", 0, 100, 1000)
    switch.count("admitted", 3, 300, 1000)
    switch.queue("counter.queue", 142, 0).update(usage_cells=40 * 13)
    assert rig.step().backlog_packets.tolist() == [10, 0, 0, 30]


def test_a_snapshot_of_all_ports_takes_one_request_for_each_table(lab):
    switch, site = lab
    rig = Rig(site, policy())
    switch.requests.clear()
    assert rig.session.snapshots.take(rig.steering.slots_read).rows == (0, 1)
    assert len(switch.requests) == len({request[:2] for request in switch.requests}) == 10


def test_each_histogram_is_read_once_a_second_and_counted_across_a_wrap(lab):
    switch, site = lab
    rig = Rig(site, policy())
    for packets in (2**32 - 1, 43):
        switch.count("delay_histogram", (8 + 2) * 16 + 5, packets)
        for _ in range(100):
            for histogram in rig.session.snapshots.histograms(rig.steering.histogram_slots()):
                rig.steering.on_histogram(histogram)
    assert rig.steering.histograms[4, "web"][5] == 2**32 + 42


def test_a_program_with_its_own_forwarding_gets_no_bridge_entries(lab):
    switch, site = lab
    site.write_text(site.read_text() + "bridge: false\n")
    rig = Rig(site, policy())
    rig.session.apply(rig.steering.on_digest(STATION_DIGEST, (2, 1), 0.0), Commands())
    assert not {"forward", "known_station", "node", "mgid"} & {table for _, table, _ in switch.requests}


def test_the_runner_steers_learns_reloads_and_survives_a_restart(lab, monkeypatch):
    switch, site = lab
    monkeypatch.setattr(TofinoDriver, "reconnect_s", 0.01)
    (steered,) = attach(policy(), site, listener=None)

    async def story():
        running = asyncio.create_task(steered.run())
        await until(lambda: steered.status.state == "steering")
        switch.send_digest("stations", address=0x0200_0000_0009, port=511)
        switch.send_digest("stations", address=0x0200_0000_0002, port=2)
        await until(lambda: switch.tables and switch.entries("forward"))
        assert switch.entries("forward") == [{"address": 0x0200_0000_0002, "port": 141}]

        await steered.change_policy(policy({"all": {"default": True}}))
        assert len(switch.entries("profile")) == 2
        with pytest.raises(InputError, match="faster than this port"):
            await steered.change_policy(replace(policy(), link=replace(policy().link, rate_bps=40e9)))

        switch.is_up = False
        await until(lambda: steered.status.state == "connecting")
        switch.restart()
        switch.is_up = True
        await until(lambda: steered.status.state == "steering")
        assert (len(switch.entries("profile")), steered.status.attachments) == (2, 2)
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)

    asyncio.run(story())
    assert switch.clients == 0


def test_a_station_that_is_read_during_a_change_of_policy_is_learned_after_it(lab):
    switch, site = lab
    driver = TofinoDriver(load_site(site))

    async def story():
        async with driver.connect(SwitchStatus("s1", (3, 4)), 0.01, lambda: 0.0) as connection:
            await connection.install(driver.steering(policy(), None, None))
            switch.send_digest("stations", address=0x0200_0000_0002, port=2)
            asyncio.get_running_loop().call_soon(setattr, connection, "is_changing", True)
            await connection.step()
            assert switch.entries("forward") == []
            connection.is_changing = False
            await connection.step()
            assert switch.entries("forward") == [{"address": 0x0200_0000_0002, "port": 141}]

    asyncio.run(story())


def test_another_program_or_a_missing_client_is_a_clear_error(lab, monkeypatch):
    _, site = lab
    site.write_text(site.read_text() + "program: switch\n")
    with pytest.raises(RunError, match="does not have the program switch"):
        asyncio.run(attach(policy(), site, listener=None)[0].run())
    monkeypatch.setitem(sys.modules, "bfrt_grpc.client", None)
    with pytest.raises(RunError, match="PYTHONPATH"):
        asyncio.run(attach(policy(), site, listener=None)[0].run())


@pytest.mark.parametrize("prefix", ["tf1", "tf2"])
def test_the_fixed_tables_are_as_the_published_schemas_have_them(prefix):
    folder = os.environ.get("P4QOS_BFRT_SCHEMAS") or os.environ.get("SDE")
    if not folder:
        pytest.skip("neither SDE nor P4QOS_BFRT_SCHEMAS names a folder with bf_rt_tm_tf1.json under it")
    published = {}
    for part in ("tm", "pre"):
        published |= read_schema(next(Path(folder).rglob(f"bf_rt_{part}_{prefix}.json")))[0]

    def check(ours, theirs):
        for name, field in ours.items():
            real = theirs[name]
            if isinstance(field.kind, set):
                assert field.kind <= real.kind, name
                real = real._replace(kind=field.kind)
            assert field == real, name

    for name, spec in fixed_tables(prefix).items():
        assert spec.key.keys() == published[name].key.keys()
        check(spec.key, published[name].key)
        check(spec.data, published[name].data)
        for action, params in spec.actions.items():
            check(params, published[name].actions[action])


def test_the_ptf_adapter_installs_a_case_and_reads_its_counters(lab, monkeypatch):
    switch, site = lab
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
    assert (target.read_counter("filtered", 0), target.receive_digest(1)) == (
        (3, 0),
        (STATION_DIGEST, (5, 1)),
    )
    for name in target.lacks:
        file, _, case_name = name.partition(".")
        assert f"class {case_name}" in shipped(f"ptf-tests/cases/{file}.py").read_text()
