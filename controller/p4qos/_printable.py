"""Makes a user's text safe to show. Letters, marks, joiners and spaces of every script stay as they are."""

from __future__ import annotations

import re

# What moves the cursor, starts a line or turns the direction of writing, and bytes that were not text.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """On one line, with an escape such as `\\x1b` for each control character."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
