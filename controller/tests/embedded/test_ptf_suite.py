import re
import subprocess
import sys
from pathlib import Path

import pytest

PTF_TESTS = Path(__file__).parents[3] / "ptf-tests"

pytestmark = pytest.mark.namespaces

OWN_CASE = """
from harness.base import SwitchTest
from harness.packets import EF, udp

class Right(SwitchTest):
    def runTest(self):
        self.assert_class(udp(EF), "voice")

class WrongClass(SwitchTest):
    def runTest(self):
        self.assert_class(udp(EF), "bulk")

class StrayFrame(SwitchTest):
    def runTest(self):
        self.send(udp(to=2))
        self.wait_until(lambda: self.snapshot() and self.dataplane.get_counters(0, 2)[0], "it is out")
"""


def run(*arguments):
    command = [sys.executable, PTF_TESTS / "run.py", *arguments]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    return result.returncode, result.stdout


@pytest.mark.parametrize("target", ["embedded", pytest.param("bmv2", marks=pytest.mark.bmv2)])
def test_every_case_passes(target):
    cases = sum(file.read_text().count("def runTest") for file in (PTF_TESTS / "cases").glob("*.py"))
    status, output = run("--target", target)
    assert status == 0, output
    assert f"Ran {cases} tests" in output and "skipped" not in output


@pytest.mark.tofino
@pytest.mark.model
def test_every_case_that_the_chip_can_serve_passes_on_its_model():
    status, output = run("--target", "model")
    assert status == 0, output
    for subject in (
        "vlan_tags",
        "match_fields",
        "dscp_rewrite",
        "virtual_queue",
        "filter_stages",
        "flow_marks",
    ):
        assert re.search(rf"^{subject}\.\w+ \.\.\. ok", output, re.MULTILINE), subject


def test_a_case_of_one_s_own_runs_and_can_fail(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_CASE)
    manual = (PTF_TESTS.parent / "docs" / "ptf.md").read_text()
    (tmp_path / "dns.py").write_text(manual.partition("```python")[2].partition("```")[0])
    status, output = run("--target", "embedded", tmp_path)
    assert status == 1 and "Ran 4 tests" in output, output
    assert set(re.findall(r"^(?:FAIL|ERROR): \w+\.(\w+)", output, re.MULTILINE)) == {
        "WrongClass",
        "StrayFrame",
    }


def test_an_unknown_case_is_bad_input():
    status, output = run("no_such_case")
    assert status == 2 and "no_such_case" in output and "Traceback" not in output
