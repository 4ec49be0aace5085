"""The pieces of a page that opens offline. Each takes plain text and gives HTML."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from importlib import resources

from p4qos._results import svg
from p4qos._results.charts import Chart
from p4qos._results.wording import Rows


def page(title: str, parts: Iterable[str]) -> bytes:
    style = resources.files("p4qos._results").joinpath("page.css").read_text(encoding="utf-8")
    body = "\n".join(filter(None, parts))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(title)} · p4qos</title>
<style>{style}</style>
</head>
<body>{svg.DEFINITIONS}
<h1>{escape(title)}</h1>
{body}
</body>
</html>
""".encode(errors="replace")


def note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def banner(verdict: str, text: str, label: str = "") -> str:
    label = label or verdict.upper()
    return f'<p class="banner {escape(verdict)}"><strong>{escape(label)}</strong>: {escape(text)}</p>'


def listing(title: str, text: str) -> str:
    return f"<details><summary>{escape(title)}</summary><pre>{escape(text)}</pre></details>"


def commands(title: str, lines: Sequence[str]) -> str:
    text = "\n".join(lines)
    return f"<h2>{escape(title)}</h2><pre>{escape(text)}</pre>"


def table(rows: Rows) -> str:
    if not rows.rows:
        return ""
    head = "".join(f'<th scope="col">{escape(heading)}</th>' for heading in rows.headings)
    body = "\n".join(
        "<tr>" + "".join(_cell(rows, column, cell) for column, cell in enumerate(row)) + "</tr>"
        for row in rows.rows
    )
    return (
        f'<h2>{escape(rows.title)}</h2><div class="rows"><table>'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _cell(rows: Rows, column: int, text: str) -> str:
    style = "prose" if rows.is_prose(column) else rows.verdict_in(column, text)
    return f'<td class="{style}">{escape(text)}</td>' if style else f"<td>{escape(text)}</td>"


def charts(title: str, drawn: Sequence[Chart]) -> str:
    if not drawn:
        return ""
    return f'<h2>{escape(title)}</h2><div class="charts">' + "\n".join(map(svg.draw, drawn)) + "</div>"
