"""`p4qos.sweep` and `p4qos.compare`."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from numbers import Real
from pathlib import Path
from typing import Any

from p4qos._errors import InputError
from p4qos._laws.base import Law
from p4qos._policy.reading.overrides import as_yaml
from p4qos._policy.scenario import Scenario
from p4qos._results.run_table import Table
from p4qos._runs.compare import Service, compare_services, plan_services
from p4qos._runs.run import PathName, Request, for_an_executor, to_a_verdict
from p4qos._runs.sweep import Sweep

_warn = logging.getLogger("p4qos").warning


def sweep(
    scenario: PathName | Mapping[str, Any] | Scenario,
    vary: Mapping[str, Iterable[object]],
    *,
    seeds: int = 5,
    target: str = "sim",
    clock: str | None = None,
    seed: int | None = None,
    overrides: Sequence[str] = (),
    law: type[Law] | PathName | None = None,
    program: PathName | None = None,
    tofino_model: bool = False,
    executor: Executor | None = None,
    out: PathName | None = None,
) -> Table:
    """Runs every combination of the values in `vary`, at each seed. Its keys are those of `--set`.

    The runs go to `executor`, or else take turns in this process. Without `out`, nothing is written.
    """
    given = _lists(vary)
    request = Request(scenario, target, seed, _tuple(overrides), law, program, tofino_model, clock)
    axes = {key: list(map(as_yaml, values)) for key, values in given.items()}
    whole = Sweep(request, axes, seeds)
    folder = None if out is None else Path(out)
    table = to_a_verdict(
        whole.plans_for(folder, elsewhere=executor is not None),
        lambda plans: whole.execute(plans, folder, 1, lambda _: None, executor),
        _warn,
    )
    if table.points.faults:
        _warn(table.points.method())
    numbers: dict[str, Any] = {
        key: dict(zip(axes[key], values, strict=True))
        for key, values in given.items()
        if all(isinstance(each, Real) for each in values)
    }
    return Table._of(table.points, numbers)


def compare(
    scenario: PathName | Mapping[str, Any] | Scenario,
    services: Sequence[Service] | Mapping[str, Service] = (),
    *,
    seeds: int = 1,
    target: str = "sim",
    clock: str | None = None,
    seed: int | None = None,
    overrides: Sequence[str] = (),
    program: PathName | None = None,
    executor: Executor | None = None,
    out: PathName | None = None,
) -> Table:
    """Runs each service or law on the same traffic, at each seed. A mapping gives them their names.

    By default they are the policy's own service, `fifo` and `priority`.
    """
    request = Request(scenario, target, seed, _tuple(overrides), None, program, clock=clock)
    plans = plan_services(request, services.split(",") if isinstance(services, str) else services)
    folder = None if out is None else Path(out)
    comparison = to_a_verdict(
        list(plans.values()) if executor is None else for_an_executor(list(plans.values())),
        lambda chosen: compare_services(
            dict(zip(plans, chosen, strict=True)), folder, seeds=seeds, executor=executor
        ),
        _warn,
    )
    for caution in comparison.cautions():
        _warn(caution)
    return Table._of(comparison.points, {})


def _tuple(overrides: Sequence[str]) -> tuple[str, ...]:
    return (overrides,) if isinstance(overrides, str) else tuple(overrides)


def _lists(vary: Mapping[str, Iterable[object]]) -> dict[str, list[object]]:
    fix = 'write it like {"policy.interval": ["5ms", "20ms"]}'
    if not isinstance(vary, Mapping):
        raise InputError("`vary` is not a mapping", fix=fix)
    for key, values in vary.items():
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            raise InputError(f"the values of {key} are not a list", fix=fix)
    return {key.strip(): list(values) for key, values in vary.items()}
