"""Which columns a model can learn from, and what each of them holds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evenhand.data.categories import Categories, read_categories
from evenhand.data.cells import Cells, holds_numbers
from evenhand.data.columns import UNNAMED, roles
from evenhand.data.dates import find_day_first, look_like_dates, to_days
from evenhand.data.groups import without
from evenhand.data.numbers import Mark, marks_in, read_cells, to_numbers
from evenhand.data.options import Options
from evenhand.errors import InputError, listing
from evenhand.stats.predictions import Bools, Floats

_REMEDY = ", or name the column in --categorical or --drop"


@dataclass(frozen=True)
class Feature:
    """How one column becomes a model's input."""

    name: str
    #: "number", "date" or "category".
    kind: str
    categories: tuple[str, ...] = ()
    #: Whether the categories are numbers.
    numeric: bool = False
    unknown: tuple[str, ...] = ()
    mark: Mark = None
    day_first: bool | None = None
    #: The share of the training rows without a value.
    missing: float = 0.0

    def read(
        self, column: pd.Series, mark: Mark = None, remedy: str = ""
    ) -> Floats | pd.Categorical:
        column, mark = without(column, self.unknown), mark or self.mark
        if self.kind == "category":
            codes, names = Categories(self.categories, self.numeric).encode(column, mark)
            return pd.Categorical.from_codes(codes, names, validate=False)
        if self.kind == "date":
            return to_days(column, self.day_first, remedy)
        if column.dtype.kind == "m":
            return (column / pd.Timedelta(days=1)).to_numpy(np.float64, na_value=np.nan)
        numbers = to_numbers(column, mark, remedy)
        return np.where(np.isinf(numbers), np.nan, numbers)


@dataclass(frozen=True)
class FeatureSet:
    features: tuple[Feature, ...]
    #: Why each remaining column is of no use to a model.
    dropped: dict[str, str]


def choose_features(
    frame: pd.DataFrame,
    options: Options,
    marks: Mapping[str, Mark],
    is_test: Bools | None,
    rows_read: int,
) -> FeatureSet:
    """Type the columns that have no other role, by the training rows alone."""
    role_of = roles(options)
    allowed = (None, "sensitive") if options.use_sensitive else (None,)
    # A row that stands for several people repeats its values, so none of them is unique.
    repeats = options.count is not None and (to_numbers(frame[options.count], ".") > 1).any()
    names = [name for name in frame if role_of.get(name) in allowed and name not in options.drop]
    marks = marks_in(frame, names, marks, options.decimal)
    features, dropped = [], {}
    for name in names:
        whole = frame[name]
        column = whole if is_test is None else whole[~is_test]
        found = _type(column, options, marks.get(name), None if repeats else rows_read)
        if isinstance(found, str):
            dropped[name] = found
            continue
        features.append(found)
        if is_test is not None and found.kind == "category":
            codes, seen = Categories(found.categories, found.numeric).encode(whole[is_test], ".")
            check_shared(name, found.categories, [seen[i] for i in np.unique(codes) if i >= 0])
    return FeatureSet(tuple(features), dropped)


def check_shared(column: str, in_training: tuple[str, ...], in_test: list[str]) -> None:
    """A test set with none of the training values has another coding, not other people."""
    if len(in_test) > 1 and not {*in_test} & {*in_training}:
        raise InputError(
            f"Column {column!r} holds {listing(in_test, 6)} in the test rows, but "
            f"{listing(in_training, 6)} in the training rows: spell them alike."
        )


def _type(column: pd.Series, options: Options, mark: Mark, rows_read: int | None) -> Feature | str:
    """The feature in a column, or why it holds none."""
    name = str(column.name)
    unknown = options.unknown.get(name, ())
    known = without(column, unknown)
    declared = name in options.categorical or isinstance(column.dtype, pd.CategoricalDtype)
    if declared or (kind := _kind(known)) == "category":
        cells = Cells(known)
        filled = int((cells.codes >= 0).sum())
        if rows_read and name not in options.categorical and 2 < len(cells.values) > 0.9 * filled:
            return "its text differs in nearly every row, like a name"
        codes, categories = read_categories(cells, mark)
        feature = Feature(name, "category", categories.names, categories.numeric, unknown, mark)
        return _unless_empty(feature, np.where(codes < 0, np.nan, codes))
    is_written = kind == "date" and column.dtype.kind != "M"
    day_first = find_day_first(Cells(known)) if is_written else None
    feature = Feature(name, kind, unknown=unknown, mark=mark, day_first=day_first)
    numbers = np.asarray(feature.read(column, remedy=_REMEDY))
    if kind == "number" and rows_read and _counts_rows(name, numbers, rows_read):
        return "it only numbers the rows"
    return _unless_empty(feature, numbers)


def _kind(column: pd.Series) -> str:
    """What most of a column holds. The few cells that differ are then reported, not absorbed."""
    if holds_numbers(column) or column.dtype.kind == "m":
        return "number"
    if column.dtype.kind == "M":
        return "date"
    cells = Cells(column)
    numbers, words = read_cells(cells, ".")
    dates = look_like_dates(cells)
    for kind, these, others in (
        ("number", ~np.isnan(numbers), words),
        ("date", dates, words & ~dates),
    ):
        most_rows = cells.sizes[these].sum() > cells.sizes[others].sum()
        if most_rows or these.sum() > 10 * others.sum():
            return kind
    return "category"


def _unless_empty(feature: Feature, values: Floats) -> Feature | str:
    missing = np.isnan(values)
    if missing.all():
        return "it is empty"
    if (values == values[0]).all():
        return "it has the same value in every row"
    return replace(feature, missing=float(missing.mean()))


def _counts_rows(name: str, numbers: Floats, rows_read: int) -> bool:
    """Whether these are the numbers of the rows, in any order, or a saved index."""
    if len(numbers) < 2 or not (numbers == np.round(numbers)).all():
        return False
    low, high = numbers.min(), numbers.max()
    # In a short table, consecutive numbers that start elsewhere may well be ages or years.
    is_run = high - low < rows_read and ((low >= 0 and high <= rows_read) or rows_read >= 100)
    is_index = name.startswith(UNNAMED) or name in ("index", "level_0", "__index_level_0__")
    return (is_run or is_index) and len(pd.unique(numbers)) == len(numbers)
