import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from evenhand.energy import Cost
from evenhand.errors import InputError
from evenhand.models import model as model_module
from evenhand.models.base import Base, positive_score, score_kind
from evenhand.models.folds import inner_folds
from evenhand.models.learners import make_model

X = np.random.default_rng(0).normal(size=(200, 2))
Y = (X[:, 0] + np.random.default_rng(1).normal(size=200) > 0).astype(int)


class Rule:
    def predict(self, X):
        return np.where(X[:, 0] > 0, "yes", "no")


def test_scores_follow_the_positive_label_for_every_kind_of_model():
    labels = np.array(["no", "yes"])[Y]
    chance, ranking = LogisticRegression().fit(X, labels), RidgeClassifier().fit(X, labels)
    kinds = [score_kind(model) for model in (chance, FrozenEstimator(ranking), Rule())]
    assert kinds == ["probability", "ranking", "decision"]
    assert_allclose(positive_score(chance, X, "no"), chance.predict_proba(X)[:, 0])
    assert_allclose(positive_score(ranking, X, "yes"), ranking.decision_function(X))
    assert_allclose(positive_score(ranking, X, "no"), -ranking.decision_function(X))
    assert_array_equal(positive_score(Rule(), X, "no"), X[:, 0] <= 0)
    with pytest.raises(InputError, match="predicts 'no', 'yes', not '1'"):
        positive_score(chance, X)


def test_a_base_is_lazy_and_its_scores_are_out_of_fold():
    estimator = LogisticRegression()
    base = Base(estimator, X, Y, random_state=4)
    assert base.fit_cost == base.scores_cost == Cost(0, 0)
    expected = cross_val_predict(estimator, X, Y, cv=inner_folds(Y, 4), method="predict_proba")
    assert_allclose(base.scores, expected[:, 1])
    assert base.model is base.model is not estimator
    assert min(base.fit_cost.seconds, base.scores_cost.seconds) > 0


def test_a_leaf_keeps_its_one_score_unless_the_tree_memorizes():
    many = np.random.default_rng(0).normal(size=(3000, 2))
    stump = Base(DecisionTreeClassifier(max_depth=1), many[:, :1], many.sum(axis=1) > 0)
    assert_array_equal(stump.scores, stump.model.predict_proba(many[:, :1])[:, 1])
    assert np.mean(Base(DecisionTreeClassifier(), X, Y).scores == Y) < 0.8


def test_a_persons_rows_share_a_fold():
    ids = np.tile(np.arange(200), 3)
    noise = np.random.default_rng(2).integers(2, size=200)[ids]
    memory = KNeighborsClassifier(1)
    assert np.mean(Base(memory, X[ids], noise).scores == noise) > 0.9
    assert np.mean(Base(memory, X[ids], noise, ids=ids).scores == noise) < 0.62


def test_weights_reach_the_model_and_the_scores():
    base = Base(DummyClassifier(), X, Y, sample_weight=np.where(Y, 3 / Y.sum(), 1 / (1 - Y).sum()))
    assert_allclose(positive_score(base.model, X), 0.75)
    assert_allclose(base.scores, 0.75, atol=0.01)


def test_a_frozen_model_is_used_as_it_is():
    frozen = FrozenEstimator(LogisticRegression().fit(X[:30], Y[:30]))
    base = Base(frozen, X, Y)
    assert base.model is frozen
    assert_array_equal(base.scores, frozen.predict_proba(X)[:, 1])


def test_a_tuned_model_is_searched_once(monkeypatch):
    searches = []

    def search(*arguments):
        searches.append(arguments)
        return {"max_depth": 1}, "was tuned."

    monkeypatch.setattr(model_module, "search", search)
    scores = Base(make_model("tree", tune=True), X, Y).scores
    assert_array_equal(scores, Base(make_model("tree", max_depth=1), X, Y).scores)
    assert len(searches) == 1


def test_a_users_search_keeps_its_choice_in_the_folds():
    base = Base(make_pipeline(GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [8, 9]})), X, Y)
    chosen = KNeighborsClassifier(**base.model[-1].best_params_)
    assert_array_equal(base.scores, Base(chosen, X, Y).scores)


@pytest.mark.parametrize(("n_rows", "positives"), [(4, 2), (8, 2), (103, 31)])
def test_folds_are_stratified_and_cover_each_row_once(n_rows, positives):
    y = np.arange(n_rows) < positives
    folds = inner_folds(y, 0)
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(n_rows))
    assert np.ptp([y[held].sum() for _, held in folds]) <= 1
    assert all(0 < y[train].mean() < 1 for train, _ in folds)


def test_an_outcome_of_one_person_is_refused():
    with pytest.raises(InputError, match="at least two of the training people"):
        inner_folds([1, 1, 0, 0], 0, ids=list("aabc"))
