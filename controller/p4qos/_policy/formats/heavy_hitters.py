"""The keys of the filter that finds large flows, and of the marker that slows them down."""

from __future__ import annotations

from typing import Annotated, ClassVar, Literal

from p4qos._policy.formats import values
from p4qos._policy.model import HeavyHitters, MarkerSettings
from p4qos._policy.reading import units
from p4qos._policy.reading.sections import Section, key
from p4qos._policy.reading.units import show_fraction, show_size, show_time


class HeavyHittersSection(Section):
    example: ClassVar[str] = "{stages: 3, buckets: 1024, threshold: 25kB, period: 1s}"

    form: Annotated[Literal["parallel", "serial"], values.choice("parallel", "serial")] = key(
        "Whether a packet counts in all stages at once, or in one after another.", HeavyHitters.form
    )
    stages: Annotated[int, values.count(1, 4)] = key("Each has its own hash.", HeavyHitters.stages)
    buckets: Annotated[int, values.count(1, 65536)] = key("Counters in each stage.", HeavyHitters.buckets)
    threshold: Annotated[int, values.bounded("size", units.size_bytes, show_size, 1, 1e9)] = key(
        "A flow that sends this much in a period is reported.", show_size(HeavyHitters.threshold_bytes)
    )
    period: Annotated[float, values.time(1e-3, 3600)] = key(
        "How often the counters start again.", show_time(HeavyHitters.period_s)
    )
    rounds: Annotated[Literal["timestamps", "gaps"], values.choice("timestamps", "gaps")] = key(
        "How a TCP flow's rounds are found. One without timestamps goes by gaps anyway.", HeavyHitters.rounds
    )
    gaps_per_round: Annotated[float, values.number(1, 10_000)] = key(
        "By gaps, one that is longer than the round trip over this begins a round.",
        HeavyHitters.gaps_per_round,
    )
    smoothing: Annotated[float, values.number(0, 0.999)] = key(
        "By gaps, the weight of the old estimate of the round trip.", HeavyHitters.smoothing
    )

    def settings(self) -> HeavyHitters:
        shape = self.form, self.stages, self.buckets, self.threshold, self.period
        return HeavyHitters(*shape, self.rounds, self.gaps_per_round, self.smoothing)


class MarkerSection(Section):
    example: ClassVar[str] = "{target: 25%}"

    target: Annotated[float, values.bounded("percentage", units.fraction, show_fraction, 0.01, 1)] = key(
        "The part of the buffer that the forecast is held under.", show_fraction(MarkerSettings.target)
    )
    forecast: Annotated[Literal["changes", "windows"], values.choice("changes", "windows")] = key(
        "Counts each window's change, or as published each next window whole.", MarkerSettings.forecast
    )

    def settings(self) -> MarkerSettings:
        return MarkerSettings(self.target, self.forecast)
