"""How numbers and users' text are written, the same in every view."""

import math
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from evenhand.stats.formulas import Rate
from evenhand.stats.metrics import METRICS, Favorable

Row = dict[str, Any]
Format = Callable[[Any], str]
UNDEFINED = "undefined"
ERRORS = {
    "missing": "missing values",
    "typo": "typos",
    "swap": "swapped categories",
    "noise": "added noise",
    "outlier": "outliers",
    "unit": "wrong units",
    "mixed": "mixed errors",
    "custom": "your own errors",
}
_REORDERING = {*map(chr, (*range(0x202A, 0x202F), *range(0x2066, 0x206A), 0xFFFE, 0xFFFF))}


def visible(text: object) -> str:
    """Text on one line, with what would steer a terminal or reorder a line spelled out."""
    if (text := str(text)).isprintable():
        return text
    return "".join(
        ascii(c)[1:-1]
        if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or c in _REORDERING
        else c
        for c in text
    )


def quoted(name: object) -> str:
    return f"“{name}”"


def joined(names: Iterable[str], limit: int = 4) -> str:
    """As in a sentence: "a, b and c", or "a, b and 7 more"."""
    parts = list(names)
    if len(parts) > limit:
        parts = [*parts[: limit - 1], f"{len(parts) - limit + 1:,} more"]
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def counted(number: float, noun: str) -> str:
    return f"{count(number)} {noun}{'s' * (number != 1)}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].removesuffix(".") + "."


def count(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:,.0f}"


def decimal(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:z.3f}"


def signed(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:+z.3f}".replace("+0.000", "0.000")


def percent(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    # Rounding must not turn a few people into nobody.
    return "<0.1%" if 1e-9 < value < 0.0005 else f"{value:z.1%}"


def change(value: float | None) -> str:
    """A difference between shares, in percentage points."""
    return UNDEFINED if value is None else f"{100 * value:+z.1f}".replace("+0.0", "0.0")


def points(value: float) -> str:
    return f"{100 * abs(value):.1f} points"


def rounded(value: float | None) -> str:
    """Three significant digits, without an exponent."""
    if value is None:
        return UNDEFINED
    digits = max(2 - math.floor(math.log10(abs(value))), 0) if value else 0
    text = f"{value:,.{digits}f}"
    return text.rstrip("0").rstrip(".") if digits else text


def _scaled(*units: tuple[float, str]) -> Format:
    def write(value: float | None) -> str:
        if value is None:
            return UNDEFINED
        size, unit = next((pair for pair in units if value >= pair[0] * 0.9995), units[-1])
        return f"{rounded(value / size)} {unit}" if value else "0"

    return write


seconds = _scaled((1, "s"), (1e-3, "ms"))
energy = _scaled((1, "kWh"), (1e-3, "Wh"), (1e-6, "mWh"))
grams = _scaled((1e3, "kg"), (1, "g"), (1e-3, "mg"))


def format_of(metric: str) -> Format:
    """Shares of people are percentages; scores, gaps and ratios are decimals, as in a rule."""
    is_share = isinstance(METRICS[metric].formula, Rate | Favorable) and metric != "f1"
    return percent if is_share else decimal


def part(row: Row, name: str) -> Row:
    """The figure in the columns ``name``, ``name_low`` and ``name_high``."""
    return {"value": row.get(name)} | {end: row.get(f"{name}_{end}") for end in ("low", "high")}


def span(figure: Row, write: Format) -> str:
    if None in (figure["value"], figure["low"], figure["high"]):
        return ""
    return f"{write(figure['low'])} to {write(figure['high'])}"


def with_span(figure: Row, write: Format) -> str:
    interval = span(figure, write)
    return write(figure["value"]) + (interval and f" ({interval})")
