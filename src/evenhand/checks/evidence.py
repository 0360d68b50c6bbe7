"""What a check is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evenhand.data.cell_errors import KINDS, PLACEMENTS
from evenhand.data.task import Task
from evenhand.errors import InputError, unknown_name
from evenhand.stats.crossfit import condense
from evenhand.stats.predictions import Bools, Floats, Grouping, Ints, Predictions, Rows
from evenhand.stats.ranking import Ranking

Tables = dict[str, list[dict[str, Any]]]
#: A probe's results by name: an array whose last axis is the rows, or why there is none.
Probed = dict[str, np.ndarray | str]
Outputs = Callable[[pd.DataFrame], tuple[Bools, Floats | None]]
Generator = Callable[[pd.DataFrame, float, np.random.Generator], pd.DataFrame]


class Skipped(Exception):
    """The input does not allow this check; the message says why."""


@dataclass(frozen=True)
class CheckOptions:
    target_precision: float = 0.8
    error_kinds: Sequence[str] = ()
    error_placements: Sequence[str] = ("random",)
    error_rates: Sequence[float] = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)
    #: The column that errors depend on under placement "column"; default: the first sensitive one.
    error_column: str | None = None
    error_generator: Generator | None = None
    #: Repeat the hiring tables for each value of this column.
    by: str | None = None

    def __post_init__(self) -> None:
        given = vars(self)
        for name in ("error_kinds", "error_placements", "error_rates"):
            given[name] = tuple(dict.fromkeys(np.atleast_1d(given[name]).tolist()))
        for kind in set(self.error_kinds).difference(KINDS):
            raise unknown_name("kind of error", kind, KINDS)
        for placement in set(self.error_placements).difference(PLACEMENTS):
            raise unknown_name("placement of errors", placement, PLACEMENTS)
        if not all(0 <= rate <= 1 for rate in self.error_rates) or not any(self.error_rates):
            raise InputError("--error-rate takes shares from 0 to 1, one of them above 0.")
        given["error_rates"] = tuple(sorted(map(float, self.error_rates)))
        if not 0 < self.target_precision < 1:
            raise InputError("--target-precision takes a share between 0 and 1, such as 0.8.")


@dataclass(frozen=True)
class Subject:
    """A fitted model and some rows that it has not seen, for a probe to change and predict."""

    task: Task
    rows: Ints
    #: The model's input for ``rows``. Only ``features`` may change, not a row's group or draws.
    X: pd.DataFrame
    features: list[str]
    outputs: Outputs
    clean: tuple[Bools, Floats | None]
    options: CheckOptions
    seed: tuple[int, int]


@dataclass(frozen=True)
class Evidence:
    """One recipe's held-out predictions, and what the probes found."""

    task: Task
    predictions: Predictions
    #: The task's rows that ``predictions`` are for.
    rows: Rows
    options: CheckOptions
    seed: int
    #: The columns that the model reads; None where there is no model.
    features: list[str] | None = None
    #: The clean predictions on the probed rows, in the order of ``probed``'s arrays.
    probe: Predictions | None = None
    probed: Probed = field(default_factory=dict)

    @cached_property
    def ranking(self) -> Ranking:
        assert self.predictions.score is not None
        return Ranking.of(self.predictions.sample, self.predictions.score)

    @cached_property
    def condensed(self) -> Predictions:
        if not min(self.ranking.positives, self.ranking.negatives) >= 2:
            raise Skipped("it needs at least two people with each outcome")
        return condense(self.predictions, self.ranking, self.seed)

    def probed_by(self, check: str) -> Probed:
        prefix = f"{check}/"
        return {k.removeprefix(prefix): v for k, v in self.probed.items() if k.startswith(prefix)}

    def columns(self, predictions: Predictions) -> tuple[Grouping, ...]:
        """The groupings of the sensitive columns, without their intersection."""
        groupings = predictions.sample.groupings
        return tuple(g for g in groupings if g.name in self.task.frame.columns)


def records(**columns: Any) -> list[dict[str, Any]]:
    """Table rows from columns; a single value is repeated."""
    arrays = np.broadcast_arrays(
        *(np.array(values, object, ndmin=1) for values in columns.values())
    )
    return [dict(zip(columns, row, strict=True)) for row in zip(*arrays, strict=True)]
