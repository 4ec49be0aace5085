"""A program that the lab starts, watches and ends by its own handle."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Self

from p4qos._errors import RunError
from p4qos._resources import native_program

_LAST_WORDS_BYTES = 1000


class Process:
    """What it prints is kept in memory, and shown if it fails.

    With `talks`, its standard input and output are pipes: `tell`, `expect` and `finish` use them.
    """

    def __init__(
        self, name: str, command: Sequence[str], *, talks: bool = False, pass_fds: Sequence[int] = ()
    ) -> None:
        self.name = name
        self._log = os.memfd_create("log")
        self.popen = subprocess.Popen(
            command,
            stdin=subprocess.PIPE if talks else subprocess.DEVNULL,
            stdout=subprocess.PIPE if talks else self._log,
            stderr=self._log,
            pass_fds=pass_fds,
            process_group=0,  # out of the terminal's reach: Ctrl-C is for whoever started it
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.popen.terminate()
        try:
            self.popen.wait(5)
        except subprocess.TimeoutExpired:
            self.popen.kill()
        with suppress(BrokenPipeError):
            self.popen.__exit__(None, None, None)
        os.close(self._log)

    @property
    def input(self) -> IO[bytes]:
        assert self.popen.stdin
        return self.popen.stdin

    @property
    def output(self) -> IO[bytes]:
        assert self.popen.stdout
        return self.popen.stdout

    def tell(self, *lines: str) -> None:
        try:
            self.input.write("".join(f"{line}\n" for line in lines).encode())
            self.input.flush()
        except BrokenPipeError:
            raise self.failure() from None

    def expect(self, line: str) -> None:
        if self.output.readline().decode().strip() != line:
            raise self.failure()

    def finish(self) -> str:
        """Ends its input, and gives the rest of its output."""
        self.input.close()
        report = self.output.read().decode()
        if self.popen.wait() != 0:
            raise self.failure()
        return report

    def check(self) -> None:
        if self.popen.poll() is not None:
            raise self.failure()

    def failure(self) -> RunError:
        with suppress(subprocess.TimeoutExpired):
            self.popen.wait(2)
        status = self.popen.returncode
        if status is None:
            how = "does not answer"
        elif status < 0:
            how = f"was killed ({signal.strsignal(-status)})"
        else:
            how = f"ended with status {status}"
        start = max(0, os.fstat(self._log).st_size - _LAST_WORDS_BYTES)
        words = os.pread(self._log, _LAST_WORDS_BYTES, start).decode(errors="replace").strip()
        return RunError(f"{self.name} {how}" + (f": {words}" if words else ""))


@contextmanager
def planned(name: str, program: str, plan: Iterable[str], pass_fds: Sequence[int] = ()) -> Iterator[Process]:
    """One of the programs of softswitch/lab, ready to carry out its plan (see plan.h there)."""
    with Process(name, [str(native_program(program))], talks=True, pass_fds=pass_fds) as process:
        process.tell(*plan, "end")
        process.expect("ready")
        yield process
