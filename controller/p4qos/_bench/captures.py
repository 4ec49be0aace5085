"""`p4qos classify` beside tshark, each as a whole command and in CPU time."""

from __future__ import annotations

import json
import random
import resource
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from p4qos._bench.figures import Figure, Skipped
from p4qos._bench.workloads import ratio_policy
from p4qos._errors import RunError

_CLASSES = 4
_SNAP_BYTES = 128
_MAIN = "import sys; from p4qos._cli import main; sys.exit(main())"


def classify(quick: bool) -> Iterator[Figure | Skipped]:
    """tshark prints its usual line for each packet, which costs it less than to pick out the DSCP."""
    tshark = shutil.which("tshark")
    if tshark is None:
        yield Skipped("classify beside tshark", "tshark is not on the PATH")
        return
    with tempfile.TemporaryDirectory() as folder:
        policy, capture = Path(folder, "policy.json"), Path(folder, "flows.pcap")
        policy.write_text(json.dumps(ratio_policy(1e9, "5ms", _CLASSES)))
        ours = [sys.executable, "-P", "-c", _MAIN, "classify", str(policy), str(capture), "--json"]
        theirs = [tshark, "-n", "-r", str(capture)]
        for packets in (50_000,) if quick else (50_000, 500_000):
            write_capture(capture, packets)
            (ours_s, counted), (theirs_s, listed) = _timed(ours), _timed(theirs)
            if not json.loads(counted)["packets"] == listed.count("\n") == packets:
                raise RunError("classify and tshark count the packets differently")
            yield Figure(f"classify, {packets:,} packets", ours_s, "s")
            yield Figure(f"tshark's time over that, {packets:,} packets", theirs_s / ours_s, "times", least=1)


def write_capture(path: Path, packets: int) -> None:
    """100 flows of UDP echo, which is cheap for tshark: on an unknown port it tries many dissectors."""
    draws = random.Random(1)
    with path.open("wb") as file:
        file.write(struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, _SNAP_BYTES, 1))
        for number in range(packets):
            flow, length = draws.randrange(100), draws.choice((64, 590, 1514))
            frame = bytes.fromhex("020000000002 020000000001 0800")
            frame += struct.pack("!BBHIBBH", 0x45, flow % _CLASSES << 2, length - 14, 0, 64, 17, 0)
            frame += struct.pack("!II4H", 0x0A000001, 0x0A000002, 61_000 + flow, 7, length - 34, 0)
            frame = frame.ljust(min(length, _SNAP_BYTES), b"\0")
            file.write(struct.pack("<4I", *divmod(100 * number, 10**6), len(frame), length) + frame)


def _timed(command: list[str]) -> tuple[float, str]:
    def spent_s() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before_s = spent_s()
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RunError(f"{Path(command[0]).name} failed: {result.stderr.strip()}")
    return spent_s() - before_s, result.stdout
