import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from p4qos._errors import InputError
from p4qos._policy.load import load_policy, load_scenario
from p4qos._policy.reading.files import shipped_files
from p4qos._policy.scenario import Source, Wave
from support.documents import POLICY, TOPOLOGY, refusal, saved, seeded, with_traffic

CBR = {"kind": "cbr", "rate": "1Mbit"}
SCENARIO = """\
policy: parts/policy.yaml
topology: parts\\net.yaml
duration: 20s
warmup: 2s
traffic:
  - {kind: poisson, dscp: ef, rate: 2Mbit, size: 512B, wave: {low: 0.5, high: 150%, period: 4s}}
  - {Kind: TCP, tos: 0x8a, flows: 6, cc: cubic, rtt: 24-180ms, from: B, start: 1s, stop: 1min}
  - {kind: capture, file: parts/trace.pcap}
"""


@pytest.fixture
def scenario_file(tmp_path):
    (tmp_path / "parts").mkdir()
    for name, content in (("policy.yaml", POLICY), ("net.yaml", TOPOLOGY), ("trace.pcap", b"")):
        saved(tmp_path / "parts", content, name)
    return saved(tmp_path, SCENARIO, "lab.yaml")


def test_files_are_found_beside_the_scenario(scenario_file):
    scenario = load_scenario(scenario_file)
    assert (scenario.name, scenario.duration_s, scenario.warmup_s, scenario.seed) == ("lab", 20, 2, 1)
    assert (
        scenario.policy
        == load_policy(scenario_file.parent / "parts/policy.yaml")
        == load_policy(scenario_file)
    )
    assert scenario.traffic == (
        Source("poisson", "a", "c", 0, 20, dscp=46, sizes=((512, 1),), rate_bps=2e6, wave=Wave(0.5, 1.5, 4)),
        Source(
            "tcp", "b", "c", 1, 20, 6, dscp=34, ecn=True, sizes=((1514, 1),), rtt_s=(0.024, 0.18), cc="cubic"
        ),
        Source("capture", "a", "c", 0, 20, file=scenario_file.parent.resolve() / "parts/trace.pcap"),
    )


def test_a_summary_repeats_the_run_without_the_other_files(scenario_file, tmp_path):
    scenario = load_scenario(scenario_file, ["policy.link.rate=30Mbit"], seed=7)
    for name in ("policy.yaml", "net.yaml"):
        (tmp_path / "parts" / name).unlink()
    (tmp_path / "out").mkdir()
    summary = {"format": 1, "verdict": "pass", "ports": {"x": float("nan")}, "scenario": scenario.document}
    path = saved(tmp_path / "out", json.dumps(summary), "summary.json")
    assert load_scenario(path) == load_scenario(path.parent) == load_scenario(summary) == scenario
    assert load_scenario(path, seed=8).seed == 8


def test_an_error_in_the_policy_names_the_policy_file(scenario_file):
    path = saved(scenario_file.parent / "parts", POLICY.replace("8ms", "8"))
    error = refusal(load_scenario, scenario_file)
    assert (error.file, error.line) == (str(path), 6)


@pytest.mark.parametrize("name", shipped_files("scenario"))
def test_a_shipped_scenario_loads_without_a_warning(name):
    scenario = load_scenario(name)
    assert scenario.notes == ()
    assert load_scenario(json.loads(json.dumps(scenario.document))) == scenario


@pytest.mark.parametrize(
    ("overrides", "value", "expected"),
    [
        (["policy.service=fifo"], lambda s: s.policy.service, "fifo"),
        (["Policy.Classes.VOICE.max-delay = 4 ms"], lambda s: s.policy.classes[0].max_delay_s, 0.004),
        (["policy.classes.voice.max_delay=null"], lambda s: s.policy.classes[0].max_delay_s, None),
        (["policy.ports.s1:3.link.rate=10M"], lambda s: s.policy.at("s1", 3).link.rate_bps, 10e6),
        (["policy.ports.S1:3.service=fifo"], lambda s: s.policy.at("s1", 3).service, "fifo"),
        (
            ["policy=ratios", "policy.link.rate=1G"],
            lambda s: (s.policy.names[0], s.policy.link.rate_bps),
            ("gold", 1e9),
        ),
        (["topology=line"], lambda s: s.traffic[0].dst, "h6"),
        (["topology.managed=[s1:1]"], lambda s: s.topology.managed[0].port, 1),
        (["traffic.0.rate=3M", "traffic[-1].rate=4M"], lambda s: [t.rate_bps for t in s.traffic], [3e6, 4e6]),
        (["traffic.*.size=[64B, 1514B]"], lambda s: {t.sizes for t in s.traffic}, {((64, 0.5), (1514, 0.5))}),
        (["traffic.2={kind: tcp}", "traffic.0=null"], lambda s: [t.kind for t in s.traffic], ["cbr", "tcp"]),
        (["duration=3s"], lambda s: s.traffic[0].stop_s, 3),
    ],
)
def test_an_override_changes_one_value(overrides, value, expected):
    assert value(load_scenario(with_traffic(CBR, CBR), overrides)) == expected


