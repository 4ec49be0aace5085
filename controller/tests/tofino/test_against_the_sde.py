"""Our messages and our stand-in, against the SDE's own. These skip where it is absent."""

import importlib.util
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from p4qos._targets.tofino.schema import Schema
from support.tofino_rig import policy


@pytest.mark.parametrize("chip", ["tofino1", "tofino2"])
def test_the_fixed_tables_are_as_published_and_the_driver_works_with_those(stand_in, chip):
    folder = os.environ.get("P4QOS_BFRT_SCHEMAS") or os.environ.get("SDE")
    if not folder:
        pytest.skip("neither SDE nor P4QOS_BFRT_SCHEMAS names a folder with bf_rt_tm_tf1.json under it")
    lab = stand_in(chip)
    switch = lab.switch
    files = [
        next(Path(folder).rglob(f"bf_rt_{part}_{switch.chip.tables}.json")) for part in ("tm", "pre", "port")
    ]
    fixed = {"tables": [table for file in files for table in json.loads(file.read_text())["tables"]]}
    published = Schema(json.loads(switch.program_json), fixed)

    def check(ours, theirs):
        for name, field in ours.by_name.items():
            assert set(field.choices) <= set(theirs[name].choices), name
            assert replace(field, id=0, choices=()) == replace(theirs[name], id=0, choices=())

    for table in switch.schema.tables.by_name.values():
        real = published.table(table.name)
        assert table.key.by_name.keys() == real.key.by_name.keys()
        check(table.key, real.key)
        check(table.data, real.data)
        for action in table.actions.by_name.values():
            check(action.fields, real.actions[action.name].fields)

    switch.schema, switch.fixed_json = published, json.dumps(fixed).encode()
    rig = lab.rig(policy())
    rig.step()
    switch.queue("counter.queue", 142, 1)["usage_cells"] = 200
    assert (rig.step().backlog_packets[1] > 0, rig.differences()) == (True, [])


def test_the_sdes_client_agrees_with_ours_and_works_with_the_stand_in(stand_in):
    """In a process of its own, since it cannot share one with finsy."""
    if importlib.util.find_spec("bfrt_grpc") is None:
        pytest.skip("the SDE's bfrt_grpc is not on PYTHONPATH")
    lab = stand_in()
    lab.rig(policy()).session.connection.close()
    lab.switch.count("admitted", 3, 7, 100)
    lab.switch.add_to_register("delays", 3, pipe=2, sum_us=9, packets=1)
    lab.switch.send_digest("stations", address=5, port=6)
    script = Path(__file__).with_name("with_the_sdes_client.py")
    done = subprocess.run(
        [sys.executable, script, lab.server.address], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
