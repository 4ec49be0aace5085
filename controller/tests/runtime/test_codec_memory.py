from pathlib import Path

from finsy.proto import p4r

from p4qos._pipeline import tables
from p4qos._pipeline.program import load_program
from p4qos._targets.p4runtime.codec import Codec


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


def test_writing_one_entry_again_and_again_takes_no_more_memory():
    codec = Codec(load_program().p4info_text)
    entry = tables.profile(0, 0, tables.Treatment(limit=100, drop_weight=0.3))
    codec.update(p4r.Update.MODIFY, entry)
    before = resident_bytes()
    for _ in range(40_000):
        codec.update(p4r.Update.MODIFY, entry)
    assert resident_bytes() - before < 1_000_000
