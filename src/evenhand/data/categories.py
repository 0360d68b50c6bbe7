"""A column as named categories, with the spellings of each merged."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evenhand.data.cells import Cells, as_texts, holds_numbers, recode
from evenhand.data.numbers import Mark, all_numbers, parse, read_cells
from evenhand.data.text import TRUTH, key, spelling, text_of
from evenhand.errors import unknown_name
from evenhand.stats.predictions import MISSING, Bools, Ints

_LONG_CODE = re.compile(r"-?[1-9]\d{15,}")  # more digits than a float keeps
_BELOW = re.compile(r"(?:[<≤]=?|under|below|less than|up to) ?(?=\d)")
_ABOVE = re.compile(r"(?:[>≥]=?|over|above|more than|greater than) ?(?=\d)")


@dataclass(frozen=True)
class Categories:
    """The categories of a column, in natural order."""

    names: tuple[str, ...]
    #: Whether they are numbers, so that "01" is "1" and "NA" is missing.
    numeric: bool

    def find(self, value: str) -> int | None:
        """The position of the category that the user means by ``value``."""
        wanted = {key(value)}
        if self.numeric and not _LONG_CODE.fullmatch(value):
            wanted.add(text_of(parse(as_texts([value.strip()]), ".", "")[0]))
        return next((i for i, name in enumerate(self.names) if key(name) in wanted), None)

    def encode(self, column: pd.Series, mark: Mark = None) -> tuple[Ints, list[str]]:
        """Codes and names for new rows. Unseen values follow the known ones, under their names."""
        cells = Cells(column)
        known = {key(name): name for name in self.names}
        if not self.numeric and {*map(TRUTH.get, known)} == {True, False} and len(known) == 2:
            by_truth = {TRUTH[word]: name for word, name in known.items()}
            known = {word: by_truth[truth] for word, truth in TRUTH.items()}
        found = [known.get(key(name), name) for name in _names(cells, self.numeric, mark)]
        names = [*self.names, *sorted({*found} - {"", *self.names})]
        return _codes(cells, found, names), names


def read_categories(cells: Cells, mark: Mark = None) -> tuple[Ints, Categories]:
    """A code per row, -1 where missing. Each category takes its commonest spelling."""
    numeric = all_numbers(cells)
    found = _names(cells, numeric, mark)
    keys = [name.casefold() for name in found]
    spellings = Counter(found)
    if len(spellings) > len(set(keys)):
        spellings = Counter()
        for name, size in zip(found, cells.sizes, strict=True):
            spellings[name] += size
    chosen: dict[str, str] = {}
    for name in sorted(spellings, key=lambda name: (-spellings[name], name)):
        chosen.setdefault(name.casefold(), name)
    names = sorted(filter(None, chosen.values()), key=float if numeric else natural)
    return _codes(cells, [chosen[k] for k in keys], names), Categories(tuple(names), numeric)


def natural(name: str) -> tuple[Any, ...]:
    """A sort key that puts "<5" before "5-9" before "10-14", and "other" last."""
    folded = name.casefold()
    side = bool(_ABOVE.match(folded)) - bool(_BELOW.match(folded))
    text = re.sub(r"^\D+", "", folded) if side else folded
    parts: list[Any] = re.split(r"(\d+(?:\.\d+)?)", text)
    parts[1::2] = map(float, parts[1::2])
    return folded == "other", parts[:2], side, parts[2:], name


def rows_holding(column: pd.Series, values: Iterable[str], *, must_occur: bool = False) -> Bools:
    """The rows that hold one of the values. A blank value, or "(missing)", means missing cells."""
    cells = Cells(column)
    is_number = holds_numbers(cells.values)
    numbers = read_cells(cells, ".")[0]
    keys = np.array([] if is_number else [*map(key, cells.texts.to_pylist())], object)
    held = np.zeros(len(column), bool)
    for value in values:
        blank = key(value) in ("", MISSING)
        number = parse(as_texts([value.strip()]), ".", cells.name)[0]
        if _LONG_CODE.fullmatch(value.strip()):
            same = np.asarray(cells.values == int(value), bool)
        else:
            same = numbers == number
        if not is_number:
            same |= keys == ("" if blank else key(value))
        rows = cells.spread(same, blank)
        # In a column of numbers, "NA" and "?" were read as missing before they could be named.
        if is_number and not read_cells(Cells(pd.Series([value])), ".")[1][0] and np.isnan(number):
            rows = cells.codes < 0
        if must_occur and not blank and not rows.any():
            known = sorted(filter(None, map(text_of, cells.values[:2000].dropna())), key=natural)
            raise unknown_name("value", value, known, f"in column {cells.name!r}")
        held |= rows
    return held


def _names(cells: Cells, numeric: bool, mark: Mark) -> list[str]:
    """The name of each distinct value; "" for a missing one."""
    names = [spelling(text) for text in cells.texts.to_pylist()]
    if numeric and not holds_numbers(cells.values):
        numbers, words = read_cells(cells, mark)
        names = [
            name if word or _LONG_CODE.fullmatch(name) else "" if np.isnan(n) else text_of(n)
            for name, n, word in zip(names, numbers, words, strict=True)
        ]
    return ["" if name.casefold() == MISSING else name for name in names]


def _codes(cells: Cells, found: Sequence[str], names: Sequence[str]) -> Ints:
    position = {name: i for i, name in enumerate(names)}
    return recode(cells.codes, [position.get(name, -1) for name in found])
