"""What the native programs print at their end. The top of each one's source file gives its lines."""

from __future__ import annotations

from collections import defaultdict


class Reports:
    def __init__(self, text: str) -> None:
        self._rows: dict[str, list[list[float]]] = defaultdict(list)
        for line in text.splitlines():
            kind, *values = line.split()
            self._rows[kind].append([float(value) for value in values])

    def rows(self, kind: str) -> list[list[float]]:
        return self._rows[kind]

    def value(self, kind: str) -> float:
        return self._rows[kind][0][0]
