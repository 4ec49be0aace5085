"""The results of a run, fresh or read from its folder."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter, ValidationError

from p4qos._errors import InputError
from p4qos._policy.budgets import PATH
from p4qos._promises.path import AS_ONE_PORT
from p4qos._results.schema import ClassFigures, Guarantee, Summary, venue_of
from p4qos._results.tables import LAYOUTS, Table, read_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EXIT_STATUS = {"pass": 0, "fail": 1, "invalid": 3}


class Results:
    """`summary` is summary.json, and `folder` is where the files are, if any were written."""

    def __init__(
        self, summary: Summary, folder: Path | None = None, tables: Mapping[str, Table] | None = None
    ) -> None:
        self.summary = summary
        self.folder = folder
        self._tables = dict(tables or {})

    def __repr__(self) -> str:
        return f"<Results of {self.summary['name']!r} on {venue_of(self.summary)}: {self.verdict}>"

    @property
    def verdict(self) -> str:
        """pass, fail or invalid."""
        return self.summary["verdict"]

    @property
    def classes(self) -> dict[str, ClassFigures]:
        """Each class's figures at the first bottleneck."""
        return self.summary["classes"]

    def guarantee(self, class_name: str, kind: str, port: str | None = None) -> Guarantee:
        """One verdict; at the first bottleneck, or at `path` for a path budget, unless `port` is given.

        Of a promise that changed in the run, it is the first that failed, or else the first.
        """
        usual = PATH if kind in AS_ONE_PORT else next(iter(self.summary["ports"]))
        key = (port or usual, class_name, kind)
        for guarantee in sorted(self.summary["guarantees"], key=lambda each: each["verdict"] != "fail"):
            if (guarantee["port"], guarantee["class"], guarantee["kind"]) == key:
                return guarantee
        raise KeyError(f"at {key[0]}, {class_name} has no guarantee of kind {kind}")

    def table(self, name: str) -> Table:
        """series, flows, packets, timeline or delays, as numpy columns. An empty field is NaN."""
        if name not in LAYOUTS:
            raise KeyError(f"there is no table {name}; there are {', '.join(LAYOUTS)}")
        if name not in self._tables:
            path = self.folder and self.folder / f"{name}.csv"
            if path is None or (name == "packets" and not path.exists()):
                raise InputError(f"the run kept no {name}", fix="run it with --packets, or packets=True")
            self._tables[name] = read_table(path, LAYOUTS[name])
        return self._tables[name]

    def plot(
        self,
        name: str,
        *,
        port: str | None = None,
        labels: Mapping[str, str] | None = None,
        title: str | None = None,
        xlabel: str | None = None,
        ylabel: str | None = None,
    ) -> Figure:
        """One of the report's plots, by the name that `--export` gives its file.

        `labels` gives other words for the entries of its legend.
        """
        from p4qos._results.charts import named_chart
        from p4qos._results.export import figure_of, renaming

        chart = named_chart(self, name, port, renaming(labels))
        chart = chart if title is None else replace(chart, title=title)
        return figure_of(chart, f"target: {venue_of(self.summary)}", xlabel, ylabel)


def read_results(path: str | os.PathLike[str]) -> Results:
    """Reads a run's folder, or the summary.json in it."""
    file = Path(path)
    if os.path.isdir(file):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
        file /= "summary.json"
    fix = "name the folder that `p4qos run` wrote, or its summary.json"
    try:
        document = json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=str(file), fix=fix) from None
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", None)
        cause = f"is not JSON: {getattr(error, 'msg', error)}"
        raise InputError(cause, file=str(file), line=line, fix=fix) from None
    if isinstance(document, dict) and document.get("format", 1) != 1:
        cause = f"has format {document['format']!r}, and this version reads format 1"
        raise InputError(cause, file=str(file), fix="upgrade p4qos")
    try:
        return Results(TypeAdapter(Summary).validate_python(document), file.parent)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(part) for part in first["loc"]) or "the top level"
        raise InputError(
            f"is not a run's summary: {where}: {first['msg']}", file=str(file), fix=fix
        ) from None
