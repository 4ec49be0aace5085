"""Prints the quality of the ratio laws on sim over many random cases. It takes minutes, so it is not a test.

From controller/tests: python -m laws.survey [--cases N] [--interval 5ms] [--dual]
"""

import argparse

import numpy as np

from support.dual_law import Dual
from support.quality import run
from support.random_cases import ratio_case


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=20)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--interval", default="5ms")
    parser.add_argument("--dual", action="store_true")
    options = parser.parse_args()

    print(
        "seed classes Mbit/s  load | shortest delay, fewest drops | delay error, loss error, "
        "windows, link use"
    )
    rows = []
    for seed in range(options.first, options.first + options.cases):
        case = ratio_case(seed, options.interval)
        wires = run(case, law=Dual if options.dual else None)
        rows.append((wires.worst("delay"), wires.worst("loss"), wires.good_windows(), wires.rate.sum()))
        link_bps = case.policy.link.rate_bps
        load = sum(source.rate_bps for source in case.traffic) / link_bps
        print(
            f"{seed:4} {len(wires.rate):7} {link_bps / 1e6:6.0f} {load:5.2f} |"
            f" {wires.delay_s.min() * 1e3:6.1f} ms {wires.dropped.min():6} |",
            *(f"{figure:7.1%}" for figure in rows[-1]),
            flush=True,
        )
    table = np.array(rows)
    print("median", *(f"{figure:7.1%}" for figure in np.median(table, axis=0)))
    print("worst ", *(f"{figure:7.1%}" for figure in (*table[:, :2].max(axis=0), *table[:, 2:].min(axis=0))))


if __name__ == "__main__":
    main()
