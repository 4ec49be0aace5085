"""Every relative link in the manual leads to a file, and to a heading in it."""

import re
from urllib.parse import unquote

import pytest

from support.manual import FENCE, PAGES, ROOT, text_of


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", text_of(page)), re.MULTILINE)
    names = [re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-") for heading in headings]
    return {f"{name}-{n}" if (n := names[:at].count(name)) else name for at, name in enumerate(names)}


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "code", FENCE.sub("", text_of(page)))
    for link in re.findall(r"(?:\]\(|\bsrc=\"|\bhref=\")(?![a-z]+:)([^)\s\"]+)", prose):
        name, _, anchor = unquote(link).partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `top`\n[a](#the-top) [b](#end) [c](gone.md) [d](https://p4.org) `[e](code)`")
    assert list(broken_links(page)) == ["#end", "gone.md"]
