"""One loaded program and its state, addressed by P4Runtime entities."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator
from typing import Any

from finsy.proto import p4r

from p4qos._softswitch import ExecutorError, Switch
from p4qos._targets.embedded.arrays import Counters, Meters
from p4qos._targets.embedded.digests import Digests, Send
from p4qos._targets.embedded.packets import ControllerHeader
from p4qos._targets.embedded.refusal import invalid, unimplemented
from p4qos._targets.embedded.replication import Replication
from p4qos._targets.embedded.tables import Tables

_Handlers = tuple[Callable[[int, Any], None], Callable[[Any], Iterator[Any]]]
_Update = p4r.Update


class Pipeline:
    def __init__(self, config: p4r.ForwardingPipelineConfig, send: Send) -> None:
        if not config.HasField("p4info"):
            raise invalid("the pipeline config has no P4Info")
        try:
            self.switch = Switch(config.p4_device_config.decode(errors="replace"), secrets.randbits(64))
        except ExecutorError as error:
            raise invalid(f"the embedded switch cannot run this program: {error}") from None
        self.config = config
        self.digests = Digests(config.p4info, send)
        self.packet_in = ControllerHeader(config.p4info, "packet_in")
        self.packet_out = ControllerHeader(config.p4info, "packet_out")
        self._tables = tables = Tables(config.p4info, self.switch)
        counters, meters = Counters(config.p4info, self.switch), Meters(config.p4info, self.switch)
        replication = Replication(self.switch)
        self._handlers: dict[str, _Handlers] = {
            "table_entry": (tables.write, tables.read),
            "direct_counter_entry": (tables.write_counter, tables.read_counters),
            "direct_meter_entry": (tables.write_meter, tables.read_meters),
            "counter_entry": (counters.write, counters.read),
            "meter_entry": (meters.write, meters.read),
            "packet_replication_engine_entry": (replication.write, replication.read),
            "digest_entry": (self.digests.write, self.digests.read),
        }

    def _kind(self, entity: p4r.Entity) -> str:
        kind = entity.WhichOneof("entity")
        if kind is None:
            raise invalid("the entity is empty")
        if kind not in self._handlers:
            raise unimplemented(kind)
        return kind

    def write(self, update_type: int, entity: p4r.Entity) -> None:
        if update_type not in (_Update.INSERT, _Update.MODIFY, _Update.DELETE):
            raise invalid("the update is not an INSERT, MODIFY or DELETE")
        kind = self._kind(entity)
        try:
            self._handlers[kind][0](update_type, getattr(entity, kind))
        except ExecutorError as error:
            raise invalid(str(error)) from None

    def read(self, wanted: p4r.Entity) -> Iterator[p4r.Entity]:
        kind = self._kind(wanted)
        try:
            for found in self._handlers[kind][1](getattr(wanted, kind)):
                yield p4r.Entity(**{kind: found})
        except ExecutorError as error:
            raise invalid(str(error)) from None

    def take_over(self, old: Pipeline) -> None:
        """Copies what controllers wrote. Counts and registers start again from zero."""
        replication = p4r.PacketReplicationEngineEntry
        for wanted in (
            p4r.Entity(table_entry=p4r.TableEntry(meter_config=p4r.MeterConfig())),
            p4r.Entity(
                packet_replication_engine_entry=replication(multicast_group_entry=p4r.MulticastGroupEntry())
            ),
            p4r.Entity(
                packet_replication_engine_entry=replication(clone_session_entry=p4r.CloneSessionEntry())
            ),
            p4r.Entity(digest_entry=p4r.DigestEntry()),
        ):
            for entity in old.read(wanted):
                self.write(_Update.INSERT, entity)
        for entity in old.read(p4r.Entity(meter_entry=p4r.MeterEntry())):
            if entity.meter_entry.HasField("config"):
                self.write(_Update.MODIFY, entity)
        for default in old._tables.changed_defaults():
            self.write(_Update.MODIFY, p4r.Entity(table_entry=default))
