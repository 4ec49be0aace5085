"""Plays a capture as the wire carried it: in order of time, and in frames that fit the MTU.

At another speed it still fills the time that it would have: it is cut short, or starts again.

The file is read twice. The first reading keeps only times and sizes, and finds what deserves a warning. The
second holds a frame only until no earlier one is left in the file. A pipe is read into memory.
"""

from __future__ import annotations

import heapq
import math
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from p4qos._errors import InputError
from p4qos._packets import timestamps
from p4qos._packets.capture import Frame, read_capture
from p4qos._packets.offloads import Segment
from p4qos._policy.ranges import Ranges, merge_ranges
from p4qos._policy.scenario import Scenario

_MTU_BYTES = 1500
_JUMBO_MTUS = range(8800, 9217)  # no whole number of ordinary TCP segments has one of these sizes
_LEAST_JUMBO_SHARE = 0.1  # of the long packets, where there are longer ones still
_ETHERNET_BYTES = 14
_MOST_LINK_BYTES = 100  # a frame may be this much longer than the MTU for its tags, labels and tunnel
_FURTHEST_NS = 1 << 61  # so that any two times have a difference
_ROUNDING_S = 1e-13  # keeps rounding from sending the first frame of a lap too many
_MOST_NAMED = 5
_MOST_STATIONS = 2048  # half of a switch's `forward` table
_OF_A_PIPE = (
    "a pipe cannot be read ahead, so its frames are put in time order and cut to the MTU without a word"
)

Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class _Survey:
    """One value for each frame, in the file's order."""

    times_ns: Numbers
    lengths: Numbers
    segment_bytes: Numbers  # `Segment.ip_bytes`; 0 for a short frame, or one that cannot be cut
    damage: InputError | None  # what ended the reading early
    destinations: tuple[bytes, ...]  # but here, each MAC address once


