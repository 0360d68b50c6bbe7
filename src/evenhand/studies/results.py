"""From finished trials to held-out predictions, estimates, and the tables that studies share."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evenhand.checks.evidence import Tables
from evenhand.energy import Reading
from evenhand.stats.estimates import Estimate, Key, average, estimate
from evenhand.stats.intervals import corrected_t, t_quantile
from evenhand.stats.metrics import METRICS
from evenhand.stats.paired import paired_differences
from evenhand.stats.predictions import Floats, Ints, Predictions
from evenhand.studies.study import Study
from evenhand.studies.trials import Trial


@dataclass(frozen=True)
class HeldOut:
    """One recipe's trials, one for each split of the study."""

    study: Study
    trials: list[Trial]

    @property
    def recipe(self) -> str:
        return self.trials[0].recipe

    def pooled(self, trials: list[Trial]) -> tuple[Ints, Predictions]:
        """The test rows of these trials in the task's order, and the predictions for them."""
        parts = [np.flatnonzero(self.study.splits[trial.split].is_test) for trial in trials]
        rows = np.concatenate(parts)
        order = np.argsort(rows, kind="stable")
        decision = np.concatenate([np.asarray(trial.decision) for trial in trials])[order]
        scores = [trial.score for trial in trials if trial.score is not None]
        score = np.concatenate(scores)[order] if scores else None
        split = np.repeat([trial.split for trial in trials], list(map(len, parts)))[order]
        sample = self.study.task.sample.take(rows[order])
        return rows[order], Predictions(sample, decision, score, trials[0].is_probability, split)

    @cached_property
    def repeats(self) -> list[tuple[Ints, Predictions]]:
        by_repeat: dict[int, list[Trial]] = {}
        for trial in self.trials:
            by_repeat.setdefault(self.study.splits[trial.split].repeat, []).append(trial)
        return [self.pooled(trials) for trials in by_repeat.values()]

    @cached_property
    def by_split(self) -> dict[Key, Floats]:
        """Each overall figure and contrast, on each split by itself."""
        values: dict[Key, Floats] = {}
        for index, trial in enumerate(self.trials):
            for found in estimate(self.pooled([trial])[1], per_group=False):
                values.setdefault(found.key, np.full(len(self.trials), np.nan))[index] = found.value
        return values

    @cached_property
    def estimates(self) -> list[Estimate]:
        found = average([estimate(predictions) for _, predictions in self.repeats])
        return [
            replace(e, sd=_deviation(self.by_split[e.key])) if e.key in self.by_split else e
            for e in found
        ]

    def tables(self, readings: dict[str | None, Reading]) -> Tables:
        named = {"recipe": self.recipe}
        splits = [
            named | {"split": split, "attribute": attribute, "metric": metric, "value": value}
            for (attribute, group, metric), values in self.by_split.items()
            if group is None
            for split, value in enumerate(values.tolist())
        ]
        tuning = [
            named | {"split": trial.split, "parameter": parameter, "value": value}
            for trial in self.trials
            for parameter, value in trial.tuning.items()
        ]
        leaderboard = [
            named | {"split": t.split} | row for t in self.trials for row in t.leaderboard
        ]
        cost = [named | self._cost(readings)]
        return {"splits": splits, "tuning": tuning, "leaderboard": leaderboard, "cost": cost}

    def _cost(self, readings: dict[str | None, Reading]) -> dict[str, Any]:
        """Of one fit and its predictions: the mean over splits, with its interval."""
        meters = [readings.get(t.host, readings.get(None, Reading(None))) for t in self.trials]
        shares = np.array(
            [
                [meter.share(part.cpu_seconds) for part in (trial.fit, trial.predict)]
                for meter, trial in zip(meters, self.trials, strict=True)
            ],
            float,
        )
        columns = {
            "fit_seconds": np.array([trial.fit.seconds for trial in self.trials]),
            "predict_seconds": np.array([trial.predict.seconds for trial in self.trials]),
            "kwh": shares[..., 0].sum(axis=1),
            "fit_kwh": shares[:, 0, 0],
            "predict_kwh": shares[:, 1, 0],
            "co2e_grams": shares[..., 1].sum(axis=1),
        }
        row: dict[str, Any] = {"measured": all(meter.measured for meter in meters)}
        for name, values in columns.items():
            mean, runs = values.mean(), len(values)
            half = t_quantile(runs - 1) * _deviation(values) / np.sqrt(runs)
            row |= {
                name: mean,
                f"{name}_low": np.maximum(mean - half, 0),
                f"{name}_high": mean + half,
            }
        is_test = self.study.splits[0].is_test
        return row | {
            "train_rows": 0 if self.study.fitted else int((~is_test).sum()),
            "test_rows": int(is_test.sum()),
            "carbon_intensity": meters[0].carbon_intensity if readings else None,
        }

    def notes(self) -> list[str]:
        """The first split's remarks. Other splits add only what they say in other words."""
        kinds: dict[str, str] = {}
        splits: Counter[str] = Counter()
        for note in (note for trial in self.trials for note in trial.notes):
            kind = "".join(letter for letter in note if not letter.isdigit())
            kinds.setdefault(kind, note)
            splits[kind] += 1
        total = len(self.trials)
        return [
            note if splits[kind] >= total else f"{note} (in {splits[kind]} of {total} splits)"
            for kind, note in kinds.items()
        ]


def _deviation(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(known.std(ddof=1)) if len(known) > 1 else np.nan


def differences(new: HeldOut, old: HeldOut) -> list[dict[str, Any]]:
    """Paired on the same rows, and widened to cover what another training set would change."""
    study = new.study
    pairs = zip(new.repeats, old.repeats, strict=True)
    test_share = float(np.mean([split.is_test.mean() for split in study.splits]))
    rows = []
    for e in average([paired_differences(a, b, study.seed) for (_, a), (_, b) in pairs]):
        half = 0.0
        if e.key in new.by_split and e.key in old.by_split:
            half = corrected_t(new.by_split[e.key] - old.by_split[e.key], test_share)
        low, high = min(e.low, e.value - half), max(e.high, e.value + half)
        rows.append(_difference_row(new.recipe, old.recipe, e, low, high))
    return rows


def _difference_row(
    recipe: str, baseline: str, e: Estimate, low: float, high: float
) -> dict[str, Any]:
    better = METRICS[e.metric].better
    words = {"high": ("worse", "better"), "low": ("better", "worse"), None: ("lower", "higher")}
    verdict = words[better][bool(e.value > 0)] if low > 0 or high < 0 else "no clear difference"
    return (
        {"recipe": recipe, "baseline": baseline, "attribute": e.attribute, "group": e.group}
        | {"metric": e.metric, "value": e.value, "low": low, "high": high}
        | {"verdict": None if np.isnan(e.value) else verdict}
    )
