"""The services. Each is a pure step from a sample to a decision."""

from __future__ import annotations

from importlib import import_module

from p4qos._errors import InputError
from p4qos._laws.base import Law
from p4qos._policy.model import SERVICES, Policy

#: The law of the service `random-drop` is the class RandomDrop in random_drop.py, and so on, but for these.
_MODULES = {"guarantees": "guarantees.law", "abe": "abe.law", "fifo": "baselines", "priority": "baselines"}


def law_for(policy: Policy) -> type[Law]:
    service = policy.service
    if service not in SERVICES:
        raise InputError(f"there is no service {service}", fix=f"use one of {', '.join(SERVICES)}")
    module = import_module(f"{__name__}.{_MODULES.get(service, service.replace('-', '_'))}")
    law: type[Law] = getattr(module, service.title().replace("-", ""))
    return law
