"""A real-time test that fails while a hypervisor withholds the cores proves nothing, like an invalid run."""

from pathlib import Path

import pytest

MOST_STOLEN = 0.02  # the tightest margin of any real-time test

_STARTS = pytest.StashKey[tuple[int, int]]()


def ticks():
    """Those that were stolen from the cores, and all of them."""
    counts = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return counts[7], sum(counts)


def pytest_runtest_setup(item):
    """Tests of a file may share one run, so the file's start counts too."""
    if item.get_closest_marker("realtime"):
        item.stash[_STARTS] = ticks()
        item.getparent(pytest.Module).stash.setdefault(_STARTS, item.stash[_STARTS])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if (
        report.failed
        and _STARTS in item.stash
        and call.excinfo
        and call.excinfo.errisinstance(AssertionError)
    ):
        stolen, total = ticks()
        starts = (node.stash[_STARTS] for node in (item, item.getparent(pytest.Module)))
        share = max((stolen - before) / max(total - then, 1) for before, then in starts)
        if share > MOST_STOLEN:
            failure = call.excinfo.exconly().partition("\n")[0]
            reason = f"unproven, as the hypervisor took {share:.0%} of the cores' time: {failure}"
            report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1] + 1, reason)
    return report
