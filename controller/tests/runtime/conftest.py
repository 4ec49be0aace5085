import subprocess
import sys
from contextlib import contextmanager

import pytest


@pytest.fixture(scope="session")
def start_switch(tmp_path_factory):
    """Starts an embedded switch with no ports on a Unix socket, and gives its address."""

    @contextmanager
    def started(*options):
        address = f"unix:{tmp_path_factory.mktemp('switch')}/s"
        command = [sys.executable, "-m", "p4qos._targets.embedded", "--no-p4", "--device-id", "1", "--"]
        command += ["--grpc-server-addr", address, "--cpu-port", "510", *map(str, options)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                yield address
            finally:
                process.kill()

    return started


@pytest.fixture(scope="session")
def address(start_switch):
    with start_switch() as started:
        yield started
