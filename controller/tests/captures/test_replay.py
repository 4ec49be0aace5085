"""A capture is replayed as the wire carried it, and each departure from the file gets a warning."""

import json
import os
import random
import struct
import threading

import pytest

from p4qos._cli import main
from p4qos._errors import InputError
from p4qos._lab.traffic import TrafficPlan
from p4qos._packets.replay import capture_warnings, replay
from p4qos._runs.run import Request, prepare
from support.captures import ethernet, pcap, udp
from support.simulated import scenario_of

START_S = 1_600_000_000
STEADY = [number / 10 for number in range(30)]


def packets(times_s, lengths=None):
    """Each has its number in the file as its port."""
    rows = enumerate(zip(times_s, lengths or [100] * len(times_s), strict=True), 1)
    return [(START_S + time_s, ethernet(udp(dport=number)), length) for number, (time_s, length) in rows]


@pytest.fixture
def play(tmp_path):
    """Gives the times, numbers and lengths of what is sent, and the warnings."""

    def run(rows, **keys):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.pcap"
        path.write_bytes(rows if isinstance(rows, bytes) else pcap(rows))
        scenario = scenario_of({"kind": "capture", "file": str(path), **keys}, duration="5s")
        sent = list(replay(scenario, 0))
        numbers = [int.from_bytes(frame.data[36:38]) for _, frame in sent]
        warnings = [text.removeprefix(f"{path}: ") for text in capture_warnings(scenario)]
        return [round(time_s, 6) for time_s, _ in sent], numbers, [f.length for _, f in sent], warnings

    return run


@pytest.mark.parametrize(
    "times_s", [[], [0], STEADY, [0] * 20 + [3] * 20, [0, *(2 + t / 10 for t in STEADY), 4.9]], ids=len
)
def test_an_ordinary_capture_is_sent_as_it_is(play, times_s):
    sent_s, numbers, _, warnings = play(packets(times_s))
    assert (sent_s, numbers, warnings) == (pytest.approx(times_s), list(range(1, len(times_s) + 1)), [])


@pytest.mark.parametrize(
    ("times_s", "warning"),
    [
        (STEADY + [t + 0.05 for t in STEADY], "at frame 31, by 2.85 s"),
        ([t + 1.5 for t in STEADY] + STEADY, "at frame 31, by 4.4 s"),
        ([0, 0.100020, 0.1, 0.2], "at frame 3, by 20 us"),
        (random.Random(1).sample(STEADY, 30), "more, by up to"),
    ],
    ids=["joined", "the later first", "two queues", "shuffled"],
)
def test_frames_are_sent_in_time_order(play, times_s, warning):
    sent_s, numbers, _, (text,) = play(packets(times_s))
    assert sent_s == pytest.approx(sorted(times_s))
    assert numbers == sorted(range(1, len(times_s) + 1), key=lambda number: times_s[number - 1])
    assert text.startswith("time runs backwards") and warning in text


@pytest.mark.parametrize("off_s", [7200, -7200, -START_S, 2**31])
@pytest.mark.parametrize("wrong", [[1], [12], [30], [12, 13, 20]], ids=str)
def test_a_stray_timestamp_is_named_and_moves_no_other_frame(play, off_s, wrong):
    sent_s, numbers, _, (text,) = play(packets([t + off_s * (n in wrong) for n, t in enumerate(STEADY, 1)]))
    assert numbers == list(range(1, 31))
    assert sent_s[-1] == pytest.approx(2.8 if wrong in ([1], [30]) else 2.9)
    assert f"stray timestamp in frame{'s' * (len(wrong) > 1)} {', '.join(map(str, wrong))}," in text


def test_a_stray_need_not_be_far_off_in_the_middle_of_a_file(play):
    assert "frame 11, 8.1 s off" in play(packets([*STEADY[:10], 9, *STEADY[11:]]))[3][0]


