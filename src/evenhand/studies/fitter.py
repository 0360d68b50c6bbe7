"""From a recipe to a fitted estimator, on one split's training rows."""

import inspect
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from evenhand.classifier import Classifier, Inputs
from evenhand.data.task import Task
from evenhand.energy import Cost, Stopwatch
from evenhand.errors import InputError
from evenhand.models.learners import parameters_of
from evenhand.recipes import Recipe
from evenhand.stats.predictions import Sample
from evenhand.studies.study import Study


class Fitter:
    """The recipes that one fitter gets share a base, so they must share a model."""

    def __init__(self, study: Study, split: int) -> None:
        self.study, self.split = study, split
        self.is_test = study.splits[split].is_test
        self.seed = study.seed + study.splits[split].repeat
        self.base: Any = None
        # Settled by ``prepare``: the model if it comes fitted, and the labels that it goes by.
        self.fitted: Classifier | None = None
        self.negative: Any = 0
        self.positive: Any = 1

    def prepare(self, recipe: Recipe) -> tuple[Inputs, Any, Any]:
        """The recipe's input, model and method, unfitted."""
        study, task = self.study, self.study.task
        inputs, model = self._model(recipe)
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

    def _model(self, recipe: Recipe) -> tuple[Inputs, Any]:
        from sklearn.frozen import FrozenEstimator

        from evenhand.models.wrapping import with_encoder

        task, fitted = self.study.task, self.study.fitted
        model = None if fitted else recipe.make_model(self.seed)
        if isinstance(model, FrozenEstimator):
            fitted = Classifier.around(str(recipe.model), model.estimator, task)
        if fitted:
            self.fitted, self.positive = fitted, fitted.positive
            classes = np.asarray(getattr(fitted.estimator, "classes_", [0, 1])).tolist()
            self.negative = next(label for label in classes if label != self.positive)
            return fitted.inputs, FrozenEstimator(fitted.estimator)
        is_users = bool(recipe.model and recipe.model.is_users)
        self.negative, self.positive = _labels_for(model, is_users, task.labels.values)
        if recipe.is_blind:
            task = task.with_features(lambda name: name not in self.study.task.protect)
        if not is_users:
            return Inputs(task.schema), model
        inputs = Inputs(task.schema, task.schema.feature_names)
        return inputs, with_encoder(model, task.frame[inputs.features])

    def classifier(self, name: str, estimator: Any, inputs: Inputs) -> Classifier:
        classes = self.negative, self.positive
        return Classifier.trained(name, estimator, inputs, self.study.task, classes)

    def training(self, inputs: Inputs) -> tuple[pd.DataFrame, np.ndarray, Sample]:
        """X, y and the sample of the training rows."""
        rows = np.flatnonzero(~self.is_test)
        sample = self.study.task.sample.take(rows)
        y = np.array([self.negative, self.positive])[np.asarray(sample.y, int)]
        return inputs.of_task(self.study.task, rows), y, sample

    def base_for(self, model: Any, X: pd.DataFrame, y: np.ndarray, sample: Sample) -> Any:
        from evenhand.models.base import Base

        if self.base is None:
            is_unnamed = self.fitted and self.fitted.takes_array
            known: dict[str, Any] = {"sample_weight": sample.weight, "ids": sample.person}
            known |= {"pos_label": self.positive, "random_state": self.seed}
            self.base = Base(model, X.to_numpy() if is_unnamed else X, y, **known)
        return self.base

    def fit(self, inputs: Inputs, model: Any, method: Any) -> tuple[Any, Cost]:
        """The fitted estimator, and its cost with all of the base that it used."""
        X, y, sample = self.training(inputs)
        base = self.base_for(model, X[inputs.features], y, sample)
        if method is None:
            return base.model, base.fit_cost
        shared, own = self.fit_method(method, X, y, sample, base)
        return method, shared + own

    def fit_method(
        self, method: Any, X: pd.DataFrame, y: np.ndarray, sample: Sample, base: Any
    ) -> tuple[Cost, Cost]:
        """The cost of the base, if the method builds on it, and that of the method's own fit."""
        from evenhand.models.weights import fit_weighted

        shared, takes = Cost(), inspect.signature(method.fit).parameters
        extra: dict[str, Any] = {}
        if "base" in takes:
            _ = base.scores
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
        return shared, watch.cost


def _labels_for(model: Any, is_users: bool, own: tuple[Any, Any]) -> tuple[Any, Any]:
    """The negative and the positive label to train on.

    A user's parameters may refer to the data's labels, or to their sorted order, so both stand.
    Text becomes 0 and 1 only where that can't change a meaning, or the library takes nothing else.
    """
    parameters = parameters_of(model)
    if not is_users:
        weights = parameters.get("class_weight")
        return own if isinstance(weights, dict) and set(weights) <= set(own) else (0, 1)
    is_rising = own[0] < own[1] if type(own[0]) is type(own[1]) else True
    if any(type(part).__module__.startswith("xgboost") for part in (model, *parameters.values())):
        return (0, 1) if is_rising else (1, 0)
    is_named = any(repr(label) in repr(parameters) for label in own)
    return (0, 1) if str in map(type, own) and is_rising and not is_named else own


def protected(task: Task, recipe: Recipe) -> tuple[str, ...]:
    """The attributes that the recipe's method equalizes over."""
    assert recipe.method is not None
    own = getattr(recipe.method.given, "sensitive", None)
    attributes = task.protect if own is None else tuple(np.atleast_1d(own).tolist())
    if not attributes or not set(attributes) <= set(task.options.sensitive):
        raise InputError(
            f"{recipe.method.name} needs groups: name its sensitive column, and give it with -s."
        )
    return attributes
