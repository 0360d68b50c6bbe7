"""Reading a feature as numbers or categories, and writing repairs back in its own dtype."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from evenhand.data.text import text_of
from evenhand.mitigation.inputs import commonest_first, factorize, recode
from evenhand.models.encoding import time_origin
from evenhand.stats.predictions import Floats, Ints


def with_numbers(column: pd.Series, numbers: Floats) -> pd.Series:
    """``numbers`` in the place of ``column``, rounded if its dtype holds only whole ones."""
    if column.dtype.kind in "iumM":
        numbers = np.floor(numbers + 0.5)
    new = pd.Series(numbers, column.index)
    if column.dtype.kind in "mM":
        new = time_origin(column) + pd.to_timedelta(new, unit="s")
    elif column.dtype.kind not in "iufO" or isinstance(column.dtype, pd.CategoricalDtype):
        return new
    return new.astype(column.dtype)


def find_categories(column: pd.Series, weight: Floats) -> list[Any]:
    """The column's values, commonest first, as plain Python objects that can be saved."""
    codes, values = factorize(column)
    names = [text_of(value) for value in values]
    plain = {
        n: v if type(v) in (int, float, bool) else n for n, v in zip(names, values, strict=True)
    }
    return [plain[name] for name in commonest_first(codes, names, weight)]


def to_codes(column: pd.Series, categories: Sequence[Any]) -> Ints:
    """Positions in ``categories``. Missing comes next after them, and an unseen value is -1."""
    codes, values = factorize(column)
    known = recode(codes, map(text_of, values), [text_of(value) for value in categories])
    return np.where(codes < 0, len(categories), known)


def with_codes(column: pd.Series, categories: Sequence[Any], rows: Ints, codes: Ints) -> pd.Series:
    """``column`` with these rows changed to the values that ``to_codes`` numbers so."""
    if not len(rows):
        return column
    if isinstance(column.dtype, pd.CategoricalDtype):
        own = {text_of(value): value for value in column.array.categories.tolist()}
        categories = [own.get(text_of(value), value) for value in categories]
        column = column.cat.add_categories([c for c in categories if text_of(c) not in own])
    elif column.isna().all() or (column.dtype == bool and codes.max() == len(categories)):
        column = column.astype(object)  # this batch's dtype can't hold all that training saw
    cells = column.array.copy()
    cells[rows] = pd.array(categories, column.dtype).take(
        np.where(codes < len(categories), codes, -1), allow_fill=True
    )
    return pd.Series(cells, column.index, column.dtype)


def replaced(table: pd.DataFrame, columns: dict[Any, pd.Series]) -> pd.DataFrame:
    """A copy of the table with these columns in the place of its own."""
    table = table.copy(deep=False)
    for name, column in columns.items():
        table[name] = column
    return table
