"""The table of commands. A command's module is imported only when it is run.

Each module has a `command`: a typer function, or a `typer.Typer` for one with subcommands of its own.
It sets the exit status by returning an integer, or by raising `typer.Exit` or one of p4qos's errors.
"""

from __future__ import annotations

import importlib
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from p4qos._policy.reading.tree import nearest

#: The words that are typed, and the line that `--help` shows. "lab shell" lives in lab_shell.py.
COMMANDS = {
    "run": "Run a scenario and judge every guarantee.",
    "check": "Validate a policy and show it as understood.",
    "classify": "Count a capture's packets by class.",
    "explain": "Show what the switch does with one packet.",
    "control": "Steer switches that are already running.",
    "loop": "Set up or remove the queue loop of your own switch.",
    "lab": "Open a Mininet prompt, or work through the course.",
    "lab shell": "Open the Mininet prompt on a controlled network.",
    "lab list": "List the labs of the course.",
    "lab start": "Copy a lab's starter files into a folder.",
    "lab check": "Say what a lab's solution still gets wrong.",
    "lab grade": "Mark a folder of submissions into a CSV file.",
    "compare": "Put several services or saved runs side by side.",
    "sweep": "Vary a value over several seeds.",
    "margin": "Find the largest load at which the bounds and floors hold.",
    "report": "Redraw a saved run's report and export its plots.",
    "reproduce": "Run a paper's experiment beside its published figures.",
    "import": "Turn an ALTQ configuration into a policy.",
    "kernel": "Build the kernel for --clock virtual.",
    "kernel build": "Build it from Linux's source, into your cache.",
    "doctor": "Say which targets work here, and how to get the others.",
    "bench": "Measure the speed of the switch and the controller.",
}

_SETTINGS: dict[str, Any] = {"rich_markup_mode": None, "pretty_exceptions_enable": False}


@contextmanager
def _closed_pipe() -> Iterator[None]:
    """typer would exit with 1, which means a missed guarantee."""
    try:
        yield
    except BrokenPipeError:
        raise typer.Exit(128 + signal.SIGPIPE) from None


@contextmanager
def _true_hints() -> Iterator[None]:
    """typer offers any option that looks alike, such as --seed for --seeds."""
    try:
        yield
    except Exception as error:  # its class is private to typer
        if offered := getattr(error, "possibilities", None):
            close = nearest(vars(error)["option_name"], offered)
            vars(error)["possibilities"] = [close] if close else []
        raise


class _Group(TyperGroup):
    """Lists placeholders, and swaps in the real command once it is chosen."""

    prefix = ""

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        if args[0] not in self.commands and not args[0].startswith("-") and not ctx.resilient_parsing:
            close = nearest(args[0], self.commands)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {close!r}?" if close else ""))
        name, _, rest = super().resolve_command(ctx, args)
        return name, name and load(self.prefix + name), rest

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # typer's own flags default to None, which it would load pydantic to check.
        for flag in self.get_params(ctx):
            flag.default = False
        with _closed_pipe():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> None:
        with _closed_pipe(), _true_hints():
            status = super().invoke(ctx)
        if status:
            raise typer.Exit(status)

    def fill(self, prefix: str) -> _Group:
        self.prefix = prefix
        for words, summary in COMMANDS.items():
            name = words.removeprefix(prefix)
            if words.startswith(prefix) and " " not in name:
                self.add_command(TyperCommand(name, help=summary, short_help=summary))
        return self


def module_of(words: str) -> str:
    return "p4qos._cli." + ("import_" if words == "import" else words.replace(" ", "_"))


def load(words: str) -> Any:
    """The command that these words name."""
    name = words.rpartition(" ")[2]
    if any(other.startswith(f"{words} ") for other in COMMANDS):
        group = _Group(name=name, help=COMMANDS[words], no_args_is_help=True, rich_markup_mode=None)
        return group.fill(f"{words} ")
    command = importlib.import_module(module_of(words)).command
    app = typer.Typer(add_completion=False, **_SETTINGS)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name, no_args_is_help=True)
    else:
        app.command(name)(command)
    return typer.main.get_group(app).commands[name]


def _show_version(wanted: bool) -> None:
    if wanted:
        import p4qos

        print(f"p4qos {p4qos.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Give traffic classes guarantees on delay, loss and rate, and prove whether they held.

    Start with `p4qos run quickstart`.

    Exit status: 0 every guarantee held; 1 one was missed; 2 bad input; 3 the run proves nothing or could
    not start.
    """


def build() -> _Group:
    app = typer.Typer(
        cls=_Group,
        callback=_root,
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        **_SETTINGS,
    )
    root = typer.main.get_command(app)
    assert isinstance(root, _Group)
    return root.fill("")
