"""What a service's `settings` and `checks` are made of."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal

from p4qos._policy.formats import values
from p4qos._policy.model import Policy, Settings
from p4qos._policy.reading.sections import Section
from p4qos._policy.reading.tree import Place, Problem, quote, suggest

#: Whether a law follows its paper to the letter.
Steering = Literal["corrected", "published"]
SteeringKey = Annotated[Steering, values.choice("corrected", "published")]


class ServiceSection(Section):
    """The keys under a service's name."""

    def settings(self, classes: Sequence[str]) -> Settings:
        raise NotImplementedError


def refer(name: str, classes: Sequence[str], place: Place) -> str:
    """The class that a value names, spelled as the class is."""
    for known in classes:
        if known.casefold() in (name.casefold(), name.casefold().strip("'\"")):
            return known
    raise place.error(f"there is no class {quote(name)}", suggest(name, classes))


def check_low_delay_class(policy: Policy, key: str) -> None:
    """For a service that sets the class named by `key` apart from the rest."""
    if policy.settings(policy.service) is None:
        fix = f"add `{policy.service}: {{{key}: {policy.names[0]}}}`"
        raise Problem(f"{policy.service} must know which class gets the low delay", fix)
    if len(policy.classes) < 2:
        raise Problem(f"{policy.service} needs two classes", "add a class")
