"""Choices that are learned from scores, each judged on rows that did not make it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit

from evenhand.stats.counts import variance
from evenhand.stats.intervals import wilson
from evenhand.stats.platt import fit_sigmoid, log_odds
from evenhand.stats.predictions import Floats, Predictions, Sample
from evenhand.stats.ranking import Ranking

FOLDS = 5
LEVELS = 4000
Learner = Callable[[Ranking], Callable[[Floats], np.ndarray]]


def condense(predictions: Predictions, ranking: Ranking, seed: int) -> Predictions:
    """The same evidence as one counted row per (fold, score level, label), in descending order.

    Past ``LEVELS`` distinct scores, neighbors share a level, so the cost doesn't grow with the
    rows. Without cross-validation folds to reuse, the people are dealt into random ones.
    """
    sample, rng = replace(predictions.sample, groupings=()), np.random.default_rng(seed)
    assert sample.y is not None and predictions.score is not None
    edges = ranking.thresholds
    if len(edges) > LEVELS:
        progress = (ranking.tp / ranking.tp[-1] + ranking.fp / ranking.fp[-1]) / 2
        ends = np.searchsorted(progress, np.arange(1, LEVELS) / LEVELS)
        edges = edges[np.unique(np.r_[ends, len(edges) - 1])]
    cell = 2 * np.searchsorted(-edges, -predictions.score) + sample.y
    fold = predictions.split
    if fold is not None and fold.min() < fold.max():
        fold = fold - fold.min()
    elif sample.person is not None:
        fold = rng.permutation(int(sample.person.max()) + 1)[sample.person] % FOLDS
    else:
        fold = None
    folds = 1 if fold is None else int(fold.max()) + 1
    place = cell if fold is None else cell * folds + fold
    people, mass, squares = (
        np.bincount(place, values, 2 * len(edges) * folds).reshape(-1, folds)
        for values in (sample.count, sample.mass, sample.squares)
    )
    if fold is None:
        dealt = rng.multinomial(people[:, 0].astype(np.int64), np.full(FOLDS, 1 / FOLDS))
        mass, squares = (total * dealt / np.maximum(people, 1) for total in (mass, squares))
    cell, fold = np.nonzero(mass)
    weight = squares[cell, fold] / mass[cell, fold] * _design_effect(sample, ranking)
    count = mass[cell, fold] / weight
    condensed = Sample(len(cell), cell % 2 == 1, weight=weight, count=count)
    return Predictions(condensed, score=edges[cell // 2], split=fold)


def _design_effect(sample: Sample, ranking: Ranking) -> float:
    """How much the likeness of one person's rows inflates the variance of a rate."""
    if sample.person is None:
        return 1.0
    residual = ranking.y - np.average(ranking.y, weights=ranking.sample.mass)
    alone = variance(replace(ranking.sample, person=None), residual)
    return max(variance(ranking.sample, residual) / alone, 1.0)


def held_out(condensed: Predictions, learn: Learner) -> np.ndarray:
    """Apply to each fold's scores what ``learn`` makes of the other folds."""
    assert condensed.split is not None and condensed.score is not None
    result = np.zeros(condensed.sample.size)
    for fold in np.unique(condensed.split):
        inside = condensed.split == fold
        rest = Ranking(condensed.sample.take(~inside), condensed.score[~inside])
        result[inside] = learn(rest)(condensed.score[inside])
    return result


def precision_bounds(ranking: Ranking) -> tuple[Floats, Floats]:
    """The precision at each threshold, and its lower confidence bound."""
    selected = ranking.tp + ranking.fp
    squares = np.cumsum(np.bincount(ranking.step, ranking.sample.squares))
    precision, low, _ = wilson(ranking.tp / selected, selected**2 / squares)
    return precision, low


def lowest_reaching(ranking: Ranking, precision: Floats, target: float) -> float:
    """The lowest threshold, so the most recall, at the target precision. NaN if there is none."""
    reaching = ranking.thresholds[precision >= target - 1e-12]
    return float(reaching[-1]) if len(reaching) else np.nan


def isotonic(ranking: Ranking) -> Callable[[Floats], Floats]:
    from scipy.optimize import isotonic_regression

    mass = (ranking.positive + ranking.negative)[::-1]
    fitted = isotonic_regression(ranking.positive[::-1] / mass, weights=mass).x
    return lambda score: np.interp(score, ranking.thresholds[::-1], np.clip(fitted, 0, 1))


def sigmoid(ranking: Ranking) -> Callable[[Floats], Floats]:
    mass = np.r_[ranking.positive, ranking.negative]
    people = np.nansum([ranking.positives, ranking.negatives])
    y = np.arange(len(mass)) < len(ranking.positive)
    odds = np.tile(log_odds(ranking.thresholds), 2)
    slope, offset = fit_sigmoid(odds, y.astype(int), mass * people / mass.sum())
    return lambda score: expit(slope * log_odds(score) + offset)