class _Replay:
    def __init__(self, scenario: Scenario, index: int) -> None:
        source = scenario.traffic[index]
        assert source.file is not None
        self.file = source.file
        self._stated_mtu = source.mtu_bytes
        self._kept: list[Frame] | None = None
        if self.file.is_file():
            status = self.file.stat()
            survey = _kept_survey(self.file, source.mtu_bytes, status.st_mtime_ns, status.st_size)
        else:
            self._kept = list(read_capture(self.file))
            survey = _survey(self._kept, source.mtu_bytes)
        self.survey = survey
        self.mtu_bytes = source.mtu_bytes or _likely_mtu(survey.segment_bytes)

        self._stray = timestamps.strays(survey.times_ns)
        self._mended_ns = timestamps.mended(survey.times_ns, self._stray)
        recorded_s = (self._mended_ns - self._mended_ns.min(initial=_FURTHEST_NS)) / 1e9
        self.times_s = source.start_s + recorded_s / source.speed
        self._stop_s = min(source.stop_s, scenario.duration_s)
        self._span_s = (self._stop_s - source.start_s) * source.speed
        self.is_sent = self.times_s < self._stop_s
        if survey.damage and self.is_sent.all():
            raise survey.damage
        # The last frame is followed by a gap of the mean length.
        length_s = float(recorded_s.max(initial=0)) * (1 + 1 / max(len(recorded_s) - 1, 1))
        self._lap_s, self._laps = length_s / source.speed, math.ceil(source.speed)
        if length_s:
            self._stop_s = min(self._stop_s, source.start_s + length_s - _ROUNDING_S)
        else:
            self._laps = max(round(source.speed), 1)

    def frames(self) -> Iterator[tuple[float, Frame]]:
        for lap in range(self._laps):
            yield from self._lap(self.times_s + lap * self._lap_s)

    def _lap(self, times_s: NDArray[np.float64]) -> Iterator[tuple[float, Frame]]:
        """Frames with the same time keep the file's order."""
        is_sent = times_s < self._stop_s
        times_s = np.where(is_sent, times_s, np.inf)
        earliest_left_s = np.append(np.minimum.accumulate(times_s[::-1])[::-1], np.inf)
        count = int(np.searchsorted(earliest_left_s, np.inf))
        held: list[tuple[float, int, Frame]] = []
        for number, frame in zip(range(count), self._kept or read_capture(self.file), strict=False):
            if is_sent[number]:
                heapq.heappush(held, (times_s.item(number), number, frame))
            while held and held[0][0] <= earliest_left_s.item(number + 1):
                time_s, due, whole = heapq.heappop(held)
                segment = self.survey.segment_bytes.item(due) > self.mtu_bytes and Segment.of(whole)
                for part in segment.frames(self.mtu_bytes) if segment else (whole,):
                    yield time_s, part

    def warnings(self) -> Iterator[str]:
        yield from self._of_times()
        yield from self._of_sizes()
        if self.survey.damage:
            yield f"{self.survey.damage.cause}; the source stops before that"

    def _of_times(self) -> Iterator[str]:
        times_ns = self._mended_ns
        if self._stray.any():
            off_ns = np.abs(self.survey.times_ns - times_ns).max()
            yield (
                f"stray timestamp in {_named(self._stray)}, {_up_to(self._stray)}{_time(off_ns)} off "
                "the rest; such a frame is sent with its neighbour in the file"
            )
        steps_ns = np.diff(times_ns, prepend=times_ns[:1])
        if (back := steps_ns < 0).any():
            yield (
                f"time runs backwards at {_named(back)}, by {_up_to(back)}{_time(-steps_ns.min())}; "
                "the frames are sent in time order"
            )
        if len(left := np.flatnonzero(~self.is_sent)):
            resumes = left[times_ns[left].argmin()]
            silence_ns = int(times_ns[resumes] - times_ns[self.is_sent].max())
            if silence_ns > max(timestamps.jump_ns(times_ns), self._span_s * 1e9):
                yield (
                    f"frame {resumes + 1} follows a silence of {_time(silence_ns)}, which outlasts the "
                    f"source; only {len(times_ns) - len(left)} of {len(times_ns)} frames are sent"
                )

    def _of_sizes(self) -> Iterator[str]:
        sizes, mtu = self.survey.segment_bytes * self.is_sent, self.mtu_bytes
        if self._stated_mtu is None and mtu != _MTU_BYTES:
            yield (
                f"packets of {mtu} B are taken for jumbo frames, and sent whole; "
                f"if they are offloaded segments, give the source `mtu: {_MTU_BYTES}`"
            )
        if (cut := sizes > mtu).any():
            advice = "" if self._stated_mtu else "; if the network had another, give the source its `mtu`"
            yield (
                f"offloaded segments of up to {sizes.max()} B, in {_named(cut)}, are cut to an MTU of "
                f"{mtu} B, as on the wire{advice}"
            )
        if (whole := self.is_sent & (sizes == 0) & (self.survey.lengths > mtu + _MOST_LINK_BYTES)).any():
            yield (
                f"packets over the MTU of {mtu} B that are no TCP or UDP segments, in {_named(whole)}, "
                "are sent whole"
            )


def replay(scenario: Scenario, index: int) -> Iterator[tuple[float, Frame]]:
    """A capture's packets at their own spacing from the source's start.

    They get the MAC addresses of its two hosts, but keep any that a rule needs.
    """
    source = scenario.traffic[index]
    macs = {host.name: bytes.fromhex(host.mac.replace(":", "")) for host in scenario.topology.hosts}
    kept = {
        bytes.fromhex(mac.replace(":", "")) for mac, host in stations(scenario).items() if host == source.dst
    }
    keeps_src = bool(_matched(scenario, "smac"))
    for time_s, frame in _Replay(scenario, index).frames():
        dst = frame.data[:6] if frame.data[:6] in kept else macs[source.dst]
        src = frame.data[6:12].ljust(6, b"\0") if keeps_src else macs[source.src]
        yield time_s, Frame(frame.time_ns, dst + src + frame.data[12:], max(frame.length, _ETHERNET_BYTES))


def stations(scenario: Scenario) -> dict[str, str]:
    """The destination addresses that replayed frames keep, each with the host that it must lead to."""
    hosts = {host.mac: host.name for host in scenario.topology.hosts}
    found: dict[str, str] = {}
    for index, source in enumerate(scenario.traffic):
        for mac in _needed_destinations(scenario, index):
            if mac not in hosts and len(found) < _MOST_STATIONS:
                found.setdefault(mac, source.dst)
    return found


def _matched(scenario: Scenario, name: str) -> Ranges:
    """The values of a field that some rule names."""
    policies = (
        policy.at(end.node, end.port) for policy in scenario.policies for end in scenario.topology.managed
    )
    matches = (match for policy in policies for each in policy.classes for match in each.matches)
    return merge_ranges(span for match in matches for span in getattr(match, name))


