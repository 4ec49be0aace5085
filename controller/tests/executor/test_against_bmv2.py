"""The executor and BMv2 get the same packets. P4QOS_DIFFERENTIAL_PACKETS sets how many."""

import json
import math
import os
import random
from collections import Counter, deque

import pytest

from p4qos._control.commands import Commands
from p4qos._pipeline import flows, probes, tables, wire
from p4qos._pipeline.entities import MeterEntry, MulticastGroup, RegisterWrite, TableEntry
from p4qos._pipeline.program import Program, load_program
from p4qos._policy.model import HeavyHitters
from p4qos._targets.executor import Executor
from support import seeded_frames
from support.features import WIDTHS, Feature, Request, features_json
from support.reference_switch import Job, has_thrift, run_on_bmv2

pytestmark = pytest.mark.bmv2

PACKETS = int(os.environ.get("P4QOS_DIFFERENTIAL_PACKETS", 10_000))
PACKETS_PER_SEED = 10_000
FLOODS = 200
EDGES = (1, 2, 3, 4)
LOOPS = {103: 203, 104: 204}  # out, and back in
SLOTS = 4


def without_clock(program):
    """Reads the packet's length in place of the time, so that delays and deadlines can be compared too."""

    def replace(item):
        is_clock = item.get("value") == ["standard_metadata", "ingress_global_timestamp"]
        return item | {"value": ["standard_metadata", "packet_length"]} if is_clock else item

    text = json.dumps(json.loads(program.json_text, object_hook=replace))
    return Program(text, program.p4info_text, "without-clock")


def rule(draw, family, priority):
    address_bits = 32 if family == 4 else 128
    choices = {
        "port": (draw.choice(EDGES), 0x1FF),
        "vlan": (draw.randrange(3), 0xFFF),
        "dscp": (draw.randrange(4) << 4, 0x30),
        "proto": (draw.choice([6, 17]), 0xFF),
        "src": (draw.randrange(4), 3),
        "dst": ((0x0A if family == 4 else 0xFD) << address_bits - 8 | draw.randrange(4), 2**address_bits - 1),
        "has_ports": (1, 1),
        "dport": (draw.choice(seeded_frames.PORTS), 0xFFFF),
    }
    match = (("ruleset", 0), *draw.sample(list(choices.items()), 3))
    params = (("traffic_class", draw.randrange(SLOTS)), ("precedence", draw.randrange(2)))
    return TableEntry(f"classify_ipv{family}", match, "set_class", params, priority)


def profile(draw, row, slot, precedence):
    treatment = tables.Treatment(
        limit=40 if row == 0 else 12_000,
        queue=slot,
        drop_weight=draw.choice([0, 0.2, 0.6]),
        gate=draw.choice([0, 10]),
        reserve=draw.choice([0, 3]),
        cap_bytes=draw.choice([math.inf, 2000]),
        deadline_s=draw.choice([math.inf, 0.002]),
        loss_allowance=draw.choice([1, 0.1]),
        mark_ecn=draw.random() < 0.5,
    )
    dscp = draw.choice([None, 46])
    return tables.profile(row, slot, treatment, precedence=precedence, precedences=2, set_dscp=dscp)


def configuration(draw):
    writes = [MulticastGroup(wire.FLOOD_GROUP, EDGES)]
    for port in EDGES:
        role = tables.edge_port(port, untrusted=port == 2, learns=port == 1, watched=port > 2)
        writes += [role, tables.forward(port, port)]
    for row, (out, back) in enumerate(LOOPS.items()):
        writes += [tables.loop_port(out), tables.loop_port(back), MeterEntry("neighbour_share", row, 0, 5000)]
        writes.append(tables.managed_port(out - 100, row, out, 0, buffer_in_bytes=row == 1))
        settings = HeavyHitters(("parallel", "serial")[row], stages=4, buckets=50, threshold_bytes=3000)
        writes.append(flows.watch(out - 100, settings, 1, first_bucket=50 * row, marks=True))
        writes += [profile(draw, row, slot, precedence) for slot in range(SLOTS) for precedence in range(2)]
    return writes + [rule(draw, family, priority) for family in (4, 6) for priority in range(1, 30)]


def probe(draw):
    write = RegisterWrite(draw.choice([*probes.WRITABLE, probes.WRITE_OFF]), draw.randrange(500, 512), 7)
    snapshot = probes.snapshot_probe(draw.randrange(2), draw.randrange(17), 1)
    return draw.choice(
        [snapshot, snapshot, probes.histogram_probe(draw.randrange(12)), probes.register_write(write)]
    )


