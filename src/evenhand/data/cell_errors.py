"""The errors that real tables get in their cells, put into a copy of a clean one."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import ArrayLike
from pandas.api.types import is_object_dtype

from evenhand.data.cells import Cells, holds_numbers
from evenhand.data.text import key
from evenhand.errors import InputError, unknown_name
from evenhand.stats.predictions import Bools, Floats, Ints

KINDS = ("missing", "typo", "swap", "noise", "outlier", "unit")
PLACEMENTS = ("random", "column", "value")

#: Where errors don't fall at random, the most exposed cells get them this many times as readily.
_TILT = 5.0
_TYPOS_PER_VALUE = 3
_NEXT_KEY = {
    letter: row[i + 1] if i + 1 < len(row) else row[i - 1]
    for letters in ("1234567890", "qwertyuiop", "asdfghjkl", "zxcvbnm")
    for row in (letters, letters.upper())
    for i, letter in enumerate(row)
}


def corrupt(
    frame: pd.DataFrame,
    rate: float,
    rng: Generator,
    *,
    kind: str | Sequence[str] = "mixed",
    placement: str = "random",
    driver: ArrayLike | None = None,
) -> pd.DataFrame:
    """A copy in which a share ``rate`` of the cells that ``kind`` can change are changed.

    Parameters
    ----------
    kind
        "missing" blanks a cell. "typo" misspells text. "swap" takes another category of the column.
        "noise" adds a normal error of half the column's standard deviation. "outlier" lands 3 to 6
        standard deviations from the mean. "unit" scales by 10, 100 or 1,000. "mixed" gives each
        chosen cell one of the kinds that can change it, and a list one of those listed.
    placement
        "random" treats all cells alike. "value" prefers a column's large numbers and rare
        categories. "column" prefers rows by ``driver``: its large values if they are floats, and
        otherwise its small groups.
    """
    if placement not in PLACEMENTS:
        raise unknown_name("placement", placement, PLACEMENTS)
    if not 0 <= rate <= 1:
        raise InputError(f"An error rate is a share of the cells: give 0 to 1, not {rate}.")
    kinds = _kinds(kind)
    given = [column for _, column in frame.items()]
    # Draws follow the columns' names, so that their order changes nothing.
    order = sorted(range(len(given)), key=lambda i: str(given[i].name))
    columns = [_reader(given[i]) for i in order]
    can = np.zeros((len(columns), len(kinds), len(frame)), bool)
    for column, possible in zip(columns, can, strict=True):
        for k, name in enumerate(kinds):
            possible[k] = column.can(name)

    exposure: Floats | None = None
    if placement == "column":
        exposure = _driver_exposure(driver, len(frame))
    elif placement == "value" and columns:
        exposure = np.array([column.exposure() for column in columns])
    hit = _choose(np.logical_or.reduce(can, axis=1), rate, exposure, rng)

    arrays: dict[int, Any] = dict.fromkeys(range(len(given)))
    for i, column, possible, here in zip(order, columns, can, hit, strict=True):
        by_kind = _deal(np.flatnonzero(here), possible, kinds, rng)
        arrays[i] = column.changed(by_kind, rng) if by_kind else given[i].array.copy()
    for i in np.flatnonzero([column.dtype == object for column in given]).tolist():
        arrays[i] = pd.Series(arrays[i], frame.index, object)  # or pandas would infer a new type
    result = pd.DataFrame(arrays, frame.index, copy=False)
    result.columns = frame.columns
    return result


def applicable(frame: pd.DataFrame, kind: str) -> bool:
    """Whether this kind of error can change any cell."""
    kinds = _kinds(kind)
    columns = (_reader(column) for _, column in frame.items())
    return any(np.any(column.can(name)) for column in columns for name in kinds)


def _kinds(kind: str | Sequence[str]) -> tuple[str, ...]:
    kinds = KINDS if kind == "mixed" else (kind,) if isinstance(kind, str) else tuple(kind)
    for unknown in set(kinds).difference(KINDS):
        raise unknown_name("kind of error", unknown, ("mixed", *KINDS))
    return kinds


def _choose(eligible: Bools, rate: float, exposure: Floats | None, rng: Generator) -> Bools:
    """Exactly the asked share of the eligible cells, drawn without replacement."""
    hit, cells = np.zeros(eligible.shape, bool), np.count_nonzero(eligible)
    size = round(rate * cells)
    if exposure is None:
        among = np.zeros(cells, bool)
        among[rng.choice(cells, size, replace=False, shuffle=False)] = True
        hit[eligible] = among
    elif size:
        waits = rng.standard_exponential(eligible.shape) / (1 + (_TILT - 1) * exposure)
        waits[~eligible] = np.inf
        hit.ravel()[np.argpartition(waits, size - 1, axis=None)[:size]] = True
    return hit


def _deal(rows: Ints, possible: Bools, kinds: Sequence[str], rng: Generator) -> dict[str, Ints]:
    """Give each row one of the kinds that are possible for it, all with the same chance."""
    possible = possible.take(rows, axis=1)
    place = (rng.random(len(rows)) * possible.sum(axis=0, dtype=np.int8)).astype(np.int8)
    by_kind = {}
    for kind, can in zip(kinds, possible, strict=True):
        if len(own := rows.compress(can & (place == 0))):
            by_kind[kind] = own
        place -= can
    return by_kind


def _rank(values: Any) -> Floats:
    """From 0 for the smallest value to 1 for the largest."""
    levels, ranks = np.unique(values, return_inverse=True)
    return ranks / max(len(levels) - 1, 1)


def _rarity(codes: Ints) -> Floats:
    """From 0 for the commonest category to 1 for the rarest. Ties go by first appearance."""
    seen, first, inverse, sizes = np.unique(codes, True, True, True)
    return np.lexsort((first, -sizes)).argsort()[inverse] / max(len(seen) - 1, 1)


def _driver_exposure(driver: ArrayLike | None, rows: int) -> Floats:
    values = np.asarray(driver)
    if values.shape != (rows,):
        raise InputError("Errors placed by a column need one: give driver a value for each row.")
    return _rank(values) if values.dtype.kind == "f" else _rarity(pd.factorize(values)[0])


def _reader(column: pd.Series) -> "_Numbers | _Categories":
    if holds_numbers(column):
        numbers = _Numbers(column)
        # Floats would round longer integers, in the cells that are meant to stay too.
        if column.dtype.kind == "f" or not (np.abs(numbers.values) > 2**53).any():
            return numbers
    return _Categories(column)


class _Numbers:
    def __init__(self, column: pd.Series) -> None:
        self.dtype = column.dtype
        self.values = column.to_numpy(np.float64, na_value=np.nan)
        self.finite = np.isfinite(self.values)
        self.known = self.values[self.finite]
        self.varies = (self.known != self.known[:1]).any()

    def can(self, kind: str) -> Bools | bool:
        if kind == "missing":
            return ~np.isnan(self.values)
        if kind == "unit":
            return self.finite & (self.values != 0)
        return self.finite if kind in ("noise", "outlier") and self.varies else False

    def exposure(self) -> Floats:
        return _rank(self.values)

    def changed(self, rows_by_kind: dict[str, Ints], rng: Generator) -> Any:
        values = self.values.copy()
        stored = getattr(self.dtype, "numpy_dtype", self.dtype)
        for kind, rows in rows_by_kind.items():
            if kind == "missing":
                values[rows] = np.nan
                continue
            old = values[rows]
            with np.errstate(over="ignore", invalid="ignore"):
                new = self._wrong(kind, old, rng).astype(stored if stored.kind == "f" else float)
            # At the ends of a type's range or precision, an error can overflow or round away.
            values[rows] = np.where(np.isfinite(new) & (new != old), new, old == 0)
        if stored.kind != "f":
            limits = np.iinfo(stored)
            fits = not ((values < limits.min) | (values >= limits.max)).any()
            if not fits or (stored == self.dtype and np.isnan(values).any()):
                return values
        return values.astype(stored) if stored is self.dtype else pd.array(values, self.dtype)

    @cached_property
    def _traits(self) -> tuple[bool, bool, float, float]:
        known = self.known
        return (known == np.rint(known)).all(), known.min() < 0, known.mean(), known.std()

    def _wrong(self, kind: str, old: Floats, rng: Generator) -> Floats:
        """Plausible wrong values: whole numbers stay whole, and amounts never turn negative."""
        size, (whole, signed, mean, deviation) = len(old), self._traits
        sign = np.where(rng.random(size) < 0.5, -1, 1)
        if kind == "unit":
            return old * 10.0 ** (rng.integers(1, 4, size) * (1 if whole else sign))
        if kind == "noise":
            start, step = old, np.abs(rng.normal(0, 1, size)) * deviation / 2
        else:
            start, step = np.full(size, mean), rng.uniform(3, 6, size) * deviation
        if whole:
            start, step = np.round(start), np.maximum(np.round(step), 1)
        new = start + np.where(signed | (start >= step), sign, 1) * step
        return np.where(new == old, new + np.sign(new - start) * step, new)


class _Categories:
    """Text, categories, booleans, dates: all that is not an amount."""

    def __init__(self, column: pd.Series) -> None:
        self.column = column
        self.is_coded = isinstance(column.dtype, pd.CategoricalDtype)
        if self.is_coded:
            self.codes, self.values = column.array.codes, column.dtype.categories
        else:
            cells = Cells(column)
            self.codes, self.values = cells.codes, cells.values
        self.filled = self.codes >= 0
        self.listed = self.values.tolist()

    def can(self, kind: str) -> Bools | bool:
        if kind == "typo":
            is_text = [isinstance(value, str) and bool(value.strip()) for value in self.listed]
            return self.filled if all(is_text) else np.array([*is_text, False])[self.codes]
        if kind == "swap":
            return (
                self.filled
                if (self.filled & (self.codes != self.codes.max(initial=-1))).any()
                else False
            )
        return self.filled if kind == "missing" else False

    def exposure(self) -> Floats:
        return _rarity(self.codes)

    def changed(self, rows_by_kind: dict[str, Ints], rng: Generator) -> Any:
        codes = self.codes.astype(np.intp)
        typos: list[str] = []
        for kind, rows in rows_by_kind.items():
            if kind == "typo":
                codes[rows], typos = self._misspell(codes[rows], rng)
            else:
                codes[rows] = -1 if kind == "missing" else self._others(codes[rows], rng)
        dtype = self.column.dtype
        if self.is_coded:
            if typos:
                dtype = pd.CategoricalDtype([*self.listed, *typos], dtype.ordered)
            return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
        can_be_missing = not isinstance(dtype, np.dtype) or dtype.kind in "mM"
        if not is_object_dtype(dtype) and (can_be_missing or (codes >= 0).all()):
            values = pd.array([*self.listed, *typos], dtype) if typos else self.values.array
            return values.take(codes, allow_fill=True)
        cells, rows = self.column.to_numpy(object, copy=True), codes != self.codes
        cells[rows] = np.fromiter([*self.listed, *typos, np.nan], object)[codes[rows]]
        return cells

    def _others(self, old: Ints, rng: Generator) -> Ints:
        """For each code, that of a random row with another one: common values turn up more."""
        known = self.codes[self.filled]
        # Runs of equal codes, in order of first appearance, so that their names don't matter.
        order = pd.unique(known)
        sizes = np.bincount(known)[order]
        ends, run_of = np.cumsum(sizes), np.empty(len(self.listed), np.intp)
        run_of[order] = np.arange(len(order))
        run = run_of[old]
        drawn = (rng.random(len(old)) * (len(known) - sizes[run])).astype(np.intp)
        drawn += np.where(drawn >= (ends - sizes)[run], sizes[run], 0)
        return order[np.searchsorted(ends, drawn, side="right")]

    def _misspell(self, old: Ints, rng: Generator) -> tuple[Ints, list[str]]:
        """New codes, and the new spellings that they point to past the column's own values."""
        variant = rng.integers(0, _TYPOS_PER_VALUE, len(old))
        inverse, slips = pd.factorize(old * _TYPOS_PER_VALUE + variant)
        code_of = {value: code for code, value in enumerate(self.listed)}
        typos = [
            _typo(self.listed[slip // _TYPOS_PER_VALUE], how, where)
            for slip, (how, where) in zip(
                slips.tolist(), rng.random((len(slips), 2)).tolist(), strict=True
            )
        ]
        codes = np.array([code_of.setdefault(typo, len(code_of)) for typo in typos])
        return codes[inverse], [*code_of][len(self.listed) :]


def _typo(text: str, how: float, where: float) -> str:
    """Drop, double or transpose a letter, or hit the key beside it."""
    at = int(where * len(text))
    before, letter, after = text[:at], text[at], text[at + 1 :]
    slips = (after, 2 * letter + after, after[:1] + letter + after[1:])
    typo = before + (*slips, _NEXT_KEY.get(letter, letter) + after)[int(4 * how)]
    # Reading tidies case and spaces, so a slip in those alone would be no error.
    return typo if key(typo) not in ("", key(text)) else text.strip()[0] + text
