"""The chance of each group given the features, for rules that may not see the group itself."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from evenhand.models.learners import make_model
from evenhand.stats.predictions import Bools, Floats, Ints

_FOLDS = 3
_FEWEST = 10
_LABEL = "(label)"


class Membership(BaseEstimator):
    """Estimates P(group | x), or with ``by_label`` P(group | x, label)."""

    def __init__(self, by_label: bool = False, random_state: int = 0) -> None:
        self.by_label = by_label
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: Bools, member: Bools, weight: Floats | None) -> Self:
        """``member`` has a column for each group, the largest first."""
        X = self._with_label(X, y)
        # Where everyone has a group, the largest is what the others leave.
        self.has_remainder_ = bool(member.any(axis=1).all())
        # The rule only leans on these chances, so a rough estimate serves.
        quick = {"max_iter": 40, "learning_rate": 0.3, "early_stopping": False}
        quick = quick if len(X) >= 2000 else {}
        self.models_: list[Any] = [
            make_model("boosting", seed=self.random_state, **quick).fit(X, inside, weight)
            if _FEWEST <= inside.sum() <= len(inside) - _FEWEST
            else float(inside.mean())
            for inside in member.T[int(self.has_remainder_) :]
        ]
        return self

    def chances(self, X: pd.DataFrame) -> Floats:
        """Shape (2, rows, groups): were the label negative, and were it positive."""
        found = []
        for label in (False, True) if self.by_label else (False,):
            given = self._with_label(X, np.full(len(X), label))
            columns = [
                np.full(len(X), model)
                if isinstance(model, float)
                else model.predict_proba(given)[:, 1]
                for model in self.models_
            ]
            if self.has_remainder_:
                columns.insert(0, np.maximum(1 - np.sum(columns, axis=0), 0))
            found.append(np.column_stack(columns))
        return np.stack([found[0], found[-1]])

    def fit_chances(
        self, X: pd.DataFrame, y: Bools, member: Bools, weight: Floats | None, place: Ints
    ) -> Floats:
        """Fit, and give the training rows' ``chances`` out of fold, as new rows would get them."""
        chances = np.empty((2, *member.shape))
        for fold in np.unique(place % _FOLDS):
            rest = place % _FOLDS != fold
            self.fit(X[rest], y[rest], member[rest], None if weight is None else weight[rest])
            chances[:, ~rest] = self.chances(X[~rest])
        self.fit(X, y, member, weight)
        return chances

    def _with_label(self, X: pd.DataFrame, y: Bools) -> pd.DataFrame:
        X = X.rename(columns=str)
        return X.assign(**{_LABEL: y.astype(float)}) if self.by_label else X
