"""What the model relies on: the change in accuracy and in parity when a column is shuffled."""

import math
from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd

from evenhand.checks.associations import correlated, proxies
from evenhand.checks.evidence import Evidence, Probed, Subject, Tables
from evenhand.stats.counts import Counts, variance
from evenhand.stats.formulas import SELECTION, Impact
from evenhand.stats.intervals import Z
from evenhand.stats.predictions import Floats, Grouping, Ints, Predictions, Sample

SHUFFLES = 5
_CELLS_PER_CALL = 2_000_000


def probe(subject: Subject) -> Probed:
    """Per feature and row, the share of shuffles in which the row is selected."""
    X, decision = subject.X, subject.clean[0]
    donors = _donors(subject)
    receivers = np.tile(np.arange(len(X)), len(donors) // len(X))
    selected = np.tile(decision[receivers], (len(subject.features), 1))
    for batch in _batches(X, subject.features, receivers, donors):
        places = np.concatenate([changed for _, changed in batch])
        owner = np.repeat([index for index, _ in batch], [len(changed) for _, changed in batch])
        rows = receivers[places]
        stacked = X.take(rows).reset_index(drop=True)
        for index, _ in batch:
            name = subject.features[index]
            source = np.where(owner == index, donors[places], rows)
            stacked[name] = X[name].take(source).reset_index(drop=True)
        selected[owner, places] = subject.outputs(stacked)[0]
    return {"shuffled": selected.reshape(len(subject.features), -1, len(X)).mean(axis=1)}


def _donors(subject: Subject) -> Ints:
    """For each shuffle in turn, the row from which each row takes its value."""
    rows, rng = len(subject.X), np.random.default_rng(subject.seed)
    weight = subject.task.sample.weight
    if weight is not None:
        return rng.choice(
            rows, SHUFFLES * rows, p=weight[subject.rows] / weight[subject.rows].sum()
        )
    if rows <= 5:
        return np.ravel(list(permutations(range(rows))))
    return np.concatenate([rng.permutation(rows) for _ in range(SHUFFLES)])


def _batches(
    X: pd.DataFrame, features: list[str], receivers: Ints, donors: Ints
) -> Iterator[list[tuple[int, Ints]]]:
    """Features with the places where a shuffle changes the value: only those need predicting."""
    batch: list[tuple[int, Ints]] = []
    cells = 0
    for index, name in enumerate(features):
        codes = pd.factorize(X[name])[0]
        changed = np.flatnonzero(codes[receivers] != codes[donors])
        batch.append((index, changed))
        cells += len(changed) * X.shape[1]
        if cells >= _CELLS_PER_CALL or (cells and index == len(features) - 1):
            yield batch
            batch, cells = [], 0


def run(evidence: Evidence) -> Tables:
    clean, shuffled, features = (
        evidence.probe,
        evidence.probed_by("importance")["shuffled"],
        evidence.features,
    )
    assert clean and features and clean.decision is not None and not isinstance(shuffled, str)
    lost: Floats = clean.decision - shuffled
    partners = correlated(evidence.task, features)
    everyone = np.ones(clean.sample.size, bool)
    direction = 2.0 * np.asarray(clean.sample.y) - 1
    rows: list[dict] = [
        {"feature": name}
        | _contrast(clean.sample, change * direction, everyone)
        | {"shares_with": ", ".join(partners.get(name, ())) or None}
        for name, change in zip(features, lost, strict=True)
    ]
    tables = {"importance": sorted(rows, key=lambda row: (-row["value"], row["feature"]))}
    groupings = zip(evidence.columns(evidence.predictions), evidence.columns(clean), strict=True)
    effects: list[dict] = []
    for whole, probed in groupings:
        higher, lower = _extremes(evidence.predictions, whole)
        sides = (probed.codes == higher, probed.codes == lower)
        if higher != lower and all(side.any() for side in sides):
            pair = {"higher": whole.labels[higher], "lower": whole.labels[lower]}
            effects += [
                {"feature": name, "attribute": whole.name}
                | _contrast(clean.sample, change, *sides)
                | pair
                for name, change in zip(features, lost, strict=True)
            ]
    effects.sort(key=lambda row: (row["attribute"], -row["value"], row["feature"]))
    revealed = proxies(
        evidence.task, features, evidence.columns(evidence.predictions), evidence.seed
    )
    return tables | {"gap_importance": effects, "proxies": revealed}


def _extremes(predictions: Predictions, grouping: Grouping) -> tuple[int, int]:
    """The groups selected most and least, among those large enough to show a feature's effect."""
    counts = Counts.of(
        predictions.sample, predictions.decision, grouping.codes, len(grouping.labels)
    )
    people = counts.people.sum(axis=1)
    present = grouping.compared & (people > 0)
    if present.sum() < 2:
        return 0, 0
    large = Impact.standard(people, present, predictions.sample.people)
    rates = np.where(large if large.sum() >= 2 else present, SELECTION.value(counts.mass), np.nan)
    return int(np.nanargmax(rates)), int(np.nanargmin(rates))


def _contrast(sample: Sample, values: Floats, *sides: np.ndarray) -> dict[str, float]:
    """The mean of ``values`` on the first side, minus that on the second if there is one."""
    mass = np.ones(sample.size) if sample.mass is None else sample.mass
    value, influence = 0.0, np.zeros(sample.size)
    for sign, side in zip((1, -1), sides, strict=False):
        mean = np.average(values[side], weights=mass[side])
        value += sign * float(mean)
        influence[side] = sign * (values[side] - mean) / mass[side].sum()
    half = Z * math.sqrt(variance(sample, influence))
    return {"value": value, "low": value - half, "high": value + half}
