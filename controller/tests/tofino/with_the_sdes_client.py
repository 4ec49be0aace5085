"""Run by test_against_the_sde.py, with the address of a stand-in that the driver has set up."""

import json
import sys

import pytest
from bfrt_grpc import client

from p4qos._targets.tofino.codec import Codec
from p4qos._targets.tofino.entries import ALL_PIPES, Entry
from p4qos._targets.tofino.messages import FIELDS, SERVICE, Change, proto
from p4qos._targets.tofino.schema import Schema

theirs = client.bfruntime_pb2


def check_message(name, real, seen):
    seen.add(name)
    for field in getattr(proto, name).DESCRIPTOR.fields:
        other = real.fields_by_name[field.name]
        kind = other.TYPE_INT32 if other.enum_type else other.type
        assert (field.number, field.type, field.is_repeated) == (other.number, kind, other.is_repeated), (
            field.full_name
        )
        if field.message_type:
            check_message(field.message_type.name, other.message_type, seen)


def check_messages():
    seen = set()
    for name in FIELDS.keys() & theirs.DESCRIPTOR.message_types_by_name.keys():
        check_message(name, theirs.DESCRIPTOR.message_types_by_name[name], seen)
    assert seen == FIELDS.keys()
    assert theirs.DESCRIPTOR.services_by_name["BfRuntime"].full_name == SERVICE
    assert list(Change) == [theirs.Update.INSERT, theirs.Update.MODIFY, theirs.Update.DELETE]


def their_request(table, entry):
    """Writes the entry with their client, and gives what that sent."""
    key = [client.KeyTuple(n, *(m if isinstance(m, tuple) else (m,))) for n, m in entry.key.items()]
    kinds = {bool: "bool_val", str: "str_val", int: "val", list: "int_arr_val"}
    data = [
        client.DataTuple(name, **{"bool_arr_val" if name.endswith("VALID") else kinds[type(value)]: value})
        for name, value in entry.data.items()
    ]
    sent, stub = [], table.reader_writer_interface.stub
    write, stub.Write = stub.Write, lambda request, **more: (sent.append(request), write(request, **more))[1]
    table.entry_mod(
        client.Target(0, entry.pipe), [table.make_key(key)], [table.make_data(data, entry.action)]
    )
    stub.Write = write
    return sent[0]


def meaning(request):
    (update,) = request.updates
    entry = update.entity.table_entry
    target = entry.entry_tgt if entry.HasField("entry_tgt") else request.target
    fields = [sorted(part.fields, key=lambda field: field.field_id) for part in (entry.key, entry.data)]
    return update.type, target, request.client_id, entry.table_id, entry.data.action_id, fields


def main(address):
    check_messages()
    interface = client.ClientInterface(address, client_id=1, device_id=0)
    info, everywhere = interface.bfrt_info_get("p4qos"), client.Target(0, ALL_PIPES)
    interface.bind_pipeline_config("p4qos")
    config = interface.stub.GetForwardingPipelineConfig(theirs.GetForwardingPipelineConfigRequest())
    schemas = config.config[0].bfruntime_info, config.non_p4_config.bfruntime_info
    codec = Codec(Schema(*map(json.loads, schemas)), 0, 1)

    queue, shaper = {"pg_id": 3, "pg_queue": 1}, {"unit": "BPS", "min_rate": 7000}
    entries = [
        Entry("tf1.tm.queue.sched_cfg", queue, {"dwrr_weight": 37, "max_rate_enable": False}, pipe=1),
        Entry("tf1.tm.queue.sched_cfg", queue, {"dwrr_weight": 37}, pipe=1),
        Entry("tf1.tm.queue.sched_shaping", queue, shaper, pipe=1),
        Entry("delay_max_us", {"$REGISTER_INDEX": 300}, {"f1": 1}),
    ]
    for name in ("profile", "classify_ipv6", "port_role", "$pre.node", "$pre.mgid"):
        data, key = next(iter(info.table_get(name).entry_get(everywhere, None, {"from_hw": False})))
        fields = data.to_dict()
        action, _ = fields.pop("action_name"), fields.pop("is_default_entry")
        match = {n: (m["value"], m["mask"]) if "mask" in m else m["value"] for n, m in key.to_dict().items()}
        entries.append(Entry(name, match, fields, action))
    for entry in entries:
        ours = theirs.WriteRequest.FromString(codec.header + codec.update(Change.MODIFY, entry))
        assert meaning(ours) == meaning(their_request(info.table_get(entry.table), entry)), entry

    def read(name, index):
        table = info.table_get(name)
        table.operations_execute(everywhere, "Sync")
        key = table.make_key([client.KeyTuple(index, 3)])
        data = next(iter(table.entry_get(everywhere, [key], {"from_hw": False})))[0].to_dict()
        return {field.rpartition(".")[2]: value for field, value in data.items()}

    assert read("admitted", "$COUNTER_INDEX")["$COUNTER_SPEC_BYTES"] == 700
    assert read("delays", "$REGISTER_INDEX")["sum_us"] == [0, 0, 9, 0]
    digest = interface.digest_get(20)
    assert info.learn_from_id_get(digest.digest_id).make_data_list(digest)[0].to_dict()["port"] == 6
    with pytest.raises(client.BfruntimeRpcException) as refusal:
        their_request(info.table_get(entries[1].table), Entry("", queue, {"dwrr_weight": 1024}, pipe=1))
    assert [(index, error.message) for index, error in refusal.value.sub_errors_get()] == [
        (0, "dwrr_weight cannot be 1024")
    ]


if __name__ == "__main__":
    main(sys.argv[1])
