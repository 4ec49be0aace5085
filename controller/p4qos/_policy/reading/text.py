"""Reads a text file however an editor saved it."""

from __future__ import annotations

import math
import re
from pathlib import Path

from charset_normalizer import from_bytes

from p4qos._errors import InputError

MAX_FILE_BYTES = 1_000_000

# Left to itself, the library reads some valid UTF-8 as Windows-1252, and some Windows-1252 as UTF-16.
_WIDE = ["utf_32", "utf_16", "utf_16_le", "utf_16_be"]
_NARROW = ["utf_8", "cp1252", "mac_roman"]  # by preference; the last one fits any bytes
#: What puts an encoding in doubt, outside comments. For Windows-1252, letters that are spelt in UTF-8.
_DOUBTS = {
    "cp1252": rb"[\xc2-\xc5\xce-\xd1][\x80-\xbf]|([\xc2-\xdf][\x80-\xbf]){2}"
    rb"|[\xe0-\xf0](?!\xa0)[\x80-\xbf]{2}",
    "mac_roman": rb"[\x80-\xff]",
    **dict.fromkeys(("utf_16_le", "utf_16_be"), rb"(?s)\A(?!.*[\n-~]\0)"),  # no mark, and no ASCII either
}
_COMMENT = re.compile(rb"(?<!\S)#[^\r\n]*")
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
    fitting = from_bytes(data, cp_isolation=_WIDE if b"\0" in data[:16] else _NARROW, threshold=math.inf)
    found = next((each for name in _NARROW for each in fitting if each.encoding == name), fitting.best())
    doubt = found and _DOUBTS.get(found.encoding)
    if found is None or (doubt and re.search(doubt, _COMMENT.sub(b"", data))):
        raise InputError(
            "this is not plain text in one encoding: UTF-8, UTF-16 or Windows-1252",
            fix="check that this is the right file, retype any damaged character, and save it as UTF-8",
            file=file,
        )
    text = str(found).lstrip("\ufeff").rstrip("\x1a")
    text = re.sub(r"\r{1,2}\n|[\r\x85\u2028\u2029]", "\n", text)
    if control := _CONTROL.search(text):
        raise InputError(
            f"this is not plain text: it holds the control character U+{ord(control[0]):04X}",
            fix="check that this is the right file, and save it as plain text",
            file=file,
            line=text.count("\n", 0, control.start()) + 1,
        )
    return text.replace("\f", "")
