"""Takes the place of the SDE's `bfrt_grpc.client`, with those of its calls that the driver makes."""

import sys
import time
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

from support.tofino_switch import ALL_PIPES, Rejected, StandIn, resolve

SITE = """\
address: localhost:50052
chip: {chip}
ports:
  1: {{dev_port: 132, speed: 100Gbit}}
  2: {{dev_port: 141, speed: 25Gbit}}
  3: {{dev_port: 142, speed: 25Gbit, managed: true}}
  4: {{dev_port: 160, speed: 100Gbit, managed: true}}
"""


def stand_in(monkeypatch, tmp_path, chip="tofino1", profile="p4qos"):
    """The switch that the driver will find, and its site file."""
    switch = StandIn(chip, {132: 100, 141: 25, 142: 25, 160: 100}, profile)
    monkeypatch.setitem(sys.modules, "bfrt_grpc.client", client_module(switch))
    (tmp_path / "site.yaml").write_text(SITE.format(chip=chip))
    return switch, tmp_path / "site.yaml"


def client_module(switch):
    return SimpleNamespace(
        ClientInterface=partial(Interface, switch),
        Target=lambda device_id=0, pipe_id=ALL_PIPES: pipe_id,
        KeyTuple=lambda name, value, mask=None: (name, value if mask is None else (value, mask)),
        DataTuple=_data_tuple,
        BfruntimeRpcException=RpcFailure,
    )


def _data_tuple(name, **given):
    ((kind, value),) = given.items()
    types = {"val": int, "str_val": str, "bool_val": bool, "int_arr_val": list, "bool_arr_val": list}
    if type(value) is not types[kind]:
        raise TypeError(f"{name}: {value!r} is no {kind}")
    return name, value


class RpcFailure(Exception):
    def __init__(self, code, *errors):
        self._failure = SimpleNamespace(code=lambda: SimpleNamespace(name=code), details=lambda: code)
        self._errors = [(index, SimpleNamespace(message=message)) for index, message in errors]

    def grpc_error_get(self):
        return self._failure

    def sub_errors_get(self):
        return self._errors


class Interface:
    def __init__(self, switch, grpc_addr, client_id, device_id, num_tries=5):
        if not switch.is_up or switch.clients:
            raise RuntimeError("Failed to subscribe")
        switch.clients += 1
        self.switch = switch
        self.is_bound = False
        self.channel = SimpleNamespace(close=lambda: None)

    def bfrt_info_get(self, p4_name):
        if p4_name != "p4qos":
            raise RuntimeError("BF_RT_INFO not received")
        return SimpleNamespace(table_get=partial(Table, self), learn_from_id_get=self._learn)

    def bind_pipeline_config(self, p4_name):
        self.is_bound = True

    def tear_down_stream(self):
        self.is_bound = False
        self.switch.clients -= 1

    def digest_get(self, timeout):
        if not self.switch.digests:
            time.sleep(timeout)
            raise RuntimeError("Digest list not received.")
        name, fields = self.switch.digests.popleft()
        return SimpleNamespace(digest_id=list(self.switch.digest_specs).index(name), fields=fields)

    def _learn(self, digest_id):
        name = list(self.switch.digest_specs)[digest_id]
        return SimpleNamespace(
            info=SimpleNamespace(name_get=lambda: name),
            make_data_list=lambda message: [_data(None, message.fields)],
        )


class Table:
    def __init__(self, interface, name):
        self._interface = interface
        self._switch = interface.switch
        self._name = resolve(name, self._switch.specs)
        self._spec = self._switch.specs[self._name]

    def make_key(self, fields):
        if unknown := dict(fields).keys() - self._spec.key.keys():
            raise KeyError(unknown)
        return dict(fields)

    def make_data(self, fields, action_name=None):
        action = action_name and resolve(action_name, self._spec.actions)
        known = self._spec.data | self._spec.actions.get(action, {})
        return action, {resolve(name, known): value for name, value in fields}

    def entry_add(self, target, keys, data):
        self._write("add", target, keys, data)

    def entry_mod(self, target, keys, data):
        self._write("modify", target, keys, data)

    def entry_del(self, target, keys=None):
        if keys:
            self._write("delete", target, keys, [()] * len(keys))
        else:
            self._switch.clear(self._name)

    def entry_get(self, target, keys, flags):
        with self._request("read", keys or ()):
            if not keys:
                return [(_data(*held), _key(key)) for key, *held in self._switch.read_all(self._name)]
            return [
                (_data(*self._switch.read(self._name, target, key, flags["from_hw"])), _key(key))
                for key in keys
            ]

    def operations_execute(self, target, operation):
        with self._request("operation", ()):
            self._switch.execute(self._name, operation)

    def _write(self, operation, target, keys, data):
        with self._request(operation, keys):
            for index, (key, each) in enumerate(zip(keys, data, strict=True)):
                try:
                    self._switch.write(operation, self._name, target, key, *each)
                except Rejected as error:
                    raise RpcFailure("UNKNOWN", (index, str(error))) from None

    @contextmanager
    def _request(self, operation, keys):
        if not self._switch.is_up or not self._interface.is_bound:
            raise RpcFailure("UNAVAILABLE")
        self._switch.requests.append((operation, self._name.rpartition(".")[2], len(keys)))
        try:
            yield
        except Rejected as error:
            raise RpcFailure("UNKNOWN", (0, str(error))) from None


def _key(key):
    def match(value):
        return {"value": value[0], "mask": value[1]} if isinstance(value, tuple) else {"value": value}

    return SimpleNamespace(to_dict=lambda: {name: match(value) for name, value in key.items()})


def _data(action, fields):
    return SimpleNamespace(to_dict=lambda: fields | {"action_name": action, "is_default_entry": False})
