"""Builds the guest's kernel from Linux's source, in a copy that is removed afterwards."""

from __future__ import annotations

import fcntl
import os
import platform
import re
import shutil
import signal
import subprocess
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from p4qos._errors import InputError, RunError
from p4qos._guest import kernel

PACKAGE = "linux-source-6.12"
PACKAGED_SOURCE = Path(f"/usr/src/{PACKAGE}.tar.xz")
OBJECTS = 700  # about so many files are compiled
_SOURCE_FIX = f"sudo apt install {PACKAGE}, or give --source an archive or a folder of Linux 6.12"
#: Each with the Debian package that has it.
_TOOLS = {
    **{name: name for name in ("make", "gcc", "bash", "bc", "bison", "flex", "tar")},
    "ld": "binutils",
    "xz": "xz-utils",
}
_UNPACKED_BYTES = 2_000_000_000
_LAST_LINES = 12


def build(source: Path | None, say: Callable[[str], None], progress: Callable[[float], None]) -> Path:
    """`progress` is told how many of the `OBJECTS` are done. A kernel that is there stays until the end."""
    source = _checked(source)
    with _workshop(kernel.path().parent) as tree:
        say(f"Unpacking {source}")
        _unpack(source, tree)
        _edit(tree, source)
        _configure(tree, source)
        cores = len(os.sched_getaffinity(0))
        say(f"Compiling with {cores} jobs, which takes about {max(1, round(10 / cores))} min")
        compiled = 0
        for line in _lines(["make", "ARCH=um", f"-j{cores}", "linux"], tree):
            compiled += line.startswith("  CC ")
            progress(compiled)
        (tree / "linux").replace(kernel.path())
    return kernel.path()


def _checked(source: Path | None) -> Path:
    """Names all that is missing at once."""
    if source is not None and not source.exists():
        raise InputError("there is no such file or folder", file=str(source), fix=_SOURCE_FIX)
    if platform.machine() != "x86_64":
        cause = f"User-Mode Linux runs only on x86-64, and this is {platform.machine()}"
        raise RunError(cause, fix="use --target sim, which also has a virtual clock")
    missing = {tool: package for tool, package in _TOOLS.items() if not shutil.which(tool)}
    if source is None and not PACKAGED_SOURCE.exists():
        missing[str(PACKAGED_SOURCE)] = PACKAGE
    if missing:
        fix = f"sudo apt install {' '.join(missing.values())}"
        if PACKAGE in missing.values():
            fix += "; or give --source an archive or a folder of Linux 6.12"
        raise RunError(f"the kernel cannot be built without {', '.join(missing)}", fix=fix)
    return (source or PACKAGED_SOURCE).absolute()


@contextmanager
def _workshop(cache: Path) -> Iterator[Path]:
    """The place for the source. What a build that was killed has left there is removed first."""
    cache.mkdir(parents=True, exist_ok=True)
    tree, lock = cache / "build", os.open(cache, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RunError(f"a kernel is already being built in {tree}", fix="wait for it") from None
        shutil.rmtree(tree, ignore_errors=True)
        elsewhere = "set XDG_CACHE_HOME to another folder, for this and for later commands"
        if re.search(r"[\s:]", str(tree.resolve())):
            raise RunError(f"Linux cannot be built in {tree}, a path with a space or a colon", fix=elsewhere)
        if shutil.disk_usage(cache).free < _UNPACKED_BYTES:
            raise RunError(f"the build needs 2 GB in {cache}", fix=f"make room, or {elsewhere}")
        try:
            yield tree
        finally:
            shutil.rmtree(tree, ignore_errors=True)
    finally:
        os.close(lock)


def _unpack(source: Path, tree: Path) -> None:
    if source.is_dir():
        _require_linux(source, source)
        shutil.copytree(source, tree, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        _run(["make", "ARCH=um", "mrproper"], tree)
        return
    tree.mkdir()
    try:
        _run(["tar", "--extract", "--no-same-owner", "--strip-components=1", "--file", str(source)], tree)
    except RunError as error:
        raise InputError(f"cannot be unpacked: {error.cause}", file=str(source), fix=_SOURCE_FIX) from None
    _require_linux(tree, source)


def _require_linux(tree: Path, source: Path) -> None:
    if not (tree / "arch/um/Kconfig").is_file():
        raise InputError("is not the source of Linux: it has no arch/um", file=str(source), fix=_SOURCE_FIX)


def _edit(tree: Path, source: Path) -> None:
    for name, (pattern, replacement) in kernel.EDITS.items():
        file = tree / name
        text, count = re.subn(pattern, replacement, file.read_text() if file.is_file() else "")
        if count != 1:
            raise InputError(f"its {name} is not that of Linux 6.12", file=str(source), fix=_SOURCE_FIX)
        file.write_text(text)


def _configure(tree: Path, source: Path) -> None:
    shutil.copy(kernel.CONFIG, tree / "p4qos.config")
    _run(["make", "ARCH=um", "allnoconfig", "KCONFIG_ALLCONFIG=p4qos.config"], tree)
    chosen = (tree / ".config").read_text().splitlines()
    if refused := [option for option in kernel.options() if option not in chosen]:
        raise InputError(f"this Linux does not take {', '.join(refused)}", file=str(source), fix=_SOURCE_FIX)


def _run(command: list[str], folder: Path) -> None:
    for _ in _lines(command, folder):
        pass


def _lines(command: list[str], folder: Path) -> Iterator[str]:
    """What the command prints. It gets none of the user's settings for make or the compiler."""
    last: deque[str] = deque(maxlen=_LAST_LINES)
    with subprocess.Popen(
        command,
        cwd=folder,
        env={"PATH": os.pathsep.join(os.get_exec_path()), "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        process_group=0,
    ) as process:
        assert process.stdout
        try:
            for line in process.stdout:
                if not line.startswith(("  CC ", "  AR ")):
                    last.append(line)
                yield line
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    if process.returncode:
        raise RunError(f"`{' '.join(command)}` failed:\n{''.join(last).rstrip()}")
