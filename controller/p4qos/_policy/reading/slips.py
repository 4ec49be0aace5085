"""Tells a slip of typing from another word.

Networking's short names lie one letter apart: `cos` and `tos`, `rtp` and `rtsp`, `vxlan` and `vlan`. So the
shorter a name is, the fewer ways there are to mistype it. A number is never a slip.
"""

from __future__ import annotations

import re

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_KEYS = {
    key: (row, column + row / 2) for row, keys in enumerate(_KEYBOARD) for column, key in enumerate(keys)
}
_SHORTEST, _ORDINARY, _LONG = 3, 5, 8  # letters in a name
_SHORTEST_STUMP = 4


def unlikeliness(written: str, name: str, *, is_one_word: bool) -> int | None:
    """0 for the name itself, and more for a rarer slip. None if `written` may well mean something else."""
    if written == name:
        return 0
    if len(name) < _SHORTEST or re.findall(r"\d+", written) != re.findall(r"\d+", name):
        return None
    if _is_fumbled(written, name):
        return 1
    starts_alike = written[:1] == name[0]
    if len(name) >= (_ORDINARY if starts_alike else _LONG) and _is_within(written, name, 1):
        return 2
    # In a name of several words, two letters turn `min` into `max`, and a stump is a name of its own.
    is_stump = len(written) >= _SHORTEST_STUMP and name.startswith(written)
    is_misspelt = len(name) >= _LONG and starts_alike and _is_within(written, name, 2)
    return 3 if is_one_word and (is_stump or is_misspelt) else None


def _is_fumbled(written: str, name: str) -> bool:
    """Two letters are swapped, one is doubled or single by mistake, or a later one is the key beside it."""
    for at, letter in enumerate(name):
        head, tail = name[:at], name[at + 1 :]
        if written in (head + tail[:1] + letter + tail[1:], head + 2 * letter + tail):
            return True
        if tail.startswith(letter) and written == head + tail:
            return True
        if head and any(written == head + key + tail for key in _beside(letter)):
            return True
    return False


def _beside(letter: str) -> list[str]:
    row, column = _KEYS.get(letter, (-9, -9))
    return [key for key, (y, x) in _KEYS.items() if abs(y - row) <= 1 and abs(x - column) <= 1]


def _is_within(one: str, other: str, edits: int) -> bool:
    """An edit adds, drops or changes a letter, or swaps two."""
    while one and one[:1] == other[:1]:
        one, other = one[1:], other[1:]
    if not (one and other and edits):
        return len(one + other) <= edits
    rests = [(one[1:], other[1:]), (one[1:], other), (one, other[1:])]
    if one[1::-1] == other[:2]:
        rests.append((one[2:], other[2:]))
    return any(_is_within(*rest, edits - 1) for rest in rests)
