"""The connection to a switch, through the SDE's own client. No other module touches that client."""

from __future__ import annotations

import importlib
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from types import ModuleType
from typing import Any

from p4qos._errors import RunError
from p4qos._targets.driver import ConnectionLost
from p4qos._targets.tofino.entries import ALL_PIPES, Entry
from p4qos._targets.tofino.site import Site

_CLIENT_ID = 0
_SUBSCRIBE_TRIES = 2
_NOT_DATA = ("action_name", "is_default_entry")


class Refused(RunError):
    """The switch, or its client, would not take a request."""


def _load_client() -> ModuleType:
    try:
        client = importlib.import_module("bfrt_grpc.client")
    except (ImportError, TypeError) as error:  # protobuf raises TypeError for stubs that are too old
        version = f"python{sys.version_info.major}.{sys.version_info.minor}"
        packages = f"{os.environ.get('SDE_INSTALL', '$SDE_INSTALL')}/lib/{version}/site-packages/tofino"
        raise RunError(
            f"cannot import the SDE's BF Runtime client: {str(error).splitlines()[0]}",
            fix=f"put {packages} and its folder bfrt_grpc on PYTHONPATH, and install six and "
            "googleapis-common-protos; --dry-run needs none of them",
        ) from error
    logging.getLogger("bfruntime_grpc_client").setLevel(logging.WARNING)
    return client


class BfRuntime:
    """A `Connection`. It binds to the program, which only one client can do at a time."""

    def __init__(self, site: Site) -> None:
        self._client = _load_client()
        self._site = site
        try:
            self._interface = self._client.ClientInterface(
                site.address, client_id=_CLIENT_ID, device_id=site.device, num_tries=_SUBSCRIBE_TRIES
            )
        except RuntimeError as error:
            raise ConnectionLost(
                f"BF Runtime at {site.address} does not take this client",
                fix=f"start bf_switchd, and stop any other controller with client id {_CLIENT_ID}",
            ) from error
        try:
            with self._explained(f"the program {site.program}"):
                self._info = self._interface.bfrt_info_get(site.program)
                self._interface.bind_pipeline_config(site.program)
        except RunError:
            self.close()
            raise

    def close(self) -> None:
        """Also ends a request that another thread is waiting for."""
        self._interface.channel.close()
        self._interface.tear_down_stream()

    def add(self, entries: Sequence[Entry]) -> None:
        for table, target, batch in self._batches(entries):
            with self._explained(batch[0].table, batch):
                table.entry_add(target, self._keys(table, batch), self._data(table, batch))

    def modify(self, entries: Sequence[Entry]) -> None:
        for table, target, batch in self._batches(entries):
            with self._explained(batch[0].table, batch):
                table.entry_mod(target, self._keys(table, batch), self._data(table, batch))

    def delete(self, entries: Sequence[Entry]) -> None:
        for table, target, batch in self._batches(entries):
            with self._explained(batch[0].table, batch):
                table.entry_del(target, self._keys(table, batch))

    def read(self, entries: Sequence[Entry], *, from_hw: bool = True) -> list[Entry]:
        found = []
        for table, target, batch in self._batches(entries):
            with self._explained(batch[0].table, batch):
                answers = table.entry_get(target, self._keys(table, batch), {"from_hw": from_hw})
                found += [_with_data(entry, answer[0]) for entry, answer in zip(batch, answers, strict=True)]
        return found

    def read_all(self, table: str) -> list[Entry]:
        with self._explained(table):
            answers = self._info.table_get(table).entry_get(self._target(), None, {"from_hw": False})
            return [
                _with_data(Entry(table, _key_of(key)), data) for data, key, *_ in answers if key is not None
            ]

    def has(self, table: str) -> bool:
        try:
            self._info.table_get(table)
        except KeyError:
            return False
        return True

    def sync(self, counter: str) -> None:
        """Has the switch's driver fetch the whole table, after which reads need not go to the chip."""
        with self._explained(counter):
            self._info.table_get(counter).operations_execute(self._target(), "Sync")

    def clear(self, table: str) -> None:
        with self._explained(table):
            self._info.table_get(table).entry_del(self._target())

    def digests(self, timeout_s: float) -> list[tuple[str, dict[str, Any]]]:
        """One message's worth, each with the end of its name."""
        try:
            message = self._interface.digest_get(timeout_s)
        except RuntimeError:
            return []
        with self._explained(f"digest {message.digest_id}"):
            kind = self._info.learn_from_id_get(message.digest_id)
            name = kind.info.name_get().rpartition(".")[2]
            return [(name, data.to_dict()) for data in kind.make_data_list(message)]

    def _target(self, pipe: int = ALL_PIPES) -> Any:
        return self._client.Target(device_id=self._site.device, pipe_id=pipe)

    def _batches(self, entries: Sequence[Entry]) -> Iterator[tuple[Any, Any, list[Entry]]]:
        for (name, pipe), batch in groupby(entries, attrgetter("table", "pipe")):
            with self._explained(name):
                table = self._info.table_get(name)
            yield table, self._target(pipe), list(batch)

    def _keys(self, table: Any, batch: list[Entry]) -> list[Any]:
        def field(name: str, match: Any) -> Any:
            return self._client.KeyTuple(name, *(match if isinstance(match, tuple) else (match,)))

        return [table.make_key([field(*item) for item in entry.key.items()]) for entry in batch]

    def _data(self, table: Any, batch: list[Entry]) -> list[Any]:
        def field(name: str, value: Any) -> Any:
            if isinstance(value, list):
                kind = "bool_arr_val" if value and isinstance(value[0], bool) else "int_arr_val"
            else:
                kind = {bool: "bool_val", str: "str_val"}.get(type(value), "val")
            return self._client.DataTuple(name, **{kind: value})

        return [
            table.make_data([field(*item) for item in entry.data.items()], entry.action) for entry in batch
        ]

    @contextmanager
    def _explained(self, subject: str, batch: Sequence[Entry] = ()) -> Iterator[None]:
        address = self._site.address
        try:
            yield
        except self._client.BfruntimeRpcException as error:
            failure = error.grpc_error_get()
            if failure.code().name in ("UNAVAILABLE", "CANCELLED"):
                raise ConnectionLost(f"lost BF Runtime at {address}") from error
            causes = [
                f"{batch[index] if index < len(batch) else subject}: {cause.message}"
                for index, cause in error.sub_errors_get()
            ]
            raise Refused(
                f"{address} refused {(causes or [f'{subject}: {failure.details()}'])[0]}"
            ) from error
        except (KeyError, ValueError, RuntimeError) as error:  # the client checks names and widths itself
            raise Refused(
                f"{address} does not have {subject} as p4qos knows it: {error}",
                fix="load what `make tofino` builds, and check `program` and `chip` in the site file",
            ) from error


def _key_of(key: Any) -> dict[str, Any]:
    return {
        name: (match["value"], match["mask"]) if "mask" in match else match["value"]
        for name, match in key.to_dict().items()
    }


def _with_data(entry: Entry, data: Any) -> Entry:
    fields = data.to_dict()
    action = fields["action_name"] and fields["action_name"].rpartition(".")[2]
    short = {name.rpartition(".")[2]: value for name, value in fields.items() if name not in _NOT_DATA}
    return replace(entry, data=short, action=action)
