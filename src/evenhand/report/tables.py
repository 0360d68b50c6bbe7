"""Tables of formatted text, which the page, the terminal and Markdown all show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from evenhand.report.wording import Format, Row, format_of, span
from evenhand.stats.metrics import METRICS

#: No table on a page is longer; the files beside it hold the rest.
MOST_ROWS = 300
_FOLDED_FROM = 26


@dataclass(frozen=True)
class Cell:
    text: str
    #: Smaller, beside the text: an interval, or a remark.
    detail: str = ""
    #: "good", "bad", "unsure" or none. The words always say the same.
    tone: str = ""
    is_number: bool = False

    def __str__(self) -> str:
        return self.text + (self.detail and f" ({self.detail})")


Line = Sequence[Cell | str]


@dataclass
class Table:
    caption: str
    header: Sequence[str]
    #: A line of one cell is a heading over those that follow.
    lines: Sequence[Line]
    note: str = ""
    #: The metrics to explain under it.
    metrics: Sequence[str] = ()
    folded: bool = False
    rows: list[list[Cell]] = field(init=False)

    def __post_init__(self) -> None:
        kept = self.lines[:MOST_ROWS]
        self.rows = [[c if isinstance(c, Cell) else Cell(c) for c in line] for line in kept]
        self.folded = self.folded or len(kept) >= _FOLDED_FROM
        if len(kept) < len(self.lines):
            self.note += f" The first {MOST_ROWS} of {len(self.lines):,} rows; report.json has all."

    @property
    def numeric(self) -> list[bool]:
        full = [row for row in self.rows if len(row) > 1]
        return [any(row[i].is_number for row in full) for i in range(len(self.header))]

    @property
    def glossary(self) -> list[tuple[str, str]]:
        return [(METRICS[name].title, METRICS[name].meaning) for name in self.metrics]


def number(text: str) -> Cell:
    return Cell(text, is_number=True)


def figure(found: Row, write: Format | None = None) -> Cell:
    """A value over its interval. One that was not measured is a dash."""
    if not found:
        return number("–")
    write = write or format_of(found["metric"])
    interval = span(found, write) if found["low"] != found["high"] else ""
    return Cell(write(found["value"]), interval, is_number=True)


def titles(metrics: Iterable[str]) -> list[str]:
    return [METRICS[name].title for name in metrics]


def outcome(verdict: str) -> Cell:
    return Cell(verdict, tone={"pass": "good", "fail": "bad"}.get(verdict, "unsure"))
