"""Finds the services. Each is a folder of `_services`, whose parts are loaded when they are first needed."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Literal

from p4qos._errors import InputError

if TYPE_CHECKING:
    from p4qos._policy.model import Policy

DEFAULT = "guarantees"
_PACKAGE = "p4qos._services"

Part = Literal["settings", "checks", "law", "promises", "tofino", "tc"]


@dataclass(frozen=True)
class Service:
    """What a folder's `__init__.py` says of itself, as `SERVICE`."""

    #: A baseline makes no promises. It is judged against those of the services that the policy sets up.
    baseline: bool = False
    #: The profile of the TNA program that can run it, if any.
    tofino_profile: str | None = None
    #: Its place in lists, among the baselines or among the others.
    rank: int = 100
    #: The keys that it acts on, among those that other services ignore: of a class, of the policy, or the
    #: name of another service whose settings it shares. Its own settings go without saying.
    reads: tuple[str, ...] = ()
    #: The keys that it acts on only in some classes. It is given the policy and a class's name.
    reads_in_class: Callable[[Policy, str], tuple[str, ...]] = lambda policy, name: ()
    #: If Linux's own queue stands in for the switch's: the qdiscs that its tc.py uses. Only a lab can run it.
    qdiscs: tuple[str, ...] = ()


@cache
def services() -> dict[str, Service]:
    """By name, with the baselines last."""
    folders = [each.name for each in pkgutil.iter_modules(import_module(_PACKAGE).__path__) if each.ispkg]
    found = {folder.replace("_", "-"): import_module(f"{_PACKAGE}.{folder}").SERVICE for folder in folders}
    return dict(sorted(found.items(), key=lambda item: (item[1].baseline, item[1].rank, item[0])))


def qdiscs(policy: Policy) -> tuple[str, ...]:
    """Those that its service needs at a port."""
    return services().get(policy.service, Service()).qdiscs


def refuse_qdiscs(policy: Policy, where: str) -> None:
    """For whatever is not a lab."""
    for local in filter(qdiscs, (policy, *dict(policy.ports).values())):
        raise InputError(
            f"the service {local.service} is Linux's own queue, which {where} does not have",
            fix="run a scenario with --target auto, embedded or bmv2, or choose another service",
        )


def identifier(service: str) -> str:
    """The name of its folder, and of the attribute of a policy that holds its settings."""
    return service.replace("-", "_")


def load(service: str, part: Part) -> ModuleType:
    return import_module(f"{_PACKAGE}.{identifier(service)}.{part}")


@cache
def having(part: Part) -> tuple[str, ...]:
    return tuple(name for name in services() if find_spec(f"{_PACKAGE}.{identifier(name)}.{part}"))
