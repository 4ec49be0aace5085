"""Measurable guarantees on delay, loss and rate for traffic classes on a P4 switch."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from p4qos._errors import Error, InputError, RunError
    from p4qos._laws.base import Decision, Law, Relaxation, Sample
    from p4qos._policy.load import load_policy, load_scenario
    from p4qos._policy.model import Policy
    from p4qos._policy.scenario import Scenario
    from p4qos._results.run_table import Table
    from p4qos._results.saved import Results, read_results
    from p4qos._runs.api import compare, sweep
    from p4qos._runs.run import run

__version__ = "0.1.0"

__all__ = [
    "Decision",
    "Error",
    "InputError",
    "Law",
    "Policy",
    "Relaxation",
    "Results",
    "RunError",
    "Sample",
    "Scenario",
    "Table",
    "compare",
    "load_policy",
    "load_scenario",
    "read_results",
    "run",
    "sweep",
]

# Each name is imported on first use, so that the command line starts without numpy or pydantic.
_HOMES = {
    "_errors": ("Error", "InputError", "RunError"),
    "_runs.run": ("run",),
    "_laws.base": ("Decision", "Law", "Relaxation", "Sample"),
    "_policy.load": ("load_policy", "load_scenario"),
    "_policy.model": ("Policy",),
    "_policy.scenario": ("Scenario",),
    "_results.saved": ("Results", "read_results"),
    "_results.run_table": ("Table",),
    "_runs.api": ("compare", "sweep"),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
