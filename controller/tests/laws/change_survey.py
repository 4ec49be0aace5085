"""Measures what a change of the link's rate costs `guarantees`. Each case ends at 20 Mbit/s.

From controller/tests: python -m laws.change_survey [--before MBIT...] [--seeds N] [--target T] [--loads X...]
"""

import argparse
from itertools import product

import numpy as np

import p4qos

AT_S, BACK_S, END_S, MBIT = 1.0, 1.5, 2.0, 20
VOICE = {"match": {"dscp": 1}, "max_delay": "8ms", "max_loss": "1%"}
B, C = {"match": {"dscp": 2}}, {"default": True}
#: The classes, and the part of the load that each DSCP has. The first class has the bounds.
POLICIES = {
    "served first": (
        {
            "a": VOICE,
            "f": {"match": {"dscp": 3}, "min_rate": "30%"},
            "b": B,
            "c": C | {"delay": "2x b", "loss": "2x b"},
        },
        {1: 0.05, 3: 0.1, 2: 0.35, 0: 0.5},
    ),
    "beside a rate ratio": ({"a": VOICE, "b": B, "c": C | {"rate": "2x b"}}, {1: 0.05, 2: 0.32, 0: 0.63}),
    "in a delay ratio": (
        {
            "a": VOICE | {"max_delay": "20ms", "max_loss": "2%"},
            "b": B | {"delay": "2x a"},
            "c": C | {"delay": "2x b", "loss": "2x b"},
        },
        {1: 0.08, 2: 0.3, 0: 0.62},
    ),
}


def case(policy, before, load, buffer, seed, target):
    """The bounded class's packets after the change, the late ones, its loss, and each ratio's error."""
    classes, parts = POLICIES[policy]
    scenario = {
        "policy": {"link": {"rate": f"{before}Mbit", "buffer": buffer}, "classes": classes},
        "duration": f"{END_S + 0.15}s",
        "traffic": [
            {"kind": "poisson", "dscp": dscp, "rate": f"{MBIT * load * part:g}Mbit", "size": "1000B"}
            for dscp, part in parts.items()
        ],
        "changes": [{"at": f"{AT_S}s", "set": {"policy.link.rate": f"{MBIT}Mbit"}}]
        if before != MBIT
        else None,
    }
    results = p4qos.run(scenario, seed=seed, target=target, clock="virtual", packets=True)
    assert results.verdict != "invalid", results.summary["invalid"]
    packets = results.table("packets")
    arrival_s, delay_s, dropped = packets["arrival_s"], packets["delay_s"], packets["fate"] == "dropped"

    def figure(kind, name):
        time_s = arrival_s + delay_s if kind == "rate" else arrival_s
        own = (packets["class"] == name) & (time_s >= BACK_S) & (time_s < END_S)
        return own.sum() if kind == "rate" else np.nanmean((delay_s if kind == "delay" else dropped)[own])

    errors = [
        (g["kind"], abs(figure(g["kind"], g["class"]) / figure(g["kind"], g["of"]) / g["promised"] - 1))
        for g in results.summary["guarantees"]
        if g["of"]
    ]
    own = (packets["class"] == "a") & (arrival_s >= AT_S) & (arrival_s < END_S)
    late = np.count_nonzero(delay_s[own] > results.guarantee("a", "max_delay")["promised"])
    return own.sum(), late, dropped[own].mean(), errors


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--before", type=float, nargs="+", default=[40, 200, 10, 20], help="20 is no change")
    parser.add_argument("--loads", type=float, nargs="+", default=[1.2, 1.6, 2.2], help="after the change")
    parser.add_argument("--buffers", nargs="+", default=["100ms", "200 packets"])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--target", default="sim")
    options = parser.parse_args()
    for before, policy in product(options.before, POLICIES):
        grid = product(options.loads, options.buffers, range(1, options.seeds + 1))
        packets, late, losses, errors = zip(
            *(case(policy, before, *each, options.target) for each in grid), strict=True
        )
        text = f"{before:g} to {MBIT} Mbit/s, {policy}: {sum(late)} of {sum(packets)} late"
        text += f", loss up to {max(losses):.2%}"
        for kind in ("delay", "loss", "rate"):
            if found := [max(own) for each in errors if (own := [error for of, error in each if of == kind])]:
                text += f"; {kind} ratio off by {np.median(found):.1%}, at worst {max(found):.1%}"
        print(text, flush=True)


if __name__ == "__main__":
    main()
