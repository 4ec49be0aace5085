"""Seeded random policies and loads that can be met."""

import numpy as np

from support.quality import chain, scenario

MIXES = [
    {1024: 1.0},
    {500: 1.0},
    {1500: 1.0},
    {200: 1.0},
    {64: 0.5, 576: 0.3, 1500: 0.2},
    {128: 0.5, 1400: 0.5},
]


def size_key(mix):
    return {"size": {f"{size}B": f"{share:.0%}" for size, share in mix.items()}}


def ratio_case(seed, interval="5ms", seconds=20):
    """2 to 8 classes in delay and loss ratios, in overload, with loads as unequal as 5:1.

    No class has to lose over 70 % or under 100 packets, and no delay is under 5 frame times.
    """
    random = np.random.default_rng(seed)
    while True:
        count = random.integers(2, 9)
        mbit = random.choice([10, 20, 50, 100])
        buffer_packets = random.choice([100, 200, 400, 800])
        loads = random.uniform(1, 5, count)
        loads *= random.uniform(1.04, 1.6) / loads.sum()
        mixes = [
            MIXES[index] for index in random.integers(len(MIXES), size=count if random.random() < 0.5 else 1)
        ]
        mixes = (mixes * count)[:count]
        sizes = np.array([sum(size * share for size, share in mix.items()) for mix in mixes])
        delay_steps, loss_steps = random.choice([1.25, 1.5, 2, 3, 4], (2, count - 1))
        delay, loss = np.cumprod([1, *delay_steps]), np.cumprod([1, *loss_steps])

        loss *= (loads.sum() - 1) / (loads @ loss)
        offered_pps = loads * mbit * 1e6 / 8 / sizes
        in_bytes = random.random() < 0.4
        buffer = buffer_packets * 1000 if in_bytes else buffer_packets
        delay *= buffer / ((offered_pps * (1 - loss) * (sizes if in_bytes else 1)) @ delay)
        frame_s = max(max(mix) for mix in mixes) * 8 / (mbit * 1e6)
        drops = offered_pps * loss * seconds * 0.9
        if (
            loss.max() <= 0.7
            and drops.min() >= 100
            and 5 * frame_s <= delay.min()
            and delay.max() < seconds / 20
        ):
            break

    steps = zip(delay_steps, loss_steps, strict=True)
    classes = [{}] + [{"delay": f"{d}x c{i}", "loss": f"{p}x c{i}"} for i, (d, p) in enumerate(steps)]
    sources = [(load, size_key(mix)) for load, mix in zip(loads, mixes, strict=True)]
    unit = "B" if in_bytes else " packets"
    return scenario(
        classes, sources, mbit=mbit, buffer=f"{buffer}{unit}", interval=interval, seconds=seconds, seed=seed
    )


def promises(random, count, mbit):
    """Any mixture of the six guarantees. Some of these conflict, and the loader refuses them."""
    classes = [{} for _ in range(count)]
    for index, promised in enumerate(classes):
        if random.random() < 0.25:
            promised["max_delay"] = f"{random.uniform(10, 60) * 12 / mbit:.4f}ms"
        if random.random() < 0.25:
            promised["max_loss"] = f"{random.choice([0.1, 1, 5])}%"
        if random.random() < 0.25:
            promised["min_rate"] = f"{random.uniform(0.2, 1) * mbit / count:.4f}Mbit"
        for kind, chance in (("delay", 0.4), ("loss", 0.4), ("rate", 0.15)):
            if index and random.random() < chance:
                promised[kind] = f"{random.choice([0.5, 1, 2, 4])}x c{random.integers(index)}"
    return classes


def bounds_case(seed, seconds=6):
    """Delay and loss bounds on up to three classes that together fit the link, beside an overload."""
    random = np.random.default_rng(seed)
    mbit = random.choice([10, 20, 50])
    bounded, others = random.integers(1, 4), random.integers(1, 5)
    frame_ms = 12 / mbit
    bounds = np.sort(random.uniform(8, 60, bounded)) * frame_ms
    classes = [{"max_delay": f"{d:.3f}ms", "max_loss": f"{random.choice([0.1, 0.5, 2])}%"} for d in bounds]
    classes += chain(others, first=bounded, delay=2, loss=2)
    first, rest = random.uniform(1, 5, bounded), random.uniform(1, 5, others)
    protected = random.uniform(0.1, 0.75)
    loads = [*first * protected / first.sum(), *rest * (random.uniform(1.1, 2.5) - protected) / rest.sum()]
    kinds = random.choice(["poisson", "pareto", "cbr"], len(loads))
    sources = [
        (load, {"kind": str(kind), **size_key(MIXES[random.integers(len(MIXES))])})
        for load, kind in zip(loads, kinds, strict=True)
    ]
    buffer = f"{random.choice([100, 200, 800])} packets"
    return scenario(classes, sources, mbit=mbit, buffer=buffer, seconds=seconds, seed=seed)
