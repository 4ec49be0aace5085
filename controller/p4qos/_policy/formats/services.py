"""The settings that a policy holds for single services, baselines and the flow filter."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, Literal

from p4qos._policy.formats import values
from p4qos._policy.formats.values import Flag, Name, Percentage, Probability
from p4qos._policy.model import Abe, HeavyHitters, Pi, RandomDrop, RateDelay, Red
from p4qos._policy.reading import units
from p4qos._policy.reading.sections import Section, Value, key
from p4qos._policy.reading.tree import Problem
from p4qos._policy.reading.units import show_fraction, show_size, show_time


def _thresholds(value: Any) -> tuple[float, float]:
    if not isinstance(value, list) or len(value) != 2:
        raise Problem("takes two shares of the buffer", "write it like [20%, 40%]")
    low, high = values.items(value, values.PERCENTAGE.read)
    if low > high or not high:
        raise Problem("the second threshold is zero, or under the first", "write it like [20%, 40%]")
    return low, high


_PAIR = {"type": "array", "items": values.QUANTITY, "minItems": 2, "maxItems": 2}
Thresholds = Annotated[tuple[float, float], Value("two percentages of the buffer", _thresholds, _PAIR)]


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

    def settings(self) -> HeavyHitters:
        return HeavyHitters(self.form, self.stages, self.buckets, self.threshold, self.period, self.rounds)


class AbeSection(Section):
    example: ClassVar[str] = "{green: voice, beta: 3, blue_offset: 200ms}"

    green: Name = key("The class with the low delay. The rest is blue.", ...)
    beta: Annotated[float, values.number(1, 1000)] = key(
        "A blue flow's throughput over a green one's.", Abe.beta
    )
    blue_offset: Annotated[float, values.time(0, 60)] = key(
        "How much longer a blue packet may wait.", show_time(Abe.blue_offset_s)
    )
    dropper: Annotated[Literal["red", "estimates"], values.choice("red", "estimates")] = key(
        "What sets the drop probability.", Abe.dropper
    )
    rtt: Annotated[float, values.time(1e-6, 60)] = key(
        "The flows' usual round trip without queueing.", show_time(Abe.rtt_s)
    )

    def settings(self, green: str) -> Abe:
        return Abe(green, self.beta, self.blue_offset, self.dropper, self.rtt)


class RateDelaySection(Section):
    example: ClassVar[str] = "{delay_class: voice, k: 2, max_delay: 10ms}"

    delay_class: Name = key("The class with the delay bound, D. The rest is R.", ...)
    k: Annotated[float, values.number(1, 1000)] = key("An R flow's rate over a D flow's.", RateDelay.k)
    max_delay: Annotated[float, values.time(1e-9, 60)] = key(
        "Bound on the wait of a D packet.", show_time(RateDelay.max_delay_s)
    )

    def settings(self, delay_class: str) -> RateDelay:
        return RateDelay(delay_class, self.k, self.max_delay)


class RandomDropSection(Section):
    example: ClassVar[str] = "{scheduler: virtual}"

    scheduler: Annotated[Literal["virtual", "wfq", "fcfs"], values.choice("virtual", "wfq", "fcfs")] = key(
        "`virtual` serves by weight, and drops by the backlog that one FIFO would hold.", RandomDrop.scheduler
    )

    def settings(self) -> RandomDrop:
        return RandomDrop(self.scheduler)


class RedSection(Section):
    example: ClassVar[str] = "{thresholds: [25%, 50%], max_p: 0.1}"

    thresholds: Thresholds = key("The ends of the ramp.", [show_fraction(each) for each in Red.thresholds])
    max_p: Probability = key("The drop probability at the upper threshold.", Red.max_p)
    weight: Probability = key("The weight of one packet in the mean queue.", Red.weight)
    ecn: Flag = key("Marks ECN-capable packets instead of dropping them.", Red.ecn)

    def settings(self) -> Red:
        return Red(self.thresholds, self.max_p, self.weight, self.ecn)


class PiSection(Section):
    example: ClassVar[str] = "{target: 60%, flows: 60, rtt: 180ms}"

    target: Percentage | None = key("The share of the buffer to hold the queue at. Two thirds if left out.")
    flows: Annotated[int, values.count(1, 1_000_000)] = key("The fewest TCP flows to tune for.", Pi.flows)
    rtt: Annotated[float, values.time(1e-6, 60)] = key(
        "The longest round trip to tune for.", show_time(Pi.rtt_s)
    )
    ecn: Flag = key("Marks ECN-capable packets instead of dropping them.", Pi.ecn)

    def settings(self) -> Pi:
        return Pi(Pi.target if self.target is None else self.target, self.flows, self.rtt, self.ecn)
