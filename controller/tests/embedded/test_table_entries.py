from finsy.proto import p4r
from grpc import StatusCode

from support.sampler_switch import DELETE, INSERT, MODIFY, OK, entry, exact, number, tagged

INVALID = StatusCode.INVALID_ARGUMENT


def lpm(value, length):
    return {"lpm": {"value": number(value), "prefix_len": length}}


def ternary(value, mask):
    return {"ternary": {"value": number(value), "mask": number(mask)}}


def between(low, high):
    return {"range": {"low": number(low), "high": number(high)}}


def optional(value):
    return {"optional": {"value": number(value)}}


def test_an_entry_is_inserted_modified_and_deleted(controller):
    controller.write(INSERT, tagged(5, "answer", 1))
    assert [controller.echo(tag)["result"] for tag in (5, 6)] == [1, 0]
    controller.write(MODIFY, tagged(5, "answer", 2))
    assert controller.echo(5)["result"] == 2
    controller.write(DELETE, tagged(5))
    assert controller.echo(5)["result"] == 0


def test_the_longest_prefix_wins(controller):
    short, long = lpm(0xAA << 40, 8), lpm(0xAABB << 32, 16)
    controller.write(INSERT, entry("prefix", [long], "answer", 2), entry("prefix", [short], "answer", 1))
    assert [controller.echo(dst=dst << 32)["result"] for dst in (0xAABB, 0xAA00, 0xAB00)] == [2, 1, 0]


def test_the_highest_priority_wins(controller):
    controller.write(
        INSERT,
        entry("mixed", [ternary(0x10, 0xF0)], "answer", 1, priority=1),
        entry("mixed", [None, None, optional(9)], "answer", 3, priority=3),
        entry("mixed", [None, between(0x700, 0x7FF)], "answer", 2, priority=2),
    )
    assert controller.echo(src=0x1F)["result"] == 1
    assert controller.echo(src=0x1F, ether_type=0x7FF)["result"] == 2
    assert controller.echo(9, src=0x1F, ether_type=0x7FF)["result"] == 3
    assert controller.echo(8, src=0x2F, ether_type=0x800)["result"] == 0


def test_entries_read_back_as_written(controller):
    written = [
        tagged(5, "answer", 1, metadata=b"rule 5"),
        entry("prefix", [lpm(0xAA << 40, 8)], "answer", 2),
        entry("mixed", [ternary(0x10, 0xF0), between(1, 0x7FF), optional(0)], "answer", 0, priority=7),
    ]
    controller.write(INSERT, *written)
    everything = controller.read(p4r.Entity(table_entry={}))
    assert sorted(everything, key=str) == sorted(written, key=str)
    assert controller.read(entry("prefix")) == [written[1]]
    assert controller.read(tagged(5)) == [written[0]]


def test_leading_zeros_do_not_make_another_key(controller):
    controller.write(INSERT, entry("wire", [{"exact": {"value": b"\0\5"}}], "send", 1, 0))
    assert controller.outcomes(INSERT, entry("wire", [exact(5)], "send", 1, 0)) == [StatusCode.ALREADY_EXISTS]
    assert controller.read(entry("wire")) == [entry("wire", [exact(5)], "send", 1, 0)]


def test_a_default_action_is_changed_and_restored(controller):
    changed = entry("prefix", (), "answer", 9, is_default_action=True)
    default = entry("prefix", is_default_action=True)
    controller.write(MODIFY, changed)
    assert (controller.echo()["result"], controller.read(default)) == (9, [changed])
    controller.write(MODIFY, default)
    assert controller.echo()["result"] == 0
    assert controller.read(default) == [entry("prefix", (), "NoAction", is_default_action=True)]
    constant = entry("mixed", (), "answer", 1, is_default_action=True)
    assert controller.outcomes(MODIFY, constant) == [StatusCode.PERMISSION_DENIED]


def test_each_update_of_a_batch_has_its_own_status(controller):
    batch = [
        (tagged(1, "answer", 1), OK),
        (tagged(1, "answer", 2), StatusCode.ALREADY_EXISTS),
        (tagged(128, "answer", 1), INVALID),  # the tag has 7 bits
        (tagged(2, "answer", 32), INVALID),
        (tagged(2, "answer"), INVALID),
        (tagged(2), INVALID),
        (tagged(2, "send", 1, 0), INVALID),  # another table's action
        (tagged(2, "answer", 1, priority=1), INVALID),
        (entry("exact_tag", [], "answer", 1), INVALID),
        (entry("exact_tag", [exact(2), exact(2)], "answer", 1), INVALID),
        (entry("exact_tag", [lpm(2, 7)], "answer", 1), INVALID),
        (entry("prefix", [lpm(1, 8)], "answer", 1), INVALID),
        (entry("prefix", [lpm(0, 49)], "answer", 1), INVALID),
        (entry("mixed", [ternary(1, 1)], "answer", 1), INVALID),
        (entry("mixed", [ternary(3, 1)], "answer", 1, priority=1), INVALID),
        (entry("mixed", [ternary(0, 0)], "answer", 1, priority=1), INVALID),
        (entry("mixed", [None, between(2, 1)], "answer", 1, priority=1), INVALID),
        (entry("mixed", [ternary(1, 1)], "NoAction", priority=1), StatusCode.PERMISSION_DENIED),
        (tagged(3, "answer", 3), OK),
    ]
    assert controller.outcomes(INSERT, *(entity for entity, _ in batch)) == [code for _, code in batch]
    assert [controller.echo(tag)["result"] for tag in (1, 2, 3)] == [1, 0, 3]
    assert controller.outcomes(MODIFY, tagged(2, "answer", 1)) == [StatusCode.NOT_FOUND]
    assert controller.outcomes(DELETE, tagged(2)) == [StatusCode.NOT_FOUND]


def test_a_full_table_takes_no_more(embedded_controller):
    nine = [tagged(tag, "answer", 1) for tag in range(9)]
    assert embedded_controller.outcomes(INSERT, *nine) == [OK] * 8 + [StatusCode.RESOURCE_EXHAUSTED]
    embedded_controller.write(MODIFY, tagged(0, "answer", 2))
    assert len(embedded_controller.read(entry("exact_tag"))) == 8
