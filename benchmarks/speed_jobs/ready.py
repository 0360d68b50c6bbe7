"""Ready scores in the shape of a fitted model, for the post-processors of every library."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class ReadyScores(ClassifierMixin, BaseEstimator):
    """Gives its one input column back as the probability."""

    def fit(self, X=None, y=None):
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X):
        score = np.asarray(X)[:, 0]
        return np.column_stack([1 - score, score])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)
