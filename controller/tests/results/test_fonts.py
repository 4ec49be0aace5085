"""A name in any script is drawn in an exported plot, or a warning names the font that it needs."""

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from p4qos._results.charts import Axis, Chart, Line
from p4qos._results.export import export


@pytest.fixture
def installed(monkeypatch):
    """The machine's fonts, which start as none."""
    paths = []
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    return paths


def exported(folder, name, suffix="png"):
    line = Line(name, 0, np.arange(3.0), np.arange(3.0))
    chart, warnings = Chart("plot", "Plot", Axis("Time", "s"), Axis("Wait", "s"), [line]), []
    (path,) = export([chart], folder / "plots", [suffix], "target: sim", warnings.append)
    return path.read_bytes(), warnings


def write_font(path, character):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 800))
    pen.lineTo((800, 0))
    pen.closePath()
    builder, glyphs = FontBuilder(1000), dict.fromkeys((".notdef", "triangle"), pen.glyph())
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(character): "triangle"})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (900, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Triangle", "styleName": "Regular", "psName": "Triangle"})
    builder.setupOS2(usWeightClass=400)
    builder.setupPost()
    builder.save(path)
    return str(path)


@pytest.mark.parametrize(
    ("name", "font"),
    [
        ("视频", "Noto Sans CJK"),
        ("음성", "Noto Sans CJK"),
        ("आवाज़", "Noto Sans Devanagari"),
        ("เสียง", "Noto Sans Thai"),
    ],
)
def test_a_warning_names_the_missing_font(installed, tmp_path, name, font):
    (warning,) = exported(tmp_path, name)[1]
    assert font in warning and name[0] in warning


def test_the_default_font_and_svg_need_no_warning(installed, tmp_path):
    assert exported(tmp_path, "Голос φωνή é")[1] == exported(tmp_path, "视频", "svg")[1] == []


def test_a_font_is_used_as_soon_as_it_is_installed(installed, tmp_path):
    boxes, _ = exported(tmp_path, "视")
    (tmp_path / "damaged.ttf").write_bytes(b"no font")
    installed += [str(tmp_path / "damaged.ttf"), write_font(tmp_path / "triangle.ttf", "视")]
    drawn, warnings = exported(tmp_path, "视")
    assert (warnings, drawn != boxes) == ([], True)
    assert b"Triangle" in exported(tmp_path, "视", "pdf")[0]
