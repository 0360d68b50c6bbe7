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
_SAME_IN_PYTHON = {"1": "true", "true": "1", "0": "false", "false": "0"}
_BELOW = re.compile(r"(?:[<≤]=?|under|below|less than|up to) ?(?=\d)")
_ABOVE = re.compile(r"(?:[>≥]=?|over|above|more than|greater than) ?(?=\d)")


@dataclass(frozen=True)
class Categories:
    """The categories of a column, in natural order."""

    names: tuple[str, ...]
    #: Whether they are numbers, so that "01" is "1" and "NA" is missing.
    numeric: bool
    #: Whether a final period makes another category. It does in labels, where a guess costs most.
    strict: bool = False

    def find(self, value: str) -> int | None:
        """The position of the category that the user means by ``value``."""
        wanted = {_SAME_IN_PYTHON.get(key(value))}
        if self.numeric and not _LONG_CODE.fullmatch(value):
            wanted.add(text_of(parse(as_texts([value.strip()]), ".", "")[0]))
        keys = [_key(name, self.strict) for name in self.names]
        if _key(value, self.strict) in keys:
            return keys.index(_key(value, self.strict))
        return next((i for i, found in enumerate(keys) if found in wanted), None)

    def encode(self, column: pd.Series, mark: Mark = None) -> tuple[Ints, list[str]]:
        """Codes and names for new rows. Unseen values follow the known ones, under their names."""
        cells = Cells(column)
        known = {_key(name): name for name in self.names}
        if not self.numeric and {*map(TRUTH.get, known)} == {True, False} and len(known) == 2:
            by_truth = {TRUTH[word]: name for word, name in known.items()}
            known = {word: by_truth[truth] for word, truth in TRUTH.items()}
        found = [known.get(_key(name), name) for name in _names(cells, self.numeric, mark)]
        names = [*self.names, *sorted({*found} - {"", *self.names})]
        return _codes(cells, found, names), names


def read_categories(
    cells: Cells, mark: Mark = None, strict: bool = False
) -> tuple[Ints, Categories]:
    """A code per row, -1 where missing. Each category takes its commonest spelling."""
    numeric = all_numbers(cells)
    found = _names(cells, numeric, mark)
    keys = [_key(name, strict) for name in found]
    spellings = Counter(found)
    if len(spellings) > len(set(keys)):
        spellings = Counter()
        for name, size in zip(found, cells.sizes, strict=True):
            spellings[name] += size
    chosen: dict[str, str] = {}
    for name in sorted(spellings, key=lambda name: (-spellings[name], name)):
        chosen.setdefault(_key(name, strict), name)
    names = sorted(filter(None, chosen.values()), key=float if numeric else natural)
    return _codes(cells, [chosen[k] for k in keys], names), Categories(
        tuple(names), numeric, strict
    )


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
    held = np.zeros(len(column), bool)
    for value in values:
        blank = key(value) in ("", MISSING)
        rows = _rows_equal(cells, "" if blank else value.strip())
        if must_occur and not blank and not rows.any():
            known = sorted(filter(None, map(text_of, cells.values[:2000].array)), key=natural)
            raise unknown_name("value", value, known, f"in column {cells.name!r}")
        held |= rows
    return held


def _rows_equal(cells: Cells, value: str) -> Bools:
    (number,), (is_word,) = read_cells(Cells(pd.Series([value], name=cells.name)), ".")
    is_code = _LONG_CODE.fullmatch(value) is not None
    same = (read_cells(cells, ".")[0] == number) & (not is_code)
    if holds_numbers(cells.values) and not is_code:
        # Among numbers, "NA" and "?" were read as missing before they could be named.
        return cells.spread(same, np.isnan(number) and not is_word)
    spelled = np.array([key(text) for text in cells.texts.to_pylist()], object) == key(value)
    return cells.spread(same | spelled, not value)


def _key(name: str, strict: bool = False) -> str:
    folded = key(name)
    return folded if strict else folded.removesuffix(".") or folded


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
