"""The messages of BF Runtime, as far as p4qos uses them. No stubs from the SDE are needed.

They are in a pool of their own, and so can share a process with any other definition. Each field tells
whether it is set, which stands in for `oneof`. An enum is its number.
"""

from __future__ import annotations

from enum import IntEnum
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

SERVICE = "bfrt_proto.BfRuntime"

#: Each field's number and type. A star makes it repeated.
FIELDS: dict[str, dict[str, tuple[int, str]]] = {
    "TargetDevice": {
        "device_id": (1, "uint32"),
        "pipe_id": (2, "uint32"),
        "direction": (3, "uint32"),
        "prsr_id": (4, "uint32"),
    },
    "WriteRequest": {"target": (1, "TargetDevice"), "client_id": (2, "uint32"), "updates": (3, "*Update")},
    "Update": {"type": (1, "int32"), "entity": (2, "Entity")},
    "ReadRequest": {"target": (1, "TargetDevice"), "client_id": (2, "uint32"), "entities": (3, "*Entity")},
    "ReadResponse": {"entities": (1, "*Entity")},
    "Entity": {"table_entry": (1, "TableEntry"), "table_operation": (4, "TableOperation")},
    "TableOperation": {"table_id": (1, "uint32"), "table_operations_type": (2, "string")},
    "TableEntry": {
        "table_id": (1, "uint32"),
        "key": (2, "TableKey"),
        "data": (3, "TableData"),
        "is_default_entry": (4, "bool"),
        "entry_tgt": (8, "TargetDevice"),
        "table_flags": (9, "TableFlags"),
    },
    "TableFlags": {"from_hw": (1, "bool")},
    "TableKey": {"fields": (1, "*KeyField")},
    "KeyField": {"field_id": (1, "uint32"), "exact": (2, "Exact"), "ternary": (3, "Ternary")},
    "Exact": {"value": (1, "bytes")},
    "Ternary": {"value": (1, "bytes"), "mask": (2, "bytes")},
    "TableData": {"action_id": (1, "uint32"), "fields": (2, "*DataField")},
    "DataField": {
        "field_id": (1, "uint32"),
        "stream": (2, "bytes"),
        "str_val": (4, "string"),
        "int_arr_val": (5, "IntArray"),
        "bool_arr_val": (6, "BoolArray"),
        "bool_val": (8, "bool"),
    },
    "IntArray": {"val": (1, "*uint32")},
    "BoolArray": {"val": (1, "*bool")},
    "StreamMessageRequest": {"client_id": (1, "uint32"), "subscribe": (2, "Subscribe")},
    "StreamMessageResponse": {"subscribe": (1, "Subscribe"), "digest": (2, "DigestList")},
    "Subscribe": {"device_id": (2, "uint32"), "notifications": (3, "Notifications"), "status": (4, "Status")},
    "Notifications": {"enable_learn_notifications": (1, "bool")},
    "DigestList": {"digest_id": (1, "uint32"), "data": (3, "*TableData")},
    "GetForwardingPipelineConfigRequest": {"device_id": (1, "uint32"), "client_id": (2, "uint32")},
    "GetForwardingPipelineConfigResponse": {
        "config": (1, "*ForwardingPipelineConfig"),
        "non_p4_config": (2, "NonP4Config"),
    },
    "SetForwardingPipelineConfigRequest": {  # without an action, it binds the client to the program
        "device_id": (1, "uint32"),
        "client_id": (2, "uint32"),
        "config": (6, "*ForwardingPipelineConfig"),
    },
    "ForwardingPipelineConfig": {"p4_name": (1, "string"), "bfruntime_info": (2, "bytes")},
    "NonP4Config": {"bfruntime_info": (1, "bytes")},
    "Status": {"code": (1, "int32"), "message": (2, "string"), "details": (3, "*Any")},
    "Any": {"type_url": (1, "string"), "value": (2, "bytes")},
    "Error": {"canonical_code": (1, "int32"), "message": (2, "string")},
}

# A ReadResponse once more, with no message repeated. Protobuf merges the occurrences of such a field, so all
# the values of all the entries arrive as one list, and no Python object is made for an entry.
_MERGED = {
    "MergedResponse": {"entities": (1, "MergedEntity")},
    "MergedEntity": {"table_entry": (1, "MergedEntry")},
    "MergedEntry": {
        "table_id": (1, "*uint32"),
        "key": (2, "*bytes"),
        "data": (3, "MergedData"),
        "table_read_flag": (5, "TableFlags"),
        "table_flags": (9, "TableFlags"),
    },
    "MergedData": {"fields": (2, "MergedField")},
    "MergedField": {"field_id": (1, "*uint32"), "stream": (2, "*bytes")},
}


class Change(IntEnum):
    """An `Update`'s type."""

    ADD = 1
    MODIFY = 2
    DELETE = 4


def _classes(messages: dict[str, dict[str, tuple[int, str]]]) -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="bfrt", package="bfrt")
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for field, (number, written) in fields.items():
            kind, label = written.lstrip("*"), "LABEL_REPEATED" if "*" in written else "LABEL_OPTIONAL"
            if kind in messages:
                message.field.add(name=field, number=number, label=label, type_name=f".bfrt.{kind}")
            else:
                message.field.add(name=field, number=number, label=label, type=f"TYPE_{kind.upper()}")
    made = message_factory.GetMessages([file], descriptor_pool.DescriptorPool())
    return {name: made[f"bfrt.{name}"] for name in messages}


class _Messages:
    """Each message's class, as an attribute."""

    def __getattr__(self, name: str) -> Any:
        if not vars(self):
            vars(self).update(_classes(FIELDS | _MERGED))
        return object.__getattribute__(self, name)


proto = _Messages()
