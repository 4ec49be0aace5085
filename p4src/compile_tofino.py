"""Compiles the TNA program's profiles for Tofino 1 and 2, with the installed compiler and assembler.

What a switch loads goes to build/tofino/CHIP/PROFILE. The P4Info, the BF Runtime schema and the use of
resources go to p4src/compiled/CHIP/PROFILE, and from there into the table in docs/measurements.md.
"""

from __future__ import annotations

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent
PROFILES = ("p4qos", "p4qos_marking", "p4qos_rate_delay")  # each a main file in tna/
PAGE = ROOT.parent / "docs" / "measurements.md"
COMPILER, ASSEMBLER = "p4c-barefoot", "bfas"
HASH_FILE = "p4qos.sha256"

#: The compiler's target and architecture, and the value of __TARGET_TOFINO__.
CHIPS = {"tofino1": ("tofino", "tna", 1), "tofino2": ("tofino2", "t2na", 2)}
BUILDS = [(chip, profile) for chip in CHIPS for profile in PROFILES]
_SHARED = runpy.run_path(str(ROOT / "compile.py"))
_PER_STAGE = {"SRAM blocks": 80, "TCAM blocks": 24, "Stateful and meter ALUs": 4, "Counter ALUs": 4}
_CONTAINERS = {"tofino": 224, "tofino2": 280}  # without those that only carry a header along
_PARSER_MATCH = re.compile(r"^ +match: \[ (half|byte)", re.MULTILINE)
_TABLE = re.compile(r"(?<=<!-- resources -->\n).*(?=<!-- /resources -->)", re.DOTALL)

Resources = dict[str, list[int]]  # what is used, and what the chip has


def source_hash(profile: str) -> str:
    return str(_SHARED["source_hash"](ROOT / "tna" / f"{profile}.p4"))


def compile_program(main: Path, chip: str, out: Path) -> Resources:
    for program in (COMPILER, ASSEMBLER):
        if shutil.which(program) is None:
            sys.exit(
                f"{program} is not on the PATH. It comes with the Tofino SDE, and with p4c "
                "(https://github.com/p4lang/p4c) when that is built with -DENABLE_TOFINO=ON."
            )
    target, architecture, number = CHIPS[chip]
    out = out.resolve()
    (out / "pipe").mkdir(parents=True, exist_ok=True)
    compiler = [COMPILER, "--target", target, "--arch", architecture, f"-D__TARGET_TOFINO__={number}", "-g"]
    compiler.append("--alt-phv-alloc")  # places tables first, and is several times faster
    if chip == "tofino2":  # with CLOTs, the assembler refuses what the compiler makes of IPv4 options
        compiler.append("--no-clot")
    schemas = ["--bf-rt-schema", str(out / "bfrt.json"), "--p4runtime-files", str(out / "p4qos.p4info.json")]
    assembly = out / "pipe" / f"{main.stem}.bfa"
    settings = {"GC_INITIAL_HEAP_SIZE": "1G", **os.environ}  # with a small heap, it mostly collects garbage
    for command in (
        [*compiler, *schemas, "-o", str(out), main.name],
        [ASSEMBLER, "--no-warn", "--target", target, "-o", str(assembly.parent), str(assembly)],
    ):
        result = subprocess.run(
            command, cwd=main.parent, env=settings, capture_output=True, text=True, check=False
        )
        (out / f"{command[0]}.log").write_text(result.stdout + result.stderr, encoding="utf-8")
        if result.returncode:
            sys.exit(f"{result.stdout}{result.stderr}{command[0]} failed on {main} for {chip}")
    _check_parser(assembly)
    write_conf("p4qos" if main.stem in PROFILES else main.stem, chip, out)
    return resources_of(out / "pipe" / "logs")


def _check_parser(assembly: Path) -> None:
    """Some versions of the compiler leave out what each `select` tests, and report no error."""
    if not _PARSER_MATCH.search(assembly.read_text(encoding="utf-8")):
        sys.exit(
            f"{COMPILER} has written a parser that tests nothing, and takes every frame for IPv4 and TCP. "
            "See 'The compiler' in docs/tofino.md."
        )


