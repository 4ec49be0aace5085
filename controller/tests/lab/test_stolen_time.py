"""The suite excuses a failure only in real time, and only where the cores were withheld."""

import pytest

from support import stolen

CASES = """
import pytest

@pytest.mark.realtime
def test_late():
    assert 1 == 2

@pytest.mark.realtime
def test_crashed():
    raise KeyError

@pytest.mark.realtime
def test_right():
    assert 1 == 1

def test_in_virtual_time():
    assert 1 == 2
"""


@pytest.mark.parametrize(("percent", "skipped"), [(0, 0), (2, 0), (3, 1)])
def test_only_a_missed_figure_under_stolen_time_is_skipped(pytester, monkeypatch, percent, skipped):
    readings = ((percent * step, 100 * step) for step in range(100))
    monkeypatch.setattr(stolen, "ticks", lambda: next(readings))
    pytester.makeini("[pytest]\nmarkers = realtime")
    pytester.makepyfile(CASES)
    pytester.runpytest(plugins=[stolen]).assert_outcomes(passed=1, failed=3 - skipped, skipped=skipped)
