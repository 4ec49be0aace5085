"""The quality of calls, by the E-model of ITU-T G.107 with its default terminals and no advantage factor."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from p4qos._control.witness import Flow
from p4qos._laws.base import Floats
from p4qos._policy.scenario import Source
from p4qos._results.schema import Calls
from p4qos._results.wires import Wires

# G.107's defaults, and what follows from them alone.
_RO, _IS = 94.77, 1.41  # the signal-to-noise ratio, and the impairment that comes with the speech
_ROE = 94.77
_TELR_DB, _WEPL_DB = 65, 110
_UNNOTICED_MS = 100

_PACKET_S = 0.020
_QUANTILES = (np.arange(1000) + 0.5) / 1000
_SPURTS = (np.arange(20) + 0.5) / 20  # an adaptive playout is scored at these quantiles of its delay


class Codec(NamedTuple):
    impairment: float  # Ie
    robustness: float  # Bpl
    look_ahead_s: float


#: G.113's planning values: those of GSM-EFR for AMR at 12.2 kbit/s, and G.711 with loss concealment.
CODECS = {"amr": Codec(5, 10, 0.005), "g711": Codec(0, 25.1, 0), "g729a": Codec(11, 19, 0.005)}


def rating(codec: Codec, mouth_to_ear_s: float, loss: float) -> float:
    """The transmission rating R, for losses that are independent of each other."""
    percent = 100 * loss
    equipment = codec.impairment + (95 - codec.impairment) * percent / (percent + codec.robustness)
    return _RO - _IS - _delay_impairment(1000 * mouth_to_ear_s) - equipment


def mos(r: float) -> float:
    r = min(max(r, 0.0), 100.0)
    return max(1 + 0.035 * r + 7e-6 * r * (r - 60) * (100 - r), 1.0)


def _delay_impairment(delay_ms: float) -> float:
    """Idte + Idle + Idd: the talker's echo, the listener's, and the delay itself."""
    terv = _TELR_DB - 40 * math.log10((1 + delay_ms / 10) / (1 + delay_ms / 150))
    terv += 6 * math.exp(-0.3 * delay_ms**2)
    half = (_ROE - 80 - 2.5 * (terv - 14)) / 2
    talker = (half + math.hypot(half, 10) - 1) * -math.expm1(-delay_ms)
    half = (_RO - 10.5 * (_WEPL_DB + 7) * (2 * delay_ms + 1) ** -0.25) / 2
    listener = half + math.hypot(half, 13)
    x = math.log2(max(delay_ms / _UNNOTICED_MS, 1))
    return float(talker + listener + 25 * ((1 + x**6) ** (1 / 6) - 3 * (1 + (x / 3) ** 6) ** (1 / 6) + 2))


def late_share(way: Sequence[Wires], class_name: str, jitter_buffer_s: float) -> float:
    """The share of a class's packets that wait, at these ports together, that much longer than the mean."""
    waits_s = np.zeros(1)
    for wires in way:
        if (
            class_name in wires.policy.names
            and wires.sent_packets[index := wires.policy.names.index(class_name)]
        ):
            here_s = wires.delay_quantiles_s(index, _QUANTILES)
            waits_s = np.sort(np.add.outer(waits_s, here_s), axis=None)[len(waits_s) // 2 :: len(waits_s)]
    return float(np.mean(waits_s > waits_s.mean() + jitter_buffer_s))


def longest_beyond_mean_s(way: Sequence[Wires], class_name: str) -> Floats:
    """For each window, by how much a class's longest waits at these ports exceed its mean ones."""
    beyond_s = np.zeros(1)
    for wires in way:
        if class_name in wires.policy.names:
            here_s = wires.longest_beyond_mean_s(wires.policy.names.index(class_name))
            beyond_s = beyond_s + here_s if len(beyond_s) in (1, len(here_s)) else beyond_s + here_s.mean()
    return np.quantile(beyond_s, _SPURTS)


class CallLog:
    """Rates each call of one `voip` source, and keeps their sums."""

    def __init__(self, position: int, source: Source, way: Sequence[Wires]) -> None:
        """`way` is the managed ports that its calls cross."""
        self._position, self._source, self._way = position, source, way
        self._playouts: dict[str, tuple[Floats, float]] = {}  # by class
        self._calls: list[tuple[float, float, float, float]] = []

    def rate(self, flow: Flow) -> float:
        """The call's mean opinion score. A packet that misses the jitter buffer is as good as lost."""
        codec = CODECS[self._source.codec]
        if flow.traffic_class not in self._playouts:
            self._playouts[flow.traffic_class] = self._playout(flow.traffic_class)
        buffers_s, missed = self._playouts[flow.traffic_class]
        loss = flow.loss or 0.0
        late = (1 - loss) * missed
        delays_s = ((flow.delay_mean_s or 0.0) + _PACKET_S + codec.look_ahead_s + buffers_s).tolist()
        scores = [mos(rating(codec, each_s, loss + late)) for each_s in delays_s]
        score, delay_s = 1.0 if flow.delay_mean_s is None else fmean(scores), fmean(delays_s)
        self._calls.append((score, delay_s, loss, late))
        return score

    def _playout(self, class_name: str) -> tuple[Floats, float]:
        """How long after the mean delay packets are played, and the share that comes too late for that."""
        if self._source.adaptive_playout:
            return longest_beyond_mean_s(self._way, class_name), 0.0
        buffer_s = self._source.jitter_buffer_s
        return np.array([buffer_s]), late_share(self._way, class_name, buffer_s)

    def figures(self) -> Calls:
        score, delay_s, loss, late = np.mean(self._calls, axis=0).tolist()
        return {
            "source": self._position,
            "codec": self._source.codec,
            "calls": len(self._calls),
            "mos": score,
            "mos_least": min(self._calls)[0],
            "mouth_to_ear_s": delay_s,
            "loss": loss,
            "late": late,
        }
