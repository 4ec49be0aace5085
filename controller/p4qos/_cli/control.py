"""`p4qos control`: the controller alone, on switches that are already running."""

import logging
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from p4qos._cli.options import LawFile, ProgramFolder, Settings
from p4qos._errors import InputError, RunError
from p4qos._known_targets import BMV2, CONTROLLABLE, TOFINO
from p4qos._printable import printable

if TYPE_CHECKING:
    from p4qos._control.commands import Listener
    from p4qos._operation.reload import Reloader
    from p4qos._policy.model import Policy
    from p4qos._targets.runner import Runner

    _Attach = Callable[[Policy, Listener], AbstractContextManager[Sequence[Runner]]]

DEFAULT_METRICS = "127.0.0.1:9747"

_log = logging.getLogger("p4qos")


Target = StrEnum("Target", CONTROLLABLE)  # type: ignore[misc]
_BMV2 = Target(BMV2.name)


class LogForm(StrEnum):
    text = "text"
    json = "json"


def _option(metavar: str, text: str) -> object:
    return typer.Option(metavar=metavar, help=text, show_default=False)


_Texts = list[str] | None


def command(
    policy: Annotated[str, typer.Argument(metavar="POLICY", help="A policy file, or a shipped policy.")],
    switch: Annotated[
        _Texts, _option("[NAME=]HOST:PORT[/ID]", "A P4Runtime server. Names start at s1; the device id is 1.")
    ] = None,
    ports: Annotated[_Texts, _option("[NAME:]LIST", "The ports that carry traffic, such as 1-3,7.")] = None,
    manage: Annotated[
        _Texts,
        _option("[NAME:]PORT", "A port with a queue loop. Add ,out=N,in=N,dev=IF for a loop of your own."),
    ] = None,
    netns: Annotated[_Texts, _option("[NAME=]PATH", "The network namespace of the queue loops.")] = None,
    path: Annotated[
        _Texts,
        _option("NAME:PORT,...", "The managed ports on one way, for path budgets. By default, all switches."),
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Reload the policy when its file changes, as on SIGHUP.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")
    ] = False,
    standby: Annotated[
        bool, typer.Option("--standby", help="Wait behind another controller until it fails.")
    ] = False,
    takeover: Annotated[bool, typer.Option("--takeover", help="Displace another controller now.")] = False,
    wait: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="Give up if no switch answers; inf never does.")
    ] = 10.0,
    metrics: Annotated[
        str | None, _option("[HOST:]PORT|off", f"Where to serve Prometheus metrics: {DEFAULT_METRICS}.")
    ] = None,
    log: Annotated[LogForm, typer.Option(case_sensitive=False, help="The log's form.")] = LogForm.text,
    table: Annotated[
        bool | None, typer.Option(help="Show the live table; by default, on a terminal.", show_default=False)
    ] = None,
    tls_ca: Annotated[Path | None, _option("FILE", "Use TLS, and trust this authority.")] = None,
    tls_cert: Annotated[Path | None, _option("FILE", "The controller's own certificate.")] = None,
    tls_key: Annotated[Path | None, _option("FILE", "The key of --tls-cert.")] = None,
    tls_name: Annotated[str, _option("NAME", "The name in the switch's certificate.")] = "",
    target: Annotated[Target, typer.Option(case_sensitive=False, help="The kind of switch.")] = _BMV2,
    site: Annotated[Path | None, _option("FILE", "The site file of a Tofino switch.")] = None,
    settings: Settings = None,
    law: LawFile = None,
    program: ProgramFolder = None,
) -> None:
    """Steer switches that are already running, until Ctrl-C or SIGTERM.

    A switch keeps forwarding, with its bounds in force, when the controller stops. Repeat --switch, --ports,
    --manage, --netns and --path as needed.
    """
    is_tls = bool(tls_ca or tls_cert or tls_key or tls_name)
    if standby and takeover:
        raise InputError("--standby waits and --takeover does not", fix="give one of them")
    if (target == TOFINO.name) != (site is not None):
        raise InputError("--target tofino and --site FILE go together", fix="give both, or neither")
    if site and any((switch, ports, manage, netns, path, standby, takeover, is_tls, program)):
        raise InputError(
            "on Tofino, the site file describes the switch",
            fix="drop --switch, --ports, --manage, --netns, --path, --standby, --takeover, --program "
            "and --tls-*",
        )

    with ExitStack() as stack:
        # Until the reloader listens, a SIGHUP would end the process.
        stack.callback(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_IGN))
        reloader = _read_policy(policy, settings or [], law)
        own_law = None
        if law is not None:
            from p4qos._runs.own_law import load_law

            own_law, _ = load_law(law)
        warnings = list(reloader.policy.notes)
        preview: Callable[[Policy], Iterable[str]]
        if site is not None:
            from p4qos._targets.tofino import control as tofino

            def attach(policy: "Policy", listener: "Listener") -> "AbstractContextManager[Sequence[Runner]]":
                return nullcontext(tofino.attach(policy, site, listener=listener, law=own_law))

            preview = partial(tofino.dry_run, site=site, law=own_law)
        else:
            from p4qos._pipeline.program import load_program
            from p4qos._targets.attachment import read_attachments, read_ways
            from p4qos._targets.p4runtime.attach import Switches
            from p4qos._targets.p4runtime.endpoint import read_tls

            attachments = read_attachments(switch or [], ports or [], manage or [], netns or [])
            switches = Switches(
                attachments,
                read_tls(tls_ca, tls_cert, tls_key, tls_name) if is_tls else None,
                load_program(program),
                own_law,
                "standby" if standby else "takeover" if takeover else "sole",
                read_ways(path or [], attachments),
            )
            attach, preview = switches.runners, switches.dry_run
            warnings += switches.warnings(reloader.policy)
            reloader.warnings = switches.warnings

        from p4qos._operation import logs

        stack.enter_context(
            logs.logging_to(_write_log, logs.as_json if log is LogForm.json else logs.as_text)
        )
        for warning in warnings:
            _log.warning(warning, extra={"event": "warning"})
        if dry_run:
            for line in preview(reloader.policy):
                print(printable(line))
        else:
            shows_table = sys.stdout.isatty() and log is LogForm.text if table is None else table
            _steer(attach, reloader, metrics, shows_table=shows_table, watch=watch, wait_s=wait)


