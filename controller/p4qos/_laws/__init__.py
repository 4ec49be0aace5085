"""What a law is, and the parts that services share. A law is a pure step from a sample to a decision."""

from __future__ import annotations

from p4qos._errors import InputError
from p4qos._laws.base import Law
from p4qos._policy import registry
from p4qos._policy.model import Policy


def law_for(policy: Policy) -> type[Law]:
    """The law of the service `some-name` is the class `SomeName` in its folder's law.py."""
    service, known = policy.service, registry.services()
    if service not in known:
        raise InputError(f"there is no service {service}", fix=f"use one of {', '.join(known)}")
    law: type[Law] = getattr(registry.load(service, "law"), service.title().replace("-", ""))
    return law
