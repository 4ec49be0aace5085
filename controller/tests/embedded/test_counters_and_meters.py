from finsy.proto import p4r
from grpc import StatusCode

from support.sampler_switch import IDS, INSERT, MODIFY, entry, exact, status_of, tagged

GREEN, YELLOW, RED = 0, 1, 2
# A packet a second. A test may take several before the buckets have refilled.
SLOW = {"cir": 1, "cburst": 10, "pir": 1, "pburst": 20}


def by_tag(index=None, **fields):
    cell = {} if index is None else {"index": {"index": index}}
    return p4r.Entity(counter_entry={"counter_id": IDS["by_tag"], **cell, **fields})


def shared_meter(index, **fields):
    return p4r.Entity(meter_entry={"meter_id": IDS["shared_meter"], "index": {"index": index}, **fields})


def colours(controller, tag, count=40):
    for _ in range(count):
        controller.packet_out(bytes(60), tag)
    return [controller.packet_in()["colour"] for _ in range(count)]


def test_a_counter_is_read_and_written(controller):
    controller.echo(3, size=100)
    controller.echo(3, size=60)
    assert controller.read(by_tag(3)) == [by_tag(3, data={"packet_count": 2, "byte_count": 164})]
    controller.write(MODIFY, by_tag(4, data={"packet_count": 7}))
    assert [cell.counter_entry.data.packet_count for cell in controller.read(by_tag())] == [0, 0, 0, 2, 7] + [
        0
    ] * 123
    assert controller.outcomes(INSERT, by_tag(4)) == [StatusCode.INVALID_ARGUMENT]


def test_a_direct_counter_belongs_to_its_entry(controller):
    controller.write(INSERT, tagged(1, "answer", 1), tagged(2, "answer", 1))
    controller.echo(2)
    wanted = p4r.Entity(direct_counter_entry={"table_entry": tagged(2).table_entry})
    assert controller.read(wanted)[0].direct_counter_entry.data.packet_count == 1
    assert controller.read(tagged(1, counter_data={}))[0].table_entry.counter_data.packet_count == 0
    wanted.direct_counter_entry.data.packet_count = 50
    controller.write(MODIFY, wanted)
    assert controller.read(tagged(2, counter_data={}))[0].table_entry.counter_data.packet_count == 50


def test_a_meter_colours_packets_until_it_is_reset(controller):
    controller.write(INSERT, tagged(1, "police", 2))
    controller.write(MODIFY, shared_meter(2, config=SLOW))
    assert controller.read(shared_meter(2)) == [shared_meter(2, config=SLOW)]
    seen = colours(controller, 1)
    assert (seen[:10], set(seen)) == ([GREEN] * 10, {GREEN, YELLOW, RED})
    controller.write(MODIFY, shared_meter(2))
    assert colours(controller, 1) == [GREEN] * 40


def test_a_direct_meter_comes_with_its_entry(controller):
    controller.write(INSERT, entry("metered", [exact(1)], "police_alone", meter_config=SLOW))
    assert set(colours(controller, 1)) == {GREEN, YELLOW, RED}
    wanted = p4r.Entity(direct_meter_entry={"table_entry": entry("metered", [exact(1)]).table_entry})
    assert controller.read(wanted)[0].direct_meter_entry.config == p4r.MeterConfig(**SLOW)


def test_registers_are_not_served(controller):
    register = p4r.Entity(register_entry={"register_id": IDS["last_tag"]})
    assert status_of(lambda: controller.read(register)) == StatusCode.UNIMPLEMENTED


def test_a_bad_index_or_rate_is_refused(embedded_controller):
    batch = [by_tag(128), by_tag(-1), shared_meter(0, config={"cir": -1}), shared_meter(0, config={"cir": 1})]
    codes = [StatusCode.OUT_OF_RANGE] + [StatusCode.INVALID_ARGUMENT] * 3
    assert embedded_controller.outcomes(MODIFY, *batch) == codes
