"""The client and the runner against a switch with no ports, which needs no privilege."""

import asyncio
import json
import shutil
import subprocess
from dataclasses import replace

import pytest

from p4qos._control.commands import Batch, Commands, ManagedPort, SwitchLayout
from p4qos._errors import InputError, RunError
from p4qos._laws.base import Law
from p4qos._pipeline import tables
from p4qos._pipeline.entities import MulticastGroup, TableEntry
from p4qos._pipeline.program import load_program
from p4qos._policy.load import load_policy
from p4qos._targets.p4runtime.background import steer_in_background
from p4qos._targets.p4runtime.blocking import BlockingClient
from p4qos._targets.p4runtime.channel import Channel
from p4qos._targets.p4runtime.client import Client, WriteRefused
from p4qos._targets.p4runtime.driver import P4RuntimeDriver
from p4qos._targets.p4runtime.endpoint import Endpoint, read_tls
from p4qos._targets.p4runtime.outbox import Change, Outbox
from p4qos._targets.runner import Runner
from support.processes import eventually

LAYOUT = SwitchLayout("s1", (1, 2, 3), (ManagedPort(2, 102, 202), ManagedPort(3, 103, 203)))
SET_CLASS = (("traffic_class", 1), ("precedence", 0))


class Queues:
    def __init__(self):
        self.rates_bps = {}

    def configure(self, port, rate_bps, buffer_bytes, framing):
        self.rates_bps[port] = rate_bps

    def update(self, queues):
        assert set(queues) <= set(self.rates_bps)


def runner_for(policy, layout, endpoint, queues, program=None, **options):
    return Runner(policy, P4RuntimeDriver(layout, endpoint, queues, program), **options)


def policy_with(dscp, rate="20Mbit"):
    classes = {"a": {"match": {"dscp": dscp}}, "b": {"default": True}}
    return load_policy({"link": {"rate": rate, "buffer": "50 packets"}, "classes": classes})


def rule(dscp, origin="", ruleset=1):
    match = (("ruleset", ruleset), ("dscp", (dscp, 63)))
    return TableEntry("classify_ipv4", match, "set_class", SET_CLASS, priority=1, origin=origin)


def dscps_in(address):
    async def read():
        client = Client(Endpoint(address), load_program())
        try:
            return await client.read_entities({"classify_ipv4"})
        finally:
            await client.channel.close()

    matches = [dict(entity.match) for entity in asyncio.run(read()) if isinstance(entity, TableEntry)]
    return {match["dscp"][0] for match in matches if "dscp" in match}


@pytest.fixture
def client(address):
    with BlockingClient(Endpoint(address), load_program()) as connected:
        connected.load_pipeline(force=True)
        yield connected


def test_only_a_different_pipeline_is_loaded(address):
    program = load_program()
    other = replace(program, json_text=json.dumps(json.loads(program.json_text) | {"program": "other.p4"}))
    loads = []
    for each in (other, other, program):
        with BlockingClient(Endpoint(address), each) as client:
            loads.append(client.load_pipeline())
    assert loads == [True, False, True]


def test_commands_add_change_and_remove(client):
    client.apply(Commands(writes=[rule(1), tables.forward(7, 1), MulticastGroup(1, (1, 2))]))
    client.apply(
        Commands(writes=[rule(2), tables.forward(7, 3), MulticastGroup(1, (3, 1))], deletes=[rule(1)])
    )
    held = {getattr(entity, "table", "group"): entity for entity in client.read_entities()}
    assert len(client.read_entities()) == 3
    assert dict(held["classify_ipv4"].match)["dscp"] == (2, 63)
    assert held["forward"] == tables.forward(7, 3)
    assert held["group"] == MulticastGroup(1, (1, 3))


def test_a_read_back_corrects_what_the_client_takes_the_switch_to_hold(address):
    async def counts():
        client = Client(Endpoint(address), load_program())
        await client.channel.join()
        await client.channel.claim()
        await client.load_pipeline(force=True)
        client.record.note([tables.forward(7, 1)])
        found = [await client.apply(Commands(writes=[tables.forward(7, 1)]))]
        await client.read_entities()
        found += [await client.apply(Commands(writes=[tables.forward(7, 1)])) for _ in range(2)]
        await client.channel.close()
        return found

    assert asyncio.run(counts()) == [0, 1, 0]


def test_a_refused_batch_names_its_rule_and_nothing_after_it_is_written(client):
    too_wide = rule(5, origin="policy.yaml:7", ruleset=1 << 20)
    with pytest.raises(WriteRefused, match=r"the rule at policy\.yaml:7, as classify_ipv4"):
        client.apply(Commands(writes=[rule(4), too_wide, tables.forward(7, 1)]))
    assert [entity.table for entity in client.read_entities()] == ["classify_ipv4"]


def test_a_program_without_a_table_is_bad_input(client):
    with pytest.raises(InputError, match="no table named absent"):
        client.apply(Commands(writes=[replace(rule(1), table="absent")]))


def test_each_port_is_stepped_and_a_new_policy_replaces_the_old(address):
    queues, stepped = Queues(), set()
    runner = runner_for(
        policy_with(10), LAYOUT, Endpoint(address), queues, listener=lambda port, *_: stepped.add(port)
    )
    with steer_in_background([runner]) as controller:
        eventually(lambda: runner.status.intervals.count > 20)
        assert dscps_in(address) == {10}
        controller.call(runner.change_policy(policy_with(12, "5Mbit")))
        assert dscps_in(address) == {12}
    assert stepped == {"s1:2", "s1:3"}
    assert queues.rates_bps == {2: 5e6, 3: 5e6}