def test_an_override_finds_a_class_with_a_dot_in_its_name(tmp_path):
    policy = load_policy(saved(tmp_path, POLICY.replace("voice", "g.711")), ["classes.g.711.max_loss=2%"])
    assert policy.classes[0].max_loss == 0.02


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("service", "KEY=VALUE"),
        ("duration=", "KEY=VALUE"),
        ("name=' '", "has no value"),
        ("service=fifo", "policy.service"),
        ("policy.servce=fifo", "'service'"),
        ("policy.classes.vioce.max_delay=4ms", "'voice'"),
        ("policy.classes.voice.max_dealy=null", "'max_delay'"),
        ("traffic.5.rate=1M", "0 to 0"),
        ("traffic.0.rate=[1M", "not YAML"),
        ("duration.x=1", "no keys below"),
        ("policy=quikstart", "'quickstart'"),
    ],
)
def test_a_bad_override_is_named(override, words):
    error = refusal(load_scenario, with_traffic(CBR), [override])
    assert error.file == f"--set {override}"
    assert words in str(error)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"kind": "poison"}, "'poisson'"),
        ({"kind": "cbr"}, "needs `rate`"),
        ({"kind": "tcp", "rate": "1M"}, "does not apply to a tcp source"),
        ({"kind": "tcp", "burst": 10}, "needs `off`"),
        ({"kind": "tcp", "flows": 10_001}, "10,000 closed-loop"),
        ({"kind": "capture", "file": "absent.pcap"}, "no file"),
        (CBR | {"class": "voice"}, "`dscp`"),
        (CBR | {"to": "h9"}, "no host 'h9'"),
        (CBR | {"from": "h1", "to": "h1"}, "itself"),
        (CBR | {"start": "10s"}, "does not start"),
        (CBR | {"size": "9000B"}, "1514 B"),
        (CBR | {"size": 60, "ipv6": True}, "62 B"),
        (CBR | {"size": {"64B": "50%", "128B": "30%"}}, "add up to 80%"),
        (CBR | {"flows": 10**7}, "out of range"),
        (CBR | {"flows": 2, "sport": 65535}, "past 65535"),
        (CBR | {"rtt": "80ms-40ms"}, "lower end"),
        (CBR | {"proto": "tcp"}, "does not send tcp"),
    ],
)
def test_a_bad_source_is_named(source, words):
    error = refusal(load_scenario, with_traffic(CBR, source))
    assert "traffic.1" in str(error)
    assert words in str(error)


def test_the_warm_up_must_leave_something_to_measure():
    assert "leaves nothing" in refusal(load_scenario, with_traffic(CBR, warmup="10s")).cause


def test_settings_and_traffic_that_miss_the_managed_ports_get_a_warning():
    notes = load_scenario(with_traffic(CBR | {"from": "h3"}), ["policy.ports.s2:3.service=fifo"]).notes
    assert "s2:3 is not a managed port" in notes[0]
    assert "from h3 to h1 crosses no managed port" in notes[1]


def paths_in(node, path=()):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    return [path, *(found for step, child in children for found in paths_in(child, (*path, step)))]


SCALARS = st.sampled_from(
    [None, True, 0, -1, 3, 2**70, 0.5, float("inf"), "", " ", "x", "1ms", "1%", "1M", "s1:1"]
)
KEYS = st.sampled_from(
    ["", "a", "rate", "link", "match", "classes", "ports", "3", "size", "rtt", "from", "name"]
)
JUNK = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@seeded(120)
@given(st.randoms(use_true_random=True), KEYS, JUNK)
def test_any_value_anywhere_loads_back_or_is_refused(random, key, junk):
    document = load_scenario(with_traffic(CBR, {"kind": "tcp", "rtt": "4ms"})).document
    *steps, last = random.choice(paths_in(document)[1:])
    node = document
    for step in steps:
        node = node[step]
    node[key if isinstance(node, dict) and random.random() < 0.3 else last] = junk
    try:
        scenario = load_scenario(document)
    except InputError as error:
        assert error.fix
    else:
        assert load_scenario(scenario.document) == scenario
