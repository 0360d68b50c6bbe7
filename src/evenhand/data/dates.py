"""Dates as days since 1970, from date types or from text."""

import numpy as np
import pandas as pd

from evenhand.data.cells import Cells, matching
from evenhand.data.numbers import read_cells, stray_word
from evenhand.errors import InputError
from evenhand.stats.predictions import Bools, Floats

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(,?[ t]\d{1,2}:\d\d.*)?"
_DAY_AND_MONTH = r"(\d{1,2})([-/.])(\d{1,2})[-/.]\d{2,4}"
_DATE = (
    rf"(\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|{_DAY_AND_MONTH}"
    rf"|\d{{1,2}}[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d{{1,2}},? \d{{4}}){_TIME}"
)


def look_like_dates(cells: Cells) -> Bools:
    return matching(cells.texts, _DATE)


def _day_and_month(cells: Cells) -> pd.DataFrame:
    """The first two numbers of each date such as 01/02/2024, and the sign between them."""
    either_way = np.flatnonzero(matching(cells.texts, _DAY_AND_MONTH + _TIME))
    texts = pd.Series(cells.texts.take(either_way).to_pylist(), either_way, object)
    parts = texts.str.extract(_DAY_AND_MONTH).set_axis(["first", "sign", "second"], axis=1)
    return parts.astype({"first": int, "second": int})


def find_day_first(cells: Cells) -> bool | None:
    """Whether the day comes before the month; None when the column doesn't show it."""
    parts = _day_and_month(cells)
    if (parts["second"] > 12).any():
        return False
    return True if ((parts["first"] > 12) | (parts["sign"] == ".")).any() else None


def to_days(column: pd.Series, day_first: bool | None, remedy: str = "") -> Floats:
    """A column that must hold dates. A word in it, or a date with two readings, is an error."""
    if column.dtype.kind == "M":
        return _days(column)
    cells = Cells(column)
    parts = _day_and_month(cells)
    if day_first is None:
        unclear = (parts["first"] != parts["second"]) & (parts[["first", "second"]] <= 12).all(
            axis=1
        )
    else:
        unclear = parts["second" if day_first else "first"] > 12
    if unclear.any():
        raise InputError(
            f"Column {cells.name!r} doesn't show whether the day or the month comes first in "
            f"{cells.texts[unclear.idxmax()].as_py()!r}: write its dates as 2024-12-31{remedy}."
        )
    texts = pd.Series(cells.texts.to_pylist(), dtype=object).where(look_like_dates(cells))
    # Read together, pandas 2 gives a time with no zone the zone of the one before it.
    zoned = matching(cells.texts, r".*:.*[-+z].*")
    days = np.fmin(*(_days(texts.where(part), format="ISO8601") for part in (zoned, ~zoned)))
    rest = np.isnan(days)
    days[rest] = _days(texts[rest], format="mixed", dayfirst=bool(day_first))
    numbers, words = read_cells(cells, ".")
    stray = np.isnan(days) & (words | ~np.isnan(numbers))
    if stray.any():
        raise stray_word(cells, stray, "dates", remedy)
    return cells.spread(days, np.nan)


def _days(values: pd.Series, **how: object) -> Floats:
    moments = pd.DatetimeIndex(pd.to_datetime(values, utc=True, errors="coerce", **how))
    since = moments.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
    return since / np.timedelta64(1, "D")