def _needed_destinations(scenario: Scenario, index: int) -> list[str]:
    """Those of a capture that a rule may tell from the address of the receiving host."""
    source = scenario.traffic[index]
    if not (source.file and source.file.is_file() and (spans := _matched(scenario, "dmac"))):
        return []

    def is_matched(mac: str) -> bool:
        return any(low <= int(mac.replace(":", ""), 16) <= high for low, high in spans)

    own = next(host.mac for host in scenario.topology.hosts if host.name == source.dst)
    macs = (each.hex(":") for each in _Replay(scenario, index).survey.destinations if len(each) == 6)
    return [mac for mac in macs if mac != own and (is_matched(own) or is_matched(mac))]


def _of_destinations(scenario: Scenario, index: int) -> Iterator[str]:
    source, routed = scenario.traffic[index], stations(scenario)
    if source.file and not source.file.is_file() and _matched(scenario, "dmac"):
        yield f"the frames of a pipe get the MAC address of {source.dst}, which is what `dmac` then tests"
    if lost := [mac for mac in _needed_destinations(scenario, index) if routed.get(mac) != source.dst]:
        more = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
        yield (
            f"frames to {lost[0]}{more} get the MAC address of {source.dst}, which `dmac` then tests: "
            f"an address can lead to one host only, and at most {_MOST_STATIONS} are kept"
        )


def capture_warnings(scenario: Scenario) -> list[str]:
    """Where `replay` departs from the files. Frames are numbered from 1, as in Wireshark."""
    found = []
    for index, source in enumerate(scenario.traffic):
        if source.file is not None:
            texts = _Replay(scenario, index).warnings() if source.file.is_file() else [_OF_A_PIPE]
            found += [f"{source.file}: {text}" for text in (*texts, *_of_destinations(scenario, index))]
    return list(dict.fromkeys(found))


@lru_cache(maxsize=4)
def _kept_survey(file: Path, mtu_bytes: int | None, *_version: int) -> _Survey:
    return _survey(read_capture(file), mtu_bytes)


def _survey(frames: Iterable[Frame], mtu_bytes: int | None) -> _Survey:
    longest_bytes = (mtu_bytes or _MTU_BYTES) + _ETHERNET_BYTES
    rows, damage = array("q"), None
    destinations: dict[bytes, None] = {}
    try:
        for frame in frames:
            segment = frame.length > longest_bytes and Segment.of(frame)
            time_ns = max(-_FURTHEST_NS, min(frame.time_ns, _FURTHEST_NS))
            rows.extend((time_ns, frame.length, segment.ip_bytes if segment else 0))
            destinations[frame.data[:6]] = None
    except InputError as error:
        damage = error
    times_ns, lengths, segment_bytes = np.frombuffer(rows, np.int64).reshape(-1, 3).T
    return _Survey(times_ns, lengths, segment_bytes, damage, tuple(destinations))


def _likely_mtu(segment_bytes: Numbers) -> int:
    """A file does not say its MTU. On a jumbo network, the longest packets or many of the long have it."""
    sizes, counts = np.unique(segment_bytes[segment_bytes > _MTU_BYTES], return_counts=True)
    for size, count in zip(sizes[::-1].tolist(), counts[::-1].tolist(), strict=True):
        if size in _JUMBO_MTUS and (size == sizes[-1] or count > max(1, _LEAST_JUMBO_SHARE * counts.sum())):
            return int(size)
    return _MTU_BYTES


def _named(chosen: NDArray[np.bool_]) -> str:
    numbers = np.flatnonzero(chosen) + 1
    more = f" and {len(numbers) - _MOST_NAMED} more" if len(numbers) > _MOST_NAMED else ""
    return f"frame{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_MOST_NAMED]))}{more}"


def _up_to(chosen: NDArray[np.bool_]) -> str:
    return "up to " * int(chosen.sum() > 1)


def _time(time_ns: int) -> str:
    units = {"years": 31_557_600e9, "days": 86_400e9, "hours": 3600e9, "s": 1e9, "ms": 1e6, "us": 1e3}
    unit = next((unit for unit, size in units.items() if time_ns >= 2 * size), "us")
    return f"{time_ns / units[unit]:.4g} {unit}"
