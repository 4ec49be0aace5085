"""YAML 1.2 or JSON text to a tree. A scalar keeps its spelling: the key that holds it says what it means."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from p4qos._errors import InputError
from p4qos._policy.reading.tree import Budget, Map, Place, Seq, adopt, quote

MAX_ALIASES = 1000

_NOT_YAML = "this is not YAML or JSON"
_TAB_WIDTHS = (2, 4, 8)

_SPACES = re.compile(r"[\t\xa0\u2000-\u200a\u202f\u205f\u3000]")
_INVISIBLE = re.compile(r"[\xad\u200b\u200e\u200f\u2060\ufeff]")
# What needs plain quotes: text in typographic ones, and IPv6 addresses that begin or end with a colon.
# Quoted strings and comments are passed over.
_TOKEN = re.compile(
    r"""(?<![^\s\[{,:])(?:
        "(?:[^"\\\n]|\\.){0,300}" | '(?:[^'\n]|''){0,300}' | \#.*
      | (?<!:)(?P<ipv6>::[0-9A-Fa-f:./-]{0,100} | [0-9A-Fa-f][0-9A-Fa-f:-]{0,100}::)(?=[\s,\]}]|$)
      | [\u201c\u201d\u201e](?P<double>[^\u201c\u201d\n]{0,300})[\u201c\u201d]
      | [\u2018\u2019\u201a](?P<single>[^\u2018\n]{0,300}?)[\u2018\u2019](?=[\s,:\]}]|$)
    )""",
    re.VERBOSE,
)
_FIXES = (
    (
        "mapping values are not allowed",
        "line it up with the keys around it, or quote a value that holds ': '",
    ),
    ("could not find expected ':'", "write `key: value`, with a space after the colon"),
    ("flow mapping", "close the { with }, and put a comma between its entries"),
    ("flow sequence", "close the [ with ], and put a comma between its entries"),
    ("quoted scalar", "close the quotes; in double quotes, write a backslash twice"),
    ("block", "line it up with the other entries of its level"),
)


def parse(text: str, place: Place, *, numbered: bool = True) -> Any:
    """The one document in `text`, or an empty mapping if there is none."""
    text = _INVISIBLE.sub("", text)
    tabbed = re.search(r"(?m)^ *\t[ \t]*[^\s#]", text)
    if not tabbed or not re.search(r"(?m)^\t* [ \t]*[^\s#]", text):
        return _parse(text, place, numbered, _TAB_WIDTHS[0])
    # With tabs and spaces mixed, the meaning may depend on the editor.
    trees, errors = [], []
    for width in _TAB_WIDTHS:
        try:
            trees.append(_parse(text, place, numbered, width))
        except InputError as error:
            if not error.cause.startswith(_NOT_YAML):
                raise
            errors.append(error)
    if not trees:
        raise errors[0]
    if any(tree != trees[0] for tree in trees):
        here = place._replace(line=text.count("\n", 0, tabbed.start()) + 1)
        raise here.error("the indentation is ambiguous: it mixes tabs and spaces", "indent with spaces only")
    return trees[0]


def _parse(text: str, place: Place, numbered: bool, tab_width: int) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _Builder(_events(_tidy(text, tab_width), place, numbered), place, numbered).document()


def _tidy(text: str, tab_width: int) -> str:
    """Undoes what word processors, web pages and the tab key do to YAML. Lines keep their numbers."""
    text = re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(tab_width), text)
    text = _SPACES.sub(" ", text)
    text = re.sub(r"(?m)^( *)[\u2013\u2014\u2022](?= )", r"\1-", text)
    text = re.sub(r"(?m)^(```[a-z]* *| *//.*)$", "", text)
    return _TOKEN.sub(_in_plain_quotes, text) if re.search(r"[\u2018-\u201e]|::", text) else text


def _in_plain_quotes(token: re.Match[str]) -> str:
    if token.lastgroup is None:
        return token[0]
    mark = "'" if token.lastgroup == "single" else '"'
    return mark + token[token.lastgroup] + mark


def _events(text: str, place: Place, numbered: bool) -> Iterator[events.Event]:
    try:
        yield from YAML(typ="safe", pure=True).parse(text)
    except MarkedYAMLError as failure:
        raise _syntax_error(failure, place, numbered) from None
    except (YAMLError, AssertionError, ValueError, OverflowError) as failure:
        # The library asserts on an unknown %YAML version, and passes on a bad \U escape.
        cause = f"{_NOT_YAML}: {quote(failure)}"
        raise place.error(cause, "remove any % directive, and check the backslashes") from None


def _syntax_error(failure: MarkedYAMLError, place: Place, numbered: bool) -> InputError:
    context = str(failure.context or "")
    cause = ", ".join(part for part in (context, str(failure.problem or "")) if part)
    fix = next((fix for sign, fix in _FIXES if sign in cause), "put the value in quotes")
    # What was left open is noticed only further down.
    opened = failure.context_mark and "block" not in context
    mark = failure.context_mark if opened else failure.problem_mark
    line = mark.line + 1 if mark and numbered else None
    return place._replace(line=line).error(f"{_NOT_YAML}: {cause[:200]}", fix)


class _Builder:
    def __init__(self, stream: Iterator[events.Event], place: Place, numbered: bool) -> None:
        self._stream = stream
        self._root = place
        self._numbered = numbered
        self._anchors: dict[str, Any] = {}
        self._aliases = 0
        self._budget = Budget()

    def document(self) -> Any:
        found = []
        for event in self._stream:
            if isinstance(event, events.NodeEvent):
                place = self._root._replace(line=self._line(event))
                node = self._node(event, place, 0)
                if node != {}:
                    found.append(node)
                if len(found) > 1:
                    raise place.error("a second document starts here", "keep one document in a file")
        return found[0] if found else Map(self._root._replace(line=1 if self._numbered else None))

    def _line(self, event: events.Event) -> int | None:
        return event.start_mark.line + 1 if self._numbered else None

    def _node(self, event: events.Event, place: Place, depth: int) -> Any:
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor, place, depth)
        self._budget.spend(place, depth, getattr(event, "value", None))
        tag = str(getattr(event, "tag", None) or "")
        if tag and tag.removeprefix("tag:yaml.org,2002:") not in (
            "str",
            "int",
            "float",
            "bool",
            "map",
            "seq",
        ):
            raise place.error(
                f"the tag {quote(tag)} is not supported", "remove it; there is no negation by !"
            )
        node: Any
        if isinstance(event, events.ScalarEvent):
            node = _text(event) if event.style or tag.endswith("str") else _plain_scalar(event.value, place)
        elif isinstance(event, events.MappingStartEvent):
            node = self._mapping(place, depth)
        else:
            node = Seq(place)
            while not isinstance(item := next(self._stream), events.SequenceEndEvent):
                inner = place.child(len(node), self._line(item))
                node.add(self._node(item, inner, depth + 1), inner)
        if anchor := getattr(event, "anchor", None):
            self._anchors[anchor] = node
        return node

    def _alias(self, anchor: str, place: Place, depth: int) -> Any:
        self._aliases += 1
        if self._aliases > MAX_ALIASES:
            raise place.error(f"more than the limit of {MAX_ALIASES} aliases", "write the values out")
        if anchor not in self._anchors:
            cause = f"the alias {quote('*' + anchor)} refers to nothing that is complete above it"
            raise place.error(cause, "define it first with &, or put the value in quotes")
        return adopt(self._anchors[anchor], place, self._budget, depth)

    def _mapping(self, place: Place, depth: int) -> Map:
        mapping = Map(place)
        while not isinstance(event := next(self._stream), events.MappingEndEvent):
            if not isinstance(event, events.ScalarEvent):
                here = place._replace(line=self._line(event))
                raise here.error("a key must be plain text", "remove the extra brackets, or quote the key")
            key = _text(event)
            inner = place.child(key, self._line(event))
            if key in mapping:
                raise doubled(mapping.places[key], inner)
            mapping.put(key, self._node(next(self._stream), inner, depth + 1), inner)
        if "<<" in mapping:
            _merge(mapping)
        return mapping


def doubled(first: Place, second: Place) -> InputError:
    where = f", first on line {first.line}" if first.line and first.file == second.file else ""
    return second.error(f"duplicate key: it is given twice{where}", "keep one of the two")


def _merge(mapping: Map) -> None:
    shared = mapping.pop("<<")
    for source in shared if isinstance(shared, Seq) else [shared]:
        if not isinstance(source, Map):
            raise mapping.places["<<"].error("only mappings can be merged", "write `<<: *name`")
        for key, value in source.items():
            if key not in mapping:
                mapping.put(key, value, source.places[key])


def _text(event: events.ScalarEvent) -> str:
    text: str = event.value
    # JSON writes a character above U+FFFF as two escapes.
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _plain_scalar(text: str, place: Place) -> Any:
    """A number or a truth value only where printing it gives the same text back."""
    if not text:
        return Map(place)
    if text in ("~", "null", "Null", "NULL"):
        return None
    if text in ("true", "false"):
        return text == "true"
    if re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text):
        return int(text)
    if re.fullmatch(r"-?[0-9]{1,15}\.[0-9]{1,20}", text) and repr(float(text)) == text:
        return float(text)
    return text
