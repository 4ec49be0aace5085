"""Two pipes of Tofino 1's software model, worked through the commands of its `simple_test_harness`.

The harness adds entries and reads cells. It cannot delete an entry or write a cell, so those go as writes to
the chip's memories, in the format of tofino.bin. The queue and the digests come from the model's log.
"""

from __future__ import annotations

import json
import re
import struct
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from p4qos._errors import RunError

HARNESS = "simple_test_harness"
BUILT = Path(__file__).resolve().parents[2] / "build" / "tofino" / "tofino1"
LOADED_PIPES = (0, 1)
#: The harness gives a frame this long on the wire for each character in front of its bytes, and has no other
#: command that moves the clock.
_CHARACTER_S = 80e-12
_GAP_S, _LONGEST_GAP_S = 4e-6, 2e-3  # the harness counts picoseconds in 31 bits

_END = "end_of_request"  # no command has this name, and the harness says so once it has come that far
_COMPLAINT = re.compile(r"^<[\w -]+>:\d+: .*", re.MULTILINE)
_REPLACED = re.compile(r"read_sram\((\d), (\d+):(\d+):(\d+), \d+:\d+\) = (\w+)")
_TERNARY = re.compile(r"write_tcam\((\d), (\d+):(\d+):(\d+),")
_FRAME = re.compile(r"^(\d+) ([0-9A-F]+)$", re.MULTILINE)
_QUEUE = re.compile(r"for_tm\.qid\S* *= *0x(\w+)")
_DIGEST_WORD = re.compile(r"LearningFilter::LQ\[.*?\] = +0x(\w+)")

_WORD_BITS, _WORDS_IN_UNIT, _UNITS_IN_ROW = 128, 1024, 12
_SRAM, _MAP_RAM, _TCAM = 0, 1, 4
_VIRTUAL_KINDS = {"meter": 1, "stateful": 2}


class Passage(NamedTuple):
    """What became of one frame."""

    frames: list[tuple[int, bytes]]  # each with its device port
    queue: int | None
    digest: tuple[str, dict[str, int]] | None


