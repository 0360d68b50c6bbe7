"""Hardt, Price and Srebro (2016), "Equality of Opportunity in Supervised Learning"."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.optimize import isotonic_regression
from sklearn.utils.validation import check_is_fitted

from evenhand.mitigation import constraints
from evenhand.mitigation.constraints import CONSTRAINTS, SYMMETRIC
from evenhand.mitigation.cutoffs import Curve, group_curves
from evenhand.mitigation.inputs import Columns, check_choice, check_number
from evenhand.mitigation.method import Training
from evenhand.mitigation.notes import same_answer_note
from evenhand.mitigation.postprocessor import PostProcessor
from evenhand.stats.predictions import Bools, Floats, Ints


def mix_cutoffs(
    scores: Floats,
    y: Bools,
    group: Ints,
    weight: Floats,
    *,
    constraint: str = "equalized_odds",
    tolerance: float = 0.0,
    threshold: float = 0.5,
) -> tuple[Floats, Floats]:
    """The cheapest lottery among cutoffs for each group: one linear program over the ROC hulls.

    Returns
    -------
    cutoffs, shares : arrays of shape (n_groups, n_cutoffs)
        Group g uses ``score >= cutoffs[g, j]`` with probability ``shares[g, j]``.
    """
    hulls = [_hull(curve) for curve in group_curves(scores, y, group, weight)]
    pool = np.repeat(np.arange(len(hulls)), [len(hull.cutoffs) for hull in hulls])
    by_group = [hull.rates(CONSTRAINTS[constraint]) for hull in hulls]
    rates = np.array([block_diag(*rate) for rate in zip(*by_group, strict=True)])
    cost = np.concatenate([hull.costs(threshold) for hull in hulls]) / weight.sum()
    # Many lotteries reach the same rates. Prefer cutoffs close together, which leave the fewest
    # people to chance; the factor lifts that preference above the solver's own tolerance.
    selection = np.concatenate([hull.rates(np.ones((1, 2)))[0] for hull in hulls])
    cost = 1e4 * cost + 1e-3 * (selection - 0.5) ** 2
    mixture, _ = constraints.cheapest_mixture(cost, rates, pool, tolerance)

    shape = len(hulls), np.bincount(pool[mixture > 0]).max()
    cutoffs, shares = np.full(shape, np.inf), np.zeros(shape)
    for g, hull in enumerate(hulls):
        own = mixture[pool == g]
        used = np.flatnonzero(own)
        cutoffs[g, : len(used)], shares[g, : len(used)] = hull.cutoffs[used], own[used]
    return cutoffs, shares


def chances(scores: Floats, group: Ints, cutoffs: Floats, shares: Floats) -> Floats:
    """Each row's probability of a positive decision."""
    passed = (s[group] * (scores >= c[group]) for c, s in zip(cutoffs.T, shares.T, strict=True))
    return np.round(sum(passed), 12)  # shares that add up to 1 must leave nothing to chance


def _hull(curve: Curve) -> Curve:
    """The corners of the ROC curve's upper hull, which end the blocks of an isotonic fit."""
    steps = np.diff(curve.selected, axis=0)
    mass = np.maximum(steps.sum(axis=1), np.finfo(float).tiny)
    corners = isotonic_regression(steps[:, 1] / mass, weights=mass, increasing=False).blocks
    return Curve(curve.scores[corners[1:] - 1], curve.cutoffs[corners], curve.selected[corners])


class Hardt(PostProcessor):
    """Cutoffs for each group, with a lottery between them, that equalize error rates.

    Parameters
    ----------
    constraint : str, default "equalized_odds"
        Or "equal_opportunity", "predictive_equality" or "demographic_parity".
    tolerance : float, default 0
        The largest gap allowed between two groups.

    The other parameters are those of :class:`~evenhand.mitigation.method.Method`.

    Attributes
    ----------
    cutoffs_, shares_ : arrays with a row for each of ``groups_``
        A group's cutoffs, and the probability with which each is used.
    """

    constraint: str
    tolerance: float

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: Columns,
        constraint: str = "equalized_odds",
        tolerance: float = 0.0,
        use_sensitive: bool = False,
        pos_label: Any = None,
        id_column: str | int | None = None,
        threshold: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self._store(locals())

    def selection_chance(self, X: Any) -> Floats:
        """Each row's probability of the decision ``pos_label_``. It is not a risk score."""
        return self._chance(self._table(X))

    def _check_parameters(self) -> None:
        check_choice("constraint", self.constraint, CONSTRAINTS)
        check_number("tolerance", self.tolerance, 0, 1)

    def _is_symmetric(self) -> bool:
        return self.constraint in SYMMETRIC

    def _adjust(self, rows: Training, scores: Floats) -> None:
        counted = CONSTRAINTS[self.constraint]
        mass = constraints.label_mass(rows.group, rows.y, rows.weight, len(self.groups_))
        constraints.require_labels(mass, counted, self.groups_, f"reach {self.constraint}")
        cutoffs, shares = mix_cutoffs(
            scores,
            rows.y,
            rows.group,
            rows.weight,
            constraint=self.constraint,
            tolerance=self.tolerance,
            threshold=self.threshold,
        )
        chance = chances(scores, rows.group, cutoffs, shares)
        rates = constraints.group_rates(chance, rows.group, rows.y, rows.weight, counted)
        constraints.require_gap(rates, self.tolerance, self.groups_, "raise the tolerance")
        self.cutoffs_, self.shares_ = cutoffs, shares
        self.notes_ += same_answer_note(chance, rows.weight)
        self._note_shared_draws(rows, chance)

    def _chance(self, table: pd.DataFrame) -> Floats:
        check_is_fitted(self, "cutoffs_")
        group = self._groups(table)
        return chances(self._model_scores(table), group, self.cutoffs_, self.shares_)

    def _decide(self, table: pd.DataFrame) -> Bools:
        return self._lottery(table, self._chance(table))
