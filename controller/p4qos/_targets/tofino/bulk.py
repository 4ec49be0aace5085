"""Reads many cells of several tables in one request, as arrays.

A server lays out each answer to a request in the same way. So the first is walked entry by entry, to learn
where each number is, and later ones are cut up by NumPy for as long as all but their numbers is the same.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from p4qos._laws.base import Ints
from p4qos._targets.tofino.codec import Codec, read_key
from p4qos._targets.tofino.entries import Cells
from p4qos._targets.tofino.messages import proto

_WORD_BYTES = 8


class BulkRead:
    def __init__(self, codec: Codec, parts: Mapping[str, Cells]) -> None:
        self.entries = [entry for part in parts.values() for entry in part.entries]
        self.request = codec.header + codec.query(self.entries, from_hw=False)
        self._schema = codec.schema
        self._parts = parts
        self._layout: object = None  # all of the last answer but its numbers
        #: Where each number starts among the bytes of them all, and how many bits follow it in a word.
        self._places: dict[str, tuple[Ints, NDArray[np.uint64]]] = {}

    def decode(self, response: bytes) -> dict[str, Ints]:
        """Each part by entry, field and pipe. Only a register has more than one value on the last axis."""
        merged = proto.MergedResponse.FromString(response)
        fields = merged.entities.table_entry.data.fields
        numbers, count = b"".join(fields.stream[:]), len(fields.stream)
        fields.ClearField("stream")
        layout = (merged.SerializeToString(), count, len(numbers))
        if layout != self._layout:
            self._layout = None
            if self._learn(response):
                self._layout = layout
        words = np.ndarray(len(numbers) + 1, ">u8", numbers + bytes(_WORD_BYTES), strides=1)
        return {
            name: (words[starts] >> spare_bits).astype(np.int64)
            for name, (starts, spare_bits) in self._places.items()
        }

    def _learn(self, response: bytes) -> bool:
        """False if a number came without its leading zeros, since the next may then be of another length."""
        found = [entity.table_entry for entity in proto.ReadResponse.FromString(response).entities]
        if len(found) != len(self.entries):
            raise ValueError(f"it gave {len(found)} entries for {len(self.entries)}")
        answers, offset, is_steady = iter(found), 0, True
        for name, part in self._parts.items():
            table = self._schema.table(part.entries[0].table)
            wanted = [table.data[field].id for field in part.fields]
            sizes = {field.id: field.size_bytes for field in table.data.by_id.values()}
            places = []
            for entry, answer in zip(part.entries, answers, strict=False):
                if answer.table_id != table.id or read_key(answer.key, table.key) != entry.key:
                    raise ValueError(f"it gave another entry for {entry}")
                own: dict[int, list[tuple[int, int]]] = {}
                for each in answer.data.fields:
                    if each.HasField("stream"):
                        size = len(each.stream)
                        own.setdefault(each.field_id, []).append((offset, size))
                        offset += size
                        is_steady &= size == sizes.get(each.field_id)
                if not own.keys() >= set(wanted):
                    raise ValueError(f"it gave {entry} without {' or '.join(part.fields)}")
                places.append([own[field] for field in wanted])
            starts, lengths = np.moveaxis(np.array(places), -1, 0)
            self._places[name] = starts.copy(), (8 * (_WORD_BYTES - lengths)).astype(np.uint64)
        return is_steady
