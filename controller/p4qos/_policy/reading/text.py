"""Reads a text file however an editor saved it."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from p4qos._errors import InputError

MAX_FILE_BYTES = 1_000_000

# UTF-32's marks come first because one of them begins with one of UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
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
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")  # what Windows calls ANSI
    text = text.lstrip("\ufeff").rstrip("\x1a")
    text = re.sub(r"\r{1,2}\n|[\r\x85\u2028\u2029]", "\n", text)
    if control := _CONTROL.search(text):
        raise InputError(
            f"this is not plain text: it holds the control character U+{ord(control[0]):04X}",
            fix="check that this is the right file, and save it as plain text",
            file=file,
            line=text.count("\n", 0, control.start()) + 1,
        )
    return text.replace("\f", "")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows by the zero half of each ASCII character.
    even, odd = data[0:64:2], data[1:64:2]
    if odd.count(0) > len(odd) / 2 and 0 not in even:
        return "utf-16-le"
    if even.count(0) > len(even) / 2 and 0 not in odd:
        return "utf-16-be"
    return "utf-8"
