from dataclasses import fields, replace

import numpy as np
import pytest

from p4qos._errors import InputError
from p4qos._laws.base import Sample
from p4qos._services.guarantees.law import Guarantees
from support.quality import run, scenario
from support.random_cases import bounds_case, promises

ARRAYS = [field.name for field in fields(Sample) if field.type == "Floats"]


def random_policy(random):
    while True:
        count, mbit = random.integers(1, 9), random.choice([0.5, 20, 100_000])
        relax = [str(concern) for concern in random.permutation(["ratios", "delay", "rate", "loss"])]
        buffer = random.choice(["10 packets", "200 packets", "5MB"])
        try:
            classes = promises(random, count, mbit)
            return scenario(classes, [1], mbit=mbit, buffer=str(buffer), policy={"relax": relax}).policy
        except InputError:
            continue


def odd_sample(random, shape):
    """Counts that need not agree with each other: nothing, a few, or all that a counter can hold."""
    scale = random.choice([0, 1, 30, 2**32 - 1], (len(ARRAYS), *shape), p=[0.4, 0.2, 0.3, 0.1])
    values = np.ceil(random.random(scale.shape) * scale) * (random.random() > 0.2)
    interval_s = random.choice([1e-6, 0.005, 0.1, 60.0])
    return Sample(
        0.0, interval_s, **dict(zip(ARRAYS, values, strict=True)), latency_s=random.choice([0, 1e-3, 5])
    )


@pytest.mark.parametrize("seed", range(40))
def test_no_sample_gives_a_decision_out_of_range(seed):
    random = np.random.default_rng(seed)
    policy = random_policy(random)
    law = Guarantees(policy)
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        decisions = [law.standing] + [law.step(odd_sample(random, (len(policy.classes),))) for _ in range(40)]
    for decision in decisions:
        for name in ("assured_bps", "share_bps", "gate", "reserve", "limit", "cap_bytes", "deadline_s"):
            assert np.all(getattr(decision, name) >= 0), name
        assert decision.assured_bps.sum() <= policy.link.rate_bps * (1 + 1e-9)
        assert decision.share_bps.sum() <= policy.link.rate_bps * (1 + 1e-9)
        assert np.all((decision.drop_weight >= 0) & (decision.drop_weight <= 1))
        assert np.all((decision.loss_allowance >= 0) & (decision.loss_allowance <= 1))
        assert np.all(decision.limit <= policy.link.buffer)


@pytest.mark.parametrize("seed", range(8))
def test_ports_stepped_together_get_what_each_would_alone(seed):
    random = np.random.default_rng(seed)
    policy = random_policy(random)
    together, alone = Guarantees(policy), Guarantees(policy)
    for _ in range(30):
        counts = {name: random.poisson(20, (3, len(policy.classes))).astype(float) for name in ARRAYS}
        counts |= {name: counts[name] * 1000 for name in ARRAYS if name.endswith("bytes")}
        counts |= {name: counts[name] / 1000 for name in ARRAYS if name.endswith("_s")}
        all_ports = together.step(Sample(0.0, 0.02, **counts))
        one_port = alone.step(Sample(0.0, 0.02, **{name: values[1] for name, values in counts.items()}))
        for name in ("share_bps", "assured_bps", "drop_weight", "gate", "reserve", "limit", "cap_bytes"):
            shared = np.broadcast_to(getattr(all_ports, name), (3, len(policy.classes)))
            assert shared[1] == pytest.approx(getattr(one_port, name), rel=1e-4), name


def missed_bounds(wires):
    bounded = [(index, c) for index, c in enumerate(wires.case.policy.classes) if c.max_delay_s]
    return [c.name for i, c in bounded if wires.longest_s(i) > c.max_delay_s or wires.loss[i] > c.max_loss]


@pytest.mark.parametrize("seed", range(6))
def test_bounds_that_strict_priority_meets_are_met(seed):
    case = bounds_case(seed)
    priority = run(replace(case, policy=replace(case.policy, service="priority")))
    wires = run(case)
    assert set(missed_bounds(wires)) <= set(missed_bounds(priority))
    assert wires.rate.sum() > 0.99
