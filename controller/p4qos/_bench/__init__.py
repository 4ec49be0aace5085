"""The benchmarks of `p4qos bench`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from importlib import import_module

from p4qos._bench.figures import Figure, Skipped
from p4qos._errors import InputError, RunError

#: Each benchmark's name, and the module that has a function of that name.
BENCHMARKS = {
    "executor": "simulated",
    "sim": "simulated",
    "scaling": "simulated",
    "ns2": "tcp_models",
    "flows": "tcp_models",
    "law": "simulated",
    "tofino": "tofino",
    "classify": "captures",
    "forecast": "marking",
    "forwarding": "real_time",
    "overhead": "real_time",
    "loop": "real_time",
    "tcp": "real_time",
}


def chosen(names: list[str]) -> list[str]:
    for name in names:
        if name not in BENCHMARKS:
            raise InputError(f"there is no benchmark {name}", fix=f"use one of {', '.join(BENCHMARKS)}")
    return list(dict.fromkeys(names or BENCHMARKS))


def measure(name: str, *, quick: bool) -> Iterator[Figure | Skipped]:
    """A benchmark that cannot run here says why, and does not stop the others."""
    module = import_module(f"{__name__}.{BENCHMARKS[name]}")
    benchmark: Callable[[bool], Iterator[Figure | Skipped]] = getattr(module, name)
    try:
        yield from benchmark(quick)
    except RunError as error:
        yield Skipped(name, error.cause)
