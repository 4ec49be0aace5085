"""A plan that another process or machine can run at any seed, with none of this one's files."""

from __future__ import annotations

import os
import pickle
import platform
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import p4qos
from p4qos._errors import InputError, RunError
from p4qos._pipeline.program import load_program
from p4qos._policy.formats.scenario import MAX_SEED
from p4qos._results.schema import Summary
from p4qos._runs.own_law import unwrapped
from p4qos._runs.run import Plan, execute

MOST_RUNS = 10_000  # of one command


def workers_for(plan: Plan, jobs: int | None) -> int:
    """Runs in real time would disturb each other."""
    return 1 if plan.venue.clock == "real" else jobs or len(os.sched_getaffinity(0))


def seeds_of(plan: Plan, count: int) -> range:
    if not 1 <= count <= MAX_SEED + 1 - plan.scenario.seed:
        cause = f"cannot count {count} seeds up from {plan.scenario.seed}"
        raise InputError(cause, fix=f"use one or more, and none beyond {MAX_SEED}")
    return range(plan.scenario.seed, plan.scenario.seed + count)


class Parcel:
    """It is packed only if it is pickled, which is when it leaves this process."""

    def __init__(self, plan: Plan, *, with_captures: bool) -> None:
        self._plan, self._with_captures = plan, with_captures

    def run(self, seed: int) -> Summary:
        return _run(self._plan, seed)

    def __reduce__(self) -> tuple[type[_Packed], tuple[str, bytes]]:
        return _Packed, (_installed(), self._packed)

    @cached_property
    def _packed(self) -> bytes:
        import cloudpickle  # type: ignore[import-untyped]

        plan = self._plan
        files = {each.file for each in plan.scenario.traffic if each.file and self._with_captures}
        captures = {path: path.read_bytes() for path in files}
        request = replace(plan.request, scenario={}, law=None)
        program = plan.program if plan.own_program else replace(plan.program, json_text="", p4info_text="")
        with _by_value(plan.own_law and plan.own_law.given):
            try:
                packed = cloudpickle.dumps(
                    (replace(plan, request=request, program=program, law=None), captures)
                )
            except (TypeError, pickle.PicklingError) as error:
                fix = "make such objects in the law's __init__, or give the law as a file"
                raise InputError(f"the law cannot be sent to a worker: {error}", fix=fix) from None
        return zlib.compress(packed, 1)


@dataclass(frozen=True)
class _Packed:
    installed: str
    content: bytes

    def run(self, seed: int) -> Summary:
        if self.installed != _installed():
            cause = f"a worker has {_installed()}, and this machine {self.installed}"
            raise RunError(cause, fix="install the same on every worker")
        try:
            plan, captures = pickle.loads(zlib.decompress(self.content))
        except ImportError as error:
            fix = "install what the law imports on every worker"
            raise RunError(f"a worker cannot load the law: {error}", fix=fix) from None
        with TemporaryDirectory(prefix="p4qos-") as folder:
            copies = {path: Path(folder, f"{number}-{path.name}") for number, path in enumerate(captures)}
            for path, copy in copies.items():
                copy.write_bytes(captures[path])
            traffic = tuple(
                replace(each, file=copies.get(each.file, each.file)) for each in plan.scenario.traffic
            )
            program = plan.program if plan.own_program else load_program()
            return _run(
                replace(plan, scenario=replace(plan.scenario, traffic=traffic), program=program), seed
            )


def _run(plan: Plan, seed: int) -> Summary:
    scenario = replace(plan.scenario, seed=seed, document=plan.scenario.document | {"seed": seed})
    law = None if plan.own_law is None else plan.own_law.load()[0]
    return execute(replace(plan, scenario=scenario, law=law), None).summary


@cache
def _installed() -> str:
    """What must be the same on both sides for the results to be."""
    python = ".".join(platform.python_version_tuple()[:2])
    return f"p4qos {p4qos.__version__} (P4 program {load_program().hash[:8]}) on Python {python}"


@contextmanager
def _by_value(law: object) -> Iterator[None]:
    """cloudpickle would only name a class from a module, which a worker may not have."""
    import cloudpickle

    maker = unwrapped(law)
    names = {getattr(each, "__module__", "p4qos") for each in getattr(maker, "__mro__", [maker])}
    theirs = (name for name in names if name.partition(".")[0] not in ("p4qos", *sys.stdlib_module_names))
    wanted = set(theirs) - set(cloudpickle.list_registry_pickle_by_value())
    modules: list[ModuleType] = [sys.modules[name] for name in wanted if name in sys.modules]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
