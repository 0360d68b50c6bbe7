"""What every figure is computed from: outcomes and predictions, with groups and weights."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Rows = Ints | Bools | slice

MISSING = "(missing)"


@dataclass(frozen=True)
class Grouping:
    """A sensitive column, or an intersection of several, as one code per row."""

    name: str
    labels: tuple[str, ...]
    #: Index into ``labels``. -1 is in no group: an intersection's row with a missing part.
    codes: Ints
    #: Per label: False for ``MISSING`` and for groups under ``min_group``, which gaps leave out.
    compared: Bools
    #: Index of the group that signed differences start from.
    reference: int | None = None

    def take(self, rows: Rows) -> Self:
        return replace(self, codes=self.codes[rows])


@dataclass(frozen=True)
class Sample:
    """The people in a study: all that is known of each row before any prediction."""

    size: int
    #: True where the outcome is positive; None without true labels.
    y: Bools | None = None
    groupings: tuple[Grouping, ...] = ()
    #: Sampling weights, all above 0.
    weight: Floats | None = None
    #: How many people each row stands for, at least 1.
    count: Ints | Floats | None = None
    #: A code per person, in the sorted order of their ids; None when no one has two rows.
    person: Ints | None = None
    #: Whether the positive outcome is the good one for the person; None when not stated.
    favorable: bool | None = None

    def take(self, rows: Rows) -> Self:
        arrays = {"y": self.y, "weight": self.weight, "count": self.count, "person": self.person}
        taken: dict[str, Any] = {name: a[rows] for name, a in arrays.items() if a is not None}
        groupings = tuple(grouping.take(rows) for grouping in self.groupings)
        size = len(np.broadcast_to(False, self.size)[rows])
        return replace(self, size=size, groupings=groupings, **taken)

    @cached_property
    def mass(self) -> Floats | None:
        """Each row's share in a sum: its weight times its count. None when all are 1."""
        if self.count is None:
            return self.weight
        return self.count.astype(float) * (1.0 if self.weight is None else self.weight)

    @property
    def squares(self) -> Floats | None:
        """Each row's sum of squared weights."""
        return self.mass if self.weight is None or self.mass is None else self.mass * self.weight

    @property
    def people(self) -> int:
        return self.size if self.count is None else int(self.count.sum())


@dataclass(frozen=True)
class Predictions:
    """One recipe's output on a sample, each row at most once."""

    sample: Sample
    decision: Bools | None = None
    score: Floats | None = None
    #: False for a score that only ranks, which has no calibration.
    is_probability: bool = True
    #: The split that held each row out; None for predictions that the user brought.
    split: Ints | None = field(default=None, repr=False)

    def take(self, rows: Rows) -> Self:
        arrays = {"decision": self.decision, "score": self.score, "split": self.split}
        taken: dict[str, Any] = {name: a[rows] for name, a in arrays.items() if a is not None}
        return replace(self, sample=self.sample.take(rows), **taken)
