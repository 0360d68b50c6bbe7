"""Kamiran and Calders (2012), "Data Preprocessing Techniques for Classification without
Discrimination"."""

from typing import Any

import numpy as np
import pandas as pd

from evenhand.mitigation import constraints
from evenhand.mitigation.constraints import CONSTRAINTS
from evenhand.mitigation.method import Training
from evenhand.mitigation.scoring import PreProcessor
from evenhand.stats.predictions import Bools, Floats


def independence_factors(mass: Floats) -> Floats:
    """P(group) P(label) / P(group, label), from a table of weight by group and label."""
    return np.outer(mass.sum(axis=1), mass.sum(axis=0)) / (mass * mass.sum())


class Reweighing(PreProcessor):
    """Train on weights that make the label independent of the group.

    An estimator that takes no weights is trained on rows resampled by them. The parameters are
    those of :class:`~evenhand.mitigation.method.Method`.

    Attributes
    ----------
    factors_ : array of shape (n_groups, 2)
        What the weight of each group's (negative, positive) rows is multiplied by.
    """

    def weights(self, X: Any, y: Any, sample_weight: Any = None) -> Floats:
        """Each row's new weight. This fits no model, and discards one fitted before."""
        rows = self._read(X, y, sample_weight)
        weights = np.zeros(len(rows.kept))
        weights[rows.kept] = self._weights(rows)
        return weights

    def _prepare(self, rows: Training) -> tuple[pd.DataFrame, Bools, Floats]:
        return rows.table, rows.y, self._weights(rows)

    def _weights(self, rows: Training) -> Floats:
        mass = constraints.label_mass(rows.group, rows.y, rows.weight, len(self.groups_))
        constraints.require_labels(mass, CONSTRAINTS["equalized_odds"], self.groups_, "reweigh")
        self.factors_ = independence_factors(mass)
        new = mass * self.factors_
        base_rates = new[:, 1] / new.sum(axis=1)
        constraints.require_gap(base_rates[None], 0, self.groups_, "use less extreme weights")
        # A missing group, code -1, reaches the two ones at the end.
        return rows.weight * np.append(self.factors_, [1, 1])[2 * rows.group + rows.y]
