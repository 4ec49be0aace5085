"""The labs. Each has a folder in docs/labs, and a module of the same name in `checks`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from p4qos._errors import InputError
from p4qos._known_targets import ON_SIM, Venue
from p4qos._policy.reading.tree import nearest
from p4qos._resources import shipped


@dataclass(frozen=True)
class Lab:
    number: int
    name: str
    title: str
    minutes: int
    needs: str = ""  # beyond p4qos itself
    seed: int = 0  # draws the inputs that the student has not seen
    feeds_packets: bool = False  # its check gives single packets to the executor, and judges no run
    venue: Venue = ON_SIM  # where a check runs its scenarios

    @property
    def slug(self) -> str:
        return f"{self.number}-{self.name}"

    @property
    def folder(self) -> Path:
        return shipped(f"docs/labs/{self.slug}")

    @property
    def files(self) -> list[str]:
        """What the student changes and hands in."""
        return sorted(path.name for path in (self.folder / "starter").iterdir() if path.is_file())


LABS = (
    Lab(1, "fifo", "Why FIFO and strict priority both fail", 45),
    Lab(2, "classify", "Classification and queues, with a PTF test", 90, needs="PTF", feeds_packets=True),
    Lab(3, "registers", "Measuring delay and loss in registers", 90, needs="p4c", feeds_packets=True),
    Lab(4, "ratios", "Delay and loss ratios: write a law", 120),
    Lab(5, "conflicts", "Bounds, conflicts and what gives way", 60),
    Lab(6, "filter", "Sizing a multistage filter", 60),
    Lab(7, "marking", "ECN marking against RED and PI", 75),
    Lab(8, "low-delay", "Low delay without privilege", 75),
    Lab(9, "l4s", "L4S beside guarantees", 75),
)


def lab_named(word: str) -> Lab | None:
    """By its number, its name or both: `4`, `lab04`, `ratios` or `4-ratios`."""
    bare = re.sub(r"^(lab)?[-_ ]*0*", "", word.strip().rstrip("/").casefold()).replace("_", "-")
    return next((lab for lab in LABS if bare in (str(lab.number), lab.name, lab.slug)), None)


def find_lab(word: str) -> Lab:
    if lab := lab_named(word):
        return lab
    close = nearest(word, [lab.name for lab in LABS])
    fix = f"did you mean {close}?" if close else f"give 1 to {len(LABS)}, or a name from `p4qos lab list`"
    raise InputError(f"there is no lab {word!r}", fix=fix)
