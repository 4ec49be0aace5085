"""The outcomes of `p4qos reproduce` as one offline page, and as one table in Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import groupby

from p4qos._reproduce.experiment import Outcome, Row
from p4qos._results import page
from p4qos._results.charts import Chart
from p4qos._results.wording import Rows


def verdict(row: Row, outcome: Outcome, quick: bool) -> str:
    return "" if quick or outcome.invalid or row.met is None else "met" if row.met else "missed"


def tally(outcomes: Sequence[Outcome]) -> tuple[int, int]:
    """The goals that were met, and all the goals. Those of an invalid run are not met."""
    goals = [row.met and not each.invalid for each in outcomes for row in each.rows if row.met is not None]
    return sum(map(bool, goals)), len(goals)


def headline(outcomes: Sequence[Outcome], quick: bool) -> str:
    if quick:
        return "These are short forms, whose figures are not judged."
    met, goals = tally(outcomes)
    return f"{met} of {goals} goals were met ({met / max(goals, 1):.1%})."


def html(outcomes: Sequence[Outcome], charts: Mapping[str, Sequence[Chart]], quick: bool) -> bytes:
    return page.page(
        "Published figures beside p4qos's",
        [page.note(headline(outcomes, quick)), *_parts(outcomes, charts, quick)],
    )


def _parts(outcomes: Sequence[Outcome], charts: Mapping[str, Sequence[Chart]], quick: bool) -> Iterator[str]:
    for paper, own in groupby(outcomes, lambda each: each.paper):
        yield f"<h1>{escape(paper)}</h1>"
        for each in own:
            words = {"met": "pass", "missed": "fail", "": ""}
            rows: list[tuple[str, ...]] = [
                (row.measure, row.published, row.ours, row.goal, words[verdict(row, each, quick)], row.cause)
                for row in each.rows
            ]
            title = f"{' '.join(each.covers)} {each.name}: {each.title}".strip()
            headings = ("measure", "published", f"on {each.venue}", "goal", "verdict", "reason")
            yield page.table(_Prose(title, headings, rows))
            yield from (page.banner("invalid", reason) for reason in each.invalid)
            yield page.charts(f"Figures of {each.name}", charts.get(each.name, ()))
            yield page.listing(f"Scale: {each.scale}. What was assumed", "\n".join(each.assumptions))


class _Prose(Rows):
    def is_prose(self, column: int) -> bool:
        return self.headings[column] != "verdict"


def markdown(outcomes: Sequence[Outcome], quick: bool) -> bytes:
    """A line for each experiment, with its first claim and its misses."""
    lines = [
        headline(outcomes, quick),
        "",
        "| Id | Experiment | First claim | Published | p4qos | Goals met | Missed, and why |",
        "|---|---|---|---|---|---|---|",
    ]
    for each in outcomes:
        first = each.rows[0] if each.rows else Row("", "", "")
        missed = [
            f"{row.measure}: **{row.ours}**, for {row.goal}. {row.cause}".strip()
            for row in each.rows
            if verdict(row, each, quick) == "missed"
        ]
        cells = (
            ", ".join(each.covers) or str(each.venue),
            f"`{each.name}`",
            *(first.measure, first.published, first.ours),
            "invalid" if each.invalid else "{} of {}".format(*tally([each])),
            "<br>".join(missed),
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join([*lines, ""]).encode()
