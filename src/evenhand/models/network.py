"""scikit-learn's neural network, stopped early by held-out log loss."""

from copy import deepcopy
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neural_network import MLPClassifier
from sklearn.utils._param_validation import Interval

from evenhand.models.folds import inner_folds
from evenhand.models.learners import Parameters
from evenhand.models.tuning import Rows
from evenhand.stats.predictions import Floats, Ints

#: On few rows an epoch repeats them until it has this many steps, or it would learn nothing.
LEAST_STEPS = 10


class Network(ClassifierMixin, BaseEstimator):
    """An ``MLPClassifier`` trained by Adam, for labels 0 and 1; its parameters keep their names.

    A tenth of the rows is held out. Training ends after ``n_iter_no_change`` epochs without a
    lower log loss on them, and keeps the best epoch. scikit-learn's own early stopping watches
    accuracy, which a rare outcome leaves flat, so that the first epoch would be kept.
    """

    _parameter_constraints: ClassVar[Parameters] = MLPClassifier._parameter_constraints | {
        "batch_size": [Interval(Integral, 1, None, closed="left")]
    }

    def __init__(
        self,
        hidden_layer_sizes: Any = (64,),
        activation: str = "relu",
        alpha: float = 1e-4,
        batch_size: int = 256,
        learning_rate_init: float = 1e-3,
        max_iter: int = 100,
        n_iter_no_change: int = 5,
        random_state: int | None = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.n_iter_no_change = n_iter_no_change
        self.random_state = random_state

    def fit(self, X: Any, y: Ints, sample_weight: Floats | None = None) -> Self:
        self.classes_ = np.array([0, 1])
        train, held = self._split(Rows(X, y, sample_weight))
        # A seed in place of a generator would shuffle every epoch alike.
        network = MLPClassifier(**self.get_params()).set_params(
            random_state=np.random.RandomState(self.random_state),
            batch_size=min(self.batch_size, len(train.y)),
        )
        lowest, best, self.n_iter_ = np.inf, None, 0
        for epoch in range(1, self.max_iter + 1):
            network.partial_fit(train.X, train.y, train.weight, classes=self.classes_)
            right = network.predict_proba(held.X)[np.arange(len(held.y)), held.y]
            loss = np.average(-np.log(right + 1e-7), weights=held.weight)
            if loss < lowest - 1e-4:
                lowest, best = loss, deepcopy((network.coefs_, network.intercepts_))
                self.n_iter_ = epoch
            elif epoch - self.n_iter_ >= self.n_iter_no_change:
                break
        assert best is not None
        network.coefs_, network.intercepts_ = best
        # Neither predicts, and a saved model should hold no more types than it must.
        del network._optimizer, network._random_state
        self.estimator_ = network.set_params(random_state=self.random_state)
        return self

    def _split(self, rows: Rows) -> tuple[Rows, Rows]:
        """The rows of an epoch, and those that judge it: the same ones if none can be spared."""
        train: Ints = np.arange(len(rows.y))
        held = train
        if np.bincount(rows.y).min() >= 10:
            train, held = inner_folds(rows.y, self.random_state, n_folds=10)[0]
        repeats = int(np.clip(LEAST_STEPS * self.batch_size // len(train), 1, 100))
        return rows.take(np.tile(train, repeats)), rows.take(held)

    def predict_proba(self, X: Any) -> Floats:
        return self.estimator_.predict_proba(X)

    def predict(self, X: Any) -> Ints:
        return self.estimator_.predict(X)
