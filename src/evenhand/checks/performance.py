"""Figures for both classes, and the ROC and precision-recall curves."""

from dataclasses import replace

import numpy as np

from evenhand.checks.evidence import Evidence, Tables, records
from evenhand.stats.counts import independent_size
from evenhand.stats.estimates import estimate
from evenhand.stats.intervals import wilson
from evenhand.stats.metrics import METRICS
from evenhand.stats.predictions import Floats, Predictions
from evenhand.stats.ranking import Ranking, precision_curve, roc_curve

GRID = np.arange(101) / 100


def run(evidence: Evidence) -> Tables:
    predictions, tables = evidence.predictions, {}
    if predictions.decision is not None:
        tables["classes"] = _classes(evidence)
    if predictions.score is not None and _has_both(evidence.ranking):
        tables |= _curves(evidence)
    return tables


def _classes(evidence: Evidence) -> list[dict]:
    sample, decision = evidence.predictions.sample, evidence.predictions.decision
    assert sample.y is not None and decision is not None
    labels, rows = evidence.task.labels, []
    for names, is_positive in ((labels.positive, True), (labels.negative, False)):
        seen_from_it = replace(sample, y=sample.y == is_positive, groupings=())
        metrics = (METRICS[name] for name in ("precision", "recall", "f1"))
        found = estimate(Predictions(seen_from_it, decision == is_positive), metrics)
        row: dict = {"label": " or ".join(names), "positive": is_positive, "n": found[1].n}
        for e in found:
            row |= {e.metric: e.value, f"{e.metric}_low": e.low, f"{e.metric}_high": e.high}
        rows.append(row)
    return rows


def _curves(evidence: Evidence) -> Tables:
    pooled, predictions = evidence.ranking, evidence.predictions
    folds = []
    if predictions.split is not None and predictions.score is not None:
        plain = replace(predictions.sample, groupings=())
        for split in np.unique(predictions.split):
            rows = predictions.split == split
            folds.append(Ranking.of(plain.take(rows), predictions.score[rows]))
    folds = list(filter(_has_both, folds))
    precision, selected = precision_curve(pooled, GRID[1:])
    everyone = independent_size(pooled.sample, np.ones(pooled.sample.size, bool))
    recall = roc_curve(pooled, GRID)
    roc_band = _band(recall, pooled.positives, [roc_curve(fold, GRID) for fold in folds])
    by_fold = [precision_curve(fold, GRID[1:])[0] for fold in folds]
    precision_band = _band(precision, selected * everyone, by_fold)
    return {
        "roc": records(false_positive_rate=GRID, recall=recall, **roc_band),
        "precision_recall": records(recall=GRID[1:], precision=precision, **precision_band),
    }


def _band(curve: Floats, size: Floats | float, folds: list[Floats]) -> dict[str, Floats]:
    """Each point's 95% interval, widened to one standard deviation over the folds."""
    _, low, high = wilson(curve, size)
    sd = np.std(folds, axis=0, ddof=1) if len(folds) > 1 else np.full(len(curve), np.nan)
    low, high = np.fmin(low, curve - sd), np.fmax(high, curve + sd)
    return {"low": np.maximum(low, 0), "high": np.minimum(high, 1), "sd": sd}


def _has_both(ranking: Ranking) -> bool:
    return ranking.positives > 0 and ranking.negatives > 0
