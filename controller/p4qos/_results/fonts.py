"""Finds fonts for the names in an exported plot, and says which to install where there is none."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.font_manager import FontEntry
from matplotlib.ft2font import FT2Font

_DEFAULT = "DejaVu Sans"  # comes with matplotlib
_CJK = re.compile("CJK|HIRAGANA|KATAKANA|HANGUL|BOPOMOFO|IDEOGRAPHIC|FULLWIDTH|HALFWIDTH")
_SCRIPT = re.compile(r"(.+?) (SMALL|CAPITAL|LETTER|SYLLAB|VOWEL|CONSONANT|CHARACTER|SIGN|DIGIT)")
_MOST_SHOWN = 12


def families_for(text: str) -> tuple[list[str], set[str]]:
    """The families to try in turn, and the characters that none of them has."""
    families = [_DEFAULT]
    missing = {each for each in text if unicodedata.category(each) not in ("Cc", "Cf")}
    missing -= _drawn_by(font_manager.findfont(_DEFAULT), missing)
    for font in _installed() if missing else ():
        if drawn := _drawn_by(font.fname, missing):
            families.append(font.name)
            missing -= drawn
        if not missing:
            break
    return families, missing


def missing_fonts(characters: Iterable[str]) -> list[str]:
    """A warning for each font that would draw some of them."""
    by_font: dict[str, str] = {}
    for character in sorted(characters):
        font = _font_of(character)
        by_font[font] = by_font.get(font, "") + character
    return [
        f"no installed font has {text[:_MOST_SHOWN]} (U+{ord(text[0]):04X}{', ...' * (len(text) > 1)}), "
        f"so the plots show boxes; install the font {font}, or use --export svg"
        for font, text in by_font.items()
    ]


def _installed() -> list[FontEntry]:
    """Regular sans-serif first. matplotlib keeps its list for good, so fonts installed since are added."""
    manager = font_manager.fontManager
    present = set(font_manager.findSystemFonts())
    for path in sorted(present - {font.fname for font in manager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):  # damaged, or bitmaps of one size
            manager.addfont(path)
    # A font of last resort has a box for every character.
    fonts = [f for f in manager.ttflist if f.fname in present and not re.search("(?i)last ?resort", f.name)]
    return sorted(fonts, key=lambda f: (f.weight != 400, f.style != "normal", "Sans" not in f.name, f.name))


def _drawn_by(path: str, characters: set[str]) -> set[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError, ValueError):
        return set()
    return {each for each in characters if font.get_char_index(ord(each))}


def _font_of(character: str) -> str:
    name = unicodedata.name(character, "")
    if _CJK.match(name) or "\u3000" <= character <= "\u33ff":
        return "Noto Sans CJK (fonts-noto-cjk on Debian)"
    if unicodedata.category(character)[0] in "LMN" and (script := _SCRIPT.match(name)):
        return f"Noto Sans {script[1].title()} (fonts-noto-core on Debian)"
    return "Symbola (fonts-symbola on Debian)"
