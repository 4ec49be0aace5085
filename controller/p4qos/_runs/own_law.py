"""Takes a researcher's own law, as a Python file or a class, and reports its faults by file and line."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import os
import sys
import threading
import traceback
import types
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from p4qos._errors import InputError
from p4qos._laws.base import Decision, Law, Relaxation, Sample
from p4qos._laws.memory import Remembering
from p4qos._policy.model import MAX_CLASSES, Policy
from p4qos._results.schema import LawFile
from p4qos._runs.law_parameters import Parameters, check

_MODULE = "p4qos_own_law"
_LOADING = threading.RLock()
_RATES = ("assured_bps", "share_bps")
_FIELDS = dataclasses.fields(Decision)
_PER_CLASS = [field for field in _FIELDS if str(field.type).startswith(("Floats", "Ints"))]
_SWITCHES = [field.name for field in _FIELDS if field.type == "bool"]


class OwnLaw:
    """A file is read once, and run anew for each `load`, so that no run sees what another left in it."""

    def __init__(self, law: type[Law] | str | os.PathLike[str]) -> None:
        """A function that makes a law from a policy is as good as a class."""
        self.given: bytes | type[Law]
        self.record: LawFile
        if isinstance(law, str | os.PathLike):
            self._file = str(Path(law))
            try:
                self.given = Path(law).read_bytes()
            except OSError as error:
                cause = f"cannot be read: {error.strerror}"
                raise InputError(cause, file=self._file, fix="give --law a .py file") from None
            self.record = {"file": self._file, "sha256": hashlib.sha256(self.given).hexdigest()}
            return
        if not callable(law):
            fix = "give a subclass of p4qos.Law, not an instance, or its file"
            raise InputError(f"the law is a {type(law).__name__} object", fix=fix)
        maker = unwrapped(law)
        name = f"{maker.__module__}.{getattr(maker, '__qualname__', type(maker).__qualname__)}"
        # A notebook's class has no file, but its functions name their cell.
        functions = (maker, getattr(maker, "step", None), getattr(maker, "__init__", None))
        files = (each.__code__.co_filename for each in functions if isinstance(each, types.FunctionType))
        self._file = next((each for each in files if each != Law.step.__code__.co_filename), name)
        self.given, self.record = law, {"file": name, "sha256": None}

    def load(self, *, alone: bool = False) -> tuple[type[Law], Parameters]:
        """The law, checked at every step. If it is `alone`, it refuses a parameter that it does not know."""
        own = _defined_in(self.given, self._file) if isinstance(self.given, bytes) else self.given
        return _checked(own, self._file, alone=alone), Parameters(own)


def unwrapped(law: Any) -> Any:
    return law.func if isinstance(law, functools.partial) else law


def load_law(path: Path) -> tuple[type[Law], LawFile]:
    own = OwnLaw(path)
    return own.load(alone=True)[0], own.record


def _defined_in(source: bytes, file: str) -> type[Law]:
    """The one subclass of `Law` that the file defines."""
    module = types.ModuleType(_MODULE)
    module.__file__ = file
    # Dataclasses look their module up while it runs. Later it must be absent, so that the class is pickled by
    # value on its way into the lab.
    with _LOADING:
        sys.modules[_MODULE] = module
        try:
            exec(compile(source, file, "exec", dont_inherit=True), module.__dict__)
        except (Exception, SystemExit) as error:
            raise _fault(error, file) from None
        finally:
            sys.modules.pop(_MODULE, None)
    classes = {value for value in vars(module).values() if isinstance(value, type)}
    own = {law for law in classes if issubclass(law, Law) and law.__module__ == _MODULE}
    laws = [law for law in own if not any(issubclass(other, law) for other in own - {law})]
    if len(laws) != 1:
        found = f"several laws: {', '.join(sorted(law.__name__ for law in laws))}" if laws else "no law"
        raise InputError(f"defines {found}", file=file, fix="define exactly one subclass of p4qos.Law")
    return laws[0]


def _checked(own: type[Law], file: str, *, alone: bool) -> type[Law]:
    class Checked(Remembering):
        def __init__(self, policy: Policy) -> None:
            super().__init__(policy)
            parameters = Parameters(own)
            if alone:
                check([parameters], [policy])
            arguments = parameters.arguments(policy)
            try:
                self._own = own(policy, **arguments)
            except (Exception, SystemExit) as error:
                raise _fault(error, file) from error
            if not hasattr(self._own, "standing"):
                fix = "call super().__init__(policy) first"
                raise InputError(f"{type(self._own).__name__} has no standing decision", file=file, fix=fix)
            self.standing = _valid(self._own.standing, "standing", self.standing, file)

        def take_over(self, old: Checked) -> None:
            if hasattr(self._own, "take_over") and old.policy.names == self.policy.names:
                try:
                    self._own.take_over(old._own)
                except (Exception, SystemExit) as error:
                    raise _fault(error, file) from error
                self.standing = _valid(self._own.standing, "standing", self.standing, file)

        def step(self, sample: Sample) -> Decision:
            try:
                decision = self._own.step(sample)
            except (Exception, SystemExit) as error:
                raise _fault(error, file) from error
            return _valid(decision, f"the decision at {sample.time_s:.3f} s", self.standing, file)

    return Checked


def _valid(decision: object, what: str, like: Decision, file: str) -> Decision:
    """The decision with an array of its own in every field; a list, or one number for all, is as good."""
    if not isinstance(decision, Decision):
        fix = "return dataclasses.replace(self.standing, ...)"
        raise InputError(f"{what} is a {type(decision).__name__}, not a Decision", file=file, fix=fix)
    arrays = {}
    for field in _PER_CLASS:
        name = field.name
        if field.default is None and getattr(decision, name) is None:
            continue
        model = like.gate if field.default is None else getattr(like, name)
        values = np.empty(model.shape)
        try:
            values[:] = getattr(decision, name)
        except (TypeError, ValueError):
            cause = f"in {what}, {name} is not {len(model)} numbers"
            raise InputError(cause, file=file, fix="give one for each class, in the policy's order") from None
        if name == "priority" and (values.min() < 0 or values.max() >= MAX_CLASSES):
            values = np.unique(values, return_inverse=True)[1].astype(np.float64)  # only their order counts
        if not values.min() >= 0:
            fix = "guard each division: a class may have sent nothing in an interval"
            raise InputError(f"in {what}, {name} is negative or NaN: {values.tolist()}", file=file, fix=fix)
        if name in _RATES and values.max() == np.inf:
            raise InputError(f"in {what}, {name} is infinite", file=file, fix="use the link's rate at most")
        if name == "queue" and values.max() > (highest := len(model) - 1):
            raise InputError(f"in {what}, {name} is {values.tolist()}", file=file, fix=f"use 0 to {highest}")
        arrays[name] = values.astype(model.dtype, copy=False)
    for name in _SWITCHES:
        if np.size(getattr(decision, name)) != 1:
            raise InputError(
                f"in {what}, {name} is a list", file=file, fix="give one truth value for the port"
            )
    given = decision.relaxations
    relaxations = tuple(given) if isinstance(given, Iterable) else (given,)
    if not all(isinstance(each, Relaxation) for each in relaxations):
        fix = "give a p4qos.Relaxation for each guarantee that gives way"
        raise InputError(f"in {what}, relaxations is {given!r}", file=file, fix=fix)
    return dataclasses.replace(decision, relaxations=relaxations, **arrays)  # type: ignore[arg-type]


def _fault(error: BaseException, file: str) -> InputError:
    if isinstance(error, SyntaxError) and error.filename == file:
        return InputError(f"SyntaxError: {error.msg}", file=file, line=error.lineno, fix="correct the law")
    lines = [
        line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == file
    ]
    cause = f"{type(error).__name__}: {error}"
    return InputError(cause, file=file, line=lines[-1] if lines else None, fix="correct the law")
