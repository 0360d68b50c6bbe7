import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from evenhand.errors import InputError
from evenhand.models import learners
from evenhand.models.encoding import Encoder
from evenhand.models.learners import MODELS, make_model
from evenhand.models.wrapping import describe, with_encoder

pytestmark = pytest.mark.filterwarnings("error")

TRUSTED = {
    "collections.OrderedDict",
    "evenhand.models.encoding.Encoder",
    "evenhand.models.model.Model",
    "evenhand.models.network.Network",
    "evenhand.models.svm.KernelSVM",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.tree._tree.Tree",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
}


def installed(name):
    if MODELS[name].extra:
        pytest.importorskip(MODELS[name].extra)
    return name


@pytest.fixture(params=[name for name in MODELS if name != "autogluon"])
def name(request):
    return installed(request.param)


def test_listing_the_models_does_not_import_scikit_learn():
    code = "import sys, evenhand.models.learners; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_each_model_learns_the_truth_repeats_itself_and_can_be_saved(simulate, name):
    (table, y, _), (new, _, truth) = simulate(800), simulate(500, seed=1)
    labels = np.array(["no", "yes"])[y]
    model = make_model(name, seed=3).fit(table, labels)
    scores = model.predict_proba(new)
    assert np.abs(scores[:, 1] - truth).mean() < 0.11  # always answering 0.5 gives 0.27
    assert_array_equal(model.predict(new) == "yes", scores[:, 1] >= 0.5)
    again = make_model(name, seed=3).fit(table[table.columns[::-1]], labels)
    assert_array_equal(pickle.loads(pickle.dumps(again)).predict_proba(new), scores)
    saved = skops.io.dumps(model)
    assert_array_equal(skops.io.loads(saved, trusted=list(TRUSTED)).predict_proba(new), scores)


def test_each_model_learns_from_eight_rows_and_takes_corrupted_ones(name):
    table = pd.DataFrame({"x": np.arange(8.0), "c": list("aabbccdd"), "empty": np.nan})
    y = np.arange(8) >= 4
    model = make_model(name).fit(table, y)
    assert_array_equal(model.predict(table), y)
    corrupted = pd.DataFrame({"x": [np.nan, 1e300, -np.inf], "c": ["?", None, "a"], "empty": 1})
    assert np.isfinite(model.predict_proba(corrupted)).all()
    assert model.predict(table[:0]).shape == (0,)


def test_each_model_follows_weights(simulate, name):
    table, y, _ = simulate(400)
    plain = make_model(name).fit(table, y).predict_proba(table)[:, 1]
    weighted = make_model(name).fit(table, y, 1 + 9 * y).predict_proba(table)[:, 1]
    assert weighted.mean() > plain.mean() + 0.1


def test_the_unit_of_the_weights_and_rows_of_no_weight_change_nothing(simulate):
    table, y, _ = simulate(200)
    weighted = make_model("logistic").fit(table, y, 1000.0 * (np.arange(200) < 150))
    plain = make_model("logistic").fit(table[:150], y[:150])
    assert_allclose(weighted.predict_proba(table), plain.predict_proba(table), atol=1e-6)


@pytest.mark.parametrize("name", ["boosting", "lightgbm", "xgboost"])
def test_boosted_trees_do_not_depend_on_the_number_of_threads(simulate, name):
    table, y, weight = simulate(5_000)
    model = make_model(installed(name), learning_rate=0.5)
    scores = []
    for threads in (1, 2):
        with threadpool_limits(threads, "openmp"):
            scores.append(model.fit(table, y, weight).predict_proba(table))
    assert_array_equal(*scores)


def test_boosting_uses_a_category_with_more_than_255_values():
    code = np.random.default_rng(0).integers(300, size=9_000)
    table, y = pd.DataFrame({"code": pd.Categorical(code)}), code % 2
    assert make_model("boosting").fit(table, y).score(table, y) > 0.9


def test_the_network_learns_a_rare_outcome(simulate):
    (table, y, _), (new, new_y, truth) = simulate(3_000, offset=-5), simulate(8_000, 1, offset=-5)
    scores = make_model("mlp").fit(table, y).predict_proba(new)[:, 1]
    assert roc_auc_score(new_y, scores) > roc_auc_score(new_y, truth) - 0.03


@pytest.mark.parametrize("method", ["isotonic", "sigmoid"])
def test_calibration_corrects_a_biased_model(simulate, method):
    (table, y, _), (new, _, truth) = simulate(2_000), simulate(500, seed=1)

    def error(**more):
        model = make_model("logistic", class_weight={0: 1, 1: 8}, **more).fit(table, y)
        return np.abs(model.predict_proba(new)[:, 1] - truth).mean()

    assert error(calibrate=method) < 0.05 < 0.2 < error()


def test_calibration_is_fitted_out_of_fold(simulate):
    table, _, _ = simulate(1_000)
    noise = np.random.default_rng(5).integers(2, size=1_000)
    model = make_model("tree", min_samples_leaf=1, calibrate="isotonic").fit(table, noise)
    assert_allclose(model.predict_proba(table), 0.5, atol=0.06)


def test_a_users_search_reaches_the_learners_parameters(simulate):
    table, y, _ = simulate(400)
    search = GridSearchCV(make_model("tree"), {"max_depth": [1, 4]}, scoring="roc_auc")
    search.fit(table, y)
    assert search.best_estimator_.estimator_.get_depth() == 4
    assert describe(search).tuning == {"max_depth": 4}
    assert list(search.feature_names_in_) == list(table.columns)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("forrest", {}, "did you mean 'forest'"),
        ("tree", {"maxdepth": 3}, "of tree: did you mean 'max_depth'"),
        ("tree", {"max_depth": -1}, "'max_depth' parameter of tree must be"),
        ("svm", {"C": 0}, "'C' parameter of svm must be"),
        ("mlp", {"tune": "yes"}, "True or False"),
        ("forest", {"calibrate": "isotone"}, "did you mean 'isotonic'"),
    ],
)
def test_bad_parameters_are_refused_before_fitting(name, parameters, message):
    with pytest.raises(InputError, match=message):
        make_model(name, **parameters)


def test_parameters_that_clash_are_the_users_to_change(simulate):
    with pytest.raises(InputError, match=r"forest\(.*oob_score=True\) can't be fitted"):
        make_model("forest", bootstrap=False, oob_score=True).fit(*simulate(50)[:2])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, 1, 1], "exactly two outcomes"),
        ([0, 1, 2], "exactly two outcomes"),
        ([0, 1, None], "labels are missing"),
        ([0, 1], "2 labels for 3 rows"),
    ],
)
def test_bad_labels_are_refused(y, message):
    with pytest.raises(InputError, match=message):
        make_model("tree").fit([[1], [2], [3]], y)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setattr(learners, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install '\.\[xgboost\]'"):
        make_model("xgboost")


def test_only_a_bare_estimator_on_a_mixed_table_gets_our_encoder(simulate):
    table, y, _ = simulate(200)
    bare = LogisticRegression()
    assert with_encoder(bare, table[["age"]]) is bare
    assert with_encoder(bare, table[["debt"]]) is not bare
    assert with_encoder(bare, table).fit(table, y).score(table, y) > 0.7
    own = make_pipeline(Encoder(), bare)
    for estimator in (own, GridSearchCV(own, {}), FrozenEstimator(bare), make_model("tree")):
        assert with_encoder(estimator, table) is estimator
