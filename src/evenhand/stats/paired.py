"""Differences between two sets of predictions on the same rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evenhand.stats.counts import Counts, cell_index, variance
from evenhand.stats.estimates import Estimate
from evenhand.stats.formulas import Gap, Impact, Rate, favorable_rate
from evenhand.stats.intervals import Z
from evenhand.stats.metrics import Metric, Ranked, allowed
from evenhand.stats.predictions import Floats, Grouping, Predictions, Sample
from evenhand.stats.ranking import Ranking

DRAWS = 500
# Persons are resampled in this many bundles at most, which bounds time and memory.
_BUNDLES = 2000
#: Per group, only the rates that show who gains and who loses.
_PER_GROUP = ("selection_rate", "favorable_rate")


def paired_differences(new: Predictions, old: Predictions, seed: int = 0) -> list[Estimate]:
    """``new`` minus ``old``, for each metric with a paired interval that both allow."""
    sample = new.sample
    metrics = [metric for metric in allowed(new) if metric in allowed(old)]
    found = [e for metric in metrics for e in _ranked_difference(metric, new, old)]
    for grouping in (None, *sample.groupings):
        cells = _paired_cells(new, old, grouping, np.random.default_rng(seed))
        for metric in metrics:
            values = count_metric(metric, cells, sample, grouping)
            if values is None or metric.name == "base_rate":
                continue
            labels = grouping.labels if grouping and metric.kind == "level" else (None,)
            if labels != (None,) and metric.name not in _PER_GROUP:
                continue
            change = (values[0] - values[1]).reshape(1 + DRAWS, -1)
            name = grouping.name if grouping else None
            for label, value, error in zip(labels, change[0], _deviation(change[1:]), strict=True):
                low, high = value - Z * error, value + Z * error
                found.append(Estimate(name, label, metric.name, value, low, high, sample.people))
    return found


def count_metric(
    metric: Metric, cells: Floats, sample: Sample, grouping: Grouping | None
) -> Floats | None:
    """A metric on cells of shape (..., groups, 4): per group, or one value for a gap."""
    match metric.formula_for(sample.favorable):
        case Rate() as rate:
            return rate.value(cells)
        case Gap() as gap if grouping:
            return gap.value(cells[..., grouping.compared, :])
        case Impact() if grouping and grouping.compared.sum() >= 2:
            counts = Counts.of(sample, None, grouping.codes, len(grouping.labels))
            compared = grouping.compared
            standard = Impact.standard(counts.people.sum(axis=1), compared, sample.people)
            rate = favorable_rate(bool(sample.favorable))
            return Impact.value(cells[..., compared, :], rate, standard[compared])
    return None


def _deviation(draws: Floats) -> Floats:
    known = ~np.isnan(draws)
    count = np.maximum(known.sum(axis=0), 1)
    centered = draws - np.nansum(draws, axis=0) / count
    return np.sqrt(np.nansum(centered**2, axis=0) / count)


def _paired_cells(
    new: Predictions, old: Predictions, grouping: Grouping | None, rng: np.random.Generator
) -> Floats:
    """Shape (2, 1 + DRAWS, groups, 4): the cells of new and of old, observed and then redrawn.

    This is Rubin's Bayesian bootstrap, which never empties a cell that has someone in it.
    """
    sample, groups = new.sample, len(grouping.labels) if grouping else 1
    assert old.decision is not None
    cell = 2 * cell_index(sample, new.decision, grouping.codes if grouping else None) + old.decision
    width = 8 * groups + 8
    mass = np.bincount(cell, sample.mass, width).astype(float)
    if sample.person is None:
        squares = np.bincount(cell, sample.squares, width)
        # Cells are drawn in order of size, so that the result doesn't depend on group names.
        filled = np.argsort(-mass, kind="stable")[: np.count_nonzero(mass)]
        scale = squares[filled] / mass[filled]
        draws = np.zeros((DRAWS, width))
        draws[:, filled] = rng.gamma(mass[filled] / scale, scale, (DRAWS, len(filled)))
    else:
        bundles = min(_BUNDLES, int(sample.person.max()) + 1)
        place = sample.person.astype(np.intp) % bundles * width + cell
        totals = np.bincount(place, sample.mass, bundles * width).reshape(bundles, width)
        draws = rng.exponential(size=(DRAWS, bundles)) @ totals
    joint = np.vstack([mass, draws])[:, 8:].reshape(-1, groups, 2, 2, 2)
    return np.stack([joint.sum(axis=4), joint.sum(axis=3)]).reshape(2, -1, groups, 4)


def _ranked_difference(metric: Metric, new: Predictions, old: Predictions) -> Iterator[Estimate]:
    if not isinstance(metric.formula, Ranked):
        return
    sample = replace(new.sample, groupings=())
    value, influence = 0.0, np.zeros(sample.size)
    for sign, score in ((1, new.score), (-1, old.score)):
        assert score is not None
        order = np.argsort(score)[::-1]
        smooth = metric.formula.compute(Ranking(sample.take(order), score[order]))
        if smooth is None:
            return
        value += sign * smooth.value
        influence[order] += sign * smooth.influence
    half = Z * np.sqrt(variance(sample, influence))
    yield Estimate(None, None, metric.name, value, value - half, value + half, sample.people)
