"""The options and arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from p4qos._known_targets import CLOCKS, RUNNABLE
from p4qos._resources import shipped

TargetName = StrEnum("TargetName", ("auto", *RUNNABLE))  # type: ignore[misc]
AUTO = TargetName("auto")
ClockName = StrEnum("ClockName", CLOCKS)  # type: ignore[misc]


class PlotFormat(StrEnum):
    png = "png"
    svg = "svg"
    pdf = "pdf"


def scenario_names(incomplete: str) -> list[str]:
    """For shell completion. Where none fits, the shell offers files."""
    names = (path.stem for path in shipped("topologies/scenarios").glob("*.yaml"))
    return sorted(name for name in names if name.startswith(incomplete))


Scenario = Annotated[
    str,
    typer.Argument(
        metavar="SCENARIO",
        help="A scenario file, the name of a shipped one, or a run's summary.json.",
        autocompletion=scenario_names,
    ),
]
Target = Annotated[
    TargetName,
    typer.Option(
        case_sensitive=False, help="What runs the P4 program; auto takes the first that works here."
    ),
]
Clock = Annotated[
    ClockName | None,
    typer.Option(
        case_sensitive=False,
        help="virtual runs bmv2 or embedded inside User-Mode Linux, where the host's load changes nothing.",
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The folder for the results; by default a new one in results/."),
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Replaces the scenario's seed.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Overrides one value, as in policy.service=fifo. Repeatable."
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="Runs at once on a virtual clock; by default one for each core."),
]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Send the runs to the Dask scheduler at this address."),
]
Packets = Annotated[bool, typer.Option("--packets", help="Also write packets.csv, with a row per packet.")]
LawFile = Annotated[
    Path | None, typer.Option(metavar="FILE.py", help="Steer with the law in this Python file.")
]
ProgramFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Use your own compiled P4 program, from this folder.")
]
Export = Annotated[
    list[PlotFormat] | None,
    typer.Option(case_sensitive=False, help="Also save each plot in this format, in plots/. Repeatable."),
]
TofinoModel = Annotated[
    bool,
    typer.Option("--tofino-model", help="Admit, round and sample as on a Tofino with four pipes."),
]
Policy = Annotated[str, typer.Argument(metavar="POLICY", help="A policy file, or a shipped one.")]
InPort = Annotated[int, typer.Option("--port", help="The switch port that packets come in by.")]
At = Annotated[
    str | None, typer.Option(metavar="SWITCH:PORT", help="Use this port's overrides in the policy.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
