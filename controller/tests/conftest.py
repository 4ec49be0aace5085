"""Skips a marked test, with the reason, where what it needs is absent, and holds the shared fixtures."""

import os
import shutil
import signal

import pytest

from p4qos._guest import kernel
from p4qos._lab.sandbox import namespace_obstacle

PROGRAMS = {
    "bmv2": "simple_switch_grpc",
    "p4c": "p4c-bm2-ss",
    "tofino": "p4c-barefoot",
    "model": "simple_test_harness",
}


def pytest_runtest_setup(item):
    for marker in item.iter_markers():
        if marker.name in PROGRAMS and shutil.which(PROGRAMS[marker.name]) is None:
            pytest.skip(f"{PROGRAMS[marker.name]} is not on the PATH")
        if marker.name in ("namespaces", "realtime", "bmv2") and (obstacle := namespace_obstacle()):
            pytest.skip(obstacle)
        if marker.name == "kernel" and not kernel.path().exists():
            pytest.skip("`p4qos kernel build` has not been run")


@pytest.fixture
def stand_in(tmp_path):
    """Starts a stand-in for a Tofino, on the loopback."""
    from support.tofino_rig import Lab

    labs = []

    def start(chip="tofino1", profile="p4qos"):
        labs.append(Lab(tmp_path / "site.yaml", chip, profile))
        return labs[-1]

    yield start
    for lab in labs:
        lab.close()


def pytest_configure():
    os.environ["COLUMNS"] = "200"  # tables must not wrap, whatever the terminal
    # A shell's background job ignores Ctrl-C, and so would every process that a test then interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
