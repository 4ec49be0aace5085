"""The BF Runtime client: its connection, its errors, and its two fast ways to encode and decode."""

import json
import random
import threading

import pytest

from p4qos._resources import shipped
from p4qos._targets.driver import ConnectionLost
from p4qos._targets.tofino import bfrt
from p4qos._targets.tofino.bfrt import BfRuntime
from p4qos._targets.tofino.bulk import BulkRead
from p4qos._targets.tofino.codec import Codec
from p4qos._targets.tofino.entries import Cells, Entry, Refused
from p4qos._targets.tofino.messages import Change, proto
from p4qos._targets.tofino.schema import Schema
from p4qos._targets.tofino.site import load_site
from support.tofino_rig import wait_for

QUEUE = {"pg_id": 3, "pg_queue": 0}
METER = {f"$METER_SPEC_{name}": 1 for name in ("CIR_KBPS", "PIR_KBPS", "CBS_KBITS", "PBS_KBITS")}


@pytest.fixture(scope="module")
def codec():
    program = json.loads(shipped("p4src/compiled/tofino1/p4qos_marking/bfrt.json").read_text())
    return Codec(Schema(program, {"tables": []}), 0, 1)


def test_a_wrong_name_width_range_or_pipe_is_refused(stand_in):
    connection = stand_in().connect().connection
    right = Entry("tf1.tm.queue.sched_cfg", QUEUE, {"dwrr_weight": 1023}, pipe=1)
    connection.add(
        [Entry("pace", {"row": 0, "pipe": 1}, {"tick_shift": 1, "drain": 1, "elsewhere": 0}, "set_pace")]
    )
    connection.modify([right, Entry("class_cap", {"$METER_INDEX": 0}, METER)])
    for wrong, cause in [
        (
            Entry("tf1.tm.queue.schedule", QUEUE, {"dwrr_weight": 1}, pipe=1),
            "none is called tf1.tm.queue.schedule",
        ),
        (Entry(right.table, QUEUE, {"weight": 1}, pipe=1), "none is called weight"),
        (Entry(right.table, QUEUE, {"dwrr_weight": 1024}, pipe=1), "dwrr_weight=1024: dwrr_weight cannot be"),
        (Entry(right.table, QUEUE, {"max_priority": "8"}, pipe=1), "cannot be '8'"),
        (Entry(right.table, QUEUE, {"dwrr_weight": 1}), "is in one pipe"),
        (Entry("tf1.tm.port.cfg", {"dev_port": 142}, {"pg_id": 1}), "read-only"),
        (
            Entry("pace", {"row": 0, "pipe": 1}, {"tick_shift": 256, "drain": 1, "elsewhere": 0}, "set_pace"),
            "too big",
        ),
        (Entry("pace", {"row": 0, "pipe": 1}, {"tick_shift": 1}, "set_pace"), "missing"),
        (
            Entry("pace", {"row": 0, "pipe": 1}, {"tick_shift": 1, "drain": 1, "elsewhere": 0}, "set_speed"),
            "set_speed",
        ),
        (Entry("delay_max_us", {"$REGISTER_INDEX": 1 << 20}, {"f1": 0}), "out of range"),
        (Entry("class_cap", {"$METER_INDEX": 0}, METER, pipe=1), "of pipe 1 alone"),
    ]:
        with pytest.raises(Refused, match=cause):
            connection.modify([right, wrong, right])


def test_a_failure_behind_thousands_of_entries_is_named(stand_in):
    cells = [Entry("delay_max_us", {"$REGISTER_INDEX": at}, {"f1": 0}) for at in [0] * 1000 + [70_000]]
    with pytest.raises(Refused, match="REGISTER_INDEX=70000"):
        stand_in().connect().connection.modify(cells)


def test_a_register_is_written_in_one_pipe(stand_in):
    connection, key = stand_in().connect().connection, {"$REGISTER_INDEX": 5}
    connection.modify([Entry("delay_max_us", key, {"f1": 1}), Entry("delay_max_us", key, {"f1": 7}, pipe=2)])
    assert connection.read([Entry("delay_max_us", key)])[0].data == {"f1": [1, 1, 7, 1]}


def test_a_slow_answer_to_subscribing_is_waited_for_and_none_locks_nobody_out(stand_in, monkeypatch):
    lab = stand_in()
    lab.server.answers = False
    with monkeypatch.context() as patch:
        patch.setattr(bfrt, "TIMEOUT_S", 0.1)
        with pytest.raises(ConnectionLost, match="does not answer"):
            lab.connect()
    wait_for(lambda: not lab.server.clients)
    threading.Timer(0.3, setattr, (lab.server, "answers", True)).start()
    assert lab.connect().connection.has("profile")


