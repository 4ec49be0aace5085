"""Counts the random cases in which `guarantees` does harm. CI runs the first few; a thousand take minutes.

From controller/tests: python -m laws.harm_survey [mixed|deadlines|on-off] [--cases N] [--first SEED]
"""

import argparse
from collections import Counter

from support.harm import FAMILIES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", nargs="?", choices=FAMILIES, default="mixed")
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    options = parser.parse_args()

    tested, broken = Counter(), Counter()
    for seed in range(options.first, options.first + options.cases):
        for name, faults in FAMILIES[options.family](seed).items():
            tested[name] += 1
            broken[name] += bool(faults)
            for fault in faults:
                print(f"seed {seed}, {name}: {fault}", flush=True)
    for name, count in tested.items():
        print(f"{name}: broken in {broken[name]} of the {count} cases that test it")


if __name__ == "__main__":
    main()