class ModelChip:
    """Tables go by their names in context.json. The clock moves only with the frames."""

    def __init__(self, folder: Path) -> None:
        context = json.loads((folder / "context.json").read_text(encoding="utf-8"))
        self._tables = {table["name"]: table for table in context["tables"]}
        self._digests = {digest["lq_cfg_type"]: digest for digest in context["learn_quanta"]}
        self._undo: dict[str, dict[int, int]] = defaultdict(dict)
        self._unwritten: list[tuple[int, Sequence[int]]] = []
        self.idle_s = 0.0  # yet to pass, between the next frames of one port
        self._scratch = tempfile.TemporaryDirectory(prefix="p4qos-model-")
        program = Path(self._scratch.name, "program")
        program.mkdir()
        (program / "tofino.bin").symlink_to((folder / "tofino.bin").resolve())
        _number_action_memories(context)
        (program / "context.json").write_text(json.dumps(context), encoding="utf-8")
        # After -r, loading a file sets up no ports and no constant entries again.
        options = ["-r", "-p", "-Ttable:4", "--observation-log", "/dev/stdout", "-"]
        self._process = subprocess.Popen(
            [HARNESS, "-l" + "".join(map(str, LOADED_PIPES)), program, *options],
            cwd=self._scratch.name,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        self._ask("")

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._scratch.cleanup()

    def fill(self, table: str, entries: Iterable[str]) -> None:
        """Leaves just these entries, each as the arguments of the command `add`."""
        undo = self._undo[table]
        self._unwritten += [(address, [word]) for address, word in undo.items()]
        for entry in entries:
            log = self._ask(f"add {table} {entry}")
            for *place, word in _REPLACED.findall(log):
                undo.setdefault(_physical(_SRAM, *map(int, place)), int(word, 16))
            undo |= {_physical(_TCAM, *map(int, place)): 0 for place in _TERNARY.findall(log)}

    def lowest_bit(self, table: str, key: str) -> int:
        """The harness takes a key that is a slice of a field at its place in that field."""
        return int(
            next(each for each in self._tables[table]["match_key_fields"] if each["name"] == key)["start_bit"]
        )

    def read(self, table: str, pipe: int, index: int) -> dict[str, int]:
        """A counter's `packets` and `bytes`, or a register's `lo` and `hi`."""
        if pipe not in LOADED_PIPES:  # the harness would hang
            return defaultdict(int)
        command = "check_counter" if self._tables[table]["table_type"] == "statistics" else "check_register"
        found = re.search(r"\(physical \d+\):(.*)", self._ask(f"{command} {pipe}:{table}({index})"))
        pairs = re.findall(r"(\w+)=(\d+)", found[1]) if found else ()  # none if it was never written
        return defaultdict(int, {name: int(value) for name, value in pairs})

    def write(self, table: str, pipe: int, index: int, value: int) -> None:
        """One cell of a register or a meter, by its virtual address."""
        kind, (part,) = self._tables[table]["table_type"], self._tables[table]["stage_tables"]
        bits = _WORD_BITS // _cells_in_word(part)
        word, offset = divmod(index * bits, _WORD_BITS)
        place = word if kind == "meter" else word << 5 | offset // 4 | bits // 8 - 1
        address = 3 << 30 | _VIRTUAL_KINDS[kind] << 25 | part["logical_table_id"] << 21 | place
        self._unwritten.append((_stage(pipe, part["stage_number"]) | address, [value << offset]))

    def clear(self, table: str, pipe: int, cells: int) -> None:
        """Zeroes at least its first cells. A map RAM says which unit has a word, and 0 says that none has."""
        for part in self._tables[table]["stage_tables"]:
            words = [0] * min(-(-cells // _cells_in_word(part)), _WORDS_IN_UNIT)
            places = (_physical(_MAP_RAM, pipe, part["stage_number"], unit, 0) for unit in _units(part))
            self._unwritten += [(place, words) for place in places]

    def send(self, dev_port: int, frame: bytes) -> Passage:
        gap_s = min(self.idle_s + _GAP_S, _LONGEST_GAP_S)
        gap, self.idle_s = " " * round(gap_s / _CHARACTER_S), self.idle_s + _GAP_S - gap_s
        log = self._ask(f"packet {dev_port}{gap}{frame.hex()}; wait")
        queues, digest = _QUEUE.findall(log), bytes.fromhex("".join(_DIGEST_WORD.findall(log)))
        return Passage(
            [(int(port), bytes.fromhex(data)) for port, data in _FRAME.findall(log)],
            int(queues[-1], 16) if queues else None,
            self._unpack(digest, int(_DIGEST_WORD.findall(log)[0], 16) & 7) if digest else None,
        )

    def _unpack(self, digest: bytes, number: int) -> tuple[str, dict[str, int]]:
        fields: dict[str, int] = defaultdict(int)
        for part in self._digests[number]["fields"]:
            end = 8 * (len(digest) - part["start_byte"]) - 7 + part["start_bit"] - part["field_width"]
            value = int.from_bytes(digest) >> end & (1 << part["field_width"]) - 1
            fields[part["field_name"]] |= value << part["phv_offset"]
        return self._digests[number]["name"], fields

    def _ask(self, commands: str) -> str:
        """All that the harness prints for them."""
        assert self._process.stdin and self._process.stdout
        asked = " ".join(commands.split())
        if self._unwritten:
            Path(self._scratch.name, "writes").write_bytes(b"".join(_block(*run) for run in self._unwritten))
            commands, self._unwritten = f"load writes; {commands}", []
        print(f"{commands}\n{_END}", file=self._process.stdin, flush=True)
        lines = []
        while not (line := self._process.stdout.readline()).endswith(f"{_END}\n"):
            if not line:
                raise RunError(f"{HARNESS} ended at `{asked}`:\n{''.join(lines[-10:])}")
            lines.append(line)
        if complaints := _COMPLAINT.findall(log := "".join(lines)):
            raise RunError(f"{HARNESS} refused `{asked}`: {complaints[0]}")
        return log


def _number_action_memories(context: Mapping[str, Any]) -> None:
    """The harness looks them up by position, but words of three units have the page numbers 1, 5, 9."""
    for table in context["tables"]:
        for part in table["stage_tables"] if table["table_type"] == "action" else ():
            memory = part["memory_resource_allocation"] or {"memory_units_and_vpns": []}
            for position, row in enumerate(memory["memory_units_and_vpns"]):
                if len(row["memory_units"]) == 3:
                    row["vpns"] = [position]


def _stage(pipe: int, stage: int) -> int:
    return 1 << 41 | pipe << 37 | stage << 33


def _physical(memory: int, pipe: int, stage: int, unit: int, index: int) -> int:
    row, column = divmod(unit, _UNITS_IN_ROW)[:: -1 if memory == _TCAM else 1]
    return _stage(pipe, stage) | 2 << 30 | memory << 18 | row << 14 | column << 10 | index


def _block(address: int, words: Sequence[int]) -> bytes:
    head = struct.pack("<3xcQII", b"d", address, _WORD_BITS, len(words))
    return head + b"".join(word.to_bytes(_WORD_BITS // 8, "little") for word in words)


def _cells_in_word(part: Mapping[str, Any]) -> int:
    return int(part["pack_format"][0]["entries_per_table_word"])


def _units(part: Mapping[str, Any]) -> list[int]:
    """With the spare one, and those of a meter's colours."""
    memory = part["memory_resource_allocation"]
    groups = [memory, *part.get("color_memory_resource_allocation", ())]
    used = [
        unit for group in groups for row in group["memory_units_and_vpns"] for unit in row["memory_units"]
    ]
    spare = memory["spare_bank_memory_unit"]
    return used + (spare if isinstance(spare, list) else [spare])
