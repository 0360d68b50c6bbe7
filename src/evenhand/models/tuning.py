"""Fitting a learner on encoded rows, and searching its grid."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from evenhand.models.folds import Folds, inner_folds
from evenhand.models.learners import Learner, Parameters
from evenhand.stats.predictions import Floats, Ints


@dataclass(frozen=True)
class Rows:
    """Encoded training rows, with labels 0 and 1."""

    X: Any
    y: Ints
    weight: Floats | None = None

    def take(self, rows: Ints) -> "Rows":
        weight = None if self.weight is None else self.weight[rows]
        return Rows(_safe_indexing(self.X, rows), self.y[rows], weight)

    def held_out(self, folds: Folds) -> "Rows":
        return self.take(np.concatenate([held for _, held in folds]))


def fit_learner(learner: Learner, parameters: Parameters, rows: Rows) -> Any:
    defaults = learner.defaults(len(rows.y), int(np.bincount(rows.y).min()))
    estimator = learner.load()(**defaults | parameters)
    return estimator.fit(rows.X, rows.y, sample_weight=rows.weight)


def held_out_probabilities(
    learner: Learner, parameters: Parameters, rows: Rows, folds: Folds
) -> tuple[Floats, Rows]:
    """The folds' held-out rows, each with its probability from a fit that didn't see it."""
    scores = [
        fit_learner(learner, parameters, rows.take(train)).predict_proba(rows.take(held).X)[:, 1]
        for train, held in folds
    ]
    return np.concatenate(scores, dtype=np.float64), rows.held_out(folds)


def search(learner: Learner, fixed: Parameters, rows: Rows) -> tuple[Parameters, str]:
    """The grid's point with the lowest held-out Brier score, and a note on how it was found.

    Accuracy would be a noisier judge, and with a rare outcome it can't tell a model from none.
    """
    grid = {name: values for name, values in learner.grid.items() if name not in fixed}
    if not grid:
        return {}, "has no grid left to search, so tune=True changed nothing."
    candidates = [dict(zip(grid, point, strict=True)) for point in product(*grid.values())]
    seed, n_rows = fixed["random_state"], len(rows.y)
    if n_rows > learner.search_rows:
        rows = rows.take(_subsample(rows.y, learner.search_rows, seed))
    folds = inner_folds(rows.y, seed)
    if len(rows.y) >= 5_000:  # on fewer rows one fold is too noisy, and five are cheap
        folds = folds[: learner.search_folds]
    settings = [fixed | candidate for candidate in candidates]
    if shortcut := getattr(learner.load(), "grid_probabilities", None):
        scores = shortcut(settings, rows, folds)
    else:
        scores = [held_out_probabilities(learner, each, rows, folds)[0] for each in settings]
    held = rows.held_out(folds)
    brier = np.average((np.array(scores) - held.y) ** 2, axis=1, weights=held.weight)
    how = f"{len(folds)}-fold search" if len(folds) > 1 else "a search with a fifth held out"
    where = "its" if len(rows.y) == n_rows else f"a sample of {learner.search_rows:,}"
    note = f"was tuned over {len(candidates)} settings by {how}, on {where} training rows."
    return candidates[int(np.argmin(brier))], note


def _subsample(y: Ints, size: int, seed: int | None) -> Ints:
    """About ``size`` rows in the outcomes' proportions, but never very few of the rarer one."""
    rng = np.random.default_rng(seed)
    parts = [rng.permutation(np.flatnonzero(y == outcome)) for outcome in (0, 1)]
    return np.sort(np.concatenate([p[: max(round(size * len(p) / len(y)), 10)] for p in parts]))
