import pytest
from hypothesis import given
from hypothesis import strategies as st

from p4qos._policy.reading import header_fields, units
from p4qos._policy.reading.tree import Problem
from support.documents import seeded

TEN_MEGABITS = (
    "10Mbit|10 Mbps|10M|10m|10 Mb/s|1.25MB/s|10mbit|10MBit|10MBIT|10 Mbit/s|10 Mbits/sec|1.25 MBytes/sec|"
    "10Mb|10000kbit|10000 Kbps|10000 kb/s|0.01Gbit|1e7 bit/s|10,000,000 bps|10 000 000 bit|10_000k|1,25 MBps|"
    "10 megabits per second|+10.0Mbit"
)


@pytest.mark.parametrize("text", TEN_MEGABITS.split("|"))
def test_rates_as_tc_iperf_and_people_write_them(text):
    assert units.rate_bps(text) == 10_000_000


@pytest.mark.parametrize(
    ("read", "text", "expected"),
    [
        (units.rate_bps, "1Mibit", 2**20),
        (units.rate_bps, "400Gbit", 4e11),
        *(
            (units.time_s, text, 0.008)
            for text in ("8ms", "8 MS", "8 msecs", "8000us", "8000µs", "0,008 s", "8e6ns")
        ),
        (units.time_s, "2 minutes", 120),
        (units.time_s, 0, 0),
        *(
            (units.size_bytes, text, 250_000)
            for text in ("250kB", "250KB", "250k", "250kb", "2Mbit", "250000 bytes")
        ),
        (units.size_bytes, "64KiB", 65536),
        *((units.buffer, text, (200, "packets")) for text in ("200 packets", "200p", "200 PKTS")),
        (units.buffer, "50ms", (0.05, "seconds")),
        (units.buffer, "1.5MB", (1_500_000, "bytes")),
        *((units.fraction, text, 0.001) for text in ("0.1%", "0,1 %", "1000ppm")),
        (units.number, "1/4", 0.25),
    ],
)
def test_other_quantities(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("read", "text", "cause", "fix"),
    [
        (units.rate_bps, 10, "no unit", "10Mbit"),
        (units.rate_bps, "10mbps", "ambiguous", "10MB/s"),
        (units.rate_bps, "10MBPS", "ambiguous", "10Mbit"),
        (units.rate_bps, "64kbps", "ambiguous", "64kbit"),
        (units.rate_bps, "10MB", "a size", "10MB/s"),
        (units.rate_bps, "1,500kbit", "ambiguous", "1500 or 1.500"),
        (units.rate_bps, "-5Mbit", "negative", "positive"),
        (units.rate_bps, "8ms", "not a unit of rate", "Mbit"),
        (units.time_s, 8, "no unit", "8ms"),
        (units.time_s, "8m", "ambiguous", "8min"),
        (units.time_s, float("nan"), "cannot read", "8ms"),
        (units.buffer, 200, "no unit", "200 packets"),
        (units.buffer, "2.5 packets", "whole number", "packets"),
        (units.fraction, 0.01, "no unit", "or 1%"),
        (units.number, "1/0", "not a number", "2"),
        (header_fields.dscp, 184, "TOS byte", "dscp: 46"),
        (header_fields.dscp, "af44", "not a DSCP", "write it like"),
        (header_fields.addresses, "10.0.1.5/24", "ambiguous", "10.0.1.0/24"),
    ],
)
def test_what_could_mean_two_things_is_named(read, text, cause, fix):
    with pytest.raises(Problem, match=cause) as caught:
        read(text)
    assert fix in caught.value.fix


@seeded(100)
@given(st.integers(1, 999_999), st.integers(0, 6))
def test_what_is_shown_reads_back(digits, exponent):
    value = digits * 10**exponent
    assert units.rate_bps(units.show_rate(value)) == value
    assert units.size_bytes(units.show_size(value)) == value
    assert units.time_s(units.show_time(value / 1e9)) == value / 1e9


@seeded(300)
@given(
    st.lists(st.sampled_from([*"0129.,-+eE_ /%x:kMbB\u0663\u212a", "ms", "bit", "ps", "99", "p"]), max_size=7)
)
def test_any_text_gives_a_finite_value_or_a_problem(parts):
    for read in (
        units.rate_bps,
        units.time_s,
        units.size_bytes,
        units.fraction,
        units.number,
        header_fields.dscp,
    ):
        try:
            assert 0 <= read("".join(parts)) < float("inf")
        except Problem as problem:
            assert problem.fix
