import csv
import io
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from p4qos import InputError
from p4qos._figures import figure, nearly_all, with_margin
from p4qos._results.fast_csv import CsvSink
from p4qos._results.intervals import estimate, student_95
from p4qos._results.tables import Labels, read_table


def written(layout, columns):
    file = io.BytesIO()
    CsvSink(layout, file).append(columns)
    return file.getvalue()


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.integers(-(10**15), 10**15), max_size=8), st.sampled_from([0, 3, 6, 9]))
def test_numbers_are_written_as_python_would(integers, places):
    values = np.array(integers, dtype=np.float64) / 10**places
    lines = written({"a": places, "b": places}, {"a": values, "b": values[::-1]}).decode().splitlines()
    assert lines[1:] == [f"{a:.{places}f},{b:.{places}f}" for a, b in zip(values, values[::-1], strict=True)]


def test_what_is_missing_is_empty_and_what_is_unlimited_is_inf():
    columns = {"n": np.array([0, 1000, 7], dtype=np.uint32), "x": np.array([math.nan, math.inf, -1e-9])}
    assert written({"n": 0, "x": 3}, columns) == b"n,x\n0,\n1000,inf\n7,0.000\n"


def test_names_stay_text_and_read_back_unchanged(tmp_path):
    names = ['a,"b"', "=1+1", "@x", "-2", "'=q", "it's", "голос", "two\nlines", "007"]
    layout = {"name": None, "x": 0}
    content = written(layout, {"name": Labels(np.arange(9), names), "x": np.arange(9)})
    cells = [row[0] for row in csv.reader(io.StringIO(content.decode()))]
    assert cells[1:5] == ['a,"b"', "'=1+1", "'@x", "'-2"]
    (tmp_path / "t.csv").write_bytes(content)
    assert read_table(tmp_path / "t.csv", layout)["name"].tolist() == names


def test_a_table_saved_again_by_a_spreadsheet_is_read(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"\xef\xbb\xbfx,mine,name\r\n1.5E-3,,a\r\n\r\n")
    table = read_table(tmp_path / "t.csv", {"name": None, "x": 9})
    assert (table["name"].tolist(), table["x"].tolist()) == (["a"], [0.0015])


@pytest.mark.parametrize("content", [b"", b"name\na\n", b"name,x\na\n", b"name,x\na,one\n", b"\xff\xfe"])
def test_a_damaged_table_is_refused(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=r"t\.csv: is damaged"):
        read_table(tmp_path / "t.csv", {"name": None, "x": 0})


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.008, "s", "8 ms"),
        (0.0, "s", "0 s"),
        (19_960_000, "bps", "20 Mbit/s"),
        (1.0, "share", "100 %"),
        (1.984, "factor", "1.98×"),
        (None, "s", "n/a"),
    ],
)
def test_figures_for_people(value, unit, text):
    assert figure(value, unit) == text


def test_nearly_all_never_reads_as_all_or_as_the_limit():
    assert [nearly_all(share) for share in (0.999996, 0.99896, 0.999)] == ["99.9996 %", "99.896 %", "99.9 %"]


def test_a_margin_is_in_the_unit_of_its_mean():
    assert with_margin(7.02e6, 35e3, "bps") == "7.02 ± 0.035 Mbit/s"


@pytest.mark.parametrize(("freedom", "t"), [(1, 12.706), (2, 4.303), (4, 2.776), (29, 2.045), (1000, 1.962)])
def test_students_t_matches_the_tables(freedom, t):
    assert student_95(freedom) == pytest.approx(t, abs=0.001)


def test_an_interval_leaves_out_missing_values_and_needs_two():
    assert estimate([1, None, 2, 3]) == (3, 2, pytest.approx(4.303 / math.sqrt(3), abs=0.001))
    assert estimate([5, None]) == (1, 5, None)
