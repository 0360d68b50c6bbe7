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
from evenhand.data.inputs import as_table
from evenhand.data.numbers import UNCLEAR, Mark
from evenhand.data.options import IN_MEMORY, Options
from evenhand.data.reading import read_table
from evenhand.errors import InputError
from evenhand.stats.predictions import Bools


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
    notes = [*source.notes, *test.notes]
    joined = replace(source, frame=frame, marks=marks, notes=notes)
    name = options.test if isinstance(options.test, str) else test.name
    return joined, np.arange(len(frame)) >= len(train), replace(options, test=name)
