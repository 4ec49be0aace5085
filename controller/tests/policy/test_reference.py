import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from p4qos._policy import reference
from p4qos._policy.altq.convert import import_altq
from p4qos._policy.load import load_any, load_policy, load_scenario
from p4qos._policy.reading.files import shipped_files
from support.documents import saved, with_classes

DOCS = Path(__file__).parents[3] / "docs"


def examples(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"))


def test_the_schemas_and_key_tables_are_fresh():
    generated = reference.generated(DOCS)
    stale = [path.name for path, content in generated.items() if path.read_text(encoding="utf-8") != content]
    assert not stale, "run `python -m p4qos._policy.reference docs`"


@pytest.mark.parametrize("kind", ["policy", "scenario", "topology"])
def test_the_shipped_files_follow_their_schema(kind):
    validator = Draft202012Validator(reference.schema(kind))
    for path in shipped_files(kind).values():
        validator.validate(YAML(typ="safe", pure=True).load(path))
        assert load_any(path).notes == ()
    if kind == "scenario":
        validator.validate(load_scenario("two-hops").document)


@pytest.mark.parametrize(
    "mistake", [{"max_dealy": "8ms"}, {"max_delay": 8}, {"match": {"dcsp": 1}}, {"delay": "web"}]
)
def test_the_schema_rejects_common_mistakes(mistake):
    validator = Draft202012Validator(reference.schema("policy"))
    assert validator.is_valid(with_classes(voice={"max_delay": "8ms"}))
    assert not validator.is_valid(with_classes(voice=mistake))


@pytest.mark.parametrize("page", ["policy.md", "scenario.md"])
def test_the_examples_of_the_manual_load(page, tmp_path):
    assert {load_any(saved(tmp_path, text)).notes for text in examples(page, "yaml")} == {()}


def test_the_import_example_gives_what_the_manual_shows(tmp_path):
    (altq,), (shown,) = examples("import.md", "altq"), examples("import.md", "yaml")
    imported = import_altq(saved(tmp_path, altq, "altq.conf"))
    assert imported.text.endswith(shown)
    assert load_policy(saved(tmp_path, shown)).notes == ()
