"""`p4qos check`: validates a document and shows it as understood."""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from p4qos._errors import InputError
from p4qos._known_targets import TARGETS, TOFINO

if TYPE_CHECKING:
    from p4qos._policy.model import Policy
    from p4qos._policy.scenario import Scenario, Topology

Target = StrEnum("Target", list(TARGETS))  # type: ignore[misc]


def command(
    policy: Annotated[
        str, typer.Argument(metavar="POLICY", help="A policy, scenario or topology, or a shipped name.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, in base units.")] = False,
    target: Annotated[
        Target | None,
        typer.Option(case_sensitive=False, help="With tofino, also check that the policy fits the chip."),
    ] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override one value.")
    ] = None,
) -> int:
    """Validate a policy, show each value as understood, and explain conflicts."""
    from p4qos._policy.load import load_any

    try:
        loaded = load_any(policy, overrides or ())
        loaded = _with_traffic_warnings(loaded)
        fit = _fit(loaded, policy) if target == TOFINO.name else None
    except InputError as error:
        if as_json:
            where = {"file": error.file, "line": error.line, "cause": error.cause, "fix": error.fix}
            print(json.dumps({"format": 1, "valid": False, "error": where}, indent=2))
        raise
    if as_json:
        _print_json(loaded, fit)
    else:
        _print_text(loaded, fit)
    if fit and not fit["fits"]:
        raise InputError(
            "the policy does not fit Tofino", fix="change what is marked unsupported", file=policy
        )
    return 0


def _with_traffic_warnings(loaded: Policy | Scenario | Topology) -> Policy | Scenario | Topology:
    from p4qos._policy.budgets import check_alone
    from p4qos._policy.model import Policy
    from p4qos._policy.scenario import Scenario

    if isinstance(loaded, Policy):
        return replace(loaded, notes=(*loaded.notes, *check_alone(loaded)))
    if not isinstance(loaded, Scenario):
        return loaded
    from p4qos._packets.preview import traffic_warnings

    return replace(loaded, notes=(*loaded.notes, *traffic_warnings(loaded)))


def _fit(loaded: Policy | Scenario | Topology, file: str) -> dict[str, Any]:
    from p4qos._policy.scenario import Scenario, Topology
    from p4qos._targets.tofino.fit import fit

    if isinstance(loaded, Topology):
        raise InputError("a topology has no policy to fit", fix="name a policy or a scenario", file=file)
    found = fit(loaded.policy if isinstance(loaded, Scenario) else loaded)
    for change in loaded.changes if isinstance(loaded, Scenario) and found.fits else ():
        if not (later := fit(change.policy)).fits:
            return {"fits": False, "lines": [f"After the change at {change.at_s:g} s:", *later.lines]}
    return {"fits": found.fits, "lines": list(found.lines)}


def _print_json(loaded: Policy | Scenario | Topology, fit: dict[str, Any] | None) -> None:
    from p4qos._policy import describe
    from p4qos._policy.scenario import Scenario

    data = {type(loaded).__name__.lower(): describe.as_data(loaded)}
    if isinstance(loaded, Scenario):
        from p4qos._packets.preview import loads

        data["load"] = {port: asdict(load) for port, load in loads(loaded).items()}
    head = {"format": 1, "valid": fit["fits"] if fit else True, "warnings": loaded.notes}
    print(json.dumps(head | data | ({"tofino": fit} if fit else {}), indent=2))


def _print_text(loaded: Policy | Scenario | Topology, fit: dict[str, Any] | None) -> None:
    from p4qos._cli import echo
    from p4qos._cli.terminal import console
    from p4qos._policy.scenario import Scenario, Topology

    out = console()
    if isinstance(loaded, Scenario):
        echo.scenario(out, loaded)
    elif isinstance(loaded, Topology):
        echo.topology(out, loaded)
    else:
        echo.policy(out, loaded)
    for line in fit["lines"] if fit else ():
        out.print(line, soft_wrap=True)
    for note in loaded.notes:
        console(stderr=True).print(f"warning: {note}", style="yellow", soft_wrap=True)
    if not fit or fit["fits"]:
        out.print("ok", style="green")
