"""Keeps an object inside a sandbox, and calls its methods from the test outside."""

import importlib
import os
import pickle
import subprocess
import sys
import traceback
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from p4qos._lab.sandbox import sandboxed


def command_inside(module, *arguments):
    """The command and the environment that run one of the tests' modules in a new sandbox."""
    folders = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
    return sandboxed([sys.executable, "-m", module, *arguments]), environment


class _Proxy:
    def __init__(self, process):
        self._process = process

    def __getattr__(self, method):
        return partial(self._call, method)

    def _call(self, method, /, *arguments, **options):
        pickle.dump((method, arguments, options), self._process.stdin)
        self._process.stdin.flush()
        failure, result = pickle.load(self._process.stdout)
        assert failure is None, failure
        return result


@contextmanager
def isolated(factory):
    """`factory` is a context manager of a module in `support`. All that it starts ends with it."""
    command, environment = command_inside(__name__, factory.__module__, factory.__name__)
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield _Proxy(process)
        finally:
            process.terminate()


def _serve(target):
    while sys.stdin.buffer.peek(1):
        method, arguments, options = pickle.load(sys.stdin.buffer)
        try:
            reply = None, getattr(target, method)(*arguments, **options)
        except Exception:
            reply = traceback.format_exc(), None
        pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    with getattr(importlib.import_module(sys.argv[1]), sys.argv[2])() as made:
        _serve(made)