def _read_policy(name: str, settings: list[str], law: Path | None) -> "Reloader":
    from p4qos._operation.reload import Reloader
    from p4qos._policy.ignored import under_own_law
    from p4qos._policy.load import load_policy
    from p4qos._policy.reading.files import find
    from p4qos._policy.reading.tree import Place
    from p4qos._policy.registry import refuse_qdiscs
    from p4qos._runs.cancelling import refuse_service_with_law

    refuse_service_with_law(law, settings)
    path = find(name, Place(), "policy", "scenario")

    def load() -> "Policy":
        policy = load_policy(path, settings)
        refuse_qdiscs(policy, "a switch under `p4qos control`")
        return replace(policy, notes=under_own_law(policy.notes)) if law else policy

    return Reloader(path, load)


def _write_log(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _steer(
    attach: "_Attach",
    reloader: "Reloader",
    address: str | None,
    *,
    shows_table: bool,
    watch: bool,
    wait_s: float,
) -> None:
    from p4qos._operation.monitor import Monitor
    from p4qos._operation.service import operate
    from p4qos._targets.timing import run_promptly

    monitor = Monitor()
    with ExitStack() as stack:
        monitor.watch(stack.enter_context(attach(reloader.policy, monitor)))
        if (address or "").lower() != "off":
            from p4qos._operation import metrics

            host, port = metrics.listening_address(DEFAULT_METRICS if address is None else address)
            try:
                url = stack.enter_context(metrics.serve(metrics.Metrics(monitor, reloader), host, port))
                _log.info(f"metrics at {url}", extra={"event": "metrics", "url": url})
            except RunError as error:
                if address is not None:
                    raise
                _log.warning(str(error), extra={"event": "warning"})  # such as a standby beside its primary
        if shows_table:
            from p4qos._cli.terminal import console
            from p4qos._operation.live import drawing

            stack.enter_context(drawing(console(), monitor, lambda: reloader.problem))
        run_promptly(operate(monitor.switches, reloader, watch=watch, wait_s=wait_s))
