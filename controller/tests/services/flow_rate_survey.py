"""How near `abe` and `rate-delay` keep the ratio of their flows' rates, in random cases on sim."""

import argparse
import random
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import p4qos

MODELS = ["newreno", "reno", "cubic"]
BOTH_WAYS = {
    "hosts": ["h1", "h2"],
    "switches": ["s1"],
    "links": [["h1", "s1:1"], ["s1:2", "h2"]],
    "managed": ["s1:2", "s1:1"],
}
CLASSES = {"low": {"match": {"dscp": "ef"}}, "rest": {"default": True}}


def long_flows(count, rtt, **more):
    ends = {"from": "h1", "to": "h2"}
    return {"kind": "tcp", "flows": count, "rtt": rtt, "size": "1000B", "stagger": "1s", **ends, **more}


def and_back(*sources):
    return [*sources, *(each | {"from": "h2", "to": "h1"} for each in sources)]


def dumbbell(service, settings, link, traffic, duration_s, warmup_s):
    policy = {"link": link, "interval": "20ms", "service": service, service: settings, "classes": CLASSES}
    times = {"duration": f"{duration_s}s", "warmup": f"{warmup_s}s"}
    return {"policy": policy, "topology": BOTH_WAYS, "traffic": traffic, **times}


def abe_case(pick):
    link = {"rate": f"{pick([1, 2, 3, 5, 10])}Mbit", "buffer": f"{pick([40, 60, 100])} packets"}
    rtt, counts = f"{pick([30, 60, 100, 200])}ms", [4, 8, 15, 30]
    offset = f"{pick([0, 50, 100, 200, 300])}ms"
    settings = {"green": "low", "beta": pick([2, 3, 4]), "blue_offset": offset, "rtt": rtt}
    traffic = [
        long_flows(pick(counts), rtt, kind="green", dscp="ef"),
        long_flows(pick(counts), rtt, cc=pick(MODELS[:2])),
    ]
    scenario = dumbbell("abe", settings, link, traffic, 120, 50)
    scenario["policy"]["red"] = {"thresholds": ["5%", "66.7%"], "max_p": pick([0.05, 0.2]), "weight": 0.02}
    return scenario | {"topology": BOTH_WAYS | {"managed": ["s1:2"]}}, "blue_rate"


def rate_delay_case(pick):
    link = {"rate": f"{pick([5, 10, 20, 50])}Mbit", "buffer": f"{pick([50, 100, 250, 500])}ms"}
    rtt, cc = pick(["20ms-60ms", "50ms-150ms", "104ms-300ms"]), pick(MODELS)
    traffic = [
        long_flows(pick([4, 8, 12, 30, 100]), rtt, cc=cc),
        long_flows(pick([5, 20, 60]), rtt, cc=cc, dscp="ef"),
    ]
    traffic = pick([traffic, and_back(*traffic)])
    return dumbbell(
        "rate-delay", {"delay_class": "low", "max_delay": "20ms"}, link, traffic, 70, 10
    ), "flow_rate"


CASES = {"abe": abe_case, "rate-delay": rate_delay_case}


def measure(service, overrides, seed):
    """The ratio over the promised one, the low-delay class's loss, and the link's use."""
    scenario, kind = CASES[service](random.Random(seed).choice)
    results = p4qos.run(scenario, target="sim", seed=seed, overrides=overrides)
    judged = next(each for each in results.summary["guarantees"] if each["kind"] == kind)
    ratio = (judged["measured"] or np.nan) / judged["promised"]
    return ratio, results.classes["low"]["loss"], results.summary["utilization"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("service", choices=CASES)
    parser.add_argument("--first", type=int, default=1)
    parser.add_argument("--cases", type=int, default=40)
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.cases)
    with ProcessPoolExecutor() as pool:
        found = list(pool.map(partial(measure, options.service, options.set), seeds))
    for seed, (ratio, loss, use) in zip(seeds, found, strict=True):
        print(f"{seed}: {ratio:.2f} of the ratio; low delay loses {loss:.1%}; link use {use:.1%}")
    ratios = np.array(found)[:, 0]
    held = np.count_nonzero(abs(ratios - 1) <= 0.1)
    print(f"{held} of {len(found)} within 10 %; from {np.nanmin(ratios):.2f} to {np.nanmax(ratios):.2f}")


if __name__ == "__main__":
    main()
