"""Stands between a port and its law, to which the port's parts of the path budgets are ordinary bounds."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from p4qos._control.paths.ledger import REVIEW_S, Key, Ledger, Parts, keys
from p4qos._control.paths.needs import Needs
from p4qos._figures import figure
from p4qos._laws.base import Decision, Floats, Law, Relaxation, Sample
from p4qos._laws.memory import Remembering, copy_parts, hand_over
from p4qos._policy.model import Policy
from p4qos._policy.scenario import End

_REMEMBERED = (
    "_reviewed_s",
    *(f"_needs.{name}" for name in ("_samples", "_recent", "_usual_s", "_usual_loss", "_reviewed_s")),
)


class HopLaw(Remembering):
    """A law that cannot take new bounds keeps the standing parts. One that `ignores` them gets none."""

    def __init__(self, policy: Policy, law: type[Law], ledger: Ledger, end: End, *, ignores: bool) -> None:
        super().__init__(policy)
        self._ledger, self._end, self._ignores = ledger, end, ignores
        self._positions = {key: index for index, each in enumerate(policy.classes) for key in keys(each)}
        self._needs, self._reviewed_s = Needs(policy), -math.inf
        self._parts: Parts = {}
        self._standing_parts = ledger.standing(end)
        self._law = law(policy if ignores else self._bounded_by(self._standing_parts))
        self._follows = not ignores and self._law._rebound(self._bounded_by(ledger.parts(end)))
        if not self._follows:
            self._bounded_by(self._standing_parts)
        self._receipt, self._is_new = ledger.send(end, self._parts), True
        self.standing = self._decision = self._noted(self._law.standing)

    def take_over(self, old: HopLaw) -> None:
        hand_over(old._law, self._law)
        if old.policy.names == self.policy.names:
            copy_parts(old, self, _REMEMBERED)
        self.standing = self._decision = self._noted(self._law.standing)

    @property
    def is_stale(self) -> bool:
        """After a change of policy that has left this port's own as it was."""
        return not self._follows and self._ledger.standing(self._end) != self._standing_parts

    def receipts(self, *, again: bool = False) -> list[Callable[[], None]]:
        """To go with the commands that carry out the last decision."""
        is_due, self._is_new = self._is_new or again, False
        return [self._receipt] if is_due else []

    def note_found(self, index: int, deadline_s: float, loss: float) -> None:
        """Of a class's entry, as an earlier controller left it."""
        found = {"max_delay_s": deadline_s, "max_loss": loss}
        self._ledger.found(
            self._end, {key: found[key[1]] for key, at in self._positions.items() if at == index}
        )

    def step(self, sample: Sample) -> Decision:
        if self._follows:
            self._needs.add(sample)
            if sample.time_s - self._reviewed_s >= REVIEW_S:
                self._review(sample.time_s)
            parts = self._ledger.parts(self._end)
            if any(parts.get(key, part) != part for key, part in self._parts.items()):
                self._law._rebound(self._bounded_by(parts))
                self._receipt, self._is_new = self._ledger.send(self._end, self._parts), True
        self._decision = self._noted(self._law.step(sample))
        return self._decision

    def _review(self, now_s: float) -> None:
        needs, self._reviewed_s = self._needs, now_s
        needs.review(self._decision.deadline_s, np.nan_to_num(self._loss))
        by_bound = {"max_delay_s": needs.delay_s, "max_loss": needs.loss}
        self._ledger.report(
            self._end, now_s, {key: by_bound[key[1]][:, at] for key, at in self._positions.items()}
        )

    def _bounded_by(self, parts: Parts) -> Policy:
        """A budget that another switch's new policy has ended keeps its last part here."""
        self._parts = {key: parts.get(key, self._parts.get(key, math.inf)) for key in self._positions}
        classes = list(self.policy.classes)
        self._delay_s, self._loss = np.full((2, len(classes)), np.nan)
        for (name, bound), at in self._positions.items():
            own = getattr(classes[at], bound)
            part = min(self._parts[name, bound], math.inf if own is None else own)
            if bound == "max_loss":
                self._loss[at], classes[at] = part, replace(classes[at], max_loss=part)
            else:
                self._delay_s[at], classes[at] = part, replace(classes[at], max_delay_s=part)
        return replace(self.policy, classes=tuple(classes))

    def _noted(self, decision: Decision) -> Decision:
        if self._ignores:
            return decision
        relaxations = tuple(found for each in decision.relaxations for found in self._meant(each))
        return replace(decision, relaxations=relaxations, _path_delay_s=self._delay_s, _path_loss=self._loss)

    def _meant(self, given: Relaxation) -> Iterator[Relaxation]:
        """To overrun a part is to relax the path's budget. The port's own bound may still hold."""
        is_delay = given.kind == "max_delay"
        key: Key = (given.class_name, "max_delay_s" if is_delay else "max_loss")
        if given.kind not in ("max_delay", "max_loss") or (at := self._positions.get(key)) is None:
            yield given
            return
        needs, own = self._needs, getattr(self.policy.classes[at], key[1])
        parts: Floats = self._delay_s if is_delay else self._loss
        if own is not None and (parts[at] == own or (needs.longest_s if is_delay else needs.lost)[at] > own):
            yield given
        reason = f"with a part of {figure(parts[at], 's' if is_delay else 'share')}, {given.reason}"
        yield replace(given, kind="max_path_delay" if is_delay else "max_path_loss", reason=reason)
