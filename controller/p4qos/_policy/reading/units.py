"""Quantities as tc, iperf and people write them. `k` is 1000; what could mean two things is refused."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal
from typing import Any, Literal

from p4qos._policy.reading.tree import Problem, as_text, quote

BufferUnit = Literal["packets", "bytes", "seconds"]

_QUANTITY = re.compile(
    r"(?P<sign>[-+\u2212]?)(?P<digits>[0-9.,](?:[0-9.,_']|\s(?=[0-9]{3}))*)"
    r"(?P<exponent>[eE][-+]?[0-9]{1,2})?\s*(?P<unit>[^0-9]*)"
)
_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
_PREFIXES |= {"kilo": 10**3, "mega": 10**6, "giga": 10**9, "tera": 10**12}
_PREFIXES |= {"ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}
_DATA = re.compile(
    rf"(?P<prefix>{'|'.join(_PREFIXES)})(?P<base>bits?|bytes?|octets?|b|)(?P<per>ps|(?:/|per)(?:s|sec|second)|)",
    re.IGNORECASE | re.ASCII,
)
_SECONDS = {
    name: Decimal(scale)
    for scale, names in (
        ("1e-9", "ns nsec nanosecond"),
        ("1e-6", "us usec \u03bcs \u03bcsec microsecond"),
        ("1e-3", "ms msec millisecond milli"),
        ("1", "s sec second"),
        ("60", "min minute"),
        ("3600", "h hr hour"),
    )
    for name in names.split()
}
PERCENT = ("%", "percent", "pct")
_PACKETS = ("p", "pkt", "pkts", "packet", "packets", "frame", "frames")


def split(value: Any, example: str) -> tuple[Decimal, str]:
    """A number that is not negative, and the unit after it."""
    text = as_text(value)
    found = _QUANTITY.fullmatch(unicodedata.normalize("NFKC", text)) if len(text) < 80 else None
    if not found:
        raise Problem(f"cannot read {quote(text)}", f"write it like {example}")
    amount = Decimal(_digits(found["digits"], text, example) + (found["exponent"] or ""))
    if found["sign"] in ("-", "\u2212") and amount:
        raise Problem(f"{quote(text)} is negative", f"write a positive value, like {example}")
    return amount, "".join(found["unit"].split())


def _digits(digits: str, text: str, example: str) -> str:
    digits = re.sub(r"[_'\s]", "", digits)
    if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", digits):
        raise Problem(
            f"{quote(text)} is ambiguous: the comma may mark thousands or decimals",
            f"write {digits.replace(',', '')} or {digits.replace(',', '.')}",
        )
    if re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?", digits):
        return digits.replace(",", "")
    if not re.fullmatch(r"[0-9]+[.,]?[0-9]*|[.,][0-9]+", digits):
        raise Problem(f"cannot read the number in {quote(text)}", f"write it like {example}")
    return digits.replace(",", ".")


def _no_unit(amount: Decimal, *units: str) -> Problem:
    return Problem(f"{amount:f} has no unit", "write " + " or ".join(f"{amount:f}{unit}" for unit in units))


def rate_bps(value: Any) -> float:
    amount, unit = split(value, "20Mbit")
    if not unit and amount:
        raise _no_unit(amount, *(("bit/s",) if amount >= 100_000 else ("Mbit", "kbit")))
    found = _DATA.fullmatch(unit)
    if not found or (found["per"] and not found["base"]):
        raise Problem(f"{quote(unit)} is not a unit of rate", "use kbit, Mbit, Gbit or MB/s")
    prefix, base, per = found["prefix"], found["base"], found["per"]
    in_bytes = base == "B" or base.lower().startswith(("byte", "octet"))
    # tc reads kbps and mbps as bytes. A unit all in one case has lost the difference between b and B.
    one_case = unit.isupper() or (unit.islower() and unit != "kb/s")
    if (prefix or unit == "BPS") and base.lower() == "b" and one_case and (per or not in_bytes):
        letter = "k" if prefix.lower() == "k" else prefix.capitalize()
        raise Problem(
            f"{quote(value)} is ambiguous: {unit} may mean bits or, as in tc, bytes",
            f"write {amount:f}{letter}bit for bits, or {amount:f}{letter}B/s for bytes",
        )
    if in_bytes and not per:
        raise Problem(
            f"{quote(value)} is a size, not a rate",
            f"write {amount:f}{prefix}bit for bits, or {amount:f}{prefix}B/s for bytes a second",
        )
    return float(amount * _PREFIXES[prefix.lower()] * (8 if in_bytes else 1))


def _time_scale(unit: str) -> Decimal | None:
    name = unit.casefold()  # which also makes the micro sign a mu
    return _SECONDS.get(name) or (_SECONDS.get(name.removesuffix("s")) if len(name) > 2 else None)


def time_s(value: Any) -> float:
    amount, unit = split(value, "8ms")
    if not unit:
        if amount:
            raise _no_unit(amount, "ms", "s")
        return 0.0
    if unit.lower() == "m":
        raise Problem(f"{quote(value)} is ambiguous", f"write {amount:f}ms or {amount:f}min")
    scale = _time_scale(unit)
    if scale is None:
        raise Problem(f"{quote(unit)} is not a unit of time", "use us, ms, s or min")
    return float(amount * scale)


def _size_scale(unit: str) -> Decimal | None:
    """As in tc, a size in b or kb is in bytes."""
    found = _DATA.fullmatch(unit)
    if not found or found["per"]:
        return None
    return Decimal(_PREFIXES[found["prefix"].lower()]) / (8 if found["base"].lower().startswith("bit") else 1)


def size_bytes(value: Any, *, bare: bool = False) -> int:
    amount, unit = split(value, "25kB")
    if not unit and not bare:
        raise _no_unit(amount, "B", "kB")
    scale = _size_scale(unit)
    if scale is None:
        raise Problem(f"{quote(unit)} is not a unit of size", "use B, kB or MB")
    return round(amount * scale)


def buffer(value: Any) -> tuple[float, BufferUnit]:
    amount, unit = split(value, "200 packets, 250kB or 50ms")
    if not unit:
        raise _no_unit(amount, " packets", "kB", "ms")
    if unit.lower() in _PACKETS:
        return packets(value), "packets"
    if scale := _time_scale(unit):
        return float(amount * scale), "seconds"
    if scale := _size_scale(unit):
        return round(amount * scale), "bytes"
    raise Problem(f"{quote(unit)} is not a unit of buffer", "write it like 200 packets, 250kB or 50ms")


def packets(value: Any) -> int:
    amount, unit = split(value, "20 packets")
    if (unit and unit.lower() not in _PACKETS) or amount != amount.to_integral_value():
        raise Problem(f"{quote(value)} is not a whole number of packets", "write it like 20 packets")
    return int(amount)


def fraction(value: Any, *, bare: bool = False) -> float:
    """A percentage. With `bare`, also a plain number from 0 to 1."""
    amount, unit = split(value, "1%")
    if unit.lower() in PERCENT:
        return float(amount / 100)
    if unit.lower() == "ppm":
        return float(amount / 10**6)
    if unit:
        raise Problem(f"{quote(value)} is not a percentage", "write it like 1%")
    if amount and not bare:
        other = f", or {(amount * 100).normalize():f}% if it is a fraction" if amount <= 1 else ""
        raise Problem(
            f"{amount:f} has no unit: it may be a fraction or a percentage", f"write {amount:f}%{other}"
        )
    return float(amount)


def number(value: Any) -> float:
    """A plain number or a multiple: 2, 2x, 50% or 1/4."""
    top, slash, bottom = as_text(value).partition("/")
    amount, unit = split(bottom if slash else top, "2 or 0.5")
    if unit.lower() not in ("", "x", "×", "%") or (slash and not amount):
        raise Problem(f"{quote(value)} is not a number", "write it like 2 or 0.5")
    if slash:
        amount = Decimal(number(top)) / amount
    return float(amount / 100 if unit == "%" else amount)


def per_second(value: Any) -> float:
    amount, unit = split(value, "50/s")
    if unit.lower().removeprefix("flows") not in ("/s", "/sec", "persecond", "fps", "hz"):
        raise Problem(f"{quote(value)} is not a number a second", f"write {amount:f}/s")
    return float(amount)


def _scaled(value: float, units: tuple[tuple[float, str], ...]) -> str:
    scale, name = next((unit for unit in units if value >= unit[0]), units[-1])
    return f"{value / scale:.9g} {name}"


def show_rate(value_bps: float) -> str:
    return _scaled(value_bps, ((1e9, "Gbit/s"), (1e6, "Mbit/s"), (1e3, "kbit/s"), (1, "bit/s")))


def show_time(value_s: float) -> str:
    return _scaled(value_s, ((1, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns"))) if value_s else "0 s"


def show_size(value_bytes: float) -> str:
    return _scaled(
        value_bytes, ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")) if value_bytes >= 1e4 else ((1, "B"),)
    )


def show_fraction(value: float) -> str:
    return f"{value * 100:.6g}%"


def show_number(value: float) -> str:
    return f"{value:.12g}"


def rounded(value: float) -> float:
    """A derived figure, cut to what a message needs."""
    return float(f"{value:.3g}")
