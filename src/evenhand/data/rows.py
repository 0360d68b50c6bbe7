"""Which rows a study uses, and what each of them weighs."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from evenhand.data.categories import rows_holding
from evenhand.data.cells import Cells, as_texts, holds_numbers, matching
from evenhand.data.groups import without
from evenhand.data.labels import Coded
from evenhand.data.numbers import WHOLE_NUMBER, Mark, read_cells, to_numbers
from evenhand.data.options import BLANK, Options
from evenhand.data.text import TOTAL, text_of
from evenhand.errors import InputError, listing
from evenhand.stats.predictions import Bools, Floats, Ints

#: Words that mean a total if their rows hold exactly as many people as the rest.
_EVERYONE = r"(all|overall|total|everyone|both)\b.*|.* totals?"


class Selection:
    """The rows still in use, with a count of the people left out for each reason."""

    def __init__(
        self,
        frame: pd.DataFrame,
        is_test: Bools | None,
        options: Options,
        marks: Mapping[str, Mark],
    ) -> None:
        self.frame, self.is_test, self.options, self.marks = frame, is_test, options, marks
        self.left_out: dict[str, int] = {}
        self.notes: list[str] = []

    def people(self, rows: Bools) -> int:
        if not self.options.count:
            return int(rows.sum())
        # An excluded row may hold anything as its count; it is then one person.
        cells = Cells(self.frame[self.options.count][rows])
        counts = cells.spread(read_cells(cells, self.marks.get(cells.name))[0], np.nan)
        return int(np.where(np.isfinite(counts) & (counts >= 0), counts, 1).sum())

    def leave_out(self, rows: Bools, reason: str) -> None:
        if not rows.any():
            return
        if people := self.people(rows):
            self.left_out[reason] = people
        self.frame = self.frame[~rows].reset_index(drop=True)
        self.is_test = None if self.is_test is None else self.is_test[~rows]
        if self.frame.empty:
            raise InputError(
                f"No rows are left, since in the last of them {reason}: check that column."
            )

    def numbers(self, column: str) -> Floats:
        return to_numbers(self.frame[column], self.marks.get(column))

    def coded(self, column: str | None) -> Coded | None:
        return None if column is None else Coded.read(self.frame[column])

    def apply_options(self) -> None:
        """Leave out the excluded rows, and blank the unknown values."""
        frame, options = self.frame, self.options
        unknown = {
            c: rows_holding(frame[c], v, must_occur=True) for c, v in options.unknown.items()
        }
        gone = np.zeros(len(frame), bool)
        for column, values in options.exclude.items():
            for value in values:
                rows = rows_holding(frame[column], [value], must_occur=True)
                self.leave_out(rows[~gone], f"{column} is {value.strip() or 'missing'}")
                gone |= rows
        for column, values in options.unknown.items():
            people = self.people(unknown[column][~gone])
            self.notes.append(
                f"In {column!r}, {listing(values)} counts as missing: {people:,} of the rows."
            )
            # A fitted model gets a sensitive column as it was trained on it: only groups change.
            if column not in options.sensitive:
                self.frame = self.frame.copy(deep=False)
                self.frame[column] = without(self.frame[column], values)

    def leave_out_incomplete(self) -> None:
        """Leave out the rows that stand for no one, or lack an outcome or a prediction."""
        options = self.options
        if options.count:
            self.leave_out(self.amounts("count") == 0, f"{options.count} is 0")
            self._refuse_totals()
        labels = [column for column in (options.target, options.decision) if column]
        if BLANK in (*options.positive, *options.negative):
            self._name_blanks(labels)
        for column in labels:
            coded = Coded.read(self.frame[column])
            if len(coded.names) == 1 and (coded.codes < 0).any():
                raise InputError(
                    f"Column {column!r} holds only {coded.names[0]!r} and blank cells: add "
                    f"--negative '' if a blank means no, or --exclude {column + '='!r} if it "
                    "means unknown."
                )
            self.leave_out(coded.codes < 0, f"{column} is missing")
        if options.score:
            self.leave_out(np.isnan(self.numbers(options.score)), f"{options.score} is missing")
        if options.weight:
            self.leave_out(self.amounts("weight") == 0, f"{options.weight} is 0")

    def _refuse_totals(self) -> None:
        """A table of counts often has rows that sum up the others."""
        count = self.amounts("count")
        for name, column in self.frame.select_dtypes(exclude="number").items():
            cells = Cells(column)
            people = np.bincount(cells.codes + 1, count, len(cells.values) + 1)[1:]
            is_sum = matching(cells.texts, _EVERYONE) & (2 * people == count.sum())
            if (is_total := matching(cells.texts, TOTAL) | is_sum).any():
                word = cells.first(is_total)
                raise InputError(
                    f"Column {name!r} holds {word!r}, whose people the other rows count already: "
                    f"add --exclude {f'{name}={word}'!r}."
                )

    def _name_blanks(self, columns: list[str]) -> None:
        """Make blank cells a label: in the columns that have only one other, or else in all."""
        read = [Coded.read(self.frame[column]) for column in columns]
        self.frame = self.frame.copy(deep=False)
        for coded in [coded for coded in read if len(coded.names) == 1] or read:
            self.frame[coded.column.name] = np.array([*coded.names, BLANK], object)[coded.codes]

    def amounts(self, role: str) -> Floats:
        """The weights or the counts, checked."""
        column = getattr(self.options, role)
        numbers = self.numbers(column)
        if np.isnan(numbers).any():
            raise _blank_cells(column, role, int(np.isnan(numbers).sum()))
        wrong = (numbers < 0) | np.isinf(numbers)
        remedy = "correct it, or leave its rows out with --exclude"
        if role == "count" and not wrong.any():
            wrong = (numbers != np.round(numbers)) | (numbers > 1e12)
            remedy = "give the column as --weight"
        if wrong.any():
            raise InputError(
                f"Column {column!r} holds {text_of(numbers[wrong][0])}, "
                f"which can't be a {role}: {remedy}."
            )
        return numbers

    def persons(self, count: Ints | None) -> Ints | None:
        """A code per person, in the order of their ids; None when no one has two rows."""
        if self.options.id is None:
            return None
        ids = self.frame[self.options.id]
        distinct, codes = _distinct_ids(ids)
        if (codes < 0).any():
            raise _blank_cells(self.options.id, "id", int((codes < 0).sum()))
        if self.is_test is not None:
            shared = np.intersect1d(codes[self.is_test], codes[~self.is_test])
            if len(shared):
                raise InputError(
                    "The test and the training rows share the ids "
                    f"{listing(map(text_of, distinct.take(shared).to_pylist()), 5)}: "
                    "keep each person in one of the two."
                )
        if len(distinct) == len(codes) and (count is None or (count == 1).all()):
            return None
        if pa.types.is_large_string(distinct.type) and matching(distinct, WHOLE_NUMBER).all():
            distinct = distinct.cast(pa.int64())
        return (pc.rank(distinct).to_numpy() - 1).astype(np.int32)[codes]


def _distinct_ids(ids: pd.Series) -> tuple[pa.Array, Ints]:
    """Ids are compared as typed, but for the spaces around them: "007" is not "7", nor "a" "A"."""
    if holds_numbers(ids):
        codes, numbers = pd.factorize(ids)
        return pa.array(numbers.to_numpy()), codes
    if infer_dtype(ids) == "string":
        texts = pc.utf8_trim_whitespace(as_texts(ids.array))
    else:
        cells = Cells(ids)
        texts = cells.texts.take(pa.array(cells.codes, mask=cells.codes < 0))
    coded = texts.dictionary_encode()
    codes = coded.indices.fill_null(-1).to_numpy()
    return coded.dictionary, np.where(codes == coded.dictionary.index("").as_py(), -1, codes)


def _blank_cells(column: str, role: str, rows: int) -> InputError:
    return InputError(
        f"Column {column!r} gives no {role} in {rows:,} of the rows: fill them in, or leave "
        f"them out with --exclude {column + '='!r}."
    )
