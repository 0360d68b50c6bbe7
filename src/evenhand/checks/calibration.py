"""The reliability diagram's bins, and what recalibrating the scores would gain."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from evenhand.checks.evidence import Evidence, Skipped, Tables, records
from evenhand.stats.calibration import BINS, Reliability
from evenhand.stats.counts import variance
from evenhand.stats.crossfit import held_out, isotonic, sigmoid
from evenhand.stats.estimates import estimate
from evenhand.stats.intervals import Z, wilson
from evenhand.stats.metrics import METRICS
from evenhand.stats.predictions import Grouping, Predictions


def run(evidence: Evidence) -> Tables:
    predictions = evidence.predictions
    groupings = (None, *evidence.columns(predictions))
    tables = {
        "reliability": [row for grouping in groupings for row in _bins(predictions, grouping)]
    }
    with suppress(Skipped):  # the bins still stand where there is too little to learn from
        tables["recalibration"] = _recalibration(evidence.condensed)
    return tables


def _bins(predictions: Predictions, grouping: Grouping | None) -> list[dict]:
    assert predictions.score is not None
    labels, codes = (grouping.labels, grouping.codes) if grouping else ((None,), None)
    bins = Reliability.of(predictions.sample, predictions.score, codes, len(labels))
    filled = group, place = np.nonzero(bins.people)
    observed, low, high = wilson(bins.observed[filled], bins.size[filled])
    return records(
        attribute=grouping.name if grouping else None,
        group=[labels[index] for index in group.tolist()],
        bin_from=place / BINS,
        bin_to=(place + 1) / BINS,
        n=bins.people[filled].astype(int),
        score=bins.promised[filled],
        observed=observed,
        low=low,
        high=high,
    )


def _recalibration(before: Predictions) -> list[dict]:
    """``gain`` is the fall in the Brier score, on rows that did not fit the recalibration."""
    sample, rows = before.sample, []
    assert before.score is not None and sample.y is not None and sample.mass is not None
    for name, learn in (("none", None), ("isotonic", isotonic), ("sigmoid", sigmoid)):
        score = held_out(before, learn) if learn else before.score
        brier, ece = estimate(replace(before, score=score), (METRICS["brier"], METRICS["ece"]))
        each = (before.score - sample.y) ** 2 - (score - sample.y) ** 2
        gain = np.average(each, weights=sample.mass)
        half = Z * np.sqrt(variance(sample, (each - gain) / sample.mass.sum()))
        rows.append(
            {"method": name, "brier": brier.value, "gain": gain, "low": gain - half}
            | {"high": gain + half, "ece": ece.value, "ece_low": ece.low, "ece_high": ece.high}
        )
    return rows
