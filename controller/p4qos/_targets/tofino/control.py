"""What `p4qos control --target tofino` calls."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from p4qos._control.commands import Listener
from p4qos._laws.base import Law
from p4qos._policy.model import Policy
from p4qos._targets.runner import Runner
from p4qos._targets.tofino.chip import Chip, place_in_pipe
from p4qos._targets.tofino.driver import TofinoDriver
from p4qos._targets.tofino.entries import Entry
from p4qos._targets.tofino.site import load_site
from p4qos._targets.tofino.switch import Switch


def attach(
    policy: Policy, site: Path, *, listener: Listener | None, law: type[Law] | None = None
) -> Sequence[Runner]:
    """Nothing is sent until a runner runs."""
    return [Runner(policy, TofinoDriver(load_site(site)), listener=listener, law=law)]


def dry_run(policy: Policy, site: Path, *, law: type[Law] | None = None) -> list[str]:
    """Every write that a switch with empty tables would get. It needs no switch."""
    loaded = load_site(site)
    steering = TofinoDriver(loaded).steering(policy, law, None)
    printer = _Printer(loaded.chip)
    Switch(printer, loaded).install(steering.links, steering.setup())
    return [
        *printer.lines,
        f"{len(printer.lines)} writes for {loaded.address}, none sent. "
        "A port that lacks queues would also get a new queue map.",
    ]


class _Printer:
    """A `Connection` to a switch that has just started."""

    def __init__(self, chip: Chip) -> None:
        self.lines: list[str] = []
        self._chip = chip

    def add(self, entries: Sequence[Entry]) -> None:
        self.lines += [f"add {entry}" for entry in entries]

    def modify(self, entries: Sequence[Entry]) -> None:
        self.lines += [f"modify {entry}" for entry in entries]

    def delete(self, entries: Sequence[Entry]) -> None:
        self.lines += [f"delete {entry}" for entry in entries]

    def read(self, entries: Sequence[Entry], *, from_hw: bool = True) -> list[Entry]:
        return [self._port_config(entry) for entry in entries]

    def has(self, table: str) -> bool:
        return True

    def read_all(self, table: str, fields: Iterable[str] = ()) -> list[Entry]:
        return []

    def _port_config(self, entry: Entry) -> Entry:
        dev_port = entry.key["dev_port"]
        assert isinstance(dev_port, int)
        group, position = divmod(place_in_pipe(dev_port), self._chip.group_ports)
        count = self._chip.port_queues
        queues = list(range(position * count, (position + 1) * count))
        return replace(entry, data={"pg_id": group, "port_queues_count": count, "egress_qid_queues": queues})
