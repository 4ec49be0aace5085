"""A frame has the class that tshark's fields give it. P4QOS_TSHARK_FRAMES sets how many are compared."""

import os
import random
import shutil
import subprocess
from collections import Counter
from dataclasses import asdict
from ipaddress import ip_address

import pytest

from p4qos._packets.frames import UNREAD, read_headers
from p4qos._pipeline.program import load_program
from p4qos._policy.classify import Headers, classify
from p4qos._policy.load import load_policy
from p4qos._runs.classify import Place, count_classes
from p4qos._softswitch import frame_unread
from support import wrapped_frames
from support.captures import pcap
from support.documents import with_classes

pytestmark = pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")

FRAMES = int(os.environ.get("P4QOS_TSHARK_FRAMES", 500))
IP = {
    "ip": ("ip.dsfield.dscp", "ip.dsfield.ecn", "ip.src", "ip.dst"),
    "ipv6": ("ipv6.tclass.dscp", "ipv6.tclass.ecn", "ipv6.src", "ipv6.dst"),
}
NEXT = {
    "ip": "ip.proto",
    "ipv6": "ipv6.nxt",
    "ipv6.dstopts": "ipv6.dstopts.nxt",
    "ipv6.fraghdr": "ipv6.fraghdr.nxt",
}
TAGS = {
    "vlan": ("vlan.id", "vlan.priority"),
    "ieee8021ad": ("ieee8021ad.id", "ieee8021ad.priority"),
}
COLUMNS = [
    *("frame.protocols", "frame.len", "eth.src", "eth.dst", "mpls.exp", "vxlan.vni", "gtp.teid"),
    *("tcp.srcport", "tcp.dstport", "udp.srcport", "udp.dstport", "ieee8021ad.svid"),
    *(name for names in (*IP.values(), NEXT.values(), *TAGS.values()) for name in names),
]
MATCHES = [
    [{"inner": {"dscp": "ef", "dport": 40001}}, {"inner": {"src": ["10.0.0.1", "fd00::2"], "ecn": "ce"}}],
    [{"vni": "1-2", "inner": {"proto": "tcp"}}, {"teid": 0xFFFFFFFF}, {"teid": 0, "inner": {"sport": 40002}}],
    [{"exp": [0, 5]}, {"pcp": "6-7"}],
    [{"dscp": "ef", "ecn": ["ect0", "ect1"]}, {"proto": "udp", "dport": 40003}],
    [{"smac": "02:00:00:00:00:01", "length": "0-200B"}, {"dmac": "02:00:00:00:00:02/47", "dscp": 0}],
]


def headers_of(row):
    """Takes each layer's values in turn, since a field has one for each time that its layer occurs."""
    values = {name: iter(text.split(",")) for name, text in zip(COLUMNS, row.split("\t"), strict=True)}

    def take(name):
        text = next(values[name])
        return int(ip_address(text)) if name.endswith((".src", ".dst")) else int(text, 0)

    found = {
        name: int(next(values[f"eth.{end}"]).replace(":", ""), 16)
        for name, end in [("smac", "src"), ("dmac", "dst")]
    }
    found["length"], prefix = take("frame.len"), None
    for layer in next(values["frame.protocols"]).split(":"):
        if layer in IP:
            prefix = "" if prefix is None else "inner_"
            found[prefix + "version"] = 4 if layer == "ip" else 6
            names = (prefix + name for name in ("dscp", "ecn", "src", "dst"))
            found |= zip(names, map(take, IP[layer]), strict=True)
        if layer in NEXT:
            found[prefix + "proto"] = take(NEXT[layer])
        elif layer in ("tcp", "udp"):
            found |= {prefix + "sport": take(f"{layer}.srcport"), prefix + "dport": take(f"{layer}.dstport")}
        elif layer in TAGS and prefix is None and "vlan" not in found:
            # Of two 802.1ad tags, tshark calls the outer one's identifier `svid`.
            number = next(values["ieee8021ad.svid"]) if layer == "ieee8021ad" else ""
            found |= {"vlan": int(number) if number else take(TAGS[layer][0]), "pcp": take(TAGS[layer][1])}
        elif layer in ("mpls", "vxlan", "gtp"):
            name = {"mpls": "exp", "vxlan": "vni", "gtp": "teid"}[layer]
            found[name] = take(f"{layer}.{name}")
    return Headers(**found)


@pytest.fixture(scope="module")
def dissected(tmp_path_factory):
    draw, path = random.Random(1), tmp_path_factory.mktemp("tshark") / "all.pcap"
    frames = [wrapped_frames.frame(draw) for _ in range(FRAMES)]
    path.write_bytes(pcap([(0, frame, len(frame)) for frame in frames]))
    command = [
        "tshark",
        "-n",
        "-r",
        path,
        "-o",
        "ip.defragment:FALSE",
        "-o",
        "ipv6.defragment:FALSE",
        "-Tfields",
    ]
    rows = subprocess.check_output([*command, *(f"-e{name}" for name in COLUMNS)], text=True).splitlines()
    return list(zip(frames, map(headers_of, rows), strict=True))


def test_each_field_is_tsharks_or_the_frame_counts_as_not_looked_into(dissected):
    for frame, expected in dissected:
        ours, theirs = asdict(read_headers(frame)) | {"ethertype": None}, asdict(expected)
        reason = [None, *UNREAD][frame_unread(frame)]
        if reason not in (None, "fragment"):
            lacking = [name for name, value in ours.items() if value is None]
            lacking += ["proto", "inner_proto"] * (reason == "ipv6_extensions")
            ours, theirs = (each | dict.fromkeys(lacking) for each in (ours, theirs))
        assert ours == theirs, frame.hex()


def test_the_program_gives_the_classes_that_tsharks_fields_give(dissected, tmp_path):
    classes = {f"c{number}": {"match": match} for number, match in enumerate(MATCHES)}
    policy = load_policy(with_classes(**classes, rest={"default": True}))
    read = [each for each in dissected if [None, *UNREAD][frame_unread(each[0])] in (None, "fragment")]
    assert len(read) > FRAMES / 2
    expected = {name: Counter() for name in policy.names}
    for frame, headers in read:
        expected[policy.names[classify(policy, headers).class_index]].update(packets=1, bytes=len(frame))
    (tmp_path / "a.pcap").write_bytes(pcap([(0, frame, len(frame)) for frame, _ in read]))
    counts = count_classes(policy, tmp_path / "a.pcap", load_program(), Place.of(policy, 1, None))
    assert {name: asdict(count) for name, count in counts.classes.items()} == expected
