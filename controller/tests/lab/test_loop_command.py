"""`p4qos loop up` and `down`, in a sandbox that stands for the user's machine."""

import json
import subprocess
import sys

import pytest

from p4qos._cli import main
from p4qos._lab.sandbox import sandboxed

STORY = """
import json, socket, sys
from p4qos._cli import main
from p4qos._lab.devices import Devices

def do(*words):
    return main(["loop", *words]), sorted(name for _, name in socket.if_nameindex() if "-" in name)

told = {"up": do("up", "3")}
raw = (socket.AF_PACKET, socket.SOCK_RAW)
with socket.socket(*raw) as back, socket.socket(*raw) as out:
    back.bind(("s1-i3", 3))
    back.settimeout(5)
    out.sendto(bytes(12) + b"\\x88\\xb5" + bytes(1532), ("s1-o3", 0))
    told["returned"] = len(back.recv(4000))
index = socket.if_nametoindex("s1-o3")
told["again"] = do("up", "3"), socket.if_nametoindex("s1-o3") == index
with Devices() as devices:
    devices.add_pair("s1-o4", "some-one")
told["taken"] = do("up", "4")
told["down"] = do("down", "3", "4")
print(json.dumps(told))
"""
LOOP = ["s1-i3", "s1-m3", "s1-o3", "s1-q3"]


@pytest.mark.namespaces
def test_a_loop_is_made_once_carries_a_stamped_full_frame_and_is_removed_alone():
    ended = subprocess.run(
        sandboxed([sys.executable, "-c", STORY]), capture_output=True, text=True, timeout=60
    )
    assert ended.returncode == 0, ended.stderr
    told = json.loads(ended.stdout.splitlines()[-1])
    assert told["up"] == [0, LOOP]
    assert "-i 103@s1-o3 -i 203@s1-i3" in ended.stdout
    assert told["returned"] == 1514 + 32
    assert told["again"] == [[0, LOOP], True]
    assert told["taken"] == [3, sorted([*LOOP, "s1-o4", "some-one"])]
    assert "s1-o4 exists" in ended.stderr
    assert told["down"] == [0, ["s1-o4", "some-one"]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--name", "a-name-of-many-letters"], "too long for a device"),
        (["--name", "a/b"], "cannot name a switch"),
        ([], "is not a network namespace"),
    ],
)
def test_bad_options_are_refused(options, cause, capsys, tmp_path):
    assert main(["loop", "up", "3", "--netns", str(tmp_path / "absent"), *options]) == 2
    assert cause in capsys.readouterr().err
