"""Sensitive columns as groups: bands, pooled values, references and intersections."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from evenhand.data.categories import Categories, read_categories, rows_holding
from evenhand.data.cells import Cells, as_texts, holds_numbers, recode
from evenhand.data.numbers import Mark, parse, read_cells, to_numbers
from evenhand.data.options import Options
from evenhand.data.text import key, text_of
from evenhand.errors import InputError, listing, unknown_name
from evenhand.stats.predictions import MISSING, Floats, Grouping, Ints

MAX_GROUPS = 500
MAX_COMBINATIONS = 2_000
_FEW_GROUPS = 20


@dataclass(frozen=True)
class GroupRule:
    """How a column's values become groups, in the rows at hand and in new ones."""

    #: The values that are groups under their own name; with ``edges``, the bands.
    names: tuple[str, ...]
    numeric: bool = False
    #: Where bands are cut. Each band includes its lower edge.
    edges: tuple[float, ...] = ()
    #: The name of the group that pools every other value.
    pool: str | None = None
    unknown: tuple[str, ...] = ()
    mark: Mark = None

    def encode(self, column: pd.Series, mark: Mark = None) -> tuple[Ints, list[str]]:
        """A code per row, -1 where missing, and the name of each code."""
        column = without(column, self.unknown)
        if self.edges:
            numbers = to_numbers(column, mark or self.mark)
            bands = np.searchsorted(self.edges, numbers, side="right")
            bands[np.isnan(numbers)] = -1
            return recode(bands, range(len(self.names))), list(self.names)
        codes, names = Categories(self.names, self.numeric).encode(column, mark or self.mark)
        if self.pool is None:
            return codes, names
        pooled = np.minimum(np.arange(len(names)), len(self.names))
        return recode(codes, pooled), [*self.names, self.pool]


def without(column: pd.Series, unknown: Sequence[str]) -> pd.Series:
    """The column with the given values missing."""
    if not unknown:
        return column
    rows = rows_holding(column, unknown)
    return column.astype(object).mask(rows) if column.dtype == bool else column.mask(rows)


def read_groups(
    column: pd.Series, options: Options, mark: Mark = None
) -> tuple[GroupRule, Ints, list[str]]:
    """The rule for a column, with the codes and names that it gives these rows."""
    name = str(column.name)
    unknown, spec = options.unknown.get(name, ()), options.regroup.get(name, ())
    known = without(column, unknown)
    edges = () if name in options.categorical else _edges(known, spec)
    if edges:
        rule = GroupRule(_band_names(edges), True, edges, None, unknown, mark)
        return rule, *rule.encode(column)
    cells = Cells(known)
    if not spec:  # refuse before spending time on names; no group has this many spellings
        _check_size(name, len(cells.values), 20 * MAX_GROUPS)
    codes, categories = read_categories(cells, mark)
    if not spec:
        rule = GroupRule(categories.names, categories.numeric, (), None, unknown, mark)
        return rule, codes, list(rule.names)
    kept = _kept(name, categories, spec)
    pool = "all others" if "other" in map(key, kept) else "other"
    rule = GroupRule(kept, categories.numeric, (), pool, unknown, mark)
    return rule, *rule.encode(column)


def _edges(column: pd.Series, spec: Sequence[str]) -> tuple[float, ...]:
    """The cuts that ``spec`` asks for; none when it names values of a text column."""
    parts = [part.strip() for item in spec for part in item.split(",")]
    if not parts:
        return ()
    edges = parse(as_texts(parts), ".", "")
    if not holds_numbers(column):
        cells = Cells(column)
        numbers, words = read_cells(cells, ".")
        if np.isnan(edges).any() or words.sum() > np.isfinite(numbers).sum():
            return ()
    # In "25,000" the comma would cut at 25 and at 0, and in "10,500" at 10 and at 500.
    padded = any(re.match(r"0\d", part) for part in parts)
    if padded or not np.isfinite(edges).all() or (np.diff(edges) <= 0).any():
        raise InputError(
            f"--regroup can't cut the numbers of {column.name!r} at {listing(parts)}: give rising "
            f"numbers without thousands separators, such as {column.name}=25,60."
        )
    return tuple(edges.tolist())


