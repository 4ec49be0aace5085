"""A model of the TNA filter's buckets, with the polynomials of the P4 source."""

import re
import struct
import zlib

import numpy as np

from p4qos._reproduce.flow_estimates import _heavy_tailed
from p4qos._resources import shipped

THRESHOLD_BYTES, BUCKETS = 125_000, 4096


def crc16(prints, polynomial):
    remainders = prints.astype(np.uint64) << 16
    for bit in range(47, 15, -1):
        remainders ^= (remainders >> bit & 1) * ((1 << 16 | polynomial) << bit - 16)
    return remainders


def test_without_conservative_update_few_small_flows_of_100000_can_pass():
    source = shipped("p4src/tna/filter.p4").read_text()
    polynomials = [int(each, 16) for each in re.findall(r"FILTER_STAGE\(\d, (0x\w+)\)", source)]
    sent, _ = _heavy_tailed(100_000, 1000 * THRESHOLD_BYTES, seed=0)
    tuples = (struct.pack("!IIBHH", 0x0B000000 + n, 0x0A000003, 17, 5000, 9) for n in range(len(sent)))
    prints = np.array([zlib.crc32(each) for each in tuples])

    can_pass = np.ones(len(sent), dtype=bool)
    for polynomial in polynomials:
        buckets = (crc16(prints, polynomial) % BUCKETS).astype(int)
        can_pass &= np.bincount(buckets, sent)[buckets] >= THRESHOLD_BYTES - 2048
    share = np.mean(sent[can_pass] > THRESHOLD_BYTES / 2)
    print(f"{len(polynomials)} stages pass {can_pass.sum()} flows at most, {share:.1%} of them over half")
    assert len(polynomials) == 4
    assert share >= 0.95
