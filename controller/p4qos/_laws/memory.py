"""What a law has learnt, handed on at a change of policy."""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter
from typing import Self

from p4qos._laws.base import Law


class Remembering(Law):
    """Any other law starts afresh at each change, and so never settles on a link that changes often."""

    def take_over(self, old: Self) -> None:
        """From the law that has steered the same ports until now, and before the first step.

        It may share state with `old`, but must leave that as it is. `standing` is installed afterwards.
        """

    def allow_for(self, old: Self) -> None:
        """For the backlog that `old` has let in. Unlike its memory, that counts also when ports regroup."""


def hand_over(old: Law, new: Law, *, same_ports: bool = True) -> None:
    if isinstance(new, Remembering) and type(old) is type(new):
        if same_ports:
            new.take_over(old)
        new.allow_for(old)


def copy_parts(old: object, new: object, paths: Iterable[str]) -> None:
    """Each path is an attribute's name, after those of its owners and a dot."""
    for path in paths:
        owner, _, name = path.rpartition(".")
        setattr(attrgetter(owner)(new) if owner else new, name, attrgetter(path)(old))
