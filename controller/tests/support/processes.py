"""The command line of p4qos as a process of its own, and waiting for what a process does."""

import sys
import time

P4QOS = [sys.executable, "-c", "import sys, p4qos._cli; sys.exit(p4qos._cli.main())"]


def eventually(condition, timeout_s=60):
    """The first true result."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result
