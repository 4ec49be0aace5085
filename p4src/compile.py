"""Compiles the v1model programs with p4c-bm2-ss, and records which sources the result came from."""

from __future__ import annotations

import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
MAIN = "v1model/p4qos.p4"
COMPILER = "p4c-bm2-ss"
HASH_FILE = "p4qos.sha256"

# This pass puts a register index's expression back into every access, each with a temporary of its own, and
# BMv2 clears every temporary for every packet. See work_h in v1model/headers.p4.
_KEEP_VARIABLES = ["--excludeMidendPasses", "P4::LocalCopyPropagation"]
_INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


def sources(main: Path) -> list[Path]:
    """The file and all of this project's that it includes, in a fixed order."""
    found = [main.resolve()]
    for path in found:
        included = (
            (path.parent / name).resolve() for name in _INCLUDE.findall(path.read_text(encoding="utf-8"))
        )
        found += [other for other in dict.fromkeys(included) if other not in found]
    return found


def source_hash(main: Path) -> str:
    return hashlib.sha256(
        "".join(path.read_text(encoding="utf-8") for path in sources(main)).encode()
    ).hexdigest()


def compile_program(main: Path, out: Path) -> None:
    """Writes p4qos.json, p4qos.p4info.json and the hash into `out`; on an error, leaves it as it was."""
    if shutil.which(COMPILER) is None:
        sys.exit(
            f"{COMPILER} is not on the PATH. Install p4c (https://github.com/p4lang/p4c) to change the P4."
        )
    with tempfile.TemporaryDirectory() as scratch:
        program, p4info = Path(scratch, "p4qos.json"), Path(scratch, "p4qos.p4info.json")
        command = [COMPILER, "-o", str(program), "--p4runtime-files", str(p4info), main.name]
        command.append(f"-I{ROOT}")  # for `#include <v1model/p4qos.p4>` in a program of your own
        result = subprocess.run(command + _KEEP_VARIABLES, cwd=main.parent, capture_output=True, text=True)
        if "unknown pass" in result.stderr:  # it has another name in older compilers
            result = subprocess.run(command, cwd=main.parent, capture_output=True, text=True)
        sys.stderr.write(result.stderr)
        if result.returncode:
            sys.exit(f"{main} did not compile")
        out.mkdir(parents=True, exist_ok=True)
        # Source positions hold this machine's paths, and would make every edit change the whole file.
        document = json.loads(program.read_text(encoding="utf-8"), object_hook=_without_position)
        (out / program.name).write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")
        copy_in_order(p4info, out / p4info.name)
        (out / HASH_FILE).write_text(source_hash(main) + "\n", encoding="utf-8")


def copy_in_order(source: Path, target: Path) -> None:
    """The compilers write some maps in another order each time, which would hide the true changes."""
    document = json.loads(source.read_text(encoding="utf-8"))
    target.write_text(json.dumps(document, indent=1, sort_keys=True) + "\n", encoding="utf-8")


def _without_position(node: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in node.items() if key != "source_info"}


if __name__ == "__main__":
    if len(sys.argv) not in (1, 3):
        sys.exit("usage: compile.py [MAIN.p4 OUT_DIR]")
    compile_program(*map(Path, sys.argv[1:] or (ROOT / MAIN, ROOT / "compiled")))
