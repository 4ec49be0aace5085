import json

from p4qos._cli import main
from p4qos._policy.load import load_policy
from support.documents import POLICY, saved

ALTQ = "interface e0 bandwidth 10M tbrsize 4K jobs\nclass jobs e0 all NULL default arc 2M\n"


def test_check_echoes_each_value_as_understood(tmp_path, capsys):
    text = POLICY.replace("20Mbit", "2.5MB/s").replace("dscp: ef", "tos: 0xb8").replace("video", "'[red]'")
    assert main(["check", str(saved(tmp_path, text + "ports: {s2:3: {link: {buffer: 50ms}}}"))]) == 0
    printed = capsys.readouterr().out
    for words in (
        "20 Mbit/s",
        "dscp 46 (ef)",
        "at most 8 ms",
        "[red]",
        "dport 80, 8000-8080",
        "125 kB (50 ms)",
    ):
        assert words in printed


def test_check_as_json_gives_base_units_and_warnings(tmp_path, capsys):
    assert main(["check", str(saved(tmp_path, POLICY.replace("af41", "ef"))), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["valid"]
    assert printed["policy"]["link"]["rate_bps"] == 20e6
    assert printed["policy"]["classes"]["voice"]["max_delay_s"] == 0.008
    assert "policy.yaml:8: class 'video' is shadowed" in printed["warnings"][0]


def test_check_takes_a_scenario(capsys):
    assert main(["check", "ratios", "--set", "policy.link.rate=10Mbit"]) == 0
    assert "24 Mbit/s declared (240% of the link)" in capsys.readouterr().out
    assert main(["check", "two-hops", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["scenario"]["topology"]["managed"] == ["s1:3", "s2:3"]


def test_a_conflict_exits_2_in_check_and_in_run(tmp_path, capsys):
    path = saved(tmp_path, POLICY.replace("7Mbit", "21Mbit"))
    assert main(["check", str(path), "--json"]) == 2
    checked = capsys.readouterr()
    assert json.loads(checked.out)["error"]["line"] == 8
    assert main(["run", "ratios", "--set", f"policy={path}", "--out", str(tmp_path / "out")]) == 2
    assert capsys.readouterr().err == checked.err
    assert not (tmp_path / "out").exists()


def test_import_prints_the_policy_and_lists_the_rest_apart(tmp_path, capsys):
    assert main(["import", str(saved(tmp_path, ALTQ, "altq.conf"))]) == 0
    printed = capsys.readouterr()
    assert load_policy(saved(tmp_path, printed.out)).classes[0].min_rate_bps == 2e6
    assert "altq.conf:1: tbrsize" in printed.err


def test_import_writes_a_policy_with_a_conflict_and_exits_2(tmp_path, capsys):
    assert main(["import", str(saved(tmp_path, ALTQ.replace("2M", "20M"), "altq.conf"))]) == 2
    printed = capsys.readouterr()
    assert "min_rate: 20Mbit" in printed.out
    assert "never hold" in printed.err


def test_import_never_overwrites(tmp_path):
    arguments = ["import", str(saved(tmp_path, ALTQ, "altq.conf")), "--out", str(tmp_path / "new.yaml")]
    assert main(arguments) == 0
    assert load_policy(tmp_path / "new.yaml").link.rate_bps == 10e6
    saved(tmp_path, "mine", "new.yaml")
    assert main(arguments) == 2
    assert (tmp_path / "new.yaml").read_text() == "mine"


def test_check_for_tofino_refuses_what_only_the_software_targets_hold(tmp_path, capsys):
    assert main(["check", str(saved(tmp_path, POLICY)), "--target", "tofino"]) == 0
    wide = POLICY.replace("dscp: af41", "sport: 1-65534, dport: 1-65534, vlan: [1, 3]")
    assert main(["check", str(saved(tmp_path, wide))]) == 0
    capsys.readouterr()
    assert main(["check", str(saved(tmp_path, wide)), "--target", "tofino"]) == 2
    assert "rules: unsupported" in capsys.readouterr().out
