"""Multicast groups and clone sessions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from finsy.proto import p4r
from grpc import StatusCode

from p4qos._softswitch import Switch
from p4qos._targets.embedded.encoding import decode
from p4qos._targets.embedded.refusal import Refusal, check_presence, invalid, unimplemented

_Entry = p4r.PacketReplicationEngineEntry
_MAX_ID = 32767  # BMv2's limit
_PORT_BITS = 9


def _identify(entry: _Entry) -> tuple[str, int]:
    if entry.HasField("multicast_group_entry"):
        return "multicast group", entry.multicast_group_entry.multicast_group_id
    if entry.HasField("clone_session_entry"):
        return "clone session", entry.clone_session_entry.session_id
    raise invalid("the entry is neither a multicast group nor a clone session")


def _decode_replicas(replicas: Iterable[p4r.Replica]) -> list[tuple[int, int]]:
    decoded = []
    for replica in replicas:
        port = replica.egress_port.to_bytes(4) if replica.HasField("egress_port") else replica.port
        decoded.append((decode(port, _PORT_BITS, "a replica's port"), replica.instance))
    if len(set(decoded)) < len(decoded):
        raise invalid("a replica is listed twice")
    return decoded


class Replication:
    def __init__(self, switch: Switch) -> None:
        self._switch = switch
        self._entries: dict[tuple[str, int], _Entry] = {}

    def write(self, update_type: int, entry: _Entry) -> None:
        kind, number = key = _identify(entry)
        if not 1 <= number <= _MAX_ID:
            code = StatusCode.OUT_OF_RANGE if number else StatusCode.INVALID_ARGUMENT
            raise Refusal(code, f"the id of a {kind} is from 1 to {_MAX_ID}")
        check_presence(update_type, key in self._entries, f"{kind} {number}")
        deleting = update_type == p4r.Update.DELETE
        if entry.HasField("multicast_group_entry"):
            replicas = [] if deleting else _decode_replicas(entry.multicast_group_entry.replicas)
            self._switch.write_multicast_group(number, replicas)
        else:
            session = entry.clone_session_entry
            if session.class_of_service or session.packet_length_bytes:
                raise unimplemented("a clone's class of service or length")
            self._switch.write_clone_session(number, [] if deleting else _decode_replicas(session.replicas))
        if deleting:
            del self._entries[key]
        else:
            self._entries[key] = _Entry.FromString(entry.SerializeToString())  # lets go of the request

    def read(self, wanted: _Entry) -> Iterator[_Entry]:
        kind, number = key = _identify(wanted)
        if number:
            check_presence(p4r.Update.MODIFY, key in self._entries, f"{kind} {number}")
            return iter([self._entries[key]])
        return (entry for key, entry in self._entries.items() if key[0] == kind)
