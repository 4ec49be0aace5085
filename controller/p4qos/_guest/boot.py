"""Runs a command in a guest: `python -m p4qos._guest.boot PARENT_PID ORDER`, as `in_guest` words it.

The guest can reach the host only through files. Those of a scratch folder stand in for the descriptors that
the command inherits, and this process copies between the two. It outlives a parent that is killed just long
enough to end the guest and remove that folder.
"""

from __future__ import annotations

import compileall
import ctypes
import itertools
import json
import os
import resource
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from p4qos._guest import kernel

_MEMORY_BYTES = 2 << 30  # only what the guest touches is taken from the host
_EPOCH_NS = 1_700_000_000 * 10**9  # the guest's date, which is the same at each boot
_POLL_S = 0.05
_PR_SET_PDEATHSIG = 1
_LAST_LINES = 8
_SETTINGS = {
    "TMPDIR": "/tmp",
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
    "P4QOS_REALTIME": "1",
}


def in_guest(command: Sequence[str], reads: Sequence[int] = (), writes: Sequence[int] = ()) -> list[str]:
    """The command line that runs `command` as root of a guest, and gives its output and its exit status.

    It has the files `reads` and the pipes `writes` under the same numbers. The guest is killed when the
    launcher gets SIGTERM, and when the thread that started the launcher ends.
    """
    order = {"command": command, "reads": reads, "writes": [1, 2, *writes]}
    return [sys.executable, "-P", "-m", "p4qos._guest.boot", str(os.getpid()), json.dumps(order)]


def main(parent: str, order_text: str) -> int:
    signal.signal(signal.SIGTERM, _stop)
    _end_with_parent(signal.SIGTERM)
    if os.getppid() != int(parent):
        return 3
    order = json.loads(order_text)
    if not sys.dont_write_bytecode:
        # A guest cannot keep bytecode, and each file that it misses moves its clock, and so the whole run.
        compileall.compile_dir(Path(__file__).parents[1], quiet=2)
    with tempfile.TemporaryDirectory(prefix="p4qos-guest-") as name, _own_core():
        scratch = Path(name)
        _furnish(scratch, order_text, order["reads"], order["writes"])
        with _kernel(scratch) as pid:
            # A thread for each, so that a full pipe holds up no other.
            ended = threading.Event()
            copiers = [
                threading.Thread(target=_follow, args=(scratch / str(pipe), pipe, ended), daemon=True)
                for pipe in order["writes"]
            ]
            for copier in copiers:
                copier.start()
            os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)  # unreaped, its group's number stays its own
        ended.set()
        for copier in copiers:
            copier.join()
        if status := (scratch / "status").read_text():
            return int(status)
        said = (scratch / "console").read_text(errors="replace").strip().partition("\nCPU: ")[0]
        print("the guest's kernel stopped:", *said.splitlines()[-_LAST_LINES:], sep="\n", file=sys.stderr)
        return 3


def _stop(number: int, _frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a second one must not cut the clearing up short
    sys.exit(128 + number)


def _end_with_parent(number: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, number)


@contextmanager
def _own_core() -> Iterator[None]:
    """Each system call of a guest is a switch between two host processes, which is far faster on one core.

    A socket's name marks the core as taken, to every p4qos on the machine, for as long as this process lives.
    """
    cores = sorted(os.sched_getaffinity(0))
    with socket.socket(socket.AF_UNIX) as claim:
        for turn, core in itertools.product(range(100), cores):
            with suppress(OSError):
                claim.bind(f"\0p4qos-guest-{turn}-on-core-{core}")
                os.sched_setaffinity(0, {core})
                break
        yield


def _furnish(scratch: Path, order_text: str, reads: Sequence[int], writes: Sequence[int]) -> None:
    for number in reads:
        shutil.copyfile(f"/proc/self/fd/{number}", scratch / str(number))
    for name in ("status", *map(str, writes)):
        (scratch / name).touch()
    settings = {key: value for key, value in os.environ.items() if key.isascii() and key.isidentifier()}
    script = [
        ["export", *map("=".join, (settings | _SETTINGS).items())],
        ["cd", os.path.realpath("/proc/self/cwd")],
        ["exec", sys.executable, "-P", "-m", "p4qos._guest.init", str(scratch), order_text],
    ]
    (scratch / "init").write_bytes(os.fsencode("\n".join(map(shlex.join, script))))


@contextmanager
def _kernel(scratch: Path) -> Iterator[int]:
    command = [
        str(kernel.path()),
        f"mem={_MEMORY_BYTES >> 20}M",
        *("time-travel=inf-cpu", f"time-travel-start={_EPOCH_NS}", "norandmaps"),
        *("rootfstype=hostfs", "rootflags=/", "ro", "devtmpfs.mount=0"),
        *("con=null", "con0=null,fd:2", "quiet", "uml_dir=.", "umid=guest"),
        *("init=/bin/sh", "--", f'"{scratch}/init"'),
    ]
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with (scratch / "console").open("ab") as console:
        guest = subprocess.Popen(
            command,
            cwd=scratch,
            env={"TMPDIR": str(_place_for_memory(scratch))},
            stdin=subprocess.DEVNULL,
            stdout=console,
            stderr=console,
            start_new_session=True,
            preexec_fn=lambda: _end_with_parent(signal.SIGKILL),
        )
    try:
        yield guest.pid
    finally:
        os.killpg(guest.pid, signal.SIGKILL)
        guest.wait()


def _place_for_memory(scratch: Path) -> Path:
    """The guest's memory is a nameless, executable file, for which a container's /dev/shm is unfit."""
    with suppress(OSError):
        shared = os.statvfs("/dev/shm")
        if shared.f_bavail * shared.f_frsize >= _MEMORY_BYTES and not shared.f_flag & os.ST_NOEXEC:
            return Path("/dev/shm")
    return scratch


def _follow(file: Path, pipe: int, ended: threading.Event) -> None:
    """Copies a file as it grows."""
    with suppress(BrokenPipeError, FileNotFoundError), file.open("rb", buffering=0) as source:
        is_last = False
        while not is_last:
            is_last = ended.wait(_POLL_S)
            while data := source.read(1 << 20):
                while data:
                    data = data[os.write(pipe, data) :]


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
