"""Small inputs that many tests share."""

import numpy as np
import pandas as pd
from scipy.special import expit

from evenhand.stats.estimates import estimate
from evenhand.stats.predictions import Grouping, Predictions, Sample


def flags(text):
    return None if text is None else np.array([digit == "1" for digit in text])


def grouping_of(values):
    labels, codes = np.unique(list(values), return_inverse=True)
    return Grouping("g", tuple(map(str, labels)), codes, np.ones(len(labels), bool), reference=0)


def predictions_of(groups, labels, decisions, **known):
    """Each text has one character per row."""
    sample = Sample(len(groups), flags(labels), (grouping_of(groups),), **known)
    return Predictions(sample, flags(decisions))


def random_predictions(seed, rows=400, weighted=False):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 2 + seed % 4, rows)
    score = expit(rng.normal(0.2 * groups, 1.5)).round(2)  # rounding makes ties
    weight = rng.lognormal(0, 0.5, rows) if weighted else None
    sample = Sample(rows, rng.random(rows) < score, (grouping_of(groups),), weight, favorable=True)
    return Predictions(sample, score >= 0.5, score)


def figures(predictions, metrics=None):
    return {found.key: found for found in estimate(predictions, metrics)}


def applicants(rows=2000, seed=0):
    """Loans where income depends on sex, so that an accurate model has a parity gap near 0.25."""
    rng = np.random.default_rng(seed)
    male = rng.random(rows) < 0.55
    income, debt = rng.normal(0.8 * male, 1), rng.normal(0, 1, rows)
    job = np.where(rng.random(rows) < np.where(male, 0.7, 0.2), "trade", "office")
    repaid = rng.random(rows) < expit(2 * income - debt - 0.8)
    return pd.DataFrame(
        {
            "income": income.round(3),
            "debt": debt.round(3),
            "job": job,
            "sex": np.where(male, "Male", "Female"),
            "region": rng.choice(["north", "south", "east"], rows),
            "repaid": np.where(repaid, "yes", "no"),
        }
    )


def row(report, metric, attribute=None, group=None, recipe=None):
    """The one estimate of a report with these names."""
    table = report.estimates
    match = table.metric == metric
    for column, value in (("attribute", attribute), ("group", group)):
        match &= table[column].isna() if value is None else table[column] == value
    if recipe is not None:
        match &= table.recipe == recipe
    (found,) = table[match].itertuples(index=False)
    return found
