"""Reads a text file however an editor saved it."""

from __future__ import annotations

import re
from pathlib import Path

from chardet import detect

from p4qos._errors import InputError

MAX_FILE_BYTES = 1_000_000

_ENCODINGS = ("utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_TRAIL = f"[{bytes(range(0x80, 0xC0)).decode('cp1252', 'ignore')}]"
#: Outside a comment: a byte that could not be read, or a letter of UTF-8 that was taken for several.
_DAMAGED = re.compile(
    rf"^(?:[^#\n]|(?<=\S)#)*?(\ufffd|[Â-ÅÎ-Ñ]{_TRAIL}|(?:[Â-ß]{_TRAIL}){{2}}|[à-ð](?!\xa0){_TRAIL}{{2}})",
    re.MULTILINE,
)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ufffe\uffff]")


def read_text(path: Path, limit_bytes: int = MAX_FILE_BYTES) -> str:
    """The file's text, with LF line ends and no byte order mark."""
    try:
        with path.open("rb") as stream:
            data = stream.read(limit_bytes + 1)
    except FileNotFoundError:
        raise InputError("there is no such file", fix="check the path", file=str(path)) from None
    except (OSError, ValueError) as failure:
        reason = getattr(failure, "strerror", None) or failure
        raise InputError(f"cannot be read: {reason}", fix="name a readable file", file=str(path)) from None
    if len(data) > limit_bytes:
        raise too_large(str(path), limit_bytes)
    return decode(data, str(path))


def too_large(file: str, limit_bytes: int) -> InputError:
    return InputError(
        f"the file is larger than the limit of {limit_bytes / 1e6:g} MB",
        fix="check that this is the right file; write long lists as ranges or prefixes",
        file=file,
    )


def decode(data: bytes, file: str) -> str:
    found = detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1, no_match_encoding=None)
    text = data.decode(found["encoding"] or "utf-8", "replace").lstrip("\ufeff").rstrip("\x1a")
    text = re.sub(r"\r{1,2}\n|[\r\x85\u2028\u2029]", "\n", text)
    if control := _CONTROL.search(text):
        raise InputError(
            f"this is not plain text: it holds the control character U+{ord(control[0]):04X}",
            fix="check that this is the right file, and save it as plain text",
            file=file,
            line=text.count("\n", 0, control.start()) + 1,
        )
    if not text.isascii() and (damaged := _DAMAGED.search(text)):
        raise InputError(
            f"{damaged[1]!r} is damaged: the file is not in one encoding (UTF-8, UTF-16 or Windows-1252)",
            fix="retype it, and save the file as UTF-8",
            file=file,
            line=text.count("\n", 0, damaged.start()) + 1,
        )
    return text.replace("\f", "")
