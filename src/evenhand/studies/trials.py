"""A trial: one recipe, fitted on one split's training rows and asked about its test rows."""

import inspect
import platform
import sys
import traceback
import warnings
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from evenhand.checks import CHECKS
from evenhand.checks.evidence import CheckOptions, Probed, Subject
from evenhand.classifier import Classifier, Inputs
from evenhand.data.task import Task
from evenhand.energy import Cost, Stopwatch
from evenhand.errors import InputError
from evenhand.recipes import Recipe
from evenhand.stats.predictions import Bools, Floats, Ints, Sample
from evenhand.studies.splits import Split

#: On fewer rows threads gain little, and on a busy machine they make a fit many times slower.
_MANY_ROWS = 200_000


@dataclass(frozen=True)
class Study:
    """All that a worker needs. It is sent to each worker once."""

    task: Task
    recipes: dict[str, Recipe]
    splits: list[Split]
    seed: int = 0
    require: tuple[str, ...] = ()
    #: The checks that question each model of the first repeat, on ``probe_rows``.
    probes: tuple[str, ...] = ()
    probe_rows: Ints = field(default_factory=lambda: np.zeros(0, int))
    options: CheckOptions = field(default_factory=CheckOptions)
    #: Stands in for fitting: the user's own fitted model.
    fitted: Classifier | None = None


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


class Fitter:
    """Fits recipes on one split's training rows. They share a base, so they must share a model."""

    def __init__(self, study: Study, split: int) -> None:
        self.study, self.split = study, split
        self.is_test = study.splits[split].is_test
        self.seed = study.seed + study.splits[split].repeat
        self.base: Any = None
        self.positive = study.fitted.positive if study.fitted else 1

    def training(self, inputs: Inputs) -> tuple[pd.DataFrame, np.ndarray, Sample]:
        """X, y and the sample of the training rows. A fitted model keeps its own labels."""
        rows, fitted = np.flatnonzero(~self.is_test), self.study.fitted
        sample = self.study.task.sample.take(rows)
        classes = np.asarray(getattr(fitted and fitted.estimator, "classes_", [0, 1]))
        y = classes[np.asarray(sample.y == (classes[1] == self.positive), int)]
        return inputs.of_task(self.study.task, rows), y, sample

    def prepare(self, recipe: Recipe) -> tuple[Inputs, Any, Any]:
        """The recipe's input, model and method, unfitted."""
        from sklearn.frozen import FrozenEstimator

        from evenhand.models.learners import with_encoder

        study, task = self.study, self.study.task
        if recipe.is_blind:
            task = task.with_features(lambda name: name not in study.task.protect)
        if study.fitted:
            inputs, model = study.fitted.inputs, FrozenEstimator(study.fitted.estimator)
        else:
            inputs, model = Inputs(task.schema), recipe.make_model(self.seed)
            if recipe.model and recipe.model.is_users:
                inputs = replace(inputs, given=task.schema.feature_names)
                model = with_encoder(model, task.frame[inputs.features])
        if recipe.method is None:
            return inputs, model, None
        attributes = protected(task, recipe)
        inputs = inputs.with_groups(task.options.sensitive if recipe.is_certified else attributes)
        columns = list(inputs.groups.values())
        if recipe.trait("use_sensitive") and not task.options.use_sensitive:
            raise InputError(
                f"{recipe.method.name} asks for the sensitive columns: add --use-sensitive, so "
                "that every recipe and the report agree."
            )
        method = recipe.make_method(
            model,
            sensitive=columns if len(columns) > 1 else columns[0],
            id_column=inputs.key,
            pos_label=self.positive,
            threshold=task.threshold,
            random_state=self.seed,
            # The features already hold what a model may see. Only certified's rule needs more.
            use_sensitive=recipe.is_certified and task.options.use_sensitive,
            **{"require": study.require} if recipe.is_certified else {},
        )
        return replace(inputs, keyed=hasattr(method, "id_column")), model, method

    def base_for(self, model: Any, X: pd.DataFrame, y: np.ndarray, sample: Sample) -> Any:
        from evenhand.models.base import Base

        if self.base is None:
            is_unnamed = self.study.fitted and self.study.fitted.takes_array
            known: dict[str, Any] = {"sample_weight": sample.weight, "ids": sample.person}
            known |= {"pos_label": self.positive, "random_state": self.seed}
            self.base = Base(model, X.to_numpy() if is_unnamed else X, y, **known)
        return self.base

    def fit(self, inputs: Inputs, model: Any, method: Any) -> tuple[Any, Cost]:
        """The fitted estimator, and its cost with all of the base that it used."""
        from evenhand.models.weights import fit_weighted

        X, y, sample = self.training(inputs)
        base = self.base_for(model, X[inputs.features], y, sample)
        if method is None:
            return base.model, base.fit_cost
        shared, takes = Cost(), inspect.signature(method.fit).parameters
        extra: dict[str, Any] = {}
        if "base" in takes:
            _ = base.model, base.scores
            shared, extra["base"] = base.fit_cost + base.scores_cost, base
        if "sample" in takes:
            extra["sample"] = sample
        if extra and sample.weight is not None:
            extra["sample_weight"] = sample.weight
        with Stopwatch() as watch:
            if extra:
                method.fit(X, y, **extra)
            else:
                fit_weighted(method, X, y, sample.weight, random_state=self.seed)
        return method, shared + watch.cost


def protected(task: Task, recipe: Recipe) -> tuple[str, ...]:
    """The attributes that the recipe's method equalizes over."""
    assert recipe.method is not None
    own = getattr(recipe.method.given, "sensitive", None)
    attributes = task.protect if own is None else (own,) if isinstance(own, str) else tuple(own)
    if not attributes or not set(attributes) <= set(task.options.sensitive):
        raise InputError(f"{recipe.method.name} needs groups: name its sensitive column with -s.")
    return attributes


def limited(threads: int, rows: int = 0) -> Any:
    """Hold the loaded libraries to ``threads``. BLAS gets one: on more it sums in another order."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits({"blas": 1, "openmp": threads if rows >= _MANY_ROWS else 1})


def run_trial(fitter: Fitter, name: str, threads: int) -> tuple[Trial, Classifier]:
    from evenhand.models.learners import describe

    study, task = fitter.study, fitter.study.task
    recipe, test = study.recipes[name], np.flatnonzero(fitter.is_test)
    is_ready = study.fitted is not None and recipe.method is None
    prepared = None if is_ready else fitter.prepare(recipe)
    with limited(threads, task.sample.size), warnings.catch_warnings(record=True) as caught:
        if prepared:
            estimator, fit = fitter.fit(*prepared)
            classifier = Classifier.trained(name, estimator, prepared[0], task, fitter.positive)
        else:
            assert study.fitted
            classifier, fit = study.fitted, Cost()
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
        probed |= CHECKS[check].module().probe(subject)
    return probed
