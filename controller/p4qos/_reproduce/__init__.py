"""The experiments of `p4qos reproduce`: a module for each paper."""

from __future__ import annotations

from difflib import get_close_matches
from importlib import import_module

from p4qos._errors import InputError
from p4qos._reproduce.experiment import Experiment

_PAPERS = (
    "guarantees",
    "random_drop",
    "abe",
    "marking",
    "rate_delay",
)


def experiments(names: list[str]) -> list[Experiment]:
    """All of them, if no name is given. A name may also be the first words of several."""
    known: list[Experiment] = [
        each for paper in _PAPERS for each in import_module(f"{__name__}.{paper}").EXPERIMENTS
    ]
    chosen: list[Experiment] = []
    for name in names:
        exact = [each for each in known if each.name == name.lower()]
        found = exact or [each for each in known if each.name.startswith(f"{name.lower()}-")]
        if not found:
            nearest = get_close_matches(name.lower(), [each.name for each in known], 1)
            fix = f"did you mean {nearest[0]}?" if nearest else "`p4qos reproduce --list` names them"
            raise InputError(f"there is no experiment {name}", fix=fix)
        chosen += [each for each in found if each not in chosen]
    return chosen or known
