"""Reads the `interface`, `class` and `filter` commands of altq.conf."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from p4qos._policy.altq.filters import Filter, Inexpressible, read_filter
from p4qos._policy.altq.words import Words, c_integer
from p4qos._policy.formats import values
from p4qos._policy.reading import units
from p4qos._policy.reading.text import read_text
from p4qos._policy.reading.tree import Place, Problem, quote, suggest

MAX_COMMANDS = 4096
MAX_FILTERS = 512  # on one interface; each is compared with all others

_OTHER_DISCIPLINES = (
    "cbq",
    "cbq-wrr",
    "cbq-prr",
    "hfsc",
    "priq",
    "wfq",
    "red",
    "rio",
    "fifoq",
    "blue",
    "cdnr",
)
_OTHER_COMMANDS = ("conditioner", "red", "rio", "altq", "delete", "debug")


@dataclass
class JobsClass:
    name: str
    place: Place
    priority: int = 0
    default: bool = False
    guarantees: dict[str, Decimal] = field(default_factory=dict)  # by ALTQ's keyword; -1 is left out


@dataclass
class Interface:
    name: str
    place: Place
    is_jobs: bool = True
    rate_bps: float = 100e6
    limit_packets: int = 200
    classes: dict[str, JobsClass] = field(default_factory=dict)
    filters: list[Filter] = field(default_factory=list)
    losses: list[tuple[Place, str]] = field(default_factory=list)


@dataclass
class Configuration:
    interfaces: dict[str, Interface] = field(default_factory=dict)
    losses: list[tuple[Place, str]] = field(default_factory=list)


def read_configuration(path: Path) -> Configuration:
    found = Configuration()
    for count, (place, words) in enumerate(_commands(path)):
        try:
            if count >= MAX_COMMANDS:
                raise Problem(
                    f"more than the limit of {MAX_COMMANDS} commands", "import one interface's lines"
                )
            _command(found, words, place)
        except Problem as problem:
            raise place.error(problem.cause, problem.fix) from None
    return found


def _commands(path: Path) -> Iterator[tuple[Place, Words]]:
    """A backslash at the end of a line continues its command."""
    words: list[str] = []
    first = 0
    for number, line in enumerate([*read_text(path).split("\n"), ""], 1):
        code = re.sub(r"[\u200b\ufeff]", "", line).partition("#")[0].rstrip()
        first = first if words else number
        words += code.removesuffix("\\").split()
        if words and not code.endswith("\\"):
            yield Place(str(path), first), Words(words)
            words = []


def _command(found: Configuration, words: Words, place: Place) -> None:
    verb = words.take("a command").lower()
    if verb == "interface":
        interface = _interface(words, place)
        if found.interfaces.setdefault(interface.name, interface) is not interface:
            raise Problem(f"interface {quote(interface.name)} is given twice", "keep one of the two")
    elif verb == "class":
        discipline = words.take("a discipline")
        interface = _known(found, words)
        if interface.is_jobs:
            _class(interface, discipline, words, place)
    elif verb in ("filter", "filter6"):
        name = words.peek()
        if name not in found.interfaces and any("conditioner" in text for _, text in found.losses):
            found.losses.append((place, "the filter of a conditioner"))
        elif (interface := _known(found, words)).is_jobs:
            _filter(interface, words, place, ipv6=verb == "filter6")
    elif verb in _OTHER_COMMANDS:
        found.losses.append((place, f"the `{verb}` command"))
    else:
        raise Problem(
            f"unknown command {quote(verb)}", suggest(verb, ("interface", "class", "filter", "filter6"))
        )


def _known(found: Configuration, words: Words) -> Interface:
    name = words.take("an interface")
    if name not in found.interfaces:
        fix = suggest(name, found.interfaces) if found.interfaces else "put an `interface` line first"
        raise Problem(f"there is no interface {quote(name)} above", fix)
    return found.interfaces[name]


def _rate(word: str) -> float:
    """ALTQ takes a bare number as bits a second."""
    return float(units.split(word, "100M")[0]) if word[-1].isdigit() else units.rate_bps(word)


def _interface(words: Words, place: Place) -> Interface:
    interface = Interface(words.take("an interface"), place, is_jobs=words.holds("jobs"))
    options = ("bandwidth", "qlimit", "separate", "tbrsize", "jobs")
    if not interface.is_jobs and any(map(words.holds, _OTHER_DISCIPLINES)):
        return interface
    for option in words.options(options):
        if option == "bandwidth":
            interface.rate_bps = _rate(words.take("a rate"))
        elif option == "qlimit":
            interface.limit_packets = c_integer(words.take("a number of packets"))
        elif option == "tbrsize":
            size = quote(words.take("a size"))
            interface.losses.append((place, f"tbrsize {size}: the scheduler chooses its own burst"))
        elif option == "separate":
            interface.losses.append((place, "separate: all classes share one buffer of qlimit packets"))
    return interface


def _class(interface: Interface, discipline: str, words: Words, place: Place) -> None:
    if discipline.lower() != "jobs":
        raise Problem(f"a {quote(discipline)} class is on a jobs interface", "write `class jobs`")
    added = JobsClass(values.name(words.take("a class name")), place)
    if (parent := words.take("NULL for the parent")).lower() != "null":
        raise Problem(
            f"a JoBS class has no parent, but {quote(parent)} stands in its place",
            "write NULL after the name",
        )
    for option in words.options(("priority", "pri", "default", "adc", "alc", "arc", "rdc", "rlc")):
        if option == "default":
            added.default = True
            continue
        word = words.take(f"a value after `{option}`").replace("\u2212", "-").replace("\u2013", "-")
        if option in ("priority", "pri"):
            added.priority = c_integer(word)
        elif not re.fullmatch(r"-[0-9.]+", word):
            added.guarantees[option] = _guarantee(option, word)
    if added.default and any(other.default for other in interface.classes.values()):
        raise Problem("the interface has a default class already", "keep `default` on one class")
    if added.name.casefold() in map(str.casefold, interface.classes):
        raise Problem(f"class {quote(added.name)} is given twice", "keep one of the two")
    interface.classes[added.name] = added


def _guarantee(option: str, word: str) -> Decimal:
    if option == "arc":
        return Decimal(_rate(word))
    amount, unit = units.split(word, {"adc": "8000, in microseconds", "alc": "0.01"}.get(option, "2"))
    if unit:
        raise Problem(f"`{option}` takes no unit", "adc is in microseconds, and alc is a fraction of 1")
    if option == "alc" and amount > 1:
        raise Problem(f"alc {word} is above 1", "write a fraction: 0.01 for 1%")
    return amount


def _filter(interface: Interface, words: Words, place: Place, *, ipv6: bool) -> None:
    name = values.name(words.take("a class"))
    if name not in interface.classes:
        raise Problem(f"there is no class {quote(name)} above", suggest(name, interface.classes))
    if len(interface.filters) >= MAX_FILTERS:
        raise Problem(
            f"more than the limit of {MAX_FILTERS} filters on one interface", "join some by netmask"
        )
    try:
        interface.filters.append(read_filter(name, words, place, ipv6=ipv6))
    except Inexpressible as reason:
        interface.losses.append((place, f"this filter of {name!r}: {reason}"))
