"""What `p4qos.sweep` and `p4qos.compare` return."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from p4qos._errors import InputError
from p4qos._policy.reading.overrides import as_yaml
from p4qos._policy.reading.tree import quote, suggest
from p4qos._results.across import CLASS, SIZE, Across
from p4qos._results.charts import has_points
from p4qos._results.comparison import RUN
from p4qos._results.completion import BANDS
from p4qos._results.points import Points, Tidy
from p4qos._results.tidy import in_band

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TYPES = dict.fromkeys(("seed", "runs", "pairs"), np.int64) | dict.fromkeys(
    ("value", "mean", "ci95_low", "ci95_high"), np.float64
)


class Table(dict[str, NDArray[Any]]):
    """Numpy columns by name, with a row for each run and figure. `pandas.DataFrame` takes it as it is."""

    _points: Points
    _numbers: Mapping[str, Mapping[str, float]]

    @classmethod
    def _of(cls, points: Points, numbers: Mapping[str, Mapping[str, float]]) -> Table:
        """`numbers` has the keys whose values were given as numbers, each by its text."""
        table = cls()
        table._points, table._numbers = points, numbers
        table.update(table._columns(points.runs()))
        return table

    def means(self) -> dict[str, NDArray[Any]]:
        """A row for each point and figure: the mean over the seeds, and its 95 % confidence interval."""
        return self._columns(self._points.means())

    def differences(self, baseline: object = None) -> dict[str, NDArray[Any]]:
        """Each service less the baseline, paired by seed. In a sweep, `baseline` is a value of the first key.

        It is the first if left out.
        """
        known = list(dict.fromkeys(value for values in self._points for value in values[:1]))
        if len(known) < 2:
            raise InputError(
                "there is nothing to take a difference from", fix="give the first key two values"
            )
        chosen = known[0] if baseline is None else as_yaml(baseline)
        return self._columns(self._points.differences(_one_of(known, chosen, "baseline")))

    def plot(
        self,
        metric: str,
        *,
        x: str | None = None,
        classes: Sequence[str] | None = None,
        port: str | None = None,
        labels: Mapping[str, str] | None = None,
        title: str = "",
        xlabel: str | None = None,
        ylabel: str | None = None,
    ) -> Figure:
        """A metric's means and confidence intervals against a varied key, `class`, `size` or another metric.

        `labels` gives other words for keys, values, services and classes.
        """
        from p4qos._results.export import figure_of, renaming

        points = self._points
        metrics = points.metrics
        _one_of([each.name for each in metrics], metric, "metric")
        ports = [each.port for each in metrics if each.name == metric]
        port = _one_of(ports, port or ports[0], f"port with {metric}")
        known = list(dict.fromkeys(each.class_name for each in metrics if each[::2] == (port, metric)))
        asked = [classes] if isinstance(classes, str) else classes or known
        chosen = [_one_of(known, each, f"class with {metric}") for each in asked]
        if x is None:
            is_by_class = not points.varied or (points.varied == (RUN,) and len(chosen) > 1)
            x = CLASS if is_by_class else points.varied[0]
        others = [each.name for each in metrics if each.port == port and each.class_name in chosen]
        _one_of([*points.varied, CLASS, SIZE, *others], x, "key or metric")
        if x == SIZE and not any(in_band(metric, band) in others for band in BANDS):
            raise InputError(f"{metric} does not go by size", fix="use one such as completion_p99_s")
        chart = Across(points, points.varied, port, chosen, renaming(labels)).chart("", title, metric, x)
        if not has_points(chart):
            fix = "see the table: its runs may be invalid, or have unfinished transfers"
            raise InputError(f"no point has a mean of {metric}", fix=fix)
        return figure_of(chart, f"target: {next(iter(points.values())).venue}", xlabel, ylabel)

    def _columns(self, tidy: Tidy) -> dict[str, NDArray[Any]]:
        columns = {}
        for name, cells in zip(tidy.headings, zip(*tidy.rows, strict=True), strict=True):
            numbers = self._numbers.get(self._points.varied[0] if name == "baseline" else name)
            columns[name] = np.array(
                [numbers[cell] for cell in cells] if numbers else cells, _TYPES.get(name)
            )
        return columns


def _one_of(known: Sequence[str], name: str, what: str) -> str:
    if name not in known:
        raise InputError(
            f"there is no {what} {quote(name)}", fix=suggest(name, filter(None, dict.fromkeys(known)))
        )
    return name
