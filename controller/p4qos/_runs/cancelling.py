"""Refuses options that cancel each other, so that no result is labelled with what did not run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from p4qos._errors import InputError
from p4qos._policy.reading.overrides import key_of, replacement, value_of
from p4qos._policy.reading.tree import fold, shorten
from p4qos._policy.scenario import Scenario

_BY_PORT = "take it out from under `ports`, or change it there, as in policy.ports.3"


def refuse_service_with_law(law: object, settings: Iterable[str], option: str = "--set") -> None:
    """The settings are a scenario's or a policy's."""
    for each in filter(_sets_service, settings if law is not None else ()):
        raise InputError(
            f"a law of your own runs in place of the service, so {option} {shorten(each)} would run none",
            fix="give one of the two; `p4qos compare --services` takes both services and .py files",
        )


def refuse_parameters_without_law(settings: Iterable[str], option: str = "--set") -> None:
    for each in settings:
        key = key_of(each)
        within = key[3:] if key[1:2] == ("ports",) else key[1:]
        if key[0] == "policy" and within[:1] == ("law",) and value_of(each) != "null":
            cause = f"{option} {shorten(each)} changes nothing: no law of your own runs"
            raise InputError(cause, fix="give its file with --law")


def refuse_jobs_with_cluster(jobs: int | None, cluster: str | None) -> None:
    if jobs and cluster is not None:
        raise InputError(
            "--jobs is cancelled by --cluster, which has its own workers", fix="give one of the two"
        )


def refuse_replaced(settings: Sequence[str], later: Sequence[str], option: str, first: str = "--set") -> None:
    """`later` is what `option` stands for, as overrides."""
    for each in settings:
        if other := replacement(each, later):
            cause = f"{first} {shorten(each)} is cancelled by {option} {shorten(other)}"
            raise InputError(cause, fix="give one of the two")


def refuse_in_sweep(law: object, settings: Sequence[str], axes: Mapping[str, Sequence[str]]) -> None:
    varied = [f"{key}={','.join(values)}" for key, values in axes.items()]
    refuse_service_with_law(law, settings)
    refuse_service_with_law(law, varied, "--vary")
    refuse_parameters_without_law(varied if law is None else (), "--vary")
    refuse_replaced(settings, varied, "--vary")
    for index, each in enumerate(varied):
        refuse_replaced([each], varied[index + 1 :], "--vary", first="--vary")


def refuse_in_comparison(settings: Sequence[str], services: Sequence[str]) -> None:
    """A service that is set may be one of those compared: the laws are then judged by its promises."""
    for each in [each for each in settings if key_of(each) == ("policy", "service")][-1:]:
        if fold(value_of(each)) not in map(fold, services):
            cause = f"--set {shorten(each)} is cancelled by --services {shorten(','.join(services))}"
            raise InputError(cause, fix="name that service among --services")


def refuse_overridden_service(scenario: Scenario, settings: Iterable[str]) -> None:
    """A service that was asked for must run at some port."""
    running = {scenario.policy_at(end).service for end in scenario.topology.managed}
    asked = scenario.policy.service
    if running and asked not in running and ("policy", "service") in map(key_of, settings):
        cause = f"{asked} would not run: under `ports`, every managed port has another service"
        raise InputError(cause, fix=f"{_BY_PORT}.service")


def refuse_overridden_axes(keys: Sequence[str], points: Mapping[tuple[str, ...], Scenario]) -> None:
    """A key of the policy that is varied must reach some port."""
    for axis, key in enumerate(keys):
        first: dict[tuple[str, ...], Scenario] = {}
        pairs = [(first.setdefault(at[:axis] + at[axis + 1 :], each), each) for at, each in points.items()]
        changed = [(one, other) for one, other in pairs if _common(one) != _common(other)]
        if changed and all(_in_force(one) == _in_force(other) for one, other in changed):
            cause = (
                f"--vary {shorten(key)} changes nothing: under `ports`, every managed port has its own value"
            )
            raise InputError(cause, fix=f"{_BY_PORT}.{shorten(key.partition('.')[2])}")


def _sets_service(setting: str) -> bool:
    key = key_of(setting)
    key = key[1:] if key[0] == "policy" else key
    return key == ("service",) or (len(key) == 3 and key[::2] == ("ports", "service"))


def _common(scenario: Scenario) -> object:
    return scenario.policy.at("", -1)


def _in_force(scenario: Scenario) -> object:
    return [scenario.policy_at(end) for end in scenario.topology.managed]
