"""Draws panels with Matplotlib.

The layout is fixed, and grid lines and numbers are plain artists: tick objects and automatic
layout would take most of the time. Lengths are points from a panel's top left corner.
"""

import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D

from evenhand.report.plots.axis import Axis
from evenhand.report.plots.lettering import SIZE, Box, placed, shortened, width, wrapped
from evenhand.report.plots.panels import GRAY, INK, Chart, Dots, Panel, Series
from evenhand.report.wording import visible

WIDTH, _GUTTER, _LINE, _CHART_HEIGHT = 360.0, 24.0, 13.0, 220.0
_GRID, _SOFT = "#e3e6eb", "#525c6b"
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "evenhand"}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


@contextmanager
def own_style() -> Iterator[None]:
    """Matplotlib's defaults, whatever the user has set; their settings return afterwards."""
    usual: Any = matplotlib.rcParamsDefault
    current = dict.items(matplotlib.rcParams)
    changed: Any = {
        k: usual[k] for k, v in current if k not in ("backend", "interactive") and v != usual[k]
    }
    with matplotlib.rc_context(changed | _STYLE), warnings.catch_warnings():
        # Text stays text, so the viewer's fonts supply these.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class Plot(Figure):
    """A figure that shows itself in a notebook, and keeps its text as text in SVG files."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            super().savefig(*arguments, **options)

    def _repr_svg_(self) -> str:
        with own_style():
            return _svg(self)


def figure_of(panels: Sequence[Panel]) -> Plot:
    """Call this inside ``own_style``."""
    figure, columns = Plot(), min(2, len(panels))
    to_figure, boxes, top, bottom = Affine2D(), [], 0.0, 0.0
    for index, panel in enumerate(panels):
        if index and index % columns == 0:
            top = bottom + _GUTTER
        sheet = _Sheet(figure, to_figure, index % columns * (WIDTH + _GUTTER), top)
        height = sheet.dots(panel) if isinstance(panel, Dots) else sheet.chart(panel)
        bottom = max(bottom, top + height)
        boxes.append(sheet)
    # Only now is the figure's height known.
    wide = columns * (WIDTH + _GUTTER) - _GUTTER
    figure.set_size_inches(wide / 72, bottom / 72)
    to_figure.scale(1 / wide, -1 / bottom).translate(0, 1)
    for sheet in boxes:
        corners = to_figure.transform(np.reshape(sheet.box, (2, 2)) + sheet.origin)
        (left, upper), (right, lower) = corners
        sheet.axes.set_position((left, lower, right - left, upper - lower))
    return figure


def inline_svg(panel: Panel, name: str) -> str:
    """One panel for a page: no prolog, size or fonts of its own, and ids that start with a name."""
    svg = _svg(figure_of([panel]))
    svg = re.sub(r"<style.*?</style>|(?<=>)\s*\n\s*(?=<)", "", svg[svg.index("<svg") :])

    def tidy(tag: re.Match[str]) -> str:
        own = re.sub(r'(?<=^<g) id="[^"]*"|; font-family: [^;"]*| \w+="[\d.]+pt"', "", tag[0])
        own = re.sub(r'( id="|href="#|url\(#)', rf"\1{name}-", " ".join(own.split()))
        return re.sub(r"(\.\d\d)\d+", r"\1", own)

    # Users' text lies between the tags, and is left alone.
    return re.sub(r"<[^>]+>", tidy, svg)


def _svg(figure: Figure) -> str:
    out = io.StringIO()
    FigureCanvasSVG(figure).print_svg(out, metadata=_NO_METADATA)
    return out.getvalue()


class _Sheet:
    """One panel's place in a figure."""

    box: Box

    def __init__(self, figure: Figure, to_figure: Affine2D, left: float, top: float) -> None:
        self.figure, self.origin = figure, np.array([left, top])
        self.points = Affine2D().translate(left, top) + to_figure + figure.transFigure
        self.axes: Axes = figure.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()

    def text(self, x: float, y: float, text: str, align: str = "left", **style: Any) -> None:
        """``y`` is the middle of the line."""
        own: dict[str, Any] = {"size": SIZE, "color": INK, "ha": align} | style
        baseline = y + 0.35 * own["size"]
        self.figure.text(x, baseline, text, transform=self.points, parse_math=False, **own)

    def strokes(self, segments: Sequence[Box], is_data: bool = True, **style: Any) -> None:
        """Many straight lines as one artist."""
        if segments:
            x = [v for x0, _, x1, _ in segments for v in (x0, x1, math.nan)]
            y = [v for _, y0, _, y1 in segments for v in (y0, y1, math.nan)]
            self.line(x, y, is_data, solid_capstyle="butt", **style)

    def line(self, x: Any, y: Any, is_data: bool = True, **style: Any) -> None:
        if is_data:
            self.axes.add_line(Line2D(x, y, **style))
        else:
            self.figure.add_artist(Line2D(x, y, transform=self.points, **style))

    def heading(self, title: str) -> float:
        lines = wrapped(visible(title), WIDTH * 0.82, 2)
        for index, line in enumerate(lines):
            self.text(0, 8 + 15 * index, line, size=SIZE + 1, weight="bold")
        return 15.0 * len(lines) + 9

    def frame(self, x: Axis, top: float, bottom: float, y_limits: tuple[float, float]) -> float:
        """Set the axes, with the grid, numbers, guide and label of x. Returns the lower edge."""
        self.box = (x.start, top, x.end, bottom)
        if x.is_log:
            self.axes.set_xscale("log")
        self.axes.set(xlim=x.limits, ylim=y_limits)
        ticks = next(
            (t for most in (6, 5, 4, 3) if x.has_room(t := x.ticks(most))), None
        ) or x.ticks(2)
        grid = [(value, y_limits[0], value, y_limits[1]) for value, _ in ticks]
        self.strokes(grid, color=_GRID, lw=0.8, zorder=0)
        for value, text in ticks:
            if x.place(value) + width(text, SIZE - 1) / 2 <= WIDTH:
                self.text(x.place(value), bottom + 9, text, "center", size=SIZE - 1, color=_SOFT)
        below = [x.scale.label]
        if x.scale.guide:
            at, meaning = x.scale.guide
            self.line([at, at], y_limits, color=_SOFT, lw=1, ls=(0, (3, 3)), zorder=1)
            below.append(meaning and f"Dashed: {meaning}")
        bottom += 18
        for line in filter(None, below):
            line = shortened(visible(line), WIDTH)
            middle = min((x.start + x.end) / 2, WIDTH - width(line) / 2)
            self.text(middle, bottom + 7, line, "center", size=SIZE - 0.5, color=_SOFT)
            bottom += _LINE + 1
        return bottom + 2

    def dots(self, panel: Dots) -> float:
        top = y = self.heading(panel.title)
        lines = [dot for dot in panel.dots if dot.figure is not None]
        figures = [dot.figure or {} for dot in lines]
        room = min(max(width(visible(dot.label)) for dot in panel.dots), 144)
        texts = [panel.x.write(figure["value"]) if figure else "–" for figure in figures]
        values = [f.get(key) for f in figures for key in ("value", "low", "high")]
        x = Axis(panel.x, values, room + 10, WIDTH - max(map(width, texts)) - 10)
        marks: dict[str, list[tuple[Any, ...]]] = {}
        remaining = iter(texts)
        for dot in panel.dots:
            if dot.figure is None:
                y += 5 * (y > top)
                backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
                label = shortened(visible(dot.label), WIDTH * 0.85)
                style: dict[str, Any] = {"bbox": backing} if width(label) > room * 0.85 else {}
                self.text(0, y + 8, label, weight="bold", color=_SOFT, **style)
                y += 17
                continue
            label_lines = wrapped(visible(dot.label), room)
            for index, line in enumerate(label_lines):
                self.text(0, y + 9 + 12 * index, line)
            middle, y = y + 3 + 6 * len(label_lines), y + 6 + 12 * len(label_lines)
            is_known = dot.figure.get("value") is not None
            self.text(WIDTH - 1, middle, next(remaining), "right", color=INK if is_known else _SOFT)
            if is_known:
                own = (middle, *(dot.figure[key] for key in ("value", "low", "high")))
                marks.setdefault(dot.color, []).append(own)
        bottom = self.frame(x, top, y, (y, top))
        for color, found in marks.items():
            spans = [(low, at, high, at) for at, _, low, high in found if None not in (low, high)]
            self.strokes(spans, color=color, lw=2, alpha=0.55)
            places, values = [mark[0] for mark in found], [mark[1] for mark in found]
            self.line(values, places, color=color, ls="", marker="o", ms=6.5, mew=0, zorder=3)
        return bottom

    def chart(self, panel: Chart) -> float:
        top = self.legend(panel.series, self.heading(panel.title))
        self.text(
            0, top + 4, shortened(visible(panel.y.label), WIDTH), size=SIZE - 0.5, color=_SOFT
        )
        top += 16
        every = [point for series in panel.series for point in series.points]
        y = Axis(panel.y, [v for p in every for v in (p.y, *p.y_span)], top + _CHART_HEIGHT, top)
        ticks = y.ticks(6)
        left = max((width(text, SIZE - 1) for _, text in ticks), default=0) + 6
        x = Axis(panel.x, [v for p in every for v in (p.x, *p.x_span)], left, WIDTH - 12)
        if y.is_log:
            self.axes.set_yscale("log")
        bottom = self.frame(x, top, y.start, y.limits)
        start, end = x.limits
        self.strokes([(start, v, end, v) for v, _ in ticks], color=_GRID, lw=0.8, zorder=0)
        for value, text in ticks:
            self.text(left - 5, y.place(value), text, "right", size=SIZE - 1, color=_SOFT)
        for series in panel.series:
            self.series(series)
        places = [(x.place(p.x), y.place(p.y), p.label) for p in every]
        joined = [s.points for s in panel.series if s.style == "line"]
        paths = [[(x.place(p.x), y.place(p.y)) for p in points] for points in joined]
        leaders = []
        for text, at, middle, align, leader in placed(places, paths, self.box):
            self.text(at, middle, text, align, size=SIZE - 1)
            leaders.append(leader)
        self.strokes(leaders, False, color=GRAY, lw=0.6)
        return bottom

    def series(self, series: Series) -> None:
        points, color = series.points, series.look.color
        x, y = [p.x for p in points], [p.y for p in points]
        self.line(x, y, zorder=3, **_line_style(series))
        if series.style == "band":
            low, high = np.array([p.y_span for p in points], float).T
            self.axes.fill_between(x, low, high, color=color, alpha=0.2, lw=0)
            return
        bars = [(p.x, p.y_span[0], p.x, p.y_span[1]) for p in points]
        bars += [(p.x_span[0], p.y, p.x_span[1], p.y) for p in points]
        self.strokes([bar for bar in bars if None not in bar], color=color, lw=1, alpha=0.3)

    def legend(self, series: list[Series], y: float) -> float:
        x, named = 0.0, [each for each in series if each.label and each.points]
        for each in named:
            label = shortened(visible(each.label), WIDTH - 30)
            if x + 22 + width(label, SIZE - 1) > WIDTH:
                x, y = 0.0, y + _LINE + 2
            style = _line_style(each) | {"markevery": [1]}
            self.line([x + 1, x + 9, x + 17], [y + 3] * 3, False, **style)
            self.text(x + 22, y + 3, label, size=SIZE - 1)
            x += 32 + width(label, SIZE - 1)
        return y + (_LINE + 5) * bool(named)


def _line_style(series: Series) -> dict[str, Any]:
    marker = {"marker": series.look.marker, "mew": 0}
    styles: dict[str, dict[str, Any]] = {
        "band": {"lw": 1.8},
        "line": {"lw": 1.4, "ms": 5} | marker,
        "marks": {"ls": "", "ms": 7} | marker,
        "guide": {"lw": 1, "ls": (0, (3, 3))},
    }
    return styles[series.style] | {"color": series.look.color}
