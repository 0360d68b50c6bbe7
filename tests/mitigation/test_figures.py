"""Out-of-sample results on the bundled data, with default parameters."""

from functools import cache

import numpy as np
import pytest
from mitigation.samples import gap
from scipy.stats.contingency import relative_risk
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from evenhand.data.loading import load
from evenhand.mitigation import Calmon, Celis, Feldman, Hardt, Zafar


@cache
def table(name):
    task = load(name)
    group = task.schema.groups(task.frame, task.protect[0])
    return task.X.assign(group=group, key=task.schema.keys(task.frame)), task.sample.y


def out_of_sample(name, method, **parameters):
    X, y = table(name)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    estimator = method(sensitive="group", id_column="key", **parameters)
    return cross_val_predict(estimator, X, y, cv=folds), y, X["group"].to_numpy()


@pytest.mark.parametrize(
    ("method", "most", "least"), [(Feldman, 0.05, 0.81), (Zafar, 0.05, 0.82), (Calmon, 0.09, 0.82)]
)
def test_parity_on_adult(method, most, least):
    decisions, y, group = out_of_sample("adult", method)
    assert gap(decisions, group) <= most
    assert np.mean(decisions == y) >= least


def test_equalized_odds_on_adult():
    decisions, y, group = out_of_sample("adult", Hardt)
    assert max(gap(decisions, group, y), gap(decisions, group, ~y)) <= 0.04
    assert np.mean(decisions == y) >= 0.825


@pytest.mark.parametrize("rate", ["false_discovery_rate", "selection_rate"])
def test_celis_attains_tau_on_compas_within_its_interval(rate):
    decisions, y, group = out_of_sample("compas", Celis, rate=rate)
    hits, among = (decisions, True) if rate == "selection_rate" else (decisions & ~y, decisions)
    counts = [
        int(np.sum(part & (group == name)))
        for name in ("African-American", "Caucasian")
        for part in (hits, among)
    ]
    low, high = relative_risk(*counts).confidence_interval()
    assert high >= 0.9
    assert low <= 1 / 0.9
    assert np.mean(decisions == y) > 0.58
