"""Seeded policies and traffic of every kind, and what `guarantees` owes in each beside the baselines."""

import heapq

import numpy as np

import p4qos

SECONDS, WARMUP_S = 5, 1
FRAME_BYTES = 1514
SIZES = ["200B", "500B", "1024B", "1514B", "imix"]
CHANCE = 0.002  # of a class's packets: two runs that differ at all lose different packets


def source(random, index, mbit, load, tcp):
    keys = {"dscp": index + 1}
    if random.random() < 0.2:
        keys["start"] = f"{random.uniform(0.3, 3):.2f}s"
    elif random.random() < 0.15:
        keys["stop"] = f"{random.uniform(2, 4.5):.2f}s"
    if tcp:
        cc, flows = random.choice(["reno", "cubic"]), int(random.choice([1, 2, 5, 20]))
        return keys | {"kind": "tcp", "cc": str(cc), "flows": flows, "rtt": "10ms-60ms"}
    kind = str(random.choice(["poisson", "cbr", "pareto", "onoff"], p=[0.35, 0.15, 0.1, 0.4]))
    size = random.choice(SIZES[2:] if mbit > 30 else SIZES)
    keys |= {"kind": kind, "rate": f"{load * mbit:.4f}Mbit", "size": str(size)}
    if kind == "onoff" and random.random() < 0.5:
        keys |= {"burst": int(random.choice([5, 10, 30])), "off": f"{random.choice([10, 30, 100])}ms"}
    elif kind == "onoff":
        keys |= {"on": f"{random.choice([5, 20, 100])}ms", "off": f"{random.choice([10, 30, 100])}ms"}
    return keys


def document(classes, traffic, mbit, buffer, seed):
    named = {f"c{index}": {"match": {"dscp": index + 1}, **each} for index, each in enumerate(classes)}
    named[f"c{len(classes) - 1}"]["default"] = True
    policy = {"link": {"rate": f"{mbit}Mbit", "buffer": buffer}, "classes": named}
    times = {"duration": f"{SECONDS}s", "warmup": f"{WARMUP_S}s"}
    return {"policy": policy, "traffic": traffic, "seed": seed, **times}


class Outcome:
    def __init__(self, case, service):
        slow = [] if service == "guarantees" else ["policy.interval=100ms"]  # a baseline does not steer
        results = p4qos.run(case, overrides=[f"policy.service={service}", *slow], packets=True)
        self.service, self.verdict, self.use = service, results.verdict, results.summary["utilization"]
        self.failed = [each for each in results.summary["guarantees"] if each["verdict"] == "fail"]
        self.packets = results.table("packets")
        self.names = list(case["policy"]["classes"])

    def of(self, name, column, start_s=WARMUP_S):
        return self.packets[column][(self.packets["class"] == name) & (self.packets["arrival_s"] >= start_s)]

    def loss(self, name, start_s=WARMUP_S, late_s=np.inf):
        delay_s = self.of(name, "delay_s", start_s)
        return float(np.mean(~(delay_s <= late_s))) if len(delay_s) else 0.0

    def peak_bps(self, name):
        """What the class offers in its busiest half second."""
        bins = (self.of(name, "arrival_s", 0) * 2).astype(int)
        return np.bincount(bins, self.of(name, "bytes", 0), 1).max() * 16


