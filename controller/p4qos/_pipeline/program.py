"""The compiled P4 program: the one that ships, or a user's own."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path

from p4qos._errors import InputError
from p4qos._resources import shipped


@dataclass(frozen=True)
class Program:
    json_text: str = field(repr=False)
    p4info_text: str = field(repr=False)  # protobuf's JSON form
    hash: str


def load_program(folder: Path | str | None = None) -> Program:
    """Reads `p4qos.json` and `p4qos.p4info.json` from `folder`."""
    place = shipped("p4src/compiled") if folder is None else Path(folder)
    json_text = _read(place / "p4qos.json", must_have="pipelines")
    p4info_text = _read(place / "p4qos.p4info.json", must_have="tables")
    return Program(json_text, p4info_text, hashlib.sha256((json_text + p4info_text).encode()).hexdigest())


def _read(path: Path, must_have: str) -> str:
    fix = f"compile your program with: python {shipped('p4src/compile.py')} MAIN.p4 DIR"
    try:
        text = path.read_text(encoding="utf-8-sig")
        document = json.loads(text)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", fix=fix, file=str(path)) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not JSON: {error}", fix=fix, file=str(path)) from error
    if not isinstance(document, dict) or must_have not in document:
        raise InputError(f"it has no {must_have}", fix=fix, file=str(path))
    return text
