"""Every YAML and JSON example of the manual loads, and every Python example runs."""

import json
from dataclasses import replace

import pytest

from p4qos._policy.load import load_any, load_scenario
from p4qos._targets.sim.simulation import Simulation
from p4qos._targets.tofino.site import load_site
from support.manual import examples, save_captures, save_document
from support.simulated import Recording

#: Pages whose examples another test takes from the page, and runs.
RUN_ELSEWHERE = {"docs/api.md", "docs/ptf.md", "docs/new-service.md"}


def own(language):
    found = [example for example in examples(language) if example.page not in RUN_ELSEWHERE]
    return pytest.mark.parametrize("example", found, ids=str)


@own("yaml")
def test_a_document_loads(example, tmp_path):
    for earlier in examples("yaml", pages=[example.page]):  # a scenario may name the policy above it
        if earlier.line < example.line:
            save_document(earlier, tmp_path)
    save_captures(example.page, tmp_path)
    path = save_document(example, tmp_path)
    assert (load_site if path.stem == "site" else load_any)(path)


@own("json")
def test_json_is_well_formed(example):
    assert json.loads(example.text)


@own("python")
def test_python_runs(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    if example.page == "docs/sim.md":  # it shows the middle of a test
        scenario = load_scenario("bounds", ["duration=2s", "warmup=0s"])
        names |= {"Simulation": Simulation, "scenario": scenario, "witness": Recording()}
        names["other_policy"] = replace(scenario.policy, service="priority")
    exec(compile("\n" * example.line + example.text, example.page, "exec"), names)
