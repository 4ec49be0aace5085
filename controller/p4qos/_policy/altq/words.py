"""The words of one altq.conf command."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from p4qos._policy.reading.tree import Problem, quote, suggest


class Words:
    def __init__(self, words: Iterable[str]) -> None:
        self._left = deque(words)

    def peek(self) -> str:
        return self._left[0] if self._left else ""

    def holds(self, keyword: str) -> bool:
        return keyword in map(str.lower, self._left)

    def take(self, what: str) -> str:
        if not self._left:
            raise Problem(f"the line ends before {what}", f"add {what}")
        return self._left.popleft()

    def after(self, keyword: str) -> str | None:
        """The value of `keyword`, if that comes next."""
        if self.peek().lower() != keyword:
            return None
        self._left.popleft()
        return self.take(f"a value after `{keyword}`")

    def options(self, known: Sequence[str]) -> Iterator[str]:
        """Each keyword that is left. The caller takes its value."""
        seen = set()
        while self._left:
            option = self._left.popleft().lower()
            if option not in known:
                raise Problem(f"unknown keyword {quote(option)}", suggest(option, known))
            if option in seen:
                raise Problem(f"`{option}` is given twice", "keep one of the two")
            seen.add(option)
            yield option


def c_integer(word: str, highest: int = 2**32 - 1) -> int:
    """As ALTQ reads a number: 0x starts hexadecimal, and 0 octal."""
    for pattern, base in ((r"0[xX][0-9a-fA-F]{1,16}", 16), (r"0[0-7]{0,20}", 8), (r"[1-9][0-9]{0,18}", 10)):
        if re.fullmatch(pattern, word) and int(word, base) <= highest:
            return int(word, base)
    raise Problem(f"{quote(word)} is not a number from 0 to {highest}", "write it like 200 or 0xb8")
