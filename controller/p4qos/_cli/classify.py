"""`p4qos classify`."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from p4qos._cli import options
from p4qos._cli.terminal import console, table


def command(
    policy: options.Policy,
    capture: Annotated[Path, typer.Argument(help="A pcap or pcapng file, plain or gzipped.", readable=False)],
    as_json: options.Json = False,
    port: options.InPort = 1,
    at: options.At = None,
    program: options.ProgramFolder = None,
) -> None:
    """Run a capture through the compiled P4 program, and count its packets by class."""
    from p4qos._packets.capture import read_capture
    from p4qos._pipeline.program import load_program
    from p4qos._policy.load import load_policy
    from p4qos._runs.classify import Place, count_classes

    loaded = load_policy(policy)
    counts = count_classes(loaded, read_capture(capture), load_program(program), Place.of(loaded, port, at))
    if counts.cut_packets:
        console(stderr=True).print(
            f"warning: the capture cut {counts.cut_packets} packets within their headers, and the missing "
            "fields were read as 0; capture with a snap length of 128 or more"
        )
    if as_json:
        classes = {name: asdict(count) for name, count in counts.classes.items()}
        refused = {"refused": asdict(counts.refused)} if counts.refused.packets else {}
        print(json.dumps({"packets": counts.packets, "classes": classes, **refused}))
        return
    grid = table("Class", "Packets", "Bytes", "Of all bytes")
    for column in grid.columns[1:]:
        column.justify = "right"
    rows = list(counts.classes.items())
    if counts.refused.packets:
        rows.append(("(refused as malformed)", counts.refused))
    all_bytes = sum(count.bytes for _, count in rows)
    for name, count in rows:
        share = f"{100 * count.bytes / all_bytes:.1f} %" if all_bytes else "-"
        grid.add_row(name, f"{count.packets:,}", f"{count.bytes:,}", share)
    console().print(grid)
    console().print(f"{counts.packets:,} packets; bytes are those of the whole Ethernet frame.")
