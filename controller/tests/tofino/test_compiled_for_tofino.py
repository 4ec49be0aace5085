import json
import os
import runpy

import pytest

import p4qos
from p4qos._resources import shipped
from p4qos._targets.tofino.chip import RULES
from support.tofino_schema import read_schema
from support.tofino_switch import resolve

P4SRC = shipped("p4src")
CHIPS = ("tofino1", "tofino2")


@pytest.fixture(scope="module")
def compiler():
    return runpy.run_path(str(P4SRC / "compile_tofino.py"))


@pytest.mark.parametrize("chip", CHIPS)
def test_what_is_committed_is_not_older_than_its_source(compiler, chip):
    recorded = (P4SRC / "compiled" / chip / compiler["HASH_FILE"]).read_text().strip()
    assert recorded == compiler["source_hash"](compiler["MAIN"]), "run `make tofino`"


@pytest.mark.parametrize("chip", CHIPS)
def test_what_is_committed_holds_no_absolute_path(chip):
    for name in ("bfrt.json", "p4qos.p4info.json"):
        assert '"/' not in (P4SRC / "compiled" / chip / name).read_text()


def test_64_ports_of_8_classes_take_at_most_9_stages_of_tofino_1():
    tables, _ = read_schema(P4SRC / "compiled" / "tofino1" / "bfrt.json")
    sizes = {
        name: tables[resolve(name, tables)].size for name in ("managed_port", "admitted", "classify_ipv6")
    }
    assert sizes == {"managed_port": 64, "admitted": 64 * 8, "classify_ipv6": RULES}
    assert json.loads((P4SRC / "compiled" / "tofino1" / "resources.json").read_text())["Stages"][0] <= 9


def test_the_manual_has_the_compilers_figures(compiler):
    assert compiler["resource_table"](P4SRC / "compiled") in compiler["PAGE"].read_text()


def test_a_missing_compiler_is_named_with_where_to_get_it(compiler, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match=r"p4c-barefoot is not on the PATH.*ENABLE_TOFINO"):
        compiler["compile_program"](compiler["MAIN"], "tofino1", tmp_path)


@pytest.mark.tofino
@pytest.mark.skipif(
    os.environ.get("P4QOS_COMPILE_TOFINO") != "1", reason="takes minutes: set P4QOS_COMPILE_TOFINO=1"
)
def test_the_example_router_compiles_for_tofino(compiler, tmp_path):
    used, available = compiler["compile_program"](P4SRC / "examples" / "router_tna.p4", "tofino1", tmp_path)[
        "Stages"
    ]
    assert used < available
    assert (tmp_path / "pipe" / "tofino.bin").stat().st_size > 0


@pytest.mark.p4c
def test_the_example_router_compiles_for_v1model_and_holds_the_guarantees(tmp_path):
    runpy.run_path(str(P4SRC / "compile.py"))["compile_program"](
        P4SRC / "examples" / "router_v1model.p4", tmp_path
    )
    assert "routes" in (tmp_path / "p4qos.p4info.json").read_text()
    results = p4qos.run("quickstart-sim", program=tmp_path, overrides=["duration=6s", "warmup=2s"])
    assert results.verdict == "pass"
