"""The services. Each is a pure step from a sample to a decision."""

from __future__ import annotations

from importlib import import_module

from p4qos._errors import InputError
from p4qos._laws.base import Law
from p4qos._policy.model import Policy

#: The module and class of each `service:`.
_SERVICES = {
    "guarantees": ("guarantees.law", "Guarantees"),
    "fifo": ("baselines", "Fifo"),
    "priority": ("baselines", "Priority"),
    "red": ("red", "Red"),
    "pi": ("pi", "Pi"),
}


def law_for(policy: Policy) -> type[Law]:
    if policy.service not in _SERVICES:
        raise InputError(f"there is no service {policy.service}", fix=f"use one of {', '.join(_SERVICES)}")
    module, name = _SERVICES[policy.service]
    law: type[Law] = getattr(import_module(f"{__name__}.{module}"), name)
    return law
