"""Finds the files that ship with p4qos, in a checkout or in an installed wheel."""

from __future__ import annotations

import importlib
from pathlib import Path

from p4qos._errors import REINSTALL, RunError


def _installed(*parts: str) -> Path | None:
    # An editable install keeps the built files in a second folder of the same package.
    folders = importlib.import_module("p4qos").__path__
    return next((path for folder in folders if (path := Path(folder, *parts)).exists()), None)


def shipped(relative: str) -> Path:
    """The path of `p4src/...`, `topologies/...` or `docs/labs/...`."""
    checkout = Path(__file__).resolve().parents[2]
    if (checkout / "p4src").is_dir():
        return checkout / relative
    return (_installed("_data") or checkout) / relative


def native_program(name: str) -> Path:
    """The path of one of the executables built from `softswitch/`."""
    path = _installed("_bin", name)
    if path is None:
        raise RunError(f"the native program {name} is not built", fix=REINSTALL)
    return path
