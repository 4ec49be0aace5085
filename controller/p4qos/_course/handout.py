"""Sets up a student's folder, and recognises one."""

from __future__ import annotations

import os
import re
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from p4qos._course.catalogue import Lab, lab_named
from p4qos._errors import InputError
from p4qos._resources import shipped

_SCRIPT = re.compile(rb"\bpython ((?:p4src|ptf-tests)/\w+\.py)")


def start(lab: Lab, folder: Path) -> dict[str, bool]:
    """Each file's name, and whether it was written. One that is already there is left as it is."""
    sources = [*sorted(lab.folder.iterdir()), *(lab.folder / "starter" / name for name in lab.files)]
    fix = "name another folder"
    try:
        if (other := lab_in(folder)) not in (None, lab):
            raise InputError(f"already holds lab {other and other.number}", file=str(folder), fix=fix)
        folder.mkdir(parents=True, exist_ok=True)
        return {path.name: _copy(path, folder / path.name) for path in sources if path.is_file()}
    except OSError as error:
        raise InputError(f"cannot be used as a folder: {error.strerror}", file=str(folder), fix=fix) from None


def lab_in(folder: Path) -> Lab | None:
    """The lab whose handout is in the folder."""
    with suppress(OSError):
        if heading := re.search(rb"^# Lab (\d+):", (folder / "README.md").read_bytes()[:200]):
            return lab_named(heading[1].decode())
    return None


def _copy(source: Path, copy: Path) -> bool:
    if os.path.lexists(copy):
        return False
    copy.write_bytes(_SCRIPT.sub(_as_installed, source.read_bytes()))
    return True


def _as_installed(command: re.Match[bytes]) -> bytes:
    """A handout names a script as in a checkout. The student's copy works from any folder, and a wheel."""
    return os.fsencode(shlex.join([sys.executable, str(shipped(command[1].decode()))]))
