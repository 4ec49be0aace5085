import json
import re
import runpy

import pytest

from p4qos._errors import InputError
from p4qos._pipeline.program import load_program
from p4qos._resources import shipped

P4SRC = shipped("p4src")


@pytest.fixture(scope="module")
def compiler():
    return runpy.run_path(str(P4SRC / "compile.py"))


def test_the_compiled_program_is_not_older_than_its_source(compiler):
    recorded = (P4SRC / "compiled" / compiler["HASH_FILE"]).read_text().strip()
    assert recorded == compiler["source_hash"](P4SRC / compiler["MAIN"]), "run `make p4`"


def test_the_hash_follows_a_change_in_an_included_file(compiler, tmp_path):
    (tmp_path / "main.p4").write_text('#include <core.p4>\n#include "part.p4"\n')
    (tmp_path / "part.p4").write_text("const bit<8> A = 1;\n")
    before = compiler["source_hash"](tmp_path / "main.p4")
    (tmp_path / "part.p4").write_text("const bit<8> A = 2;\n")
    assert compiler["source_hash"](tmp_path / "main.p4") != before


def test_all_of_shared_serves_both_architectures_and_only_its_sizes_ask_which(compiler):
    shared = {path.resolve() for path in (P4SRC / "shared").rglob("*.p4")}
    for mains in ([P4SRC / compiler["MAIN"]], (P4SRC / "tna").glob("p4qos*.p4")):
        assert shared <= {path for main in mains for path in compiler["sources"](main)}
    asking = [path.name for path in shared if re.search(r"^#\s*(if |ifdef|el)", path.read_text(), re.M)]
    assert asking == ["types.p4"]


def test_the_compiled_program_holds_no_absolute_path():
    program = load_program()
    assert re.findall(r'"/\w+/[^"]*', program.json_text + program.p4info_text) == []


@pytest.mark.p4c
def test_the_source_compiles_to_the_tables_that_are_committed(compiler, tmp_path):
    compiler["compile_program"](P4SRC / compiler["MAIN"], tmp_path)

    def tables(program):
        return {
            table["preamble"]["name"]: table["matchFields"]
            for table in json.loads(program.p4info_text)["tables"]
        }

    assert tables(load_program(tmp_path)) == tables(load_program())


@pytest.mark.parametrize(
    ("text", "cause"), [(None, "cannot read"), ("{", "not JSON"), ("[]", "no pipelines")]
)
def test_a_folder_without_a_program_is_refused(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "p4qos.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_program(tmp_path)
