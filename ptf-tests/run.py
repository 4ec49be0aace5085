"""Runs the PTF cases, each software switch in network namespaces of its own. It needs no root."""

from __future__ import annotations

import argparse
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from harness.model_chip import BUILT, HARNESS
from harness.ports import IN_ANOTHER_PIPE, LAYOUT
from p4qos._errors import Error, InputError, RunError
from p4qos._lab.sandbox import namespace_obstacle, sandboxed
from p4qos._lab.switch import installed, running_switch
from p4qos._pipeline.program import load_program

HERE = Path(__file__).resolve().parent
SUITE = HERE / "cases"
SWITCHES = ("embedded", "bmv2")
MODEL = "model"  # of a Tofino
MTU = 4000  # room for a stamp, tags and the longest extension header; PTF reads 4096 bytes
QUIET_S = 0.01  # how long each case listens for stray frames at its end


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", help="NAME or NAME.CLASS from the suite, or a folder or .py file of your own")
    add("--target", action="append", choices=(*SWITCHES, MODEL), help="default: each that is installed")
    add("--program", type=Path, metavar="DIR", help="a folder with your own compiled program")
    add("--log-dir", type=Path, metavar="DIR", help="keep PTF's log and its capture here")
    add("--list", action="store_true", help="name the cases without running them")
    add("--inside", help=argparse.SUPPRESS)
    return parser.parse_intermixed_args(arguments)


def choose_cases(words: list[str]) -> dict[Path, list[str]]:
    """The names to run in each folder. PTF's name for every case is "all"."""
    chosen: dict[Path, list[str]] = {}
    for word in words or [str(SUITE)]:
        path = Path(word).resolve()
        if path in (HERE, SUITE):
            folder, name = SUITE, "all"
        elif path.is_file() and path.suffix == ".py":
            folder, name = path.parent, path.stem
        elif path.is_dir() and any(path.glob("*.py")):
            folder, name = path, "all"
        elif (SUITE / f"{word.partition('.')[0]}.py").is_file():
            folder, name = SUITE, word.removesuffix(".py")
        else:
            raise InputError(
                f"there are no cases in {word}", fix="give a folder, a .py file or a name from --list"
            )
        chosen.setdefault(folder, []).append(name)
    for file in (file for folder in chosen for file in folder.glob("*.py")):
        if file.stem in sys.stdlib_module_names:  # PTF would take Python's module for it, and run nothing
            raise InputError(f"Python has a module named {file.stem}", fix="rename the file", file=str(file))
    return chosen


def run_ptf(options: argparse.Namespace, *more: str) -> int:
    """PTF takes one folder at a time."""
    script = shutil.which("ptf", path=sysconfig.get_path("scripts")) or shutil.which("ptf")
    if script is None:
        raise RunError("PTF is not installed", fix="run `make test`, or `pip install ptf scapy`")
    worst = 0
    with tempfile.TemporaryDirectory(prefix="p4qos-ptf-") as scratch:
        logs = options.log_dir or Path(scratch)
        for folder, names in choose_cases(options.cases).items():
            log = logs / f"{options.inside or 'list'}-{folder.name}.log"
            places = ["--pypath", HERE, "--test-dir", folder, "--log-file", log]
            status = subprocess.run([sys.executable, script, *places, *more, *names], check=False).returncode
            worst = max(worst, int(status != 0))
    return worst


def run_inside(options: argparse.Namespace) -> int:
    from p4qos._lab.devices import Devices  # netlink is slow to import, and needed only in here

    ports = [*LAYOUT.ports, *(port for loop in LAYOUT.managed for port in (loop.loop_out, loop.loop_in))]
    ports.append(IN_ANOTHER_PIPE)
    with Devices() as devices:
        for port in ports:
            devices.add_pair(f"switch{port}", f"test{port}", mtu=MTU)
    with running_switch(options.inside, {port: f"switch{port}" for port in ports}) as switch:
        program = options.program and str(options.program)
        params = {"target": options.inside, "address": switch.address, "program": program}
        status = run_ptf(
            options,
            "--test-params=" + ";".join(f"{key}={value!r}" for key, value in params.items()),
            f"--default-negative-timeout={QUIET_S}",
            "--qlen=1000",
            *(f"--interface={port}@test{port}" for port in ports),
        )
        switch.process.check()
    return status


def run_on_model(options: argparse.Namespace) -> int:
    if shutil.which(HARNESS) is None:
        raise RunError(f"{HARNESS} is not on the PATH", fix="see docs/tofino.md")
    if options.program is None:
        compiler = runpy.run_path(str(HERE.parent / "p4src" / "compile_tofino.py"))
        for profile in compiler["PROFILES"]:
            compiler["refresh"](profile, BUILT / profile)
    elif not (options.program / "pipe" / "tofino.bin").is_file():
        fix = "compile it with `p4src/compile_tofino.py MAIN.p4 tofino1 DIR`"
        raise InputError("there is no pipe/tofino.bin", fix=fix, file=str(options.program))
    params = f"target={MODEL!r};program={options.program and str(options.program)!r}"
    options = argparse.Namespace(**vars(options) | {"inside": MODEL})
    portless = ("--platform=dummy", "--allow-user")  # the target brings its own
    return run_ptf(options, f"--test-params={params}", f"--default-negative-timeout={QUIET_S}", *portless)


def run(arguments: list[str]) -> int:
    options = parse(arguments)
    if options.inside:
        return run_inside(options)
    choose_cases(options.cases)
    targets = options.target or [target for target in SWITCHES if installed(target)] or [SWITCHES[0]]
    if not (options.target or options.program) and shutil.which(HARNESS):
        targets.append(MODEL)
    if has_switch := targets != [MODEL]:
        load_program(options.program)
    if options.log_dir:
        try:
            options.log_dir.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder: {error.strerror}", file=str(options.log_dir)) from None
    if options.list:
        return run_ptf(options, "--list-test-names")
    if has_switch and (obstacle := namespace_obstacle()):
        raise RunError(f"cannot make a network namespace: {obstacle}", fix="see `p4qos doctor`")
    worst = 0
    for target in targets:
        print(f"PTF on {target}", file=sys.stderr)
        if target == MODEL:
            worst = max(worst, run_on_model(options))
        else:
            command = sandboxed([sys.executable, __file__, "--inside", target, *arguments])
            worst = max(worst, subprocess.run(command, check=False).returncode)
    return worst


def main() -> int:
    try:
        return run(sys.argv[1:])
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
