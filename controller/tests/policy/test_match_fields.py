"""The table of match fields is all that the controller knows of them."""

import os
import shutil
import subprocess
import sys

import pytest

import p4qos
from p4qos._packets.described import described_frame
from p4qos._packets.frames import read_headers
from p4qos._pipeline.program import load_program
from p4qos._policy.classify import classify
from p4qos._policy.fields import KEYS
from p4qos._policy.load import load_policy
from p4qos._runs.classify import Place
from p4qos._runs.explain import explain
from support.documents import with_classes

ROW = 'Field("hop_limit", "Hops left.", "0 to 255", _numbers(written.integer), "ip", 8, (64, 56))'
WITH_THE_ROW = """
from p4qos._policy import describe, reference, rules
from p4qos._policy.classify import Headers, classify
from p4qos._policy.load import load_policy
from p4qos._packets.described import described_frame

classes = {"near": {"match": {"hop_limit": "4-7"}}, "five": {"match": {"hop_limit": 5}}, "rest": {}}
policy = load_policy({"link": {"rate": "1Mbit"}, "classes": classes})
assert describe.show_match(policy.classes[0].matches[0]) == "hop_limit 4-7"
assert rules.expand(policy)[0].fields == (("is_ip", (1, 1)), ("hop_limit", (4, 252)))
assert [classify(policy, Headers(4, hop_limit=hops)).class_index for hops in (7, 8)] == [0, 2]
assert "'five' is shadowed" in policy.notes[-1]
assert "| `hop_limit` | 0 to 255 |  | Hops left. |" in reference._key_table("Match")
assert described_frame(["hop_limit=5"]).data[22] == 5
"""


def test_a_new_field_is_one_row(tmp_path):
    for folder in reversed(p4qos.__path__):
        ignored = shutil.ignore_patterns("_bin", "_data")
        shutil.copytree(folder, tmp_path / "p4qos", ignore=ignored, dirs_exist_ok=True)
    table = tmp_path / "p4qos/_policy/fields.py"
    table.write_text(table.read_text().replace("TABLE = (", f"TABLE = ({ROW},"))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    # Without `site`, no editable install can take the copy's place.
    subprocess.run([sys.executable, "-S", "-c", WITH_THE_ROW], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize("host", ["0.0.0.{}", "::{}"])
@pytest.mark.parametrize("field", [field for field in KEYS if field.header], ids=lambda field: field.name)
def test_the_switch_and_the_reference_parser_read_each_field(field, host):
    def value(number):
        lowest = {"ethertype": 0x9000, "length": 200}.get(field.name, 0)
        return str(field.spell(lowest + number)) if field.bits else host.format(number)

    match = {field.path.removeprefix("inner."): value(3)}
    match = {"inner": match} if field.is_inner else match
    policy = load_policy(with_classes(hit={"match": match}, rest={"default": True}))
    for number, name in ((3, "hit"), (2, "rest")):
        given = {"dst": host.format(9)} if field.name != "ethertype" else {}
        given[field.path] = value(number)
        frame = described_frame([f"{key}={each}" for key, each in given.items()])
        assert explain(policy, frame, load_program(), Place("s1", 1, 2)).traffic_class == name
        assert policy.names[classify(policy, read_headers(frame.data)).class_index] == name