def test_a_second_controller_is_told_of_the_first_and_leaves_it_working(stand_in):
    lab = stand_in()
    first = lab.connect().connection
    with pytest.raises(ConnectionLost, match="another client has the program p4qos"):
        BfRuntime(load_site(lab.site))
    wait_for(lambda: len(lab.server.clients) == 1)
    assert first.read_all("profile") == []


def test_a_stream_that_has_ended_is_a_lost_connection(stand_in):
    lab = stand_in()
    connection = lab.connect().connection
    lab.server.is_up = False
    wait_for(connection._ended.is_set)
    lab.server.is_up = True
    with pytest.raises(ConnectionLost):
        connection.read_all("profile")


def test_another_program_or_chip_is_a_clear_error(stand_in):
    lab = stand_in()
    with pytest.raises(Refused, match=r"does not have tf2\.tm\.port\.cfg"):
        lab.connect().connection.read([Entry("tf2.tm.port.cfg", {"dev_port": 0})])
    lab.site.write_text(lab.site.read_text() + "program: switch\n")
    with pytest.raises(Refused, match="does not have the program switch, but p4qos"):
        lab.connect()


def test_a_template_gives_the_bytes_that_protobuf_does_for_every_table(codec):
    chance, templates = random.Random(1), 0

    def values(fields):
        chosen = [each for each in fields.by_id.values() if each.kind == "number"]
        chance.shuffle(chosen)
        return {each.name: chance.choice([0x25, chance.getrandbits(each.bits)]) for each in chosen}

    for table in codec.schema.tables.by_id.values():
        for action in [*table.actions.by_id.values()] or [None]:
            data = values(action.fields if action else table.data)
            entry = Entry(
                table.name, values(table.key), data, action and action.name, chance.choice([0xFFFF, 1])
            )
            assert codec.update(Change.MODIFY, entry) == codec._update(Change.MODIFY, entry)
            templates += codec._template(Change.MODIFY, entry) is not None
    assert templates > 30


def varint(number, padding):
    groups = [number >> shift & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)] + [0] * padding
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def encoded(fields, padding, backwards):
    """Any encoding that protobuf allows. Fields of one number keep their order."""
    parts = []
    for number, value in sorted(fields, key=lambda field: -field[0] if backwards else field[0]):
        if isinstance(value, list):
            value = encoded(value, padding, backwards)
        if isinstance(value, int):
            parts += [varint(number << 3, 0), varint(value, padding)]
        else:
            parts += [varint(number << 3 | 2, 0), varint(len(value), padding), value]
    return b"".join(parts)


def test_arrays_are_right_whatever_the_layout_of_an_answer_and_however_that_changes(codec):
    chance = random.Random(2)
    asked = {"delays": ("sum_us", "packets"), "admitted": ("$COUNTER_SPEC_PKTS", "$COUNTER_SPEC_BYTES")}
    tables, cells = {name: codec.schema.table(name) for name in asked}, (0, 200)
    keys = {name: next(iter(table.key.by_id.values())) for name, table in tables.items()}
    parts = {name: Cells([Entry(name, {keys[name].name: at}) for at in cells], asked[name]) for name in asked}
    bulk = BulkRead(codec, parts)
    for _ in range(100):
        padding, backwards, swapped, trimmed, pipes = (
            chance.choice(each) for each in [(0, 1)] * 4 + [(2, 4)]
        )
        for _ in range(2):  # the second is read by what the first has taught
            wanted, entities = {name: [] for name in asked}, []
            for name, at in ((name, at) for name in asked for at in cells):
                fields, copies = (
                    [tables[name].data[each] for each in asked[name]],
                    pipes if name == "delays" else 1,
                )
                values = [
                    [chance.getrandbits(chance.randrange(f.bits)) for _ in range(copies)] for f in fields
                ]
                wanted[name].append(values)
                streams = [
                    (2, [(1, field.id), (2, value.to_bytes(field.size_bytes).lstrip(b"\0" * trimmed))])
                    for field, own in list(zip(fields, values, strict=True))[:: -1 if swapped else 1]
                    for value in own
                ]
                key = [(1, [(1, keys[name].id), (2, [(1, at.to_bytes(4))])])]
                entities.append((1, [(1, [(1, tables[name].id), (2, key), (3, streams), (5, b""), (99, 1)])]))
            response = encoded(entities, padding, backwards)
            assert {name: array.tolist() for name, array in bulk.decode(response).items()} == wanted

    answer = proto.ReadResponse.FromString(response)
    answer.entities[0].table_entry.key.fields[0].exact.value = (1).to_bytes(4)
    with pytest.raises(ValueError, match="another entry"):
        bulk.decode(answer.SerializeToString())
    del answer.entities[0]
    with pytest.raises(ValueError, match="3 entries for 4"):
        bulk.decode(answer.SerializeToString())
