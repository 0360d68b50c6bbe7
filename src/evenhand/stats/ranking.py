"""Metrics and curves that read the order of the scores. Tied scores are one step."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evenhand.stats.counts import independent_size, variance
from evenhand.stats.intervals import Z, divide, t_quantile, wilson
from evenhand.stats.predictions import Floats, Grouping, Sample


class Smooth(NamedTuple):
    """A metric in [0, 1], with what its interval and its paired differences are made from."""

    value: float
    #: How the value moves per unit of each row's mass, in the order of the ranking.
    influence: Floats
    #: The independent rows that limit its precision.
    size: float
    #: Variance to add for rare, large errors that the sample may have missed.
    unseen: float = 0.0


class Ranking:
    """A labelled sample whose rows are in descending order of score."""

    def __init__(self, sample: Sample, score: Floats) -> None:
        assert sample.y is not None
        self.sample, self.score, self.y = sample, score, sample.y
        starts = np.ones(len(score), bool)
        starts[1:] = score[1:] != score[:-1]
        self.thresholds = score[starts]
        self.step = np.cumsum(starts, dtype=np.int32) - 1
        mass = 1.0 if sample.mass is None else sample.mass
        self.positive = np.bincount(self.step, mass * self.y)
        self.negative = np.bincount(self.step, mass * ~self.y)
        self.tp, self.fp = np.cumsum(self.positive), np.cumsum(self.negative)
        self.positives = independent_size(sample, self.y)
        self.negatives = independent_size(sample, ~self.y)

    @classmethod
    def of(cls, sample: Sample, score: Floats) -> "Ranking":
        order = np.argsort(score)[::-1]
        return cls(sample.take(order), score[order])

    def by_group(self, grouping: Grouping) -> Iterator["Ranking"]:
        """One ranking per label of one of ``self.sample.groupings``, without sorting again."""
        order = np.argsort(grouping.codes, kind="stable")
        ends = np.cumsum(np.bincount(grouping.codes + 1, minlength=len(grouping.labels) + 1))
        plain = replace(self.sample, groupings=())
        for rows in np.split(order, ends[:-1])[1:]:
            yield Ranking(plain.take(rows), self.score[rows])

    def per_row(self, if_positive: Floats, if_negative: Floats) -> Floats:
        """Spread two values per step over the rows."""
        return np.where(self.y, if_positive[self.step], if_negative[self.step])

    def bounds(self, metric: Smooth) -> tuple[float, float]:
        """Wilson's interval at the size that gives the metric's variance, so it stays in [0, 1]."""
        spread = variance(self.sample, metric.influence) + metric.unseen
        room = metric.value * (1 - metric.value)
        size = metric.size
        if spread > 1e-20 and room > 1e-12:
            size = room / spread * float(Z / t_quantile(metric.size - 1)) ** 2
        _, low, high = wilson(metric.value, size)
        return float(low), float(high)


def roc_auc(ranking: Ranking) -> Smooth | None:
    """The area under the ROC curve, with the variance of DeLong et al. (1988)."""
    if not (ranking.positives > 0 and ranking.negatives > 0):
        return None
    positives, negatives = ranking.tp[-1], ranking.fp[-1]
    beats = 1 - (ranking.fp - ranking.negative / 2) / negatives
    beaten_by = (ranking.tp - ranking.positive / 2) / positives
    value = float(np.clip((ranking.positive * beats).sum() / positives, 0, 1))
    influence = ranking.per_row(
        (beats - value) * (_unbiased(ranking.positives) / positives),
        (beaten_by - value) * (_unbiased(ranking.negatives) / negatives),
    )
    return Smooth(value, influence, min(ranking.positives, ranking.negatives))


def average_precision(ranking: Ranking) -> Smooth | None:
    if not ranking.positives > 0:
        return None
    positives, selected = ranking.tp[-1], ranking.tp + ranking.fp
    precision = ranking.tp / selected
    value = min(float((ranking.positive * precision).sum() / positives), 1.0)
    # A row changes the precision at its own step and at every lower one.
    reach = np.cumsum((ranking.positive / selected)[::-1])[::-1]
    loss = np.cumsum((ranking.positive * precision / selected)[::-1])[::-1]
    influence = ranking.per_row(precision - value + reach - loss, -loss) / positives
    return Smooth(value, influence, ranking.positives)


def brier(ranking: Ranking) -> Smooth | None:
    if not ranking.sample.size:
        return None
    error = (ranking.score - ranking.y) ** 2
    value = float(np.average(error, weights=ranking.sample.mass))
    size = independent_size(ranking.sample, np.ones(len(error), bool))
    total = ranking.tp[-1] + ranking.fp[-1]
    return Smooth(value, (error - value) / total, size, unseen=(0.5 / size) ** 2)


def _unbiased(size: float) -> float:
    return float(np.sqrt(size / (size - 1))) if size >= 2 else 1.0


def roc_curve(ranking: Ranking, grid: Floats) -> Floats:
    """The true positive rate at each false positive rate of the grid."""
    fpr = divide(np.r_[0, ranking.fp], ranking.fp[-1])
    tpr = divide(np.r_[0, ranking.tp], ranking.tp[-1])
    return np.interp(grid, fpr, tpr)


def precision_curve(ranking: Ranking, grid: Floats) -> tuple[Floats, Floats]:
    """The precision at the highest threshold that reaches each recall, and the share selected."""
    step = np.searchsorted(ranking.tp, grid * ranking.tp[-1] * (1 - 1e-12))
    selected = ranking.tp[step] + ranking.fp[step]
    precision = ranking.tp[step] / selected if ranking.tp[-1] else np.full(len(grid), np.nan)
    return precision, selected / (ranking.tp[-1] + ranking.fp[-1])
