"""What each cutoff on a score would select in each group."""

from typing import NamedTuple

import numpy as np

from evenhand.stats.predictions import Bools, Floats, Ints


class Curve(NamedTuple):
    """One group's rules ``score >= cutoff``, from selecting no one to selecting everyone."""

    #: The lowest score that each rule after the first selects.
    scores: Floats
    #: Falling from inf to -inf, each midway between two neighboring scores.
    cutoffs: Floats
    #: Of shape (n_cutoffs, 2): the weight of the (negative, positive) rows selected.
    selected: Floats

    def step_at(self, cutoff: float) -> int:
        """The rule that selects what ``score >= cutoff`` does."""
        return int(np.count_nonzero(self.scores >= cutoff))

    def rates(self, counted: Floats) -> Floats:
        """Of shape (n_rates, n_cutoffs)."""
        return counted @ self.selected.T / (counted @ self.selected[-1])[:, None]

    def costs(self, threshold: float) -> Floats:
        """The cost of each rule's errors, less that of selecting no one."""
        return self.selected @ np.array([threshold, threshold - 1])


def members(group: Ints) -> list[Ints]:
    """The positions of each group's rows."""
    order = np.argsort(group.astype(np.int16), kind="stable")  # a radix sort at this width
    return np.split(order, np.cumsum(np.bincount(group))[:-1])


def group_curves(scores: Floats, y: Bools, group: Ints, weight: Floats) -> list[Curve]:
    return [_curve(scores[rows], y[rows], weight[rows]) for rows in members(group)]


def _curve(scores: Floats, y: Bools, weight: Floats) -> Curve:
    values, step = np.unique(-scores, return_inverse=True)
    mass = np.bincount(2 * step + y + 2, weight, 2 * len(values) + 2).reshape(-1, 2)
    higher, lower = -values[:-1], -values[1:]
    # The midpoint of two neighboring floats can round to the lower, which must stay out.
    between = np.maximum((higher + lower) / 2, np.nextafter(lower, np.inf))
    return Curve(-values, np.r_[np.inf, between, -np.inf], mass.cumsum(axis=0))
