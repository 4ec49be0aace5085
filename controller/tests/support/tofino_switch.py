"""A stand-in for a Tofino's BF Runtime server. It refuses all that the schemas do not allow."""

from collections import defaultdict, deque

from p4qos._resources import shipped
from support.tofino_schema import fixed_tables, ranges, read_schema

ALL_PIPES = 0xFFFF
PIPES = 4
INDEXED = ("Counter", "Meter", "Register")


class Rejected(Exception):
    pass


def resolve(name, known):
    """As the SDE's client does it: by any end of the name that only one has."""
    found = [full for full in known if f".{full}".endswith(f".{name}")]
    if len(found) != 1:
        raise KeyError(name)
    return found[0]


class StandIn:
    """`speeds` are in Gbit/s by device port. A port's group starts with two queues for each port."""

    def __init__(self, chip, speeds, profile="p4qos"):
        self.prefix, self.group_ports = {"tofino1": ("tf1", 4), "tofino2": ("tf2", 8)}[chip]
        self.specs, self.digest_specs = read_schema(shipped("p4src/compiled") / chip / profile / "bfrt.json")
        self.specs |= fixed_tables(self.prefix)
        self.ranges = ranges(self.prefix)
        self.speeds = speeds
        self.is_up = True
        self.clients = 0
        self.digests = deque()
        self.requests = []  # (operation, table, number of entries)
        self.stuck = {}  # fields of the traffic manager that keep this value, whatever is written
        self.pool_cells = 200_000
        self.restart()

    def restart(self):
        self.tables = defaultdict(dict)
        self._synced = {}
        self._queue_counts = defaultdict(lambda: [2] * self.group_ports)

    # For tests

    def entries(self, table):
        """Each as one mapping of its key and its data, with short names."""
        held = self.tables[resolve(table, self.specs)].items()
        return [
            {name.rpartition(".")[2]: value for name, value in (*key, *data.items())}
            for key, (_, data) in held
        ]

    def queue(self, table, dev_port, qid):
        """The live fields of one queue."""
        config = self._port_config(dev_port)
        key = {"pg_id": config["pg_id"], "pg_queue": config["egress_qid_queues"][qid], "pipe": dev_port >> 7}
        return self.tables[f"{self.prefix}.tm.{table}"].setdefault(_frozen(key), (None, {}))[1]

    def count(self, counter, index, packets, frame_bytes=0):
        data = self._cell(resolve(counter, self.specs), {"$COUNTER_INDEX": index})
        data["$COUNTER_SPEC_PKTS"] += packets
        if frame_bytes:
            data["$COUNTER_SPEC_BYTES"] += packets * frame_bytes

    def add_to_register(self, register, index, pipe, **amounts):
        data = self._cell(resolve(register, self.specs), {"$REGISTER_INDEX": index})
        for name, amount in amounts.items():
            copies = data[resolve(name, data)]
            copies[pipe] = (copies[pipe] + amount) % 2**32

    def send_digest(self, name, **fields):
        name = resolve(name, self.digest_specs)
        assert fields.keys() == self.digest_specs[name].keys()
        for field, value in fields.items():
            self._check_value(field, self.digest_specs[name][field], value)
        self.digests.append((name, fields))

    # For the client

    def write(self, operation, table, pipe, key, action=None, data=None):
        spec, held = self.specs[table], self.tables[table]
        identity = self._identity(table, pipe, key)
        is_fixed = spec.kind in INDEXED or ".tm." in table
        if is_fixed and operation != "modify":
            raise Rejected("its entries can only be modified")
        if not is_fixed and (identity in held) == (operation == "add"):
            raise Rejected("Already exists" if operation == "add" else "Object not found")
        if operation == "delete":
            if table == "$pre.node" and key["$MULTICAST_NODE_ID"] in self._nodes_in_use():
                raise Rejected("the node is in a group")
            del held[identity]
            return
        self._check_data(spec, action, data)
        if operation == "add" and len(held) >= spec.size:
            raise Rejected("Not enough space")
        if table == "$pre.mgid":
            for node in data["$MULTICAST_NODE_ID"]:
                if (("$MULTICAST_NODE_ID", node),) not in self.tables["$pre.node"]:
                    raise Rejected("no such node")
        if table.endswith("tm.port.group"):
            self._carve(pipe, key["pg_id"], data["port_queue_count"])
        if spec.kind == "Register":
            data = {name: [value] * PIPES for name, value in data.items()}
        kept = held.get(identity, (None, {}))[1] if ".tm." in table else {}
        held[identity] = (action, kept | data)

    def read(self, table, pipe, key, from_hw):
        spec, identity = self.specs[table], self._identity(table, pipe, key)
        if spec.kind in INDEXED:
            source = self.tables[table] if from_hw else self._synced.get(table, {})
            return source.get(identity) or (None, self._zeros(spec))
        if ".tm." not in table:
            if identity not in self.tables[table]:
                raise Rejected("Object not found")
            return self.tables[table][identity]
        action, data = self.tables[table].get(identity, (None, {}))
        data = self._defaults(table.partition(".tm.")[2], key) | data
        return action, {name: self.stuck.get(name, _as_stored(name, value)) for name, value in data.items()}

    def read_all(self, table):
        return [(dict(key), action, data) for key, (action, data) in self.tables[table].items()]

    def execute(self, table, operation):
        if operation not in self.specs[table].operations:
            raise Rejected(f"no operation {operation}")
        self._synced[table] = {key: (None, dict(data)) for key, (_, data) in self.tables[table].items()}

    def clear(self, table):
        self.tables[table].clear()
        self._synced.pop(table, None)

    def _identity(self, table, pipe, key):
        spec = self.specs[table]
        if key.keys() != spec.key.keys():
            raise Rejected(f"the key has {sorted(key)}, not {sorted(spec.key)}")
        for name, match in key.items():
            if isinstance(match, tuple) != (spec.key[name].match == "Ternary"):
                raise Rejected(f"{name} is {spec.key[name].match}")
            if isinstance(match, tuple) and match[0] & ~match[1]:
                raise Rejected(f"{name} has bits outside its mask")
            for value in match if isinstance(match, tuple) else (match,):
                self._check_value(name, spec.key[name], value)
        if spec.kind in INDEXED and max(key.values()) >= spec.size:
            raise Rejected("the index is out of range")
        if "pg_id" in key:
            if pipe == ALL_PIPES:
                raise Rejected("a port group is in one pipe")
            if key.get("pg_queue", 0) >= sum(self._queue_counts[pipe, key["pg_id"]]):
                raise Rejected("no port has this queue")
            return _frozen(key | {"pipe": pipe})
        if pipe != ALL_PIPES and pipe != key.get("dev_port", -1) >> 7:
            raise Rejected(f"it is not in pipe {pipe}")
        return _frozen(key)

    def _check_data(self, spec, action, data):
        if bool(spec.actions) != (action is not None):
            raise Rejected("it needs an action" if spec.actions else "it takes no action")
        params = spec.actions.get(action, {})
        if missing := (params.keys() | (spec.data.keys() if spec.kind == "Meter" else set())) - data.keys():
            raise Rejected(f"{sorted(missing)} are missing")
        for name, value in data.items():
            field = (spec.data | params)[name]
            if field.read_only:
                raise Rejected(f"{name} is read-only")
            if isinstance(value, list) != (field.repeated and spec.kind != "Register"):
                raise Rejected(f"{name} is {'a list' if field.repeated else 'one value'}")
            for each in value if isinstance(value, list) else (value,):
                self._check_value(name, field, each)

    def _check_value(self, name, field, value):
        if isinstance(field.kind, set):
            fits = value in field.kind
        elif field.kind is bool:
            fits = type(value) is bool
        else:
            fits = type(value) is int and value in self.ranges.get(name, range(1 << field.kind))
        if not fits:
            raise Rejected(f"{name} cannot be {value!r}")

    def _carve(self, pipe, group, counts):
        if len(counts) != self.group_ports or sum(counts) > len(self.ranges["pg_queue"]):
            raise Rejected(f"the group cannot be divided into {counts}")
        self._queue_counts[pipe, group] = counts

    def _port_config(self, dev_port):
        group, position = divmod(dev_port % 128, self.group_ports)
        counts = self._queue_counts[dev_port >> 7, group]
        queues = [sum(counts[:position]) + qid % counts[position] for qid in range(32)]
        return {"pg_id": group, "port_queues_count": counts[position], "egress_qid_queues": queues}

    def _defaults(self, table, key):
        if table == "port.cfg":
            return self._port_config(key["dev_port"])
        if table == "port.sched_cfg":
            speed = self.speeds.get(key["dev_port"])
            return {"scheduling_speed": f"BF_SPEED_{speed}G" if speed else "BF_SPEED_NONE"}
        return {
            "pool.cfg": {"size_cells": self.pool_cells},
            "counter.queue": {"drop_count_packets": 0, "usage_cells": 0},
        }.get(table, {})

    def _nodes_in_use(self):
        return {node for _, data in self.tables["$pre.mgid"].values() for node in data["$MULTICAST_NODE_ID"]}

    def _cell(self, table, key):
        return self.tables[table].setdefault(
            self._identity(table, ALL_PIPES, key), (None, self._zeros(self.specs[table]))
        )[1]

    @staticmethod
    def _zeros(spec):
        return {name: [0] * PIPES if spec.kind == "Register" else 0 for name in spec.data}


def _frozen(key):
    return tuple(sorted(key.items()))


def _as_stored(name, value):
    """The chip keeps rates and cells in steps, and names the ends of its priorities."""
    if name in ("min_rate", "max_rate"):
        step = 1 << max(value.bit_length() - 10, 0)
        return -(-value // step) * step
    if name == "pool_max_cells":
        return value // 8 * 8
    return {"0": "LOW", "7": "HIGH"}.get(value, value) if name.endswith("priority") else value