def draw(seed):
    """1 to 100 Mbit/s and 2 to 8 classes. Most promises are set close to what one of the baselines gives."""
    random = np.random.default_rng(seed)
    mbit, count = round(float(10 ** random.uniform(0, 2)), 1), int(random.integers(2, 9))
    sends = random.random(count) > 0.25
    sends[random.integers(count)] = True
    loads = random.uniform(1, 8, count) * sends
    loads *= random.choice([random.uniform(0.2, 0.95), random.uniform(0.95, 2.5)], p=[0.6, 0.4]) / loads.sum()
    tcp = (random.random(count) < 0.5) & (random.random() < 0.2)
    traffic = [
        source(random, index, mbit, loads[index], tcp[index]) for index in np.flatnonzero(sends).tolist()
    ]
    frames = int(random.choice([50, 100, 200, 400]))
    buffer = f"{frames} packets" if random.random() < 0.6 else f"{frames}kB"

    classes = [{} for _ in range(count)]
    model = Outcome(document(classes, traffic, mbit, buffer, seed), str(random.choice(["fifo", "priority"])))
    fitted, left = random.random() < 0.75, 0.95
    frame_ms = FRAME_BYTES * 8e-3 / mbit
    for index, promised in enumerate(classes):
        name = f"c{index}"
        delay_s = model.of(name, "delay_s")
        seen = fitted and np.isfinite(delay_s).any()
        if random.random() < 0.4:
            bound_ms = np.nanmax(delay_s) * 1e3 * random.uniform(1.1, 2) if seen else 0
            promised["max_delay"] = (
                f"{max(bound_ms, frame_ms * random.uniform(1.1, 3 if seen else 40)):.3f}ms"
            )
        if random.random() < 0.35:
            loss = model.loss(name) * random.uniform(1.1, 2) * seen + random.choice([0, 0.001, 0.01])
            promised["max_loss"] = f"{min(loss, 0.9) * 100:.3f}%"
        if random.random() < 0.35 and left > 0.02:
            got = model.of(name, "bytes")[np.isfinite(delay_s)].sum() * 8e-6 / (SECONDS - WARMUP_S) / mbit
            near = seen and model.loss(name) > 0.01
            floor = min(
                max(got * random.uniform(0.3, 0.9), 0.01) if near else random.uniform(0.02, left), left
            )
            promised["min_rate"], left = f"{floor * mbit:.4f}Mbit", left - floor
        if index and random.random() < 0.1:
            kind = random.choice(["delay", "loss", "rate"], p=[0.4, 0.4, 0.2])
            promised[str(kind)] = f"{random.choice([0.5, 2, 4])}x c{random.integers(index)}"
    case = document(classes, traffic, mbit, buffer, seed)
    try:
        p4qos.load_scenario(case)
    except p4qos.InputError:  # promises that contradict each other
        return draw(seed + 1_000_003)
    return case


def faults(case):
    """By property, what `guarantees` did wrong; only the properties that the case puts to the test."""
    policy = p4qos.load_scenario(case).policy
    ours = Outcome(case, "guarantees")
    found = {}
    for baseline in (Outcome(case, "fifo"), Outcome(case, "priority")):
        if baseline.verdict == "pass":
            for name, wrong in (("promises", promises), ("link use", link_use), ("loss", loss)):
                found[name] = [*found.get(name, ()), *wrong(policy, ours, baseline)]
    covered = [each for each in policy.classes if is_under_floor(policy, each, ours)]
    if covered:
        losses = {each.name: ours.loss(each.name, start_s=0) for each in covered}
        found["floor"] = [f"{name} loses {lost:.1%}" for name, lost in losses.items() if lost >= 0.01]
    return found


def promises(policy, ours, baseline):
    return [
        f"{each['class']} {each['kind']}, unlike {baseline.service}: {each['reason']}" for each in ours.failed
    ]


def link_use(policy, ours, baseline):
    return [f"{ours.use:.1%}, {baseline.service} {baseline.use:.1%}"] * (ours.use < baseline.use - 0.01)


def loss(policy, ours, baseline):
    """A packet that the baseline delivers past its bound counts as lost there."""
    sending = sum(len(ours.of(name, "bytes")) > 0 for name in policy.names)
    for each in policy.classes:
        bounded = each.max_delay_s is not None or each.max_loss is not None
        if bounded and ours.peak_bps(each.name) <= policy.link.rate_bps / sending:
            lost, theirs = ours.loss(each.name), baseline.loss(each.name, late_s=each.max_delay_s or np.inf)
            if lost > theirs + CHANCE:
                yield f"{each.name} loses {lost:.2%}, under {baseline.service} {theirs:.2%}"


def is_under_floor(policy, each, ours):
    """Whether a queue that is served at the floor would stay within the class's part of the buffer.

    Not where the floor may be given up for a loss bound, or a delay bound may drop a burst.
    """
    arrival_s, size = ours.of(each.name, "arrival_s", 0), ours.of(each.name, "bytes", 0)
    if not each.min_rate_bps or not len(size):
        return False
    others = sum(
        max(ours.peak_bps(c.name) * (c.max_loss is not None), c.min_rate_bps or 0) for c in policy.classes
    )
    excess = np.cumsum(size) - arrival_s * each.min_rate_bps / 8
    held_bytes = (excess - np.minimum.accumulate(excess - size)).max()
    held = held_bytes / size.mean() if policy.link.in_packets else held_bytes
    in_time = held_bytes * 8 / each.min_rate_bps <= (each.max_delay_s or np.inf)
    fits = held <= policy.link.buffer * each.min_rate_bps / policy.link.rate_bps
    return fits and in_time and others <= policy.link.rate_bps


