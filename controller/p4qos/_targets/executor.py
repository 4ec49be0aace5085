"""The native executor, loaded with a compiled program and written to in the controller's terms."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from p4qos._errors import InputError
from p4qos._pipeline.entities import Entity, MeterEntry, TableEntry
from p4qos._pipeline.probes import WRITE_OFF, register_write
from p4qos._pipeline.wire import CPU_PORT
from p4qos._softswitch import ExecutorError, Switch

if TYPE_CHECKING:
    from p4qos._control.commands import Commands
    from p4qos._pipeline.program import Program


class Executor:
    """One switch. Packets, digests and reads go straight to `switch`."""

    def __init__(self, program: Program, *, seed: int = 0) -> None:
        try:
            self.switch = Switch(program.json_text, seed % 2**64)
        except ExecutorError as error:
            raise InputError(
                f"the executor cannot run this P4 program: {error}",
                fix="change the program, or run it with --target bmv2",
            ) from None
        #: The installed entries, by the number that a trace gives for them.
        self.entries: dict[int, TableEntry] = {}

    def apply(self, commands: Commands) -> None:
        """Carries out everything but `commands.queues`, which belong to a scheduler."""
        try:
            for entity in commands.writes:
                self._write(entity)
            if commands.deletes:
                self._delete(commands.deletes)
            for write in commands.registers:
                if write.register == WRITE_OFF:  # no register, but an operation of the program's
                    self.switch.process(CPU_PORT, register_write(write))
                else:
                    self.switch.write_register(write.register, write.index, write.value)
        except ExecutorError as error:
            raise _refusal(error) from None

    def write(self, entities: Iterable[Entity]) -> None:
        try:
            for entity in entities:
                self._write(entity)
        except ExecutorError as error:
            raise _refusal(error) from None

    def _write(self, entity: Entity) -> None:
        if isinstance(entity, TableEntry):
            number = self.switch.write_entry(
                entity.table, dict(entity.match), entity.action, dict(entity.params), entity.priority
            )
            self.entries[number] = entity
        elif isinstance(entity, MeterEntry):
            rate, burst = entity.rate_bytes_per_s, entity.burst_bytes
            self.switch.write_meter(entity.meter, entity.index, (rate, burst, rate, burst))
        else:
            self.switch.write_multicast_group(entity.group, [(port, 0) for port in entity.ports])

    def _delete(self, entities: list[Entity]) -> None:
        for entity in entities:
            if isinstance(entity, TableEntry):
                self.switch.delete_entry(entity.table, dict(entity.match), entity.priority)
            elif isinstance(entity, MeterEntry):
                self.switch.write_meter(entity.meter, entity.index, None)
            else:
                self.switch.write_multicast_group(entity.group, [])
        gone = {entity.key for entity in entities}
        self.entries = {number: entry for number, entry in self.entries.items() if entry.key not in gone}


def _refusal(error: ExecutorError) -> InputError:
    return InputError(
        f"the P4 program does not take the controller's write: {error}",
        fix="keep the names, keys and sizes of the program's tables, meters and registers",
    )
