from dataclasses import replace

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from evenhand.models.folds import inner_folds
from evenhand.models.learners import MODELS, make_model
from evenhand.models.tuning import Rows, search
from evenhand.models.wrapping import describe


def test_the_search_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_500, 3))
    y = (np.sin(3 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.3, 1_500) > 0).astype(int)
    fixed = {"random_state": 0, "min_samples_leaf": 2}
    expected = GridSearchCV(
        DecisionTreeClassifier(**fixed),
        dict(MODELS["tree"].grid),
        scoring="neg_brier_score",
        cv=inner_folds(y, 0),
    ).fit(X, y)
    assert search(MODELS["tree"], fixed, Rows(X, y))[0] == expected.best_params_ != {"max_depth": 3}


@pytest.mark.parametrize("name", [name for name in MODELS if not MODELS[name].extra])
def test_every_point_of_every_grid_is_valid(name):
    points = list(ParameterGrid(dict(MODELS[name].grid)))
    assert len({str(make_model(name, **point)) for point in points}) == len(points) > 1


def test_given_parameters_stay_and_the_choice_is_described(simulate):
    table, y, _ = simulate(200)
    model = make_model("svm", tune=True, C=2.0).fit(table, y)
    description = describe(FrozenEstimator(make_pipeline(model)))
    assert (model.estimator_.C, description.tuning) == (2.0, {"gamma": model.estimator_.gamma})
    assert description.notes == [
        "svm was tuned over 4 settings by 5-fold search, on its training rows.",
        "svm is the exact SVM.",
    ]


def test_a_search_on_a_sample_says_so(simulate, monkeypatch):
    monkeypatch.setitem(MODELS, "tree", replace(MODELS["tree"], search_rows=100))
    model = make_model("tree", tune=True).fit(*simulate(400)[:2])
    assert "on a sample of 100 training rows" in describe(model).notes[0]
    assert model.estimator_.tree_.n_node_samples[0] == 400