def _band_names(edges: Sequence[float]) -> tuple[str, ...]:
    cuts = [text_of(edge) for edge in edges]
    between = [f"{low} to under {high}" for low, high in pairwise(cuts)]
    return (f"under {cuts[0]}", *between, f"{cuts[-1]} and over")


def _kept(column: str, categories: Categories, spec: Sequence[str]) -> tuple[str, ...]:
    kept = set()
    for item in spec:
        is_one_name = not categories.numeric and categories.find(item) is not None
        for value in [item] if is_one_name else item.split(","):
            position = categories.find(value)
            if position is None:
                raise unknown_name("value", value, categories.names, f"in column {column!r}")
            kept.add(position)
    return tuple(categories.names[position] for position in sorted(kept))


def _check_size(column: str, groups: int, limit: int = MAX_GROUPS) -> None:
    if groups > limit:
        raise InputError(
            f"Column {column!r} has {groups:,} different values, past the limit of {MAX_GROUPS} "
            f"groups: cut numbers into bands with --regroup {column}=LOW,HIGH, or keep a few "
            f"values with --regroup {column}=A,B."
        )


def _sizes(codes: Ints, groups: int, count: Ints | Floats | None) -> Ints:
    """The people with each code, then those with code -1."""
    return np.roll(np.bincount(codes + np.intp(1), count, groups + 1), -1)


def make_grouping(
    column: str, codes: Ints, names: Sequence[str], count: Ints | Floats | None, options: Options
) -> Grouping:
    """The groups that occur, with the rows that have none as a last group of their own."""
    sizes = _sizes(codes, len(names), count)
    occurs = sizes > 0
    _check_size(column, int(occurs[:-1].sum()))
    labels = tuple(name for name, there in zip([*names, MISSING], occurs, strict=True) if there)
    if len(labels) > max(_FEW_GROUPS, sizes.sum() / 2):
        raise InputError(
            f"Column {column!r} has {len(labels):,} values for {int(sizes.sum()):,} people, so a "
            "report would show individuals: name a column of groups, or make some with --regroup."
        )
    position = np.cumsum(occurs) - 1
    compared = sizes >= options.smallest_group(int(sizes.sum()))
    compared[-1] = False
    codes = recode(codes, position[:-1], missing=position[-1])
    return Grouping(column, labels, codes, compared[occurs])


def find_group(grouping: Grouping, rule: GroupRule, value: str) -> int | None:
    names = tuple(label for label in grouping.labels if label != MISSING)
    return Categories(names, rule.numeric).find(value)


def intersect(
    parts: Sequence[Grouping], count: Ints | Floats | None, options: Options
) -> Grouping | None:
    """The combinations that occur, or None when there are too many."""
    whole = np.ones(len(parts[0].codes), bool)
    for part in parts:
        if MISSING in part.labels:
            whole &= part.codes != part.labels.index(MISSING)
    codes: Ints = np.where(whole, np.int8(0), np.int8(-1))
    combinations: list[tuple[int, ...]] = [()]
    for part in parts:
        width = len(part.labels)
        codes = np.where(whole, codes * np.int32(width) + part.codes, -1)
        occurs = _sizes(codes, len(combinations) * width, None)[:-1] > 0
        if occurs.sum() > MAX_COMBINATIONS:
            return None
        combinations = [
            (*combinations[i // width], i % width) for i in np.flatnonzero(occurs).tolist()
        ]
        codes = recode(codes, np.cumsum(occurs) - 1)
    labels = tuple(
        " & ".join(part.labels[i] for part, i in zip(parts, combination, strict=True))
        for combination in combinations
    )
    sizes = _sizes(codes, len(labels), count)
    compared = sizes[:-1] >= options.smallest_group(int(sizes.sum()))
    references = [part.reference for part in parts]
    reference = next((i for i, found in enumerate(combinations) if [*found] == references), None)
    return Grouping(" & ".join(part.name for part in parts), labels, codes, compared, reference)