def test_a_change_that_the_switch_refuses_leaves_the_old_policy(address, monkeypatch):
    old, classifier = policy_with(10), tables.classifier

    def with_a_bad_rule(ruleset, rules, slots):
        entries = classifier(ruleset, rules, slots)
        is_new = any(dict(entry.match).get("dscp") == (12, 63) for entry in entries)
        return [*entries, rule(5, "new.yaml:3", 1 << 20)] if is_new else entries

    monkeypatch.setattr(tables, "classifier", with_a_bad_rule)
    runner = runner_for(old, LAYOUT, Endpoint(address), Queues())
    with steer_in_background([runner]) as controller:
        with pytest.raises(WriteRefused, match=r"new\.yaml:3"):
            controller.call(runner.change_policy(policy_with(12)))
        eventually(lambda: runner.status.attachments == 2)
        assert runner.policy is old
        assert dscps_in(address) == {10}


def test_a_table_of_the_users_own_program_is_left_alone(address):
    shipped = load_program()
    texts = {name: getattr(shipped, name) for name in ("json_text", "p4info_text")}
    own = replace(shipped, **{name: text.replace('pace"', 'mine"') for name, text in texts.items()})
    mine = TableEntry(
        "mine", (("pipe", 0), ("row", 7)), "set_mine", (("drain", 2), ("elsewhere", 0), ("tick_shift", 1))
    )
    with BlockingClient(Endpoint(address), own) as client:
        client.load_pipeline()
        client.apply(Commands(writes=[mine, rule(5)]))
    runner = runner_for(policy_with(10), LAYOUT, Endpoint(address), Queues(), program=own)
    with steer_in_background([runner]):
        assert dscps_in(address) == {10}
    with BlockingClient(Endpoint(address), own) as client:
        assert mine in client.read_entities()


def test_a_switch_with_no_managed_port_only_forwards(address):
    runner = runner_for(policy_with(10), replace(LAYOUT, managed=()), Endpoint(address), Queues())
    with steer_in_background([runner]):
        assert dscps_in(address) == set()


def test_a_fault_in_the_law_is_raised_to_the_caller(address):
    class Broken(Law):
        def step(self, sample):
            raise ZeroDivisionError

    runner = runner_for(policy_with(10), LAYOUT, Endpoint(address), Queues(), law=Broken)
    with pytest.raises(ZeroDivisionError), steer_in_background([runner]):
        pass


def test_a_slow_switch_gets_only_the_newest_values_and_a_change_keeps_its_place():
    async def drain():
        outbox = Outbox()
        for port in range(1000):
            outbox.put(Commands(writes=[tables.forward(7, port), tables.forward(8, 1)]))
        outbox.put(Commands(deletes=[tables.forward(8, 1)]))
        outbox.put_change(Commands(writes=[tables.forward(7, 1)]))
        outbox.put(Commands(writes=[tables.forward(7, 2)]))
        return [await outbox.take() for _ in range(3)]

    before, change, after = asyncio.run(drain())
    assert [type(each) for each in (before, change, after)] == [Batch, Change, Batch]
    assert before.commands() == Commands(writes=[tables.forward(7, 999)], deletes=[tables.forward(8, 1)])
    assert after.commands() == Commands(writes=[tables.forward(7, 2)])


def certificate(folder, name):
    pair = folder / f"{name}.pem", folder / f"{name}.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=" + name
    subprocess.run([*command.split(), "-out", pair[0], "-keyout", pair[1]], check=True, capture_output=True)
    return pair


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make certificates")
def test_tls_needs_the_right_certificates_on_both_sides(start_switch, tmp_path):
    switch, ours, stranger = (certificate(tmp_path, name) for name in ("switch", "ours", "stranger"))
    options = ["--grpc-server-ssl", "--grpc-server-cert", switch[0], "--grpc-server-key", switch[1]]
    options += ["--grpc-server-with-client-auth", "--grpc-server-cacert", ours[0]]

    def steer(tls, timeout_s):
        runner = runner_for(policy_with(10), LAYOUT, Endpoint(address, tls=tls), Queues())
        with steer_in_background([runner], timeout_s):
            return runner.status.state

    with start_switch(*options) as address:
        assert steer(read_tls(switch[0], *ours, "switch"), 20) == "steering"
        for tls in (None, read_tls(switch[0], *stranger, "switch"), read_tls(stranger[0], *ours, "switch")):
            with pytest.raises(RunError, match="was not ready"):
                steer(tls, 0.4)
    with pytest.raises(InputError, match="not a pair"):
        read_tls(switch[0], ours[0], stranger[1], "")
    with pytest.raises(InputError, match="not a certificate"):
        read_tls(ours[1], None, None, "")


def test_a_waiting_controller_outbids_one_whose_claim_it_was_not_told_of(address):
    async def elect():
        primary, spare, heir = (Channel(Endpoint(address)) for _ in range(3))
        await primary.join()
        await primary.vacancy()
        await primary.claim()
        assert not await spare.join()
        assert not await heir.join()
        await primary.close()
        await heir.claim()
        await asyncio.sleep(0.01)
        await spare.bid()
        await asyncio.gather(heir.close(), spare.close())
        await asyncio.sleep(0.05)
        return spare.election_id - heir.election_id

    assert all(asyncio.run(asyncio.wait_for(elect(), 20)) > 0 for _ in range(8))
