"""The experiments of `p4qos reproduce`, from the `experiments.yaml` in each folder that has one."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from p4qos._errors import InputError
from p4qos._policy import registry
from p4qos._policy.reading.tree import nearest
from p4qos._reproduce.design import read_paper
from p4qos._reproduce.designed import Designed
from p4qos._reproduce.experiment import Experiment
from p4qos._reproduce.flow_estimates import FILTER, ROUND_TRIPS

_PACKAGE = Path(__file__).parents[1]


def experiments(names: list[str]) -> list[Experiment]:
    """All of them, if no name is given. A name may be the first words of several, or a paper's id."""
    known, chosen = _known(), list[Experiment]()
    for name in names:
        exact = [each for each in known if each.name == name.lower() or name.upper() in each.covers]
        found = exact or [each for each in known if each.name.startswith(f"{name.lower()}-")]
        if not found:
            close = nearest(name, [each.name for each in known])
            fix = f"did you mean {close}?" if close else "`p4qos reproduce --list` names them"
            raise InputError(f"there is no experiment {name}", fix=fix)
        chosen += [each for each in found if each not in chosen]
    return chosen or known


@cache
def _known() -> list[Experiment]:
    folders = [f"_services/{registry.identifier(service)}" for service in registry.services()]
    known: list[Experiment] = []
    for folder in (*folders, "_laws/marking", "_reproduce/peers"):
        if (file := _PACKAGE / folder / "experiments.yaml").is_file():
            paper = read_paper(file)
            more = (
                f"p4qos.{folder.replace('/', '.')}.figures"
                if file.with_name("figures.py").is_file()
                else None
            )
            known += [
                Designed(
                    name=name,
                    paper=paper.title,
                    assumptions=(*design.notes, *paper.notes),
                    design=design,
                    more=more,
                    only_by_name=paper.only_by_name,
                    **design.model_dump(include={"title", "targets", "covers", "scale", "clock"}),
                )
                for name, design in paper.experiments.items()
            ]
    return [*known, FILTER, ROUND_TRIPS]
