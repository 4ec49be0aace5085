import zlib
from collections import Counter
from functools import reduce

import pytest

from p4qos._softswitch import ExecutorError, Switch
from support.features import Feature, Request, answer, features_json

WIDE = 0x0123456789ABCDEF_FEDCBA9876543211
MS = 1_000_000


def halfwords(data):
    return [int.from_bytes(data[at : at + 2].ljust(2, b"\0")) for at in range(0, len(data), 2)]


def csum16(data):
    return 0xFFFF - (sum(halfwords(data)) - 1) % 0xFFFF - 1


def crc16(data):
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xA001 * (crc & 1)
    return crc


def xor16(data):
    return reduce(int.__xor__, halfwords(data))


def identity(data):
    return int.from_bytes(data[:8])


@pytest.mark.parametrize(
    ("index", "reference"), list(enumerate([crc16, zlib.crc32, csum16, xor16, identity, crc16, zlib.crc32]))
)
def test_a_hash_equals_its_definition(switch, index, reference):
    wanted = reference(WIDE.to_bytes(16) + b"\x5a") % 2**40
    assert answer(switch, Request(Feature.HASH, index, wide=WIDE)).result == wanted


def test_a_hash_pads_its_input_and_keeps_to_its_range(switch):
    for x in range(20, 40):
        wanted = 100 + crc16(((5 << 41 | x << 9 | 7) << 4).to_bytes(6)) % 5
        assert answer(switch, Request(Feature.HASH, 7, flags=5, x=x)).result == wanted
    assert answer(switch, Request(Feature.HASH, 7, flags=0, x=77)).result == 100


def test_checksums_are_verified_and_updated(switch):
    request = Request(Feature.CHECKSUM, wide=WIDE, x=zlib.crc32(WIDE.to_bytes(16)), rest=b"odd")
    assert answer(switch, request) == request._replace(x=csum16(WIDE.to_bytes(16) + b"odd"))
    assert answer(switch, request._replace(wide=WIDE + 1)).result == 1


def test_a_register_keeps_its_width(switch):
    switch.write_register("cells", 3, 4000)
    assert [answer(switch, Request(Feature.REGISTER, 3, x=100)).result for _ in range(2)] == [4000, 4]
    assert switch.read_registers("cells") == [0, 0, 0, 104]


def test_an_index_beyond_an_array_touches_nothing(switch):
    for feature in (Feature.REGISTER, Feature.REGISTER, Feature.COUNT, Feature.METER):
        assert answer(switch, Request(feature, 4, x=1)).result == 0
    assert switch.read_registers("cells") == [0] * 4
    assert switch.read_counters("seen") == [(0, 0)] * 4
    with pytest.raises(ExecutorError, match="index 4 is beyond"):
        switch.write_register("cells", 4, 0)


def test_a_meter_marks_by_two_rates_on_the_callers_clock(switch):
    request = Request(Feature.METER, 1, rest=bytes(68))
    switch.write_meter("rates", 1, (25_000, 100, 50_000, 200))
    colours = Counter(answer(switch, request, step * MS).result for step in range(1000))
    assert colours == {
        0: pytest.approx(250, abs=2),
        1: pytest.approx(250, abs=2),
        2: pytest.approx(500, abs=2),
    }
    switch.write_meter("rates", 1, None)
    assert {answer(switch, request).result for _ in range(5)} == {0}


def test_a_frame_given_in_part_counts_with_its_wire_size(switch):
    data = bytes(Request(Feature.COUNT, 2))
    assert switch.process(7, data, wire_size=1500) == [(1, data, 1500)]
    assert switch.read_counters("seen")[2] == (1, 1500)
    ((_, longer, wire_size),) = switch.process(7, bytes(Request(Feature.LENGTH)), wire_size=1500)
    assert (len(longer), wire_size, Request.read(longer).result) == (33, 1501, 1501)
    switch.write_meter("rates", 0, (0, 1000, 0, 1000))
    ((_, marked, _),) = switch.process(7, bytes(Request(Feature.METER)), wire_size=1500)
    assert Request.read(marked).result == 2


def test_random_covers_its_range_and_follows_the_seed():
    def draws(seed):
        switch = Switch(features_json(), seed)
        return [answer(switch, Request(Feature.RANDOM)).result for _ in range(100)]

    assert set(draws(1)) == {10, 11, 12, 13}
    assert draws(1) == draws(1) != draws(2)


def test_digests_wait_in_a_bounded_queue(switch):
    for wide in range(10_000):
        switch.process(7, bytes(Request(Feature.DIGEST, wide=WIDE + wide)))
    digests = switch.take_digests()
    assert digests == [("notice_t", [WIDE + wide, 7]) for wide in range(4096)]
    assert switch.take_digests() == []
