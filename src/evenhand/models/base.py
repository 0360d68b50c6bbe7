"""A model's scores, and the base that post-processors share."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from evenhand.energy import Cost, Stopwatch
from evenhand.errors import InputError, listing
from evenhand.models.folds import inner_folds
from evenhand.models.model import Model
from evenhand.models.weights import checked_weights, fit_weighted, lent
from evenhand.stats.predictions import Floats, Ints

_COARSE, _FEWEST_TIED = 0.02, 20
_LITTLE_FLATTERY = 0.05


def score_kind(model: Any) -> Literal["probability", "ranking", "decision"]:
    """What ``positive_score`` gives for this model."""
    if hasattr(model, "predict_proba"):
        return "probability"
    return "ranking" if hasattr(model, "decision_function") else "decision"


def positive_score(model: Any, X: Any, pos_label: Any = 1) -> Floats:
    """One score a row, higher where ``pos_label`` is likelier: the best that the model gives."""
    classes = np.asarray(getattr(model, "classes_", [])).tolist()
    if classes and pos_label not in classes:
        raise InputError(
            f"The model predicts {listing(classes)}, not {str(pos_label)!r}: "
            "name one of its labels as the positive one."
        )
    kind, X = score_kind(model), lent(model, X)
    if kind == "decision":
        return (np.ravel(model.predict(X)) == pos_label).astype(np.float64)
    column = classes.index(pos_label) if classes else 1
    method = model.predict_proba if kind == "probability" else model.decision_function
    scores = np.asarray(method(X), np.float64)
    if scores.ndim == 2 and scores.shape[1] > 1:
        return np.ascontiguousarray(scores[:, column])
    if column == 1 or len(classes) == 1:
        return scores.ravel()
    return 1 - scores.ravel() if kind == "probability" else -scores.ravel()


class Base:
    """A fitted model with its out-of-fold scores, each computed when first asked for.

    It holds the training rows, so whatever is saved keeps ``model`` and not the base.
    ``fit_cost`` and ``scores_cost`` are zero until then, and never count the same work twice.
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        pos_label: Any = 1,
        random_state: int = 0,
    ) -> None:
        self.estimator = estimator
        self.X = X
        self.y = np.asarray(y)
        self.sample_weight = (
            None if sample_weight is None else checked_weights(sample_weight, len(self.y))
        )
        self.ids = ids
        self.pos_label = pos_label
        self.random_state = random_state
        self.fit_cost = self.scores_cost = Cost()

    @cached_property
    def model(self) -> Any:
        """A clone fitted on all rows; a frozen model as it is."""
        if isinstance(self.estimator, FrozenEstimator):
            return self.estimator
        with Stopwatch() as watch:
            model = self._fit(self.estimator, None)
        self.fit_cost = watch.cost
        return model

    @cached_property
    def scores(self) -> Floats:
        """The rows' scores as new rows would get them: out of fold, or a frozen model's own.

        Where the model gives many rows one score, as in a tree's leaf, the folds' models scatter
        them, and a cutoff through that scatter does nothing for new rows. Such a model's own
        scores are used, provided that they flatter it little.
        """
        model = self.model
        with Stopwatch() as watch:
            scores = positive_score(model, self.X, self.pos_label)
            if not isinstance(model, FrozenEstimator):
                out_of_fold = self._out_of_fold()
                if not self._can_stand_in(scores, out_of_fold):
                    scores = out_of_fold
        self.scores_cost = watch.cost
        return scores

    def _out_of_fold(self) -> Floats:
        """Each row's score from a model that saw no row of that person."""
        estimator = _as_tuned(self.model) if _tunes(self.estimator) else self.estimator
        scores = np.empty(len(self.y))
        for train, held in inner_folds(self.y, self.random_state, ids=self.ids):
            model = self._fit(estimator, train)
            scores[held] = positive_score(model, _safe_indexing(self.X, held), self.pos_label)
        return scores

    def _can_stand_in(self, own: Floats, out_of_fold: Floats) -> bool:
        is_coarse = np.unique_counts(own).counts.max() >= max(_COARSE * len(own), _FEWEST_TIED)
        return is_coarse and self._merit(own) - self._merit(out_of_fold) <= _LITTLE_FLATTERY

    def _merit(self, scores: Floats) -> float:
        """The correlation with the label, which suits any kind of score."""
        with np.errstate(invalid="ignore"):
            moments = np.cov(scores, self.y == self.pos_label, aweights=self.sample_weight)
            return float(np.nan_to_num(moments[0, 1] / np.sqrt(moments[0, 0] * moments[1, 1])))

    def _fit(self, estimator: Any, rows: Ints | None) -> Any:
        X, y, weight = self.X, self.y, self.sample_weight
        if rows is not None:
            X, y = _safe_indexing(X, rows), y[rows]
            weight = None if weight is None else weight[rows]
        return fit_weighted(
            clone(estimator, safe=False), X, y, weight, random_state=self.random_state
        )


def _tunes(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        return _tunes(estimator.steps[-1][1])
    return isinstance(estimator, BaseSearchCV) or (isinstance(estimator, Model) and estimator.tune)


def _as_tuned(fitted: Any) -> Any:
    """An estimator to clone that has the parameters which ``fitted`` chose, and doesn't search."""
    if isinstance(fitted, Pipeline):
        name, last = fitted.steps[-1]
        return Pipeline([*fitted.steps[:-1], (name, _as_tuned(last))])
    if isinstance(fitted, Model):
        return clone(fitted).set_params(tune=False, **fitted.best_params_)
    return fitted.best_estimator_
