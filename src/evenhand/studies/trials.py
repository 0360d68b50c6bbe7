"""A trial: one recipe, fitted on one split's training rows and asked about its test rows."""

import platform
import sys
import traceback
import warnings
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evenhand.checks import CHECKS
from evenhand.checks.evidence import Probed, Subject
from evenhand.classifier import Classifier
from evenhand.energy import Cost, Stopwatch
from evenhand.errors import InputError
from evenhand.recipes import Recipe
from evenhand.stats.predictions import Bools, Floats
from evenhand.studies.fitter import Fitter
from evenhand.studies.study import ASSUMED_UNSEEN, Study

#: On fewer rows threads gain little, and on a busy machine they make a fit many times slower.
_MANY_ROWS = 200_000


@dataclass(frozen=True)
class Job:
    """Recipes that share one model's fit on one split."""

    split: int
    recipes: tuple[str, ...]


@dataclass(frozen=True)
class Trial:
    recipe: str
    split: int
    decision: Bools | None = None
    score: Floats | None = None
    is_probability: bool = True
    features: list[str] = field(default_factory=list)
    fit: Cost = field(default_factory=Cost)
    predict: Cost = field(default_factory=Cost)
    host: str = field(default_factory=platform.node)
    notes: list[str] = field(default_factory=list)
    tuning: dict[str, str] = field(default_factory=dict)
    leaderboard: list[dict[str, Any]] = field(default_factory=list)
    probed: Probed = field(default_factory=dict)
    failure: str | None = None
    #: The traceback, where the failure is evenhand's own fault.
    fault: str | None = None


def run_job(study: Study, job: Job, threads: int) -> list[Trial]:
    fitter = Fitter(study, job.split)
    trials = []
    with redirect_stdout(sys.stderr):  # a model's chatter must not mix with --json
        for name in job.recipes:
            try:
                trials.append(run_trial(fitter, name, threads)[0])
            except Exception as error:
                failure = as_failure(study.recipes[name], error)
                fault = None if isinstance(failure, InputError) else traceback.format_exc()
                trials.append(Trial(name, job.split, failure=str(failure), fault=fault))
    return trials


def as_failure(recipe: Recipe, error: Exception) -> Exception:
    """An ``InputError`` where the user's data, code or parameters are the likely cause."""
    if isinstance(error, InputError):
        return type(error)(str(error))
    what = f"{recipe.name} raised {type(error).__name__} ({' '.join(str(error).split())[:300]})"
    if isinstance(error, MemoryError):
        return InputError(f"{what}: use fewer --jobs, fewer columns or a smaller model.")
    if recipe.is_plain:
        return RuntimeError(what)
    return InputError(f"{what}: correct the model, its parameters or its columns.")


def limited(threads: int, rows: int = 0) -> Any:
    """Hold the loaded libraries to ``threads``. BLAS gets one: on more it sums in another order."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits({"blas": 1, "openmp": threads if rows >= _MANY_ROWS else 1})


def run_trial(fitter: Fitter, name: str, threads: int) -> tuple[Trial, Classifier]:
    from evenhand.models.wrapping import describe

    study, task = fitter.study, fitter.study.task
    recipe, test = study.recipes[name], np.flatnonzero(fitter.is_test)
    inputs, model, method = fitter.prepare(recipe)
    with limited(threads, task.sample.size), warnings.catch_warnings(record=True) as caught:
        if fitter.fitted and method is None:
            classifier, fit = fitter.fitted, Cost()
        else:
            estimator, fit = fitter.fit(inputs, model, method)
            classifier = fitter.classifier(name, estimator, inputs)
        described = describe(classifier.estimator)
        trial = Trial(
            name,
            fitter.split,
            features=classifier.inputs.features,
            fit=fit,
            tuning={parameter: str(value) for parameter, value in described.tuning.items()},
            leaderboard=described.leaderboard,
        )
        if len(test):
            X = classifier.inputs.of_task(task, test)
            if recipe.has_users_code:
                classifier = classifier.heeding_own_decisions(X, task)
            with Stopwatch() as watch:
                decision, score = classifier.outputs(X)
            trial = replace(trial, decision=decision, score=score, predict=watch.cost)
            trial = replace(trial, is_probability=classifier.gives_probabilities)
            trial = replace(trial, probed=_probe(fitter, classifier, trial))
    notes = [*getattr(classifier.estimator, "notes_", ()), *described.notes]
    notes += [ASSUMED_UNSEEN] if fitter.fitted and not study.fitted else []
    notes += [
        f"{name} warned: {str(warning.message).strip().partition(chr(10))[0]}"
        for warning in caught
        if not issubclass(warning.category, DeprecationWarning | FutureWarning)
    ]
    return replace(trial, notes=list(dict.fromkeys(notes))), classifier


def _probe(fitter: Fitter, classifier: Classifier, trial: Trial) -> Probed:
    study = fitter.study
    rows = study.probe_rows[fitter.is_test[study.probe_rows]]
    if study.splits[fitter.split].repeat or not len(rows):
        return {}
    assert trial.decision is not None
    place = np.searchsorted(np.flatnonzero(fitter.is_test), rows)
    clean = trial.decision[place], None if trial.score is None else trial.score[place]
    X = classifier.inputs.of_task(study.task, rows)
    seed = study.seed, fitter.split
    subject = Subject(
        study.task, rows, X, trial.features, classifier.outputs, clean, study.options, seed
    )
    probed: Probed = {}
    for check in study.probes:
        found = CHECKS[check].module().probe(subject)
        probed |= {f"{check}/{name}": result for name, result in found.items()}
    return probed