def deadlines_case(seed, margin=1.1):
    """Classes that may lose nothing, with bounds `margin` times what earliest deadline first needs."""
    random = np.random.default_rng(seed)
    mbit, count = round(float(10 ** random.uniform(0, 2)), 1), int(random.integers(2, 4))
    loads = random.uniform(1, 4, count)
    loads *= random.uniform(0.4, 0.9) / loads.sum()
    traffic = [source(random, index, mbit, load, tcp=False) for index, load in enumerate(loads)]
    traffic.append({"kind": "poisson", "dscp": count + 1, "rate": f"{mbit * random.uniform(0.1, 1):.3f}Mbit"})
    classes = [{"max_loss": "0%"} for _ in range(count)]
    seen = Outcome(document([*classes, {}], traffic, mbit, "100MB", seed), "fifo").packets
    chosen = seen["class"] != f"c{count}"
    index = np.array([int(name[1:]) for name in seen["class"][chosen]])
    arrivals = (seen["arrival_s"][chosen], seen["bytes"][chosen] * 8e-6 / mbit)
    relative_s = np.zeros(count)
    relative_s = random.uniform(0, 1.5, count) * lateness_s(*arrivals, relative_s[index])
    bounds_s = relative_s + lateness_s(*arrivals, relative_s[index]) + FRAME_BYTES * 8e-6 / mbit
    for promised, bound_s in zip(classes, bounds_s, strict=True):
        promised["max_delay"] = f"{bound_s * margin * 1e3:.3f}ms"
    return document([*classes, {}], traffic, mbit, "100MB", seed)


def lateness_s(arrival_s, sending_s, bound_s):
    """The most by which a packet starts after its deadline under earliest deadline first."""
    waiting, free_s, worst_s = [], 0.0, -np.inf
    for at_s, packet in zip(
        [*arrival_s, np.inf], [*zip(arrival_s + bound_s, sending_s, strict=True), None], strict=True
    ):
        while waiting and free_s < at_s:
            deadline_s, takes_s = heapq.heappop(waiting)
            worst_s, free_s = max(worst_s, free_s - deadline_s), free_s + takes_s
        free_s = max(free_s, at_s)
        heapq.heappush(waiting, packet)
    return worst_s


def on_off_ratio_case(seed):
    """Two or three classes in loss ratios, of which some send in bursts. Push-out could keep the ratios."""
    random = np.random.default_rng(seed)
    mbit, count = int(random.choice([5, 10, 20, 50])), int(random.integers(2, 4))
    loads = random.uniform(1, 2, count)
    loads *= random.uniform(1.0, 1.3) / loads.sum()
    bursty = random.random(count) < 0.5
    bursty[random.integers(count)] = True
    traffic = [
        {"kind": "poisson", "dscp": index + 1, "rate": f"{load * mbit:.3f}Mbit"}
        for index, load in enumerate(loads)
    ]
    for index in np.flatnonzero(bursty):
        on_ms = random.choice([20, 50, 100])
        traffic[index] |= {
            "kind": "onoff",
            "on": f"{on_ms}ms",
            "off": f"{on_ms * random.choice([0.5, 1]):g}ms",
        }
    classes = [{}] + [{"loss": f"{random.choice([0.5, 1.5, 2])}x c{index}"} for index in range(count - 1)]
    buffer = f"{random.choice([100, 200, 400])} packets"
    return document(classes, traffic, mbit, buffer, seed) | {"duration": "15s"}


def missed(case):
    return [
        f"{each['class']} {each['kind']}: {each['reason']}" for each in Outcome(case, "guarantees").failed
    ]


FAMILIES = {
    "mixed": lambda seed: faults(draw(seed)),
    "deadlines": lambda seed: {"deadlines": missed(deadlines_case(seed))},
    "on-off": lambda seed: {"loss ratios": missed(on_off_ratio_case(seed))},
}
