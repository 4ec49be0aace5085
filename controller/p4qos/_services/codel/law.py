"""Hands the settings to the switch, which does all the rest."""

from __future__ import annotations

from dataclasses import replace

from p4qos._laws.base import CodelAqm, Law
from p4qos._policy.model import Policy


class Codel(Law):
    batched = True

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        settings = policy.settings("codel")
        aqm = CodelAqm(settings.target_s, settings.interval_s, takes_marks=settings.ecn)
        self.standing = replace(self.standing, _aqm=aqm)
