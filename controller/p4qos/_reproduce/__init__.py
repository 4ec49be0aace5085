"""The experiments of `p4qos reproduce`: those of each service, and those of ECN marking."""

from __future__ import annotations

from p4qos._errors import InputError
from p4qos._policy import registry
from p4qos._policy.reading.tree import nearest
from p4qos._reproduce import marking
from p4qos._reproduce.experiment import Experiment


def experiments(names: list[str]) -> list[Experiment]:
    """All of them, if no name is given. A name may also be the first words of several."""
    papers = [registry.load(service, "experiments") for service in registry.having("experiments")]
    known: list[Experiment] = [each for paper in (*papers, marking) for each in paper.EXPERIMENTS]
    chosen: list[Experiment] = []
    for name in names:
        exact = [each for each in known if each.name == name.lower()]
        found = exact or [each for each in known if each.name.startswith(f"{name.lower()}-")]
        if not found:
            close = nearest(name, [each.name for each in known])
            fix = f"did you mean {close}?" if close else "`p4qos reproduce --list` names them"
            raise InputError(f"there is no experiment {name}", fix=fix)
        chosen += [each for each in found if each not in chosen]
    return chosen or known
