"""Accuracy and fairness when cells hold the errors that real tables have."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from evenhand.checks.evidence import CheckOptions, Evidence, Probed, Subject, Tables
from evenhand.data.cell_errors import KINDS, applicable, corrupt
from evenhand.errors import InputError
from evenhand.stats.estimates import Estimate, average, estimate
from evenhand.stats.metrics import allowed
from evenhand.stats.predictions import Predictions

REPEATS = 10
#: Each kind is also tried alone, at this rate and fewer times.
ALONE_RATE, ALONE_REPEATS = 0.2, 3
METRICS = (
    *("accuracy", "precision", "recall", "f1", "ece"),
    *("demographic_parity_difference", "equalized_odds_difference"),
)


def probe(subject: Subject) -> Probed:
    """Per scenario, the decisions and any scores: shape (1 or 2, repeats, rows)."""
    options = subject.options
    found: Probed = {}
    rates = [rate for rate in options.error_rates if rate > 0]
    if options.error_generator:
        return {
            _name("custom", None, rate): _scenario(subject, (), "custom", rate, REPEATS)
            for rate in rates
        }
    features = subject.X[subject.features]
    kinds = [kind for kind in options.error_kinds or KINDS if applicable(features, kind)]
    for placement in options.error_placements:
        alone = {k: _scenario(subject, [k], placement, ALONE_RATE, ALONE_REPEATS) for k in kinds}
        found |= {_name(kind, placement, ALONE_RATE): result for kind, result in alone.items()}
        # A kind that the model rejects is reported, and must not cost the whole curve.
        survived = [kind for kind, result in alone.items() if not isinstance(result, str)]
        for rate in rates if survived else ():
            mixed = _scenario(subject, survived, placement, rate, REPEATS)
            found[_name("mixed", placement, rate)] = mixed
    return found


def _name(*scenario: object) -> str:
    return json.dumps(scenario)


def _scenario(
    subject: Subject, kinds: Sequence[str], placement: str, rate: float, repeats: int
) -> np.ndarray | str:
    rng = np.random.default_rng([*subject.seed, zlib.crc32(_name(kinds, placement, rate).encode())])
    rows = np.tile(np.arange(len(subject.X)), repeats)
    clean = subject.X.take(rows).reset_index(drop=True)
    if subject.options.error_generator:
        damaged = _generated(subject.options, clean[subject.features], rate, rng)
    else:
        driver = _driver(subject)[subject.rows[rows]] if placement == "column" else None
        damaged = corrupt(
            clean[subject.features],
            rate,
            rng,
            kind=kinds,
            placement=placement,
            driver=driver,
        )
    kept = clean.drop(columns=subject.features)
    try:
        outputs = subject.outputs(pd.concat([damaged, kept], axis=1)[clean.columns])
    except Exception as error:  # a model that raises on bad cells is a finding
        return type(error).__name__
    return np.array([part for part in outputs if part is not None], float).reshape(
        -1, repeats, len(subject.X)
    )


def _driver(subject: Subject) -> np.ndarray:
    column = subject.options.error_column
    return (subject.task.grouping(column) if column else subject.task.sample.groupings[0]).codes


def _generated(
    options: CheckOptions, clean: pd.DataFrame, rate: float, rng: np.random.Generator
) -> pd.DataFrame:
    assert options.error_generator
    plain = clean.astype(dict.fromkeys(clean.select_dtypes("category"), object))
    try:
        damaged = options.error_generator(plain.copy(), rate, rng)
    except Exception as error:
        raise InputError(f"The error generator raised {error!r}: correct it.") from error
    if getattr(damaged, "shape", None) != clean.shape or set(damaged) != set(clean):
        raise InputError(
            "The error generator must return a DataFrame with the same rows and columns."
        )
    if not damaged.index.sort_values().equals(clean.index):
        raise InputError("The error generator must keep each row's index, so that rows match up.")
    damaged = damaged.loc[clean.index, clean.columns]
    if damaged.astype(object).equals(plain.astype(object)):
        raise InputError(f"The error generator changed no cell at rate {rate}: correct it.")
    return damaged


def run(evidence: Evidence) -> Tables:
    assert evidence.probe
    sample = replace(evidence.probe.sample, groupings=evidence.columns(evidence.probe))
    clean = replace(evidence.probe, sample=sample)
    metrics = [metric for metric in allowed(clean) if metric.name in METRICS]

    def figures(outputs: Sequence[Predictions]) -> list[Estimate]:
        return average([estimate(each, metrics, per_group=False) for each in outputs])

    before = figures([clean])
    curves: dict[tuple, list[Estimate]] = {}
    failures = []
    for name, result in evidence.probed_by("robustness").items():
        kind, placement, rate = json.loads(name)
        if isinstance(result, str):
            failures.append({"kind": kind, "placement": placement, "rate": rate, "error": result})
            continue
        if kind not in KINDS:
            curves.setdefault((kind, placement, 0.0), before)
        repeats = [
            replace(clean, decision=outputs[0] > 0, score=outputs[1] if len(outputs) > 1 else None)
            for outputs in result.swapaxes(0, 1)
        ]
        curves[kind, placement, rate] = figures(repeats)
    rows = [
        {"kind": kind, "placement": placement, "rate": rate, "attribute": e.attribute}
        | {"metric": e.metric, "value": e.value, "low": e.low, "high": e.high}
        | {"change": e.value - start.value, "rows": sample.size}
        for (kind, placement, rate), found in curves.items()
        for e, start in zip(found, before, strict=True)
    ]
    return {"robustness": rows, "robustness_failures": failures}
