"""Getting sample weights to whatever does the learning."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from evenhand.errors import InputError
from evenhand.models.learners import is_ours
from evenhand.stats.predictions import Floats, Ints


def fit_weighted(
    estimator: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None, *, random_state: int = 0
) -> Any:
    """Fit ``estimator`` itself, with weights, and return it.

    The weights go to the last step of a pipeline or search. A learner that takes none is fitted
    on rows resampled by weight, which ``describe`` then reports.
    """
    if isinstance(estimator, FrozenEstimator):
        return estimator
    vars(estimator).pop("resampled_by_weight_", None)
    X = lent(estimator, X)
    if sample_weight is None:
        estimator.fit(X, y)
        return estimator
    labels = np.asarray(y)
    weight = checked_weights(sample_weight, len(labels))
    if keyword := _weight_keyword(estimator):
        # Prefixed keywords are refused if the caller has turned routing on.
        with config_context(enable_metadata_routing=False):
            estimator.fit(X, y, **{keyword: weight})
    else:
        rows = resample(weight, np.random.default_rng(random_state))
        estimator.fit(_safe_indexing(X, rows), labels[rows])
        estimator.resampled_by_weight_ = True
    return estimator


def lent(model: Any, X: Any) -> Any:
    """A copy for a model that is not ours: it may edit its input, which we will use again."""
    return X if is_ours(model) else copy(X)


def checked_weights(sample_weight: ArrayLike, n_rows: int) -> Floats:
    weight = np.asarray(sample_weight, np.float64)
    if weight.shape != (n_rows,):
        raise InputError(f"There are {weight.size:,} weights for {n_rows:,} rows: give one a row.")
    if not (np.isfinite(weight).all() and (weight >= 0).all() and weight.any()):
        raise InputError("Weights must be finite, not negative and not all zero: correct them.")
    return weight


def resample(weight: Floats, rng: np.random.Generator) -> Ints:
    """As many rows as there are weights, each as often as its share, rounded up or down."""
    n_rows = len(weight)
    order = rng.permutation(n_rows)
    edges = np.cumsum(weight[order])
    points = (rng.random() + np.arange(n_rows)) / n_rows * edges[-1]
    # In order, so that the copies of a row mostly share a fold of any search inside.
    return order[np.searchsorted(edges[:-1], points, side="right")]


def _weight_keyword(estimator: Any) -> str | None:
    """The keyword of ``fit`` that carries weights to the learner, if there is one."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = _weight_keyword(last)
        return inner and f"{name}__{inner}"
    if isinstance(estimator, BaseSearchCV):
        return _weight_keyword(estimator.estimator)
    if isinstance(estimator, CalibratedClassifierCV):
        # It accepts weights, but hands them on only to a learner that names them itself.
        inner = estimator.estimator
        if not (inner is None or isinstance(inner, FrozenEstimator)):
            return "sample_weight" if has_fit_parameter(inner, "sample_weight") else None
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
