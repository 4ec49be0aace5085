"""`p4qos explain`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from p4qos._cli import options
from p4qos._cli.terminal import console

if TYPE_CHECKING:
    from p4qos._runs.explain import Explanation


def command(
    policy: options.Policy,
    packet: Annotated[
        list[str],
        typer.Argument(
            metavar="CAPTURE | FIELD=VALUE...", help="A capture, or fields as in a policy's match."
        ),
    ],
    number: Annotated[int, typer.Option("--packet", help="Which packet of the capture, from 1.")] = 1,
    as_json: options.Json = False,
    port: options.InPort = 1,
    at: options.At = None,
    program: options.ProgramFolder = None,
) -> None:
    """Show one packet's way through the compiled P4 program: headers, rule, class and queue.

    \b
    p4qos explain policy.yaml calls.pcap --packet 12
    p4qos explain policy.yaml dscp=ef proto=udp dport=5060
    p4qos explain policy.yaml vni=5001 inner.dscp=ef
    """
    from p4qos._errors import InputError
    from p4qos._packets.described import described_frame
    from p4qos._pipeline.program import load_program
    from p4qos._policy.load import load_policy
    from p4qos._runs.classify import Place
    from p4qos._runs.explain import explain, numbered_frame

    loaded = load_policy(policy)
    if "=" in packet[0] and not Path(packet[0]).exists():
        if number != 1:
            raise InputError(
                "--packet chooses from a capture, and fields describe one packet", fix="leave it out"
            )
        frame = described_frame(packet)
    elif len(packet) == 1:
        frame = numbered_frame(Path(packet[0]), number)
    else:
        raise InputError(f"{packet[1]} follows a capture", fix="choose a packet with --packet N")
    result = explain(loaded, frame, load_program(program), Place.of(loaded, port, at))
    if as_json:
        fields = asdict(result)
        print(json.dumps({"class": fields.pop("traffic_class"), **fields}))
        return
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold")
    grid.add_column(overflow="fold")
    for label, text in _lines(result, port):
        grid.add_row(label, text)
    console().print(grid)


def _pairs(fields: Mapping[str, object]) -> str:
    return " ".join(f"{name}={value}" for name, value in fields.items())


def _lines(result: Explanation, port: int) -> Iterator[tuple[str, str]]:
    cut = "; the capture ends within its headers, and the rest is read as 0" if result.cut else ""
    yield "Packet", f"{result.bytes} bytes, in by port {port}{cut}"
    for position, (name, fields) in enumerate(result.headers):
        yield "" if position else "Headers", f"{name}: {_pairs(fields)}"
    if result.unread:
        yield "Not read", f"what lies behind that: {result.unread}"
    yield "Tables", ", ".join(f"{table} -> {action}" for table, action in result.tables)
    if result.rule:
        rule = result.rule
        origin = f"{rule.origin}: " if rule.origin else ""
        yield "Rule", f"{origin}{_pairs(rule.match) or 'anything that no other rule matches'} ({rule.table})"
    if result.traffic_class is not None:
        level = f", drop precedence {result.precedence + 1}" if result.precedence else ""
        yield "Class", result.traffic_class + level
    if result.dscp_out is not None:
        yield "DSCP", f"set to {result.dscp_out}"
    if result.refusal:
        yield "Dropped", result.refusal
    elif service := result.service:
        assured = f"{service.assured_bps / 1e6:.4g} Mbit/s assured, " if service.assured_bps else ""
        share = f"a share of {service.share_bps / 1e6:.4g} Mbit/s"
        yield "Queue", f"{result.queue}: priority {service.priority}, {assured}{share} at the start"
    else:
        yield (
            "Queue",
            f"{result.queue}: ARP, ND and LCP go first, and in their class only beyond a small share",
        )
