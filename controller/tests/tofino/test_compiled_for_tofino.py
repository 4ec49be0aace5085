import json
import re
import runpy
from pathlib import Path

import pytest

import p4qos
from p4qos._pipeline.flows import FILTER_BUCKETS
from p4qos._resources import shipped
from p4qos._targets.tofino.chip import RULES
from p4qos._targets.tofino.schema import Schema

P4SRC = shipped("p4src")
CHIPS = ("tofino1", "tofino2")
PROFILES = ("p4qos", "p4qos_marking", "p4qos_rate_delay")


@pytest.fixture(scope="module")
def compiler():
    return runpy.run_path(str(P4SRC / "compile_tofino.py"))


def stages(profile):
    return json.loads((P4SRC / "compiled/tofino1" / profile / "resources.json").read_text())["Stages"][0]


def sizes(profile, *names):
    program = json.loads((P4SRC / "compiled/tofino1" / profile / "bfrt.json").read_text())
    return [Schema(program, {"tables": []}).table(name).size for name in names]


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("chip", CHIPS)
def test_what_is_committed_is_not_older_than_its_source_and_holds_no_absolute_path(compiler, chip, profile):
    kept = P4SRC / "compiled" / chip / profile
    recorded = (kept / compiler["HASH_FILE"]).read_text().strip()
    assert recorded == compiler["source_hash"](profile), "run `make tofino`"
    for name in ("bfrt.json", "p4qos.p4info.json"):
        assert not re.search(r'"/\w+/', (kept / name).read_text())


def test_64_ports_of_8_classes_take_at_most_9_stages_of_tofino_1():
    assert sizes("p4qos", "managed_port", "admitted", "classify_ipv6") == [64, 64 * 8, RULES]
    assert stages("p4qos") <= 9


def test_marking_for_1024_connections_and_rate_delay_each_fit_tofino_1():
    assert sizes("p4qos_marking", "flow_echo", "flow_armed", "filter_stage3") == [1024, 2048, FILTER_BUCKETS]
    assert max(stages("p4qos_marking"), stages("p4qos_rate_delay")) <= 12


def test_the_manual_has_the_compilers_figures(compiler):
    assert compiler["resource_table"]() in compiler["PAGE"].read_text()


def files_in_conf(out, name):
    (device,) = json.loads((out / "p4qos.conf").read_text())["p4_devices"]
    (program,) = device["p4_programs"]
    (pipeline,) = program["p4_pipelines"]
    assert (program["program-name"], pipeline["p4_pipeline_name"]) == (name, "pipe")
    return [program["bfrt-config"], pipeline["context"], pipeline["config"]]


@pytest.mark.parametrize(("chip", "family"), [("tofino1", "tofino"), ("tofino2", "tofino2")])
def test_the_conf_file_names_the_chip_and_what_a_switch_loads(compiler, tmp_path, chip, family):
    compiler["write_conf"]("p4qos", chip, tmp_path)
    assert json.loads((tmp_path / "p4qos.conf").read_text())["chip_list"][0]["chip_family"] == family
    names = ("bfrt.json", "pipe/context.json", f"pipe/{family}.bin")
    assert files_in_conf(tmp_path, "p4qos") == [str(tmp_path / name) for name in names]


def test_a_missing_compiler_is_named_with_where_to_get_it(compiler, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match=r"p4c-barefoot is not on the PATH.*ENABLE_TOFINO"):
        compiler["compile_program"](P4SRC / "tna" / "p4qos.p4", "tofino1", tmp_path)


def test_a_compiler_that_leaves_out_the_parsers_tests_is_caught(compiler, tmp_path):
    state = "parser ingress:\n  states:\n    start:\n%s      *:\n        next: end\n"
    (tmp_path / "main.bfa").write_text(state % "      match: [ half ]\n")
    compiler["_check_parser"](tmp_path / "main.bfa")
    (tmp_path / "main.bfa").write_text(state % "")
    with pytest.raises(SystemExit, match="a parser that tests nothing"):
        compiler["_check_parser"](tmp_path / "main.bfa")


@pytest.mark.tofino
def test_the_example_router_compiles_for_tofino(compiler, tmp_path):
    used, available = compiler["compile_program"](P4SRC / "examples" / "router_tna.p4", "tofino1", tmp_path)[
        "Stages"
    ]
    assert used < available
    assert all(Path(file).stat().st_size > 0 for file in files_in_conf(tmp_path, "router_tna"))


@pytest.mark.p4c
def test_the_example_router_compiles_for_v1model_and_holds_the_guarantees(tmp_path):
    runpy.run_path(str(P4SRC / "compile.py"))["compile_program"](
        P4SRC / "examples" / "router_v1model.p4", tmp_path
    )
    assert "routes" in (tmp_path / "p4qos.p4info.json").read_text()
    results = p4qos.run("quickstart-sim", program=tmp_path, overrides=["duration=6s", "warmup=2s"])
    assert results.verdict == "pass"
