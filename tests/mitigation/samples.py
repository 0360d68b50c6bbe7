"""Small tables for the methods' tests."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator


def bits(text):
    return np.array([int(character) for character in text])


def people(size=600, n_groups=2, seed=0):
    """Mixed features, one of them a proxy for the group, and a label that leans on it."""
    rng = np.random.default_rng(seed)
    group = rng.choice(n_groups, size, p=np.arange(2, n_groups + 2) / sum(range(2, n_groups + 2)))
    lead = group / (n_groups - 1) - 0.5
    skill, proxy = rng.normal(size=size), rng.normal(size=size) + 2 * lead
    town = np.digitize(rng.normal(size=size) + lead, [-0.5, 0.5])
    X = pd.DataFrame(
        {
            "skill": skill,
            "proxy": proxy,
            "years": rng.poisson(3 + lead),
            "town": pd.Categorical(np.array(["north", "south", "west"])[town]),
            "job": rng.choice(["clerk", "cook", "nurse"], size, p=[0.5, 0.3, 0.2]),
            "group": np.array(list("abcdefghij"))[group],
        }
    )
    log_odds = 2 * skill + 0.5 * proxy + 0.3 * town - 0.8
    return X, (rng.logistic(size=size) < log_odds).astype(int)


class Given(ClassifierMixin, BaseEstimator):
    """A model whose probability is the column ``score``."""

    def fit(self, X=None, y=None):
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X["score"], X["score"]])

    def predict(self, X):
        return (X["score"] >= 0.5).to_numpy(int)


def given():
    return FrozenEstimator(Given().fit())


def scored(groups, scores):
    return pd.DataFrame({"group": list(groups), "score": np.asarray(scores, float)})


def gap(values, group, among=None):
    """The largest group mean minus the smallest."""
    keep = np.ones(len(values), bool) if among is None else np.asarray(among, bool)
    means = pd.Series(np.asarray(values, float)[keep]).groupby(np.asarray(group)[keep]).mean()
    return means.max() - means.min()