def test_a_silence_that_swallows_the_rest_is_warned_of_but_a_long_capture_is_not(play):
    _, numbers, _, (text,) = play(packets(STEADY + [t + 86_400 * 3 for t in STEADY]))
    assert len(numbers) == 30
    assert "frame 31 follows a silence of 3 days" in text and "30 of 60" in text
    assert play(packets(STEADY), start="1s", stop="2s")[::3] == (
        pytest.approx([1 + t for t in STEADY[:10]]),
        [],
    )


def test_damage_matters_only_within_the_run(play):
    assert "cut short after 29" in play(pcap(packets(STEADY))[:-1], stop="1s")[3][0]
    with pytest.raises(InputError, match="cut short after 29"):
        play(pcap(packets(STEADY))[:-1])


@pytest.mark.parametrize(
    ("lengths", "keys", "sent", "words"),
    [
        ([1514, 42 + 1472 * 2 + 9], {}, [1514, 1514, 1514, 51], ["in frame 2, are cut to an MTU of 1500"]),
        ([9014, 5000], {}, [9014, 5000], ["9000 B are taken for jumbo frames"]),
        ([9014, 9014, 42 + 2 * 8972], {}, [9014] * 4, ["jumbo", "cut to an MTU of 9000"]),
        ([9014], {"mtu": 1500}, [1514] * 6 + [182], ["cut to an MTU of 1500"]),
        ([4484], {"mtu": "4470B"}, [4484], []),
    ],
)
def test_segments_are_cut_and_jumbo_frames_are_not(play, lengths, keys, sent, words):
    _, _, sent_lengths, warnings = play(packets(STEADY[: len(lengths)], lengths), **keys)
    assert sent_lengths == sent
    assert all(word in warning for word, warning in zip(words, warnings, strict=True))


def test_a_long_frame_that_is_no_segment_is_sent_whole(play):
    _, _, lengths, (text,) = play([(0, ethernet(udp(fragment_offset=9)), 4000)])
    assert lengths == [4000]
    assert "in frame 1, are sent whole" in text


def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    scenario = scenario_of(
        {"kind": "capture", "file": str(pipe)}, classes={"a": {"default": True, "max_loss": "1%"}}
    )
    assert "a pipe" in prepare(Request(scenario)).warnings[0]
    threading.Thread(target=pipe.write_bytes, args=[pcap(packets([1, 0]))], daemon=True).start()
    assert [time_s for time_s, _ in replay(scenario, 0)] == [0, 1]


def test_the_lab_gets_the_same_frames(tmp_path):
    (tmp_path / "a.pcap").write_bytes(pcap(packets([1, 0], [42 + 20 * 1472, 100])))
    with TrafficPlan(scenario_of({"kind": "capture", "file": str(tmp_path / "a.pcap")})) as plan:
        data = os.pread(plan.replay_fds[0], 10**6, 0)
        assert plan.needs().mtu == 1500
    assert struct.unpack_from("dII", data) == (0, 100, 100)
    assert len(data) == 16 + 100 + 20 * (16 + 1514)


def test_voice_passes_beside_segments_and_the_warning_reaches_terminal_and_summary(tmp_path, capsys):
    (tmp_path / "a.pcap").write_bytes(pcap(packets(STEADY, [40_000] * 30)))
    classes = {
        "voice": {"match": {"dscp": "ef"}, "max_delay": "4ms", "max_loss": "1%"},
        "rest": {"default": True},
    }
    traffic = [
        {"kind": "capture", "file": "a.pcap"},
        {"kind": "cbr", "dscp": "ef", "rate": "200kbit", "size": 200},
    ]
    policy = {"link": {"rate": "10Mbit", "buffer": "80 packets"}, "classes": classes}
    (tmp_path / "a.json").write_text(json.dumps({"policy": policy, "traffic": traffic, "duration": "3s"}))
    assert main(["run", str(tmp_path / "a.json"), "--target", "sim", "--out", str(tmp_path / "out")]) == 0
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    (warning,) = (text for text in summary["warnings"] if "offloaded segments" in text)
    assert f"warning: {warning}" in capsys.readouterr().err
    assert summary["classes"]["rest"]["loss"] == 0
