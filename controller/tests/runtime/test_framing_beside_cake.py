"""Under each preset, our queues and Linux's CAKE send as many packets a second. Both run in virtual time."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from p4qos._guest.boot import in_guest
from p4qos._policy.framing import PRESETS
from support.cake import RATE_BPS


@pytest.mark.kernel
@pytest.mark.skipif(shutil.which("tc") is None, reason="tc is not on the PATH")
def test_htb_cake_and_the_arithmetic_agree():
    command = ["env", f"PYTHONPATH={Path(__file__).parents[1]}", sys.executable, "-m", "support.cake"]
    rows = json.loads(subprocess.run(in_guest(command), capture_output=True, check=True).stdout)
    assert len(rows) == 2 * len(PRESETS)
    for preset, size, ours, cake in rows:
        expected = RATE_BPS / 8 / PRESETS[preset].charged(size)
        assert [ours, cake] == pytest.approx([expected] * 2, rel=0.005), (preset, size)
