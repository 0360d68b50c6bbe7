"""The shapes that count-based metrics take: a rate, a gap between groups, a signed difference.

``value`` takes cells of shape (..., groups, 4), so it also serves stacks of resampled counts.
"""

from dataclasses import dataclass

import numpy as np

from evenhand.stats.counts import FN, FP, TN, TP, Cells, Counts, share
from evenhand.stats.intervals import (
    Interval,
    against_best,
    difference,
    divide,
    guarded,
    spread,
    wilson,
)
from evenhand.stats.predictions import Bools, Floats

EVERYONE = (TN, FP, FN, TP)
#: The share of the rows that a group needs before its rate can be the standard for others.
STANDARD_SHARE = 0.02


@dataclass(frozen=True)
class Rate:
    hits: Cells
    among: Cells = EVERYONE
    #: Why the rate is undefined when nobody is ``among``.
    empty: str = "no rows"

    def value(self, cells: Floats) -> Floats:
        return share(cells, self.hits, self.among)

    def people(self, counts: Counts) -> Floats:
        return counts.people[:, self.among].sum(axis=1)

    def evidence(self, counts: Counts) -> tuple[Floats, Floats]:
        """Each group's share of hits, and its effective size."""
        size = counts.effective_size(self.hits, self.among)
        return share(counts.mass, self.hits, self.among), size

    def interval(self, counts: Counts) -> Interval:
        return wilson(*self.evidence(counts))


class F1(Rate):
    """F1 is 2J / (1 + J), where J = TP / (TP + FP + FN) is a plain rate."""

    def value(self, cells: Floats) -> Floats:
        return 2 - 2 / (1 + super().value(cells))

    def interval(self, counts: Counts) -> Interval:
        return Interval(*(2 - 2 / (1 + part) for part in super().interval(counts)))


RECALL = Rate((TP,), (TP, FN), "no positive outcomes")
FALSE_POSITIVES = Rate((FP,), (FP, TN), "no negative outcomes")
SELECTION = Rate((TP, FP))


class Balanced(Rate):
    """The mean of the two classes' recalls."""

    def value(self, cells: Floats) -> Floats:
        return (1 + RECALL.value(cells) - FALSE_POSITIVES.value(cells)) / 2

    def interval(self, counts: Counts) -> Interval:
        rates = (guarded(*rate.evidence(counts)) for rate in (RECALL, FALSE_POSITIVES))
        return Interval(*((1 + part) / 2 for part in difference(*rates)))


def favorable_rate(positive_is_favorable: bool) -> Rate:
    return SELECTION if positive_is_favorable else Rate((TN, FN))


@dataclass(frozen=True)
class Gap:
    """Largest minus smallest group, or smallest over largest; of several rates, the worst."""

    rates: tuple[Rate, ...]
    as_ratio: bool = False

    def value(self, cells: Floats) -> Floats:
        """NaN unless each rate is defined for two groups."""
        rates = np.stack([rate.value(cells) for rate in self.rates])
        least, most = (
            extreme.reduce(rates, axis=-1, initial=np.nan) for extreme in (np.fmin, np.fmax)
        )
        gaps = divide(least, most) if self.as_ratio else most - least
        return np.where((~np.isnan(rates)).sum(axis=-1) >= 2, gaps, np.nan).max(axis=0)

    def interval(self, counts: Counts, compared: Bools) -> tuple[float, float, float]:
        value = float(self.value(counts.mass[compared]))
        if np.isnan(value):
            return value, value, value
        bounds = []
        for rate in self.rates:
            values, size = rate.evidence(counts)
            known = compared & ~np.isnan(values)
            bounds.append(
                spread(values[known], size[known], as_ratio=self.as_ratio, families=len(self.rates))
            )
        low, high = np.max(bounds, axis=0)
        return value, low, high


@dataclass(frozen=True)
class Signed:
    """The reference group's rate minus each group's."""

    rate: Rate

    def interval(self, counts: Counts, reference: int) -> Interval:
        rates = guarded(*self.rate.evidence(counts))
        return difference(rates.at(reference), rates)


class Impact:
    """Each group's rate of the favorable outcome over the best rate among the larger groups."""

    @staticmethod
    def standard(people: Floats, compared: Bools, total: float) -> Bools:
        """The groups that may set the standard. Where none has 2%, the larger half may."""
        large = compared & (people >= STANDARD_SHARE * total)
        return large if large.any() else compared & (people >= np.median(people[compared]))

    @staticmethod
    def value(cells: Floats, rate: Rate, standard: Bools) -> Floats:
        """The lowest ratio."""
        rates = rate.value(cells)
        return divide(np.fmin.reduce(rates, axis=-1), np.fmax.reduce(rates[..., standard], axis=-1))

    @staticmethod
    def interval(counts: Counts, rate: Rate, standard: Bools, groups: int = 1) -> Interval:
        """``groups`` is how many of the ratios will be searched for the lowest."""
        rivals = standard.sum() - 1 + (groups > standard.sum())
        return against_best(*rate.evidence(counts), standard, rivals * max(groups / 2, 1))
