"""Which rows a study uses, and what each of them weighs."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evenhand.data.categories import rows_holding
from evenhand.data.cells import Cells, holds_numbers, matching, recode
from evenhand.data.groups import without
from evenhand.data.labels import Coded
from evenhand.data.numbers import Mark, read_cells, to_numbers
from evenhand.data.options import Options
from evenhand.data.text import text_of
from evenhand.errors import InputError, listing
from evenhand.stats.predictions import Bools, Floats, Ints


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

    def leave_out(self, rows: Bools, reason: str) -> None:
        if not rows.any():
            return
        people = int(rows.sum())
        if self.options.count:
            # An excluded row may hold anything as its count; it is then one row.
            cells = Cells(self.frame[self.options.count][rows])
            counts = cells.spread(read_cells(cells, self.marks.get(cells.name))[0], np.nan)
            people = int(np.where(np.isfinite(counts) & (counts >= 0), counts, 1).sum())
        if people:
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
        for column, values in options.unknown.items():
            rows_holding(frame[column], values, must_occur=True)
        excluded = {
            f"{column} is {value.strip() or 'missing'}": rows_holding(
                frame[column], [value], must_occur=True
            )
            for column, values in options.exclude.items()
            for value in values
        }
        # A fitted model gets a sensitive column as it was trained on it; only its groups change.
        blanked = {
            c: without(frame[c], v)
            for c, v in options.unknown.items()
            if c not in options.sensitive
        }
        self.frame = frame.assign(**blanked) if blanked else frame
        gone = np.zeros(len(frame), bool)
        for reason, rows in excluded.items():
            self.leave_out(rows[~gone], reason)
            gone |= rows

    def leave_out_incomplete(self) -> None:
        """Leave out the rows that stand for no one, or lack an outcome or a prediction."""
        options = self.options
        if options.count:
            self.leave_out(self.amounts("count") == 0, f"{options.count} is 0")
        for column in filter(None, (options.target, options.decision)):
            self.leave_out(Coded.read(self.frame[column]).codes < 0, f"{column} is missing")
        if options.score:
            self.leave_out(np.isnan(self.numbers(options.score)), f"{options.score} is missing")
        if options.weight:
            self.leave_out(self.amounts("weight") == 0, f"{options.weight} is 0")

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
        codes = _id_codes(ids)
        if (codes < 0).any():
            raise _blank_cells(self.options.id, "id", int((codes < 0).sum()))
        if self.is_test is not None:
            shared = self.is_test & np.isin(codes, codes[~self.is_test])
            if shared.any():
                raise InputError(
                    f"The test and the training rows share the ids "
                    f"{listing(map(text_of, ids[shared].unique()), 5)}: "
                    "keep each person in one of the two."
                )
        repeats = codes.max() + 1 < len(codes) or (count is not None and (count > 1).any())
        return codes if repeats else None


def _id_codes(ids: pd.Series) -> Ints:
    """Ids are compared as typed, but for the spaces around them: "007" is not "7", nor "a" "A"."""
    if holds_numbers(ids) and not ids.hasnans:
        return np.unique(ids.to_numpy(), return_inverse=True)[1].astype(np.int32)
    cells = Cells(ids)
    texts = cells.texts
    blank = matching(texts, "")
    is_whole = matching(texts, r"0|-?[1-9]\d{0,17}").all()
    ranks = pc.rank(texts.cast(pa.int64()) if is_whole else texts, tiebreaker="dense").to_numpy()
    return recode(cells.codes, np.where(blank, -1, ranks.astype(np.int64) - 1)).astype(np.int32)


def _blank_cells(column: str, role: str, rows: int) -> InputError:
    return InputError(
        f"Column {column!r} gives no {role} in {rows:,} of the rows: fill them in, or leave "
        f"them out with --exclude {column + '='!r}."
    )
