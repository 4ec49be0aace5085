"""A hint names what the writer meant, or nothing."""

import pytest

from p4qos import InputError, load_policy, load_scenario
from p4qos._cli import main
from p4qos._policy.reading.tree import nearest


def policy(match=None, keys=None, **top):
    classes = {"a": {"match": match or {"dscp": "ef"}, **(keys or {})}, "b": {"default": True}}
    return {"link": {"rate": "10Mbit"}, "classes": classes, **top}


@pytest.mark.parametrize(
    "pair",
    """max_rate:rate max_rate:min_rate min_delay:max_delay min_path_delay:max_path_delay avg_delay:delay
    cos:tos nc1:cs1 pie:pi wred:red src_mac:src dmac:smac rport:sport ports:port vxlan:vlan svlan:vlan
    rtp:rtsp rtcp:rtsp rtmp:rtsp tftp:ftp imaps:imap dhcp:dccp af44:af43 af14:af41 http3:https h5:h1 fxp1:fxp0
    export:import jitter:jitter_buffer delay:delay_class dctcp:tcp cburst:burst seeds:seed""".split(),  # noqa: SIM905
)
def test_another_word_is_no_slip(pair):
    written, name = pair.split(":")
    assert nearest(written, [name]) is None


@pytest.mark.parametrize(
    "pair",
    """max_dealy:max_delay mx_delay:max_delay min_rat:min_rate dcsp:dscp tpc:tcp fifp:fifo vlann:vlan htp:http
    mach:match wieght:weight treshold:threshold garantes:guarantees prio:priority class:classes
    RATE_DEALY:rate-delay fa41:af41""".split(),  # noqa: SIM905
)
def test_a_slip_is_recognised(pair):
    written, name = pair.split(":")
    assert nearest(written, [name, "max_loss", "rate"]) == name


def test_a_slip_for_either_of_two_names_gets_neither():
    assert nearest("videos", ["videop", "videob"]) is None


@pytest.mark.parametrize(
    ("document", "fix"),
    [
        (policy({"dscp": "NC1"}), "did you mean 'cs6'?"),
        (policy({"dscp": "best-effort"}), "did you mean 'be'?"),
        (policy({"proto": "nc1"}), "write it like"),
        (policy({"protocol": "udp"}), "did you mean 'proto'?"),
        (policy({"cos": 5}), "did you mean 'pcp'?"),
        (policy({"src_mac": "02:00:00:00:00:01"}), "did you mean 'smac'?"),
        (policy({"inner_dscp": "ef"}), "write `inner: {dscp: ...}`"),
        (policy({"inner": {"vlan": 5}}), "`inner` takes the fields of IP"),
        (policy({"inner": {"protocol": "udp"}}), "did you mean 'proto'?"),
        (policy({"ecn": True}), "write [ect0, ect1, ce]"),
        (policy({"ethertype": 800}), "use 0x0600 or more"),
        (policy({"ethertype": "0x8100"}), "write `vlan: 0-4095`"),
        (policy({"smac": "00:1b:54"}), "write it like 02:"),
        (policy({"smac": "00:1b:54:00:00:01/24"}), "write 00:1b:54:00:00:00/24"),
        (policy({"length": "<200"}), "write it like 1514B, or 0-200B"),
        (policy({"ports": 80}), "use `sport` or `dport`"),
        (policy({"dport": "rtp"}), "write it like"),
        (policy(keys={"min_delay": "1ms"}), "use one of"),
        (policy(service="wred"), "use one of"),
    ],
)
def test_a_policy_gets_a_true_synonym_or_the_choices(document, fix):
    with pytest.raises(InputError) as refusal:
        load_policy(document)
    assert refusal.value.fix.startswith(fix)


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("export", None),
        ("run bounds --seeds 3", None),
        ("run bounds --traget sim", "--target"),
        ("lab strat 1", "'start'"),
        ("lab start filler", "filter"),
        ("run load-step2.yaml", None),
        ("run load-step1.yml", "'load-step1.yaml'"),
    ],
)
def test_commands_options_and_files_follow_the_same_rule(words, hint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "load-step1.yaml").touch()
    assert main(words.split()) == 2
    said = capsys.readouterr().err.replace("Did you", "did you").replace("Possible options:", "did you mean")
    assert f"did you mean {hint}" in said if hint else "did you mean" not in said


@pytest.mark.parametrize(
    ("tos", "note"),
    [
        ("0x03", "matches every packet of DSCP 0"),
        ("0x01", "matches every packet of DSCP 0"),
        (["0x20", "0xb9"], "matches every packet of DSCP 46"),
        ("0xb8-0xb9", "matches every packet of DSCP 46"),
        ("0xb8", None),
        ("0xb8-0xbb", None),
        ("0x20-0x40", None),
    ],
)
def test_ecn_bits_in_a_match_get_a_warning(tos, note):
    assert [note in each for each in load_policy(policy({"tos": tos})).notes] == ([True] if note else [])


@pytest.mark.parametrize(("tos", "note"), [(3, "DSCP 0 (be) with ECT(0)"), (46, "`dscp: 46`"), (0xBA, None)])
def test_a_source_that_cannot_send_its_tos_gets_a_warning(tos, note):
    traffic = [{"kind": "cbr", "rate": "1Mbit", "tos": tos}]
    notes = load_scenario({"policy": policy(), "duration": "5s", "traffic": traffic}).notes
    assert [note in each for each in notes if "tos" in each] == ([True] if note else [])
