"""What the features give away, whatever the model: each other, the groups, or the label."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from evenhand.data.task import Task
from evenhand.stats.predictions import Grouping, Ints, Sample
from evenhand.stats.ranking import Ranking, roc_auc

ROWS = 8000
CORRELATED = 0.7
LEAKING = 0.98
_MOST_FEATURES = 60
_FEWEST_ROWS = 100


def _some_rows(task: Task, seed: int = 0) -> Ints:
    return np.random.default_rng(seed).permutation(task.sample.size)[:ROWS]


def _levels(column: pd.Series, most: int) -> Ints:
    """Codes from 0 to ``most``: quantile bins of a number, or the commonest categories."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    if pd.api.types.is_numeric_dtype(column) and len(values) > most:
        return (column.rank(pct=True).to_numpy(float, na_value=1) * (most - 1e-9)).astype(int)
    rank = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return np.minimum(rank, most)[codes]


def correlated(task: Task, features: list[str]) -> dict[str, list[str]]:
    """For each feature, those that carry much the same information."""
    if task.sample.size < _FEWEST_ROWS or len(features) > _MOST_FEATURES:
        return {}
    rows = task.frame[features].take(_some_rows(task))
    most = min(9, len(rows) // 50 + 1)
    levels = {name: _levels(rows[name], most) for name in sorted(features)}
    partners: dict[str, list[str]] = {}
    for a, b in combinations(levels, 2):
        joint = np.bincount(levels[a] * 10 + levels[b], minlength=100).reshape(10, 10)
        margins = np.sqrt(np.outer(joint.sum(axis=1), joint.sum(axis=0)))
        # The second singular value is the highest correlation that any recoding of the two has.
        if np.linalg.svd(joint / np.maximum(margins, 1), compute_uv=False)[1] >= CORRELATED:
            partners.setdefault(a, []).append(b)
            partners.setdefault(b, []).append(a)
    return partners


def leaks(task: Task, features: list[str]) -> list[dict]:
    """The features that alone predict the label almost perfectly, with their ROC AUC."""
    if task.sample.y is None or task.sample.size < _FEWEST_ROWS:
        return []
    rows = _some_rows(task)
    frame, y, half = task.frame[features].take(rows), task.sample.y[rows], len(rows) // 2
    found = []
    for name in sorted(features):
        levels = _levels(frame[name], min(100, half // 5))
        seen = np.bincount(levels[:half], minlength=levels.max() + 1)
        rate = (np.bincount(levels[:half], y[:half], len(seen)) + y.mean()) / (seen + 1)
        auc = _auc(Sample(len(y) - half, y[half:]), rate[levels[half:]])
        if auc and auc["value"] >= LEAKING and auc["low"] >= 0.8:
            found.append({"feature": name} | auc)
    return found


def proxies(
    task: Task, features: list[str], groupings: Sequence[Grouping], seed: int
) -> list[dict]:
    """Per group, the ROC AUC with which a forest tells it from the rest, on rows it didn't see."""
    from sklearn.ensemble import RandomForestClassifier

    from evenhand.models.encoding import Encoder

    names = [grouping.name for grouping in groupings]
    others = [name for name in features if name not in names]
    if not (names and others) or task.sample.size < _FEWEST_ROWS:
        return []
    rows = _some_rows(task, seed)
    sample = task.sample.take(rows)
    X = Encoder(style="ordinal").fit_transform(task.frame[others].take(rows))
    person = np.arange(len(rows)) if sample.person is None else sample.person
    is_test = (np.random.default_rng(seed).random(person.max() + 1) < 0.4)[person]
    found = []
    for grouping in (g for g in sample.groupings if g.name in names):
        known = grouping.compared[grouping.codes]
        train, test = known & ~is_test, known & is_test
        # Numbered by first appearance, so that the groups' names don't matter.
        target, seen = pd.factorize(grouping.codes[train])
        if len(seen) < 2 or not test.any():
            continue
        forest = RandomForestClassifier(30, min_samples_leaf=5, random_state=seed)
        scores = forest.fit(X[train], target).predict_proba(X[test])
        for column in np.argsort(seen):
            is_member = grouping.codes[test] == seen[column]
            judged = Sample(int(test.sum()), is_member, **_design(sample.take(test)))
            if auc := _auc(judged, scores[:, column]):
                names_it = {"attribute": grouping.name, "group": grouping.labels[seen[column]]}
                found.append(names_it | auc)
    return found


def _design(sample: Sample) -> dict:
    return {"weight": sample.weight, "person": sample.person}


def _auc(sample: Sample, score: np.ndarray) -> dict[str, float] | None:
    ranking = Ranking.of(sample, score)
    if (auc := roc_auc(ranking)) is None:
        return None
    return dict(zip(("value", "low", "high"), (auc.value, *ranking.bounds(auc)), strict=True))
