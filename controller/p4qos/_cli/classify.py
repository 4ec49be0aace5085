"""`p4qos classify`."""

from __future__ import annotations

import atexit
import gc
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from p4qos._cli import options

if TYPE_CHECKING:
    from p4qos._runs.classify import Counts


def command(
    policy: options.Policy,
    capture: Annotated[Path, typer.Argument(help="A pcap or pcapng file, plain or gzipped.", readable=False)],
    as_json: options.Json = False,
    port: options.InPort = 1,
    at: options.At = None,
    program: options.ProgramFolder = None,
) -> None:
    """Run a capture through the compiled P4 program, and count its packets by class."""
    with _without_collector():
        counts = _count(policy, capture, program, port, at)
    if counts.cut_packets:
        print(
            f"warning: the capture cut {counts.cut_packets} packets within their headers, and the missing "
            "fields were read as 0; capture with a snap length of 128 or more",
            file=sys.stderr,
        )
    if as_json:
        classes = {name: asdict(count) for name, count in counts.classes.items()}
        refused = {"refused": asdict(counts.refused)} if counts.refused.packets else {}
        unread = {"not_looked_into": counts.unread} if counts.unread else {}
        print(json.dumps({"packets": counts.packets, "classes": classes, **refused, **unread}))
    else:
        _show(counts)


@contextmanager
def _without_collector() -> Iterator[None]:
    """Loading is most of this command's time. It leaves many objects and no garbage, nor does counting."""
    gc.disable()
    atexit.register(gc.freeze)  # Python would go through them all once more as it exits
    try:
        yield
    finally:
        gc.enable()


def _count(policy: str, capture: Path, program: Path | None, port: int, at: str | None) -> Counts:
    from p4qos._pipeline.program import load_program
    from p4qos._policy.load import load_policy
    from p4qos._runs.classify import Place, count_classes

    loaded = load_policy(policy)
    with _progress(capture) as progress:
        return count_classes(loaded, capture, load_program(program), Place.of(loaded, port, at), progress)


@contextmanager
def _progress(capture: Path) -> Iterator[Callable[[int], None] | None]:
    """Takes the bytes read. A pipe has no size, and so no bar."""
    if not (sys.stderr.isatty() and os.path.isfile(capture)):  # noqa: PTH113 (it never raises)
        yield None
        return
    from p4qos._cli.terminal import progress

    size_bytes = capture.stat().st_size
    with progress("Classifying", 100, "%") as draw:
        yield lambda read_bytes: draw(100 * read_bytes // size_bytes)


def _show(counts: Counts) -> None:
    from p4qos._cli.terminal import console, table
    from p4qos._packets.frames import UNREAD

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
    if counts.unread:
        total = sum(counts.unread.values())
        console().print(f"The switch could not look into {total:,} of them, which go by their outer fields:")
        for reason, packets in counts.unread.items():
            console().print(f"  {packets:>{len(f'{total:,}')},}  {UNREAD[reason]}")
