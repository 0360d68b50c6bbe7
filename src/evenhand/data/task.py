"""A table with its roles settled: what every study starts from."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.util import hash_array

from evenhand.data.cells import Cells, holds_numbers
from evenhand.data.columns import find_columns, roles
from evenhand.data.features import choose_features
from evenhand.data.groups import make_grouping, read_groups
from evenhand.data.labels import Labels
from evenhand.data.numbers import Mark, to_numbers
from evenhand.data.options import Options
from evenhand.data.schema import Schema
from evenhand.errors import InputError, listing
from evenhand.stats.predictions import MISSING, Bools, Floats, Grouping, Rows, Sample

MAX_EXPANDED_ROWS = 20_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Task:
    """The rows of a study, and what each column means. `evenhand.load` makes one."""

    name: str
    options: Options
    #: The rows used, with their own columns and values: what the user's own model gets.
    frame: pd.DataFrame
    schema: Schema
    sample: Sample
    labels: Labels
    #: Existing predictions. A ranking with no threshold has no decisions.
    score: Floats | None = None
    decision: Bools | None = None
    is_probability: bool = True
    threshold: float = 0.5
    #: The sensitive columns that methods equalize over.
    protect: tuple[str, ...] = ()
    #: Marks the rows of the user's own test set.
    is_test: Bools | None = None
    #: How many people were left out, by reason.
    left_out: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    #: The decimal mark of each column whose numbers, such as 1.234, needed one.
    marks: dict[str, Mark] = field(default_factory=dict)
    #: The file as the user named it, so that a report's commands can find it.
    path: str | None = None

    def __repr__(self) -> str:
        named = {name: getattr(self.options, name) for name in ("target", "score", "decision")}
        told = "".join(f", {name}={column!r}" for name, column in named.items() if column)
        sensitive = list(self.options.sensitive)
        return f"Task({self.name!r}, rows={self.sample.people}{told}, {sensitive=})"

    @cached_property
    def X(self) -> pd.DataFrame:
        """What a built-in model gets: numbers as floats, and categories of cleaned text."""
        return self.schema.features(self.frame)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the rows used, whatever the file's format and the order of rows and columns."""
        names = sorted(self.frame.columns)
        total = 0
        for start in range(0, len(self.frame), 250_000):  # blocks that stay in the cache
            rows = slice(start, start + 250_000)
            block = self.frame.iloc[rows]
            keys = np.zeros(len(block), np.uint64)
            if self.is_test is not None:
                keys += self.is_test[rows]
            for name in names:
                keys = hash_array(keys ^ _cell_hashes(block[name]))
            total += int(keys.sum())
        return hashlib.sha256(repr((names, total % 2**64)).encode()).hexdigest()[:16]

    def take(self, rows: Rows) -> Self:
        """The task on some of its rows, given as positions or as a mask."""
        rows = np.arange(len(self.frame))[rows]
        arrays = {"score": self.score, "decision": self.decision, "is_test": self.is_test}
        taken: dict[str, Any] = {name: a[rows] for name, a in arrays.items() if a is not None}
        frame = self.frame.iloc[rows].reset_index(drop=True)
        task = replace(self, frame=frame, sample=self.sample.take(rows), **taken)
        if "X" in vars(self):
            vars(task)["X"] = self.X.iloc[rows].reset_index(drop=True)
        return task

    def expanded(self) -> Self:
        """The task with each row repeated as often as its count says."""
        count = self.sample.count
        if count is None:
            return self
        if self.sample.people > MAX_EXPANDED_ROWS:
            raise InputError(
                f"The counts add up to {self.sample.people:,} people, and training takes at most "
                f"{MAX_EXPANDED_ROWS:,}: give the column as --weight instead."
            )
        task = self.take(np.repeat(np.arange(len(count)), count.astype(np.intp)))
        frame = task.frame.assign(**{str(self.options.count): 1})
        return replace(task, frame=frame, sample=replace(task.sample, count=None))

    def with_features(self, keep: Callable[[str], bool] = bool) -> Self:
        """The task whose features are those to ``keep`` of all that ``--use-sensitive`` gives."""
        options = replace(self.options, use_sensitive=True)
        rows_read = len(self.frame) + sum(self.left_out.values())
        found = choose_features(self.frame, options, self.marks, self.is_test, rows_read)
        kept = replace(found, features=tuple(f for f in found.features if keep(f.name)))
        old = self.schema
        schema = Schema(kept, old.group_rules, old.id, old.id_is_optional, old.decimal)
        return replace(self, schema=schema)

    def grouping(self, column: str) -> Grouping:
        """Any column as groups, after --unknown, --regroup and --min-group."""
        known = {grouping.name: grouping for grouping in self.sample.groupings}
        column = find_columns([column], [*self.frame.columns, *known], self.name)[column]
        if column in known:
            return known[column]
        _, codes, names = read_groups(self.frame[column], self.options, self.marks.get(column))
        return make_grouping(column, codes, names, self.sample.count, self.options)

    def columns(self, features: bool) -> list[dict[str, Any]]:
        """How each column was read. Without ``features``, columns with no role stay untyped."""
        role_of = roles(self.options)
        kinds = {f.name: f.kind for f in self.schema.feature_set.features} if features else {}
        dropped = self.schema.feature_set.dropped if features else {}
        table = []
        for name, column in self.frame.items():
            role = role_of.get(name, "feature" if name in kinds else "not used")
            missing = (self.X[name] if role == "feature" else column).isna().to_numpy()
            read_as, notes = kinds.get(name), []
            if role == "sensitive":
                grouping = self.grouping(name)
                groups = [label for label in grouping.labels if label != MISSING]
                read_as, missing = "groups", grouping.codes == len(groups)
                notes = [listing(groups, 6), *["also a feature"] * (name in kinds)]
            elif role in ("target", "decision"):
                read_as = "two classes"
            elif role in role_of.values():
                read_as = "identifier" if role == "id" else "number"
            elif read_as == "category":
                notes = [f"{len(self.X[name].cat.categories):,} categories"]
            elif read_as == "number" and holds_numbers(column):
                infinite = int(np.isinf(to_numbers(column)).sum())
                notes = [f"{infinite:,} infinite, read as missing"] * bool(infinite)
            if name in self.options.drop or name in dropped:
                notes.append(dropped.get(name, "named in --drop"))
            if mark := self.marks.get(name):
                notes += [f"{mark!r} is the decimal mark"] * (read_as == "number")
            count = self.sample.count
            people = int(missing.sum() if count is None else count[missing].sum())
            note = "; ".join(notes) or None
            table.append(
                {"column": name, "role": role, "read_as": read_as, "missing": people, "note": note}
            )
        return table


def _cell_hashes(column: pd.Series) -> Any:
    """Bits that equal values share, whatever their type; 0 for a missing cell."""
    if not holds_numbers(column):
        cells = Cells(column)
        if holds_numbers(cells.values):
            return cells.spread(_cell_hashes(cells.values.to_series()), 0)
        texts = cells.texts.to_numpy(zero_copy_only=False)
        return cells.spread(np.where(texts == "", 0, hash_array(texts, categorize=False)), 0)
    numbers = to_numbers(column) + 0.0
    return np.where(np.isnan(numbers), 0, ~numbers.view(np.uint64))
