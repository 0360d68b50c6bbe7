"""Celis's search: for each window of rates, the best rule that puts every group inside it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenhand.mitigation.solver import solve
from evenhand.stats.formulas import Rate
from evenhand.stats.predictions import Bools, Floats, Ints

_WINDOWS = 5
_CORRECTIONS = 4


class Candidate(NamedTuple):
    #: The rule is ``gain - joint @ prices >= 0``.
    prices: Floats
    #: Each group's rate on the true labels; NaN where it is undefined.
    rates: Floats
    cost: float

    @property
    def ratio(self) -> float:
        """The smallest rate over the largest: 1 if all are 0, and 0 if one is undefined."""
        if np.isnan(self.rates).any():
            return 0.0
        return float(self.rates.min() / self.rates.max()) if self.rates.any() else 1.0


@dataclass(frozen=True)
class Search:
    """Rows with their true labels and groups, and what a rule may know of them."""

    score: Floats
    #: Of shape (n_rows, 2 * n_groups): P(group, label | x), the label running fastest.
    joint: Floats
    y: Bools
    group: Ints
    weight: Floats
    rate: Rate
    threshold: float

    def best(self, tau: float, sample: Ints, sample_weight: Floats) -> Candidate:
        """The cheapest rule found with a ratio of ``tau`` or more, or else the nearest to one.

        The solver sees only the weighted ``sample`` of the rows. All rows judge its rules.
        """
        found = [self.judge(np.zeros(self.joint.shape[1]))[0]]
        # Deciding badly on purpose can even out error rates. A rule must beat a fixed answer.
        base_rate = np.average(self.y, weights=self.weight)
        fixed = min(self.threshold * (1 - base_rate), (1 - self.threshold) * base_rate) + 1e-12
        known = found[0].rates[np.isfinite(found[0].rates)]
        # The best window is nearly always among the unconstrained rates, so try those first.
        near = np.linspace(known.min(), known.max() * tau, _WINDOWS) if len(known) else known
        for floors in (near, np.linspace(0, tau, 2 * _WINDOWS + 1)[1:]):
            for floor in floors:
                tried = self._window(floor, tau, sample, sample_weight)
                found += [each for each in tried if each.cost <= fixed]
            if attaining := [each for each in found if each.ratio >= tau]:
                return min(attaining, key=lambda each: each.cost)
        return max(found, key=lambda each: each.ratio)

    def judge(self, prices: Floats) -> tuple[Candidate, Floats]:
        """The rule on the true labels, and its share of all rows by group and confusion cell."""
        selected = self.score - self.threshold - self.joint @ prices >= 0
        cell = 4 * (self.group + 1) + 2 * self.y + selected
        cells = np.bincount(cell, self.weight, 2 * len(prices) + 4).reshape(-1, 4)
        cells = cells / cells.sum()
        cost = cells.sum(axis=0) @ [0, self.threshold, 1 - self.threshold, 0]
        return Candidate(prices, self.rate.value(cells[1:]), cost), cells[1:]

    def _window(self, floor: float, tau: float, sample: Ints, weight: Floats) -> list[Candidate]:
        """Rules that aim every group's rate at [floor, floor / tau], until one attains ``tau``.

        Estimated probabilities miss the truth a little, so each try corrects for the last one's
        miss, and aims further inside the window.
        """
        gain, joint = self.score[sample] - self.threshold, self.joint[sample]
        hits, among = (np.isin(range(4), cells) for cells in (self.rate.hits, self.rate.among))
        n_groups, share = joint.shape[1] // 2, weight / weight.sum()
        prices, multipliers, found = np.zeros(2 * n_groups), None, []
        cells = self.judge(prices)[1]
        for attempt in range(_CORRECTIONS):
            inset = (floor / tau - floor) * 0.05 * (attempt + 1)
            # Each side of the window is a sum over the confusion cells that may not pass 0.
            sides = np.array([(floor + inset) * among - hits, hits - (floor / tau - inset) * among])
            slopes = np.kron(np.eye(n_groups), (sides[:, 1::2] - sides[:, ::2]).T)
            A = joint @ slopes
            # The constant that makes the estimated sums equal the true ones for the last rule.
            b = (share * (gain - joint @ prices >= 0)) @ A - (cells @ sides.T).ravel()
            multipliers = solve(gain, A, b, weight, start=multipliers, smoothing=0.005)
            prices = slopes @ multipliers
            candidate, cells = self.judge(prices)
            found.append(candidate)
            if candidate.ratio >= tau:
                break
        return found


def thinned(cell: Ints, weight: Floats, most: int) -> tuple[Ints, Floats]:
    """About ``most`` evenly spaced rows, weighted up. Small cells keep all of theirs."""
    if len(cell) <= most:
        return np.arange(len(cell)), weight
    sizes = np.bincount(cell)
    stride = np.ceil(sizes * np.count_nonzero(sizes) / most).astype(int)
    place = np.empty(len(cell), int)
    place[np.argsort(cell, kind="stable")] = np.arange(len(cell)) - np.repeat(
        np.cumsum(sizes) - sizes, sizes
    )
    rows = np.flatnonzero(place % stride[cell] == 0)
    kept = np.bincount(cell[rows], weight[rows], len(sizes))
    return rows, weight[rows] * np.bincount(cell, weight)[cell[rows]] / kept[cell[rows]]
