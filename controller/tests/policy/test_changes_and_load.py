import pytest

from p4qos._cli import main
from p4qos._errors import InputError
from p4qos._packets.replay import replay
from p4qos._policy.load import load_scenario
from support.captures import ethernet, pcap, udp

HEAD = """\
policy:
  link: {rate: 20Mbit, buffer: 50ms}
  classes:
    voice: {match: {dscp: ef}, max_delay: 8ms}
    video: {match: {dscp: af41}, min_rate: 7Mbit}
    rest: {default: true}
duration: 10s
warmup: 2s
traffic: [{kind: cbr, dscp: ef, rate: 1Mbit}, {kind: cbr, dscp: af41, rate: 1Mbit}]
changes:
"""
FIRST_LINE = HEAD.count("\n") + 1


@pytest.fixture
def written(tmp_path):
    def write(*changes):
        path = tmp_path / "s.yaml"
        path.write_text(HEAD + "".join(f"  - {{at: {at}, set: {{{keys}}}}}\n" for at, keys in changes))
        return path

    return write


def test_changes_add_up_in_order_of_time_and_load_back_from_the_document(written, tmp_path):
    (tmp_path / "other.yaml").write_text("{link: {rate: 1Mbit}, classes: {all: {default: true}}}")
    scenario = load_scenario(
        written(
            ("6s", "policy.classes.video: null"),
            ("4s", "policy.link.rate: 10Mbit"),
            ("8s", "policy: other.yaml"),
            ("0s", "policy.classes.voice.max_delay: 9ms"),
        )
    )
    assert [(each.at_s, each.links_only) for each in scenario.changes] == [(4, True), (6, False), (8, False)]
    assert [policy.link.buffer for policy in scenario.policies[:3]] == [125_000, 62_500, 62_500]
    assert [policy.names for policy in scenario.policies[2:]] == [("voice", "rest"), ("all",)]
    assert {policy.classes[0].max_delay_s for policy in scenario.policies[:3]} == {0.009}
    (tmp_path / "other.yaml").unlink()
    assert load_scenario(scenario.document) == scenario


def test_two_changes_at_one_time_are_checked_as_one(written):
    both = ("4s", "policy.link.rate: 5Mbit"), ("4000ms", "policy.classes.video.min_rate: 2Mbit")
    [change] = load_scenario(written(*both)).changes
    assert (change.policy.link.rate_bps, change.policy.classes[1].min_rate_bps) == (5e6, 2e6)


@pytest.mark.parametrize(
    ("keys", "cause", "fix"),
    [
        ("policy.link.rate: 5Mbit", "from 5 s on cannot be used", "lower a floor"),
        ("policy.link.rate: 5Mbt", "not a unit of rate", "Mbit"),
        ("policy.classes.voise: null", "no key 'voise'", "'voice'"),
        ("policy.tolerance.delay: 50%", "cannot change during a run", "set it in the policy"),
        ("traffic.0.rate: 2Mbit", "cannot change during a run", "`start` and a `stop`"),
        ("duration: 5s", "cannot change during a run", "top of the scenario"),
        ("link.rate: 10Mbit", "is a key of the policy", "policy.link.rate"),
        ("policy: {link: {rate: 10Mbit}}", "replaces the whole policy", "by dots"),
        ("policy.interval: 20ms", "another value at 5 s", "keep one"),
        ("", "takes keys", "policy.link.rate"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused_at_its_line(written, keys, cause, fix):
    path = written(("5s", "policy.interval: 10ms"), ("5s", keys))
    with pytest.raises(InputError) as refused:
        load_scenario(path)
    assert (refused.value.file, refused.value.line) == (str(path), FIRST_LINE + 1)
    assert cause in refused.value.cause
    assert fix in refused.value.fix


def test_check_echoes_what_follows_from_each_change_and_warns_of_those_without_effect(written, capsys):
    path = written(
        ("1s", "policy.link.rate: 10Mbit"),
        ("3s", "policy.ports.3.link.rate: 10Mbit"),
        ("4s", "policy.link.rate: 30Mbit"),
        ("5s", "policy.classes.new: {match: {dscp: cs1}, max_loss: 1%}"),
        ("10s", "policy.link.rate: 40Mbit"),
    )
    assert main(["check", str(path)]) == 0
    out, err = capsys.readouterr()
    assert "1 s (in the warm-up)" in out
    assert "link.buffer: 125000 bytes -> 62500 bytes" in out
    assert f":{FIRST_LINE + 2}: this change reaches no managed port" in err
    assert f":{FIRST_LINE + 3}: no source matches class 'new'" in err
    assert f":{FIRST_LINE + 4}: this change comes too late" in err


def loaded(load, *traffic):
    policy = {"link": {"rate": "10Mbit"}, "classes": {"all": {"default": True}}}
    return load_scenario({"policy": policy, "duration": "4s", "load": load, "traffic": list(traffic)})


def test_load_multiplies_a_rate_or_else_arrivals_or_flows():
    scenario = loaded(
        1.5,
        {"kind": "poisson", "rate": "2Mbit", "flows": 4},
        {"kind": "web", "arrivals": "10/s"},
        {"kind": "voip", "flows": 10},
        {"kind": "tcp", "flows": 3},
        {"kind": "onoff", "burst": 10, "flows": 2},
    )
    found = [(each.rate_bps, each.arrivals_per_s, each.flows) for each in scenario.traffic]
    assert found == [(3e6, None, 4), (None, 15, 1), (None, None, 15), (None, None, 5), (None, None, 3)]
    assert [note.partition(": ")[2] for note in scenario.notes] == [
        "a load of 1.5 makes 4.5 flows, which is rounded to 5"
    ]
    assert load_scenario(scenario.document) == scenario
    assert loaded(0.01, {"kind": "tcp"}).traffic[0].flows == 1
    with pytest.raises(InputError, match="lower `load`"):
        loaded(1000, {"kind": "tcp", "flows": 11})


@pytest.mark.parametrize(("recorded_s", "fills_s"), [(2, 2), (6, 4)])
@pytest.mark.parametrize("load", [0.5, 1, 2.5, 3])
def test_a_capture_under_load_fills_the_same_time_at_that_times_its_rate(tmp_path, load, recorded_s, fills_s):
    frames = [(n / 10, ethernet(udp()), 100) for n in range(10 * recorded_s)]
    (tmp_path / "c.pcap").write_bytes(pcap(frames))
    times_s = [at for at, _ in replay(loaded(load, {"kind": "capture", "file": tmp_path / "c.pcap"}), 0)]
    assert times_s == pytest.approx([n / 10 / load for n in range(round(10 * fills_s * load))])


def test_an_override_that_a_change_replaces_gets_a_warning(written):
    scenario = load_scenario(written(("4s", "policy.link: {rate: 10Mbit}")), ["policy.link.buffer=10ms"])
    assert scenario.notes == (
        "--set policy.link.buffer=10ms lasts only until 4 s, when a change sets policy.link",
    )
