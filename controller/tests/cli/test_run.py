import csv
import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import jsonschema
import pytest

from p4qos._cli import main
from p4qos._results.folder import claimed
from support.processes import P4QOS
from support.recorded import write_scenario

SCHEMA = Path(__file__).parents[3] / "docs/schemas/summary.schema.json"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenario = write_scenario(tmp_path)
    return lambda *args: main(["run", scenario, "--target", "sim", *args])


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_run_shows_its_verdicts_and_writes_its_files(run, capsys):
    assert run() == 0
    output = " ".join(capsys.readouterr().out.split())
    for text in (
        "Target: sim",
        "voice delay ≤ 8 ms",
        "PASS on sim",
        "Ethernet frames without preamble and FCS",
    ):
        assert text in output
    (folder,) = Path("results").iterdir()
    names = "summary.json series.csv flows.csv timeline.csv delays.csv report.html"
    assert set(contents(folder)) == set(names.split())


def test_fifo_misses_the_guarantees_and_the_summary_agrees_with_packets_csv(run):
    assert run("--set", "policy.service=fifo", "--out", "a/b", "--packets") == 1
    summary = json.loads(Path("a/b/summary.json").read_text(), parse_constant=pytest.fail)
    jsonschema.validate(summary, json.loads(SCHEMA.read_text()))
    assert (summary["format"], summary["target"], summary["verdict"]) == (1, "sim", "fail")
    lines = Path("a/b/packets.csv").read_text().splitlines()
    assert lines[0] == "class,bytes,arrival_s,delay_s,fate"
    voice = [
        row for row in csv.DictReader(lines) if row["class"] == "voice" and float(row["arrival_s"]) >= 0.2
    ]
    delays_s = [float(row["delay_s"]) for row in voice if row["fate"] == "sent"]
    figures = summary["classes"]["voice"]
    assert figures["offered_packets"] == len(voice)
    assert [row["delay_s"] for row in voice if row["fate"] == "dropped"] == [""] * figures["dropped_packets"]
    assert figures["delay_mean_s"] == pytest.approx(sum(delays_s) / len(delays_s))


def test_the_schema_refuses_a_wrong_summary(run):
    run("--out", "a")
    summary = json.loads(Path("a/summary.json").read_text())
    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))
    damages = [{}, {"verdict": "fine"}, {"utilization": 1.5}, {"guarantees": [{}]}]
    assert [validator.is_valid(summary | damage) for damage in damages] == [True, False, False, False]


@pytest.mark.parametrize("named", ["a/summary.json", "a"])
def test_a_summary_repeats_its_run_on_the_same_target(run, named):
    run("--out", "a", "--seed", "7", "--set", "traffic.1.rate=15Mbit", "--packets")
    Path("brief.yaml").unlink()
    assert main(["run", named, "--out", "b", "--packets"]) == 0
    assert contents("a") == contents("b")


def test_the_tofino_model_changes_the_run_and_a_repeat_keeps_it(run):
    steered = ["--set", "policy.service=guarantees", "--set", "policy.classes.bulk.loss=2x voice"]
    run(*steered, "--out", "plain")
    run(*steered, "--out", "a", "--tofino-model")
    main(["run", "a", "--out", "b"])
    assert contents("plain")["timeline.csv"] != contents("a")["timeline.csv"]
    assert contents("a") == contents("b")
    assert "gate and rounding" in Path("b/report.html").read_text()


def test_the_tofino_model_names_what_tofino_lacks(run, capsys):
    run("--tofino-model", "--set", "policy.link.overhead=10B")
    assert "a Tofino would refuse overhead 10 B" in " ".join(capsys.readouterr().err.split())


def test_an_earlier_run_is_left_whole(run, capsys):
    run("--out", "a")
    before = contents("a")
    assert run("--out", "a", "--seed", "2") == 2
    assert "already holds results" in capsys.readouterr().err
    assert contents("a") == before


def test_a_folder_in_use_or_a_file_is_refused(run, capsys):
    with claimed(Path("busy")):
        assert run("--out", "busy") == 2
    assert "another run is writing" in capsys.readouterr().err
    assert run("--out", "brief.yaml") == run("--out", "brief.yaml/inside") == 2


def test_other_files_stay_and_what_a_killed_run_left_goes(run):
    Path("a/.p4qos-partial").mkdir(parents=True)
    Path("a/.p4qos-partial/series.csv").write_text("half")
    Path("a/notes.txt").write_text("mine")
    assert run("--out", "a") == 0
    assert contents("a")["notes.txt"] == b"mine"


def test_a_full_disk_is_a_clear_error_and_leaves_no_half_run(run, capsys):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        status = run("--out", "a", "--packets")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 3
    assert "a: the disk is full" in capsys.readouterr().err
    assert not Path("a").exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_under_sudo_the_results_belong_to_the_user(run, monkeypatch):
    monkeypatch.setenv("SUDO_UID", "1234")
    monkeypatch.setenv("SUDO_GID", "1234")
    run()
    assert {path.stat().st_uid for path in [Path("results"), *Path("results").rglob("*")]} == {1234}


def test_sigterm_leaves_nothing_behind(tmp_path):
    out = tmp_path / "out"
    args = ["run", write_scenario(tmp_path), "--target", "sim", "--set", "duration=3000s", "--out", out]
    with subprocess.Popen([*P4QOS, *args], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        deadline = time.monotonic() + 60
        while not list(out.glob("*/series.csv")) and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert b"Traceback" not in process.stderr.read()
    assert (process.returncode, out.exists()) == (143, False)


def test_report_redraws_from_the_saved_files(run, capsys):
    run("--out", "a", "--set", "policy.service=fifo")
    before = Path("a/report.html").read_bytes()
    Path("a/report.html").unlink()
    assert main(["report", "a"]) == 0
    assert Path("a/report.html").read_bytes() == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot be read"),
        ('{"format": 1,\n', ":2: is not JSON"),
        ("[]", "not a run's"),
        ('{"format": 2}', "upgrade"),
    ],
)
def test_report_refuses_what_is_not_a_run(tmp_path, capsys, content, message):
    if content is not None:
        (tmp_path / "summary.json").write_text(content)
    assert main(["report", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err


def test_a_class_name_stays_text_in_the_terminal_the_tables_and_the_report(tmp_path, capsys):
    name = '=[/b],"<i>é'
    out = tmp_path / "out"
    assert main(["run", write_scenario(tmp_path, voice=name), "--target", "sim", "--out", str(out)]) == 0
    assert name in capsys.readouterr().out
    assert next(csv.DictReader((out / "series.csv").read_text().splitlines()))["class"] == f"'{name}"
    assert "=[/b],&quot;&lt;i&gt;é" in (out / "report.html").read_text()
    assert "<i>" not in (out / "report.html").read_text()
