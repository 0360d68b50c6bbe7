"""What a plot shows, as plain data. ``canvas`` draws it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from evenhand.report.facts import Facts
from evenhand.report.wording import Format, Row, decimal

INK, GRAY = "#1c2430", "#7b8492"
#: From the palettes of Okabe and Ito and of Tol, which color-blind readers can tell apart.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#332288", "#56b4e9", "#882255")
MARKERS = "osD^vPX"


@dataclass(frozen=True)
class Look:
    color: str = COLORS[0]
    marker: str = "o"

    @classmethod
    def at(cls, place: int) -> "Look":
        """The two cycles differ in length, so a look returns only after 56 places."""
        return cls(COLORS[place % len(COLORS)], MARKERS[place % len(MARKERS)])

    @classmethod
    def of(cls, facts: Facts, attribute: str, group: str) -> "Look":
        return cls.at(facts.places[attribute, group])


PLAIN, MUTED = Look(INK), Look(GRAY)


@dataclass(frozen=True)
class Scale:
    #: How a value is written.
    write: Format = decimal
    label: str = ""
    #: Values that the axis must reach, whatever the data.
    include: Sequence[float] = ()
    is_log: bool = False
    #: A dashed line at this value, and what it stands for.
    guide: tuple[float, str] | None = None


@dataclass(frozen=True)
class Dot:
    label: str
    #: Has ``value``, ``low`` and ``high``. None makes the line a heading.
    figure: Row | None = None
    color: str = COLORS[0]


@dataclass(frozen=True)
class Dots:
    """One line per figure: its name, its interval and its value."""

    title: str
    dots: list[Dot]
    x: Scale = Scale()


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    x_span: tuple[Any, Any] = (None, None)
    y_span: tuple[Any, Any] = (None, None)
    #: Written beside it, if there is room.
    label: str = ""


@dataclass(frozen=True)
class Series:
    #: For the legend; empty for none.
    label: str
    points: list[Point]
    look: Look = Look()
    #: "band": a curve in its interval; "line": joined markers; "marks": markers; "guide": dashes.
    style: str = "line"


@dataclass(frozen=True)
class Chart:
    title: str
    x: Scale
    y: Scale
    series: list[Series] = field(default_factory=list)


Panel = Dots | Chart


def points_of(rows: list[Row], x: str, y: str = "value") -> list[Point]:
    """The defined rows, with ``low`` and ``high`` as the interval of y."""
    return [
        Point(row[x], row[y], y_span=(row["low"], row["high"]))
        for row in rows
        if row[x] is not None and row[y] is not None
    ]


def has_content(panel: Panel) -> bool:
    if isinstance(panel, Dots):
        return any(dot.figure and dot.figure["value"] is not None for dot in panel.dots)
    return any(series.points and series.style != "guide" for series in panel.series)
