"""A table as it came in, with the user's test set under it if there is one."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evenhand.data.bundled import BUNDLED, ROW_ID
from evenhand.data.cells import holds_numbers
from evenhand.data.columns import UNNAMED, find_columns, match_columns
from evenhand.data.hashing import Keys, row_keys
from evenhand.data.inputs import as_table
from evenhand.data.numbers import UNCLEAR, Mark
from evenhand.data.options import IN_MEMORY, Options
from evenhand.data.reading import read_table
from evenhand.errors import InputError
from evenhand.stats.intervals import wilson
from evenhand.stats.predictions import Bools

#: Test rows may repeat training rows by this share more than chance explains, with a note.
_MOST_OVERLAP = 0.05


@dataclass(frozen=True)
class Source:
    name: str
    frame: pd.DataFrame
    marks: dict[str, Mark]
    notes: list[str]
    #: Whether the types of its columns were inferred from their cells.
    is_inferred: bool = False
    is_bundled: bool = False
    #: The file as the user named it.
    path: str | None = None


def read_source(data: Any, options: Options) -> Source:
    if isinstance(data, str) and data in BUNDLED:
        return Source(data, BUNDLED[data].read(), {}, [], is_bundled=True)
    wanted = options.named_columns()
    if isinstance(data, str | os.PathLike):
        how: dict[str, Any] = {"sheet": options.sheet, "decimal": options.decimal, "id": options.id}
        frame = read_table(data, wanted=wanted, **how)
        told, frame.attrs = frame.attrs, {}
        marks, notes = told.get("marks", {}), told.get("notes", [])
        return Source(Path(data).name, frame, marks, notes, bool(told), path=os.fspath(data))
    return Source(IN_MEMORY, as_table(data, wanted, "the DataFrame"), {}, [])


def with_test(source: Source, options: Options) -> tuple[Source, Bools | None, Options]:
    """The test rows appended under the training columns."""
    if options.test is None:
        return source, None, options
    test = read_source(options.test, options)
    train, rows = source.frame, test.frame
    if source.is_bundled and not match_columns([ROW_ID], rows.columns):
        rows = rows.assign(**{ROW_ID: len(train) + np.arange(len(rows))})
    spare = {*options.drop} - {*replace(options, drop=()).named_columns()}
    needed = [c for c in train.columns if c not in spare and not c.startswith(UNNAMED)]
    found = match_columns(train.columns, rows.columns) | find_columns(needed, rows, "the test set")
    rows = pd.DataFrame({name: rows[theirs] for name, theirs in found.items()})
    if rows.empty:
        raise InputError("The test set has no rows: add some, or leave --test out.")
    marks = dict(source.marks)
    for name, theirs in found.items():
        if theirs in test.marks and not holds_numbers(rows[name]):
            agree = marks.get(name, test.marks[theirs]) == test.marks[theirs]
            marks[name] = test.marks[theirs] if agree else UNCLEAR
    frame = pd.concat([train, rows], ignore_index=True)
    compared = [name for name in needed if name != options.id]
    notes = [*source.notes, *test.notes, *_overlap(row_keys(frame[compared]), len(train))]
    joined = replace(source, frame=frame, marks=marks, notes=notes)
    name = options.test if isinstance(options.test, str) else test.name
    return joined, np.arange(len(frame)) >= len(train), replace(options, test=name)


def _overlap(keys: Keys, training_rows: int) -> list[str]:
    """Refuse test rows that are training rows. Coarse data has many twins by chance alone."""
    train, test = keys[:training_rows], keys[training_rows:]
    # A new row finds a twin in the training rows about as often as they do among themselves.
    chance = wilson(pd.Series(train).duplicated(keep=False).mean(), len(train), 1e-4)
    repeated = int(pd.Series(test).isin(train).sum())
    excess = wilson(repeated / len(test), len(test), 1e-4).low - chance.high
    told = f"{repeated:,} of the {len(test):,} test rows are training rows too"
    if excess > _MOST_OVERLAP or np.array_equal(np.sort(train), np.sort(test)):
        raise InputError(f"{told}, which would flatter any model: give --test other people.")
    return [f"{told}, more than chance explains."] * bool(excess > 0)