def traffic(draw, queues, count):
    """Floods come last: BMv2 recirculates their copies in a race with the packets behind them."""
    for _ in range(count - FLOODS):
        out, chance = draw.choice(list(LOOPS)), draw.random()
        if chance < 0.02:
            yield draw.choice([wire.CPU_PORT] * 5 + [1]), probe(draw)
        elif chance < 0.03:
            yield LOOPS[out], seeded_frames.frame(draw, 3)
        elif chance < 0.35 and queues[out]:
            # Its arrival is set back by a random delay.
            stamped = queues[out].popleft()
            arrival = (len(stamped) - draw.getrandbits(draw.randrange(22))) % wire.CLOCK_WRAP_US
            yield LOOPS[out], arrival.to_bytes(6) + stamped[6:]
        else:
            yield draw.choice(EDGES), seeded_frames.frame(draw, draw.choice([1, 2, 3, 3, 3, 4, 4, 4]))
    for _ in range(FLOODS):
        yield (
            draw.choice(EDGES[:2]),
            seeded_frames.frame(draw, 2**48 - 1),
        )  # unwatched: the filter feels order


def assert_same_on_bmv2(program, switch, writes, packets, expected, folder, order=list):
    if not has_thrift():
        pytest.skip("this BMv2 has no Thrift server to read registers from")
    names = [array["name"] for array in json.loads(program.json_text)["register_arrays"]]
    frames, registers = run_on_bmv2(Job(program, writes, packets, expected, names), folder)
    for port, sent in expected.items():
        for index, (ours, theirs) in enumerate(zip(order(sent), order(frames[port]), strict=False)):
            assert ours.hex() == theirs.hex(), f"frame {index} of port {port}"
        assert len(sent) == len(frames[port]), f"port {port}"
    # BMv2's Thrift server reads no cell as more than this.
    ours = {name: [min(cell, 2**63 - 1) for cell in switch.read_registers(name)] for name in names}
    assert ours == registers


@pytest.mark.parametrize("seed", range(math.ceil(PACKETS / PACKETS_PER_SEED)))
def test_the_shipped_program_gives_the_same_frames_and_registers(seed, tmp_path):
    draw, program = random.Random(seed), without_clock(load_program())
    executor, writes = Executor(program), configuration(draw)
    executor.apply(Commands(writes=writes))
    expected = {port: [] for port in (*EDGES, *LOOPS, *LOOPS.values(), wire.CPU_PORT)}
    queues, packets = {out: deque() for out in LOOPS}, []
    for packet in traffic(draw, queues, PACKETS_PER_SEED):
        packets.append(packet)
        for port, data, _ in executor.switch.process(*packet):
            expected.get(port, []).append(data)  # a random stamp can name a port that is not there
            queues.get(port, []).append(data)

    # Every fate must have occurred, or the comparison shows little.
    for name, fates in (("arrivals", 4), ("departures", 3), ("refused", 4)):
        cells = executor.switch.read_registers(name)[:64]
        assert len(Counter(index % 4 for index, cell in enumerate(cells) if cell)) == fates, name
    assert_same_on_bmv2(program, executor.switch, writes, packets, expected, tmp_path)


def test_hashes_stacks_varbits_and_wide_arithmetic_give_the_same_frames(switch, tmp_path):
    draw = random.Random(0)
    features = [feature for feature in Feature if feature not in (Feature.RANDOM, Feature.FOREVER)]
    expected, packets = {port: [] for port in (1, 2, 3, 4, 5, 7)}, []
    for _ in range(4000):
        feature = draw.choice(features)
        # BMv2 does not check an array's index.
        small = draw.randrange(4 if feature in (Feature.REGISTER, Feature.COUNT, Feature.METER) else 9)
        rest = bytes([draw.randrange(32) * draw.choice([1, 8])]) + draw.randbytes(draw.randrange(16))
        packets.append((7, bytes(Request(feature, small, *map(draw.getrandbits, WIDTHS[2:]), rest))))
        for port, data, _ in switch.process(*packets[-1]):
            expected[port].append(data)
    assert_same_on_bmv2(
        Program(features_json(), "", ""), switch, [], packets, expected, tmp_path, order=sorted
    )