def write_conf(name: str, chip: str, out: Path) -> None:
    """For `bf_switchd --conf-file`. A path in it that is not absolute counts from $SDE_INSTALL."""
    target = CHIPS[chip][0]
    device = {"instance": 0, "chip_family": target, "sds_fw_path": "share/tofino_sds_fw/avago/firmware"}
    pipeline = {  # without a `pipe_scope`, it runs on as many pipes as the chip has
        "p4_pipeline_name": "pipe",
        "context": str(out / "pipe" / "context.json"),
        "config": str(out / "pipe" / f"{target}.bin"),
    }
    program = {"program-name": name, "bfrt-config": str(out / "bfrt.json"), "p4_pipelines": [pipeline]}
    conf = {
        "chip_list": [device],
        "p4_devices": [{"device-id": 0, "agent0": "lib/libpltfm_mgr.so", "p4_programs": [program]}],
    }
    (out / "p4qos.conf").write_text(json.dumps(conf, indent=2) + "\n", encoding="utf-8")


def resources_of(logs: Path) -> Resources:
    report = _load(logs / "resources.json")["resources"]["mau"]
    stages = [stage for stage in report["mau_stages"] if stage["logical_tables"]["ids"]]
    used = {
        "SRAM blocks": sum(len(stage["rams"]["srams"]) for stage in stages),
        "TCAM blocks": sum(len(stage["tcams"]["tcams"]) for stage in stages),
        "Stateful and meter ALUs": sum(len(stage["meter_alus"]["meters"]) for stage in stages),
        "Counter ALUs": sum(len(stage["statistic_alus"]["stats"]) for stage in stages),
    }
    phv = _load(logs / "phv.json")
    containers = [each for each in phv["containers"] if each["container_type"] != "tagalong"]
    return {
        "Stages": [max(stage["stage_number"] for stage in stages) + 1, report["nStages"]],
        **{name: [count, _PER_STAGE[name] * report["nStages"]] for name, count in used.items()},
        "PHV containers": [len(containers), _CONTAINERS[phv["target"].lower()]],
    }


def resource_table() -> str:
    used = {build: _load(ROOT.joinpath("compiled", *build, "resources.json")) for build in BUILDS}
    lines = [["Chip", "Profile", *used[BUILDS[0]]]]
    lines.append(["---"] * len(lines[0]))
    for (chip, profile), resources in used.items():
        lines.append([chip, f"`{profile}`", *("{} of {}".format(*each) for each in resources.values())])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _load(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def refresh(profile: str, out: Path, chip: str = "tofino1") -> None:
    """Compiles the profile, unless `out` has it from the present source."""
    source, recorded = source_hash(profile) + "\n", out / HASH_FILE
    if not recorded.exists() or recorded.read_text(encoding="utf-8") != source:
        recorded.unlink(missing_ok=True)
        print(f"Compiling {profile} for {chip}", flush=True)
        compile_program(ROOT / "tna" / f"{profile}.p4", chip, out)
        recorded.write_text(source, encoding="utf-8")


def _build(chip: str, profile: str) -> None:
    """Changes nothing that is committed unless the profile compiles."""
    out = ROOT.parent / "build" / "tofino" / chip / profile
    refresh(profile, out, chip)
    resources = resources_of(out / "pipe" / "logs")
    kept = ROOT / "compiled" / chip / profile
    kept.mkdir(parents=True, exist_ok=True)
    for name in ("bfrt.json", "p4qos.p4info.json"):
        _SHARED["copy_in_order"](out / name, kept / name)
    (kept / "resources.json").write_text(json.dumps(resources) + "\n", encoding="utf-8")
    shutil.copy(out / HASH_FILE, kept)
    print(f"{profile} for {chip}: {resources['Stages'][0]} stages", flush=True)


def _make() -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda build: _build(*build), BUILDS))
    PAGE.write_text(_TABLE.sub(resource_table(), PAGE.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) == 1:
        _make()
    elif len(sys.argv) == 4 and sys.argv[2] in CHIPS:
        for name, (used, available) in compile_program(
            Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])
        ).items():
            print(f"{name}: {used} of {available}")
    else:
        sys.exit(f"usage: compile_tofino.py [MAIN.p4 {'|'.join(CHIPS)} OUT_DIR]")
