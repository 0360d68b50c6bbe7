"""What holds for every method."""

import pickle
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
import skops.io
from mitigation.samples import bits, gap, given, people, scored
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import LinearSVC

from evenhand.errors import InputError
from evenhand.mitigation import METHODS, Hardt, Pleiss, Reweighing, method_class
from evenhand.models.base import Base

NAMES = [name for name in METHODS if name != "certified"]
WRAPPERS = [name for name in NAMES if name != "zafar"]
every_method = pytest.mark.parametrize("name", NAMES)
# Celis's default rate is nearly even in these rows already, which would leave it nothing to do.
SETTINGS = {"celis": {"rate": "selection_rate", "tau": 0.8}}
NUMBERS = ["skill", "proxy", "years"]
X, y = people()
NEW = people(200, seed=1)[0]


def make(name, estimator=None, **parameters):
    parameters = {"sensitive": "group", **SETTINGS.get(name, {}), **parameters}
    return method_class(name)(estimator, **parameters)


@cache
def fitted(name):
    return make(name).fit(X, y)


def test_listing_the_methods_imports_no_scikit_learn():
    code = "import sys, evenhand.mitigation; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@every_method
def test_the_registry_describes_the_class(name):
    info, method = METHODS[name], fitted(name)
    assert (info.stage, info.needs_sensitive) == (method.stage, method.needs_sensitive)
    assert info.gives_scores == hasattr(method, "predict_proba")


@every_method
@pytest.mark.parametrize(
    ("negative", "positive", "named"),
    [(1, 2, 2), (2, 1, 1), (-1, 1, None), ("no", "yes", None), (False, True, None)],
)
def test_l1_decisions_come_in_the_same_coding(name, negative, positive, named):
    labels = np.where(y, positive, negative)
    decisions = make(name, pos_label=named).fit(X, labels).predict(NEW)
    assert decisions.tolist() == np.where(fitted(name).predict(NEW), positive, negative).tolist()


@every_method
@pytest.mark.parametrize("flip", [0, 1])
def test_text_labels_need_a_positive_one_only_where_it_matters(name, flip):
    labels = pd.Series(np.where(y ^ flip, "bad", "good"))
    if name in ("celis", "pleiss"):
        with pytest.raises(InputError, match="pos_label"):
            make(name).fit(X, labels)
    else:
        as_numbers = make(name).fit(X, y ^ flip).predict(NEW)
        assert ((make(name).fit(X, labels).predict(NEW) == "bad") == as_numbers).all()
    with pytest.raises(InputError, match="pos_label"):
        make(name, threshold=0.3).fit(X, labels)


@every_method
def test_column_order_and_group_names_change_nothing(name):
    def disguised(table):
        return table.assign(group=table["group"].map({"a": 7.0, "b": 3.0})).iloc[:, ::-1]

    decisions = make(name).fit(disguised(X), y).predict(disguised(NEW).astype({"group": int}))
    assert (decisions == fitted(name).predict(NEW)).all()


@every_method
def test_r1_a_row_gets_the_same_decision_in_any_batch(name):
    method = fitted(name)
    decisions = method.predict(NEW)
    assert (method.predict(NEW) == decisions).all()
    assert (method.predict(NEW[::-1])[::-1] == decisions).all()
    assert [method.predict(NEW[i : i + 1])[0] for i in range(8)] == decisions[:8].tolist()
    assert len(method.predict(NEW[:0])) == 0


@every_method
def test_r2_refit_clone_pickle_and_skops_agree(name):
    before = X.copy()
    method, decisions = fitted(name), fitted(name).predict(NEW)
    saved = skops.io.dumps(method)
    untrusted = skops.io.get_untrusted_types(data=saved)
    assert all(kind.startswith(("evenhand.", "numpy.")) for kind in untrusted)
    copies = [
        clone(method).fit(X[:300], y[:300]).fit(X, y),
        pickle.loads(pickle.dumps(method)),
        skops.io.loads(saved, trusted=untrusted),
    ]
    for copy in copies:
        assert (copy.predict(NEW) == decisions).all()
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize("name", ["reweighing", "hardt"])
def test_r2_an_unseeded_estimator_gets_the_methods_seed(name):
    table = X[[*NUMBERS, "group"]]
    method = make(name, RandomForestClassifier(3))
    assert (clone(method).fit(table, y).predict(NEW) == method.fit(table, y).predict(NEW)).all()


def checked_dtypes(table):
    assert table.dtypes.to_dict() == X.drop(columns="group").dtypes.to_dict()
    return table


@every_method
def test_r2_search_around_a_pipeline_with_text_labels_weights_and_five_groups(name):
    table, outcome = people(1500, n_groups=5)
    table["id"] = np.arange(len(table))
    labels, weight = np.where(outcome, "hired", "passed"), 1 + table["id"].to_numpy() % 3
    columns = make_column_transformer((OneHotEncoder(), ["town", "job"]), ("passthrough", NUMBERS))
    pipeline = make_pipeline(FunctionTransformer(checked_dtypes), columns, LogisticRegression())
    method = make(name, None if name == "zafar" else pipeline, pos_label="hired", id_column="id")
    grid = {"C" if name == "zafar" else "estimator__logisticregression__C": [0.1, 1]}
    search = GridSearchCV(method, grid, cv=2, error_score="raise")
    assert search.fit(table, labels, sample_weight=weight).best_score_ > 0.65
    assert len(search.best_estimator_.groups_) == 5


@every_method
def test_arrays_and_intersections_by_position(name):
    table, labels = people(1200)
    array = np.column_stack([table["group"] == "a", table[NUMBERS], table["job"] == "clerk"])
    method = make(name, None if name == "zafar" else LogisticRegression(), sensitive=[0, -1])
    result = cross_validate(method, array, labels, cv=2, return_estimator=True, error_score="raise")
    assert sorted(result["estimator"][0].groups_) == ["0 & 0", "0 & 1", "1 & 0", "1 & 1"]
    named = pd.DataFrame(array, columns=[*"vwxyz"])
    method.set_params(sensitive=["v", "z"])
    by_name = cross_validate(method, named, labels, cv=2)["test_score"]
    assert result["test_score"] == pytest.approx(by_name, abs=0.04)  # the draws differ


@pytest.mark.parametrize("name", [name for name in WRAPPERS if name != "reduction"])
def test_whole_weights_act_as_repeated_rows(name):
    weight = np.random.default_rng(0).integers(0, 4, len(y))
    table, rows = X[[*NUMBERS, "group"]], np.repeat(np.arange(len(y)), weight)
    model = LogisticRegression(tol=1e-10, solver="newton-cholesky")
    if METHODS[name].stage != "before":
        model = FrozenEstimator(model.fit(table[NUMBERS], y))  # folds differ with the row count
    weighted = make(name, model).fit(table, y, sample_weight=weight)
    repeated = make(name, model).fit(table.take(rows), y[rows])
    # Celis's model of the group has a penalty, which goes by the number of rows.
    agreement = np.mean(weighted.predict(NEW) == repeated.predict(NEW))
    assert agreement >= (0.97 if name == "celis" else 1)


@every_method
def test_a_lower_threshold_selects_more(name):
    cautious = make(name, threshold=0.7).fit(X, y).predict(NEW).mean()
    eager = make(name, threshold=0.25).fit(X, y).predict(NEW).mean()
    assert eager > cautious + 0.15


@every_method
def test_g2_unseen_and_missing_groups(name):
    method = fitted(name)
    blank = X.assign(group=X["group"].mask(X.index < 30))
    if not method.needs_sensitive:
        assert (method.predict(NEW.drop(columns="group")) == method.predict(NEW)).all()
        assert make(name).fit(blank, y).groups_ == ["b", "a"]
        return
    with pytest.raises(InputError, match="no rule for group 'c'"):
        method.predict(NEW.assign(group="c"))
    with pytest.raises(InputError, match="lacks 'group'"):
        method.predict(NEW.drop(columns="group"))
    for call in (method.predict, lambda table: make(name).fit(table, y)):
        with pytest.raises(InputError, match="'group' is missing in 30 "):
            call(blank)


@every_method
def test_corrupted_features_still_get_decisions(name):
    rows = np.arange(len(NEW))
    corrupted = NEW.assign(
        skill=NEW["skill"].mask(rows % 2 == 0),
        proxy=np.where(rows % 3, NEW["proxy"], 1e300),
        years=NEW["years"].mask(rows % 5 == 0),
        town=pd.Categorical(np.where(rows % 2, "nowhere", "north")),
        job=NEW["job"].mask(rows % 4 == 0),
    )
    assert set(fitted(name).predict(corrupted)) == {0, 1}


@every_method
def test_a_frozen_model_gets_its_own_columns_or_is_refused(name):
    table = X[[*NUMBERS, "group"]].assign(group=(X["group"] == "a") * 1)
    model = LogisticRegression().fit(table[["group", "skill", "proxy"]], y)
    method = make(name, FrozenEstimator(model))
    if METHODS[name].stage == "after" or name == "celis":
        assert method.fit(table, y).score(table, y) > 0.6
        assert method.features_ == ["group", "skill", "proxy"]
    else:
        with pytest.raises(InputError, match=r"frozen|give it no model"):
            method.fit(table, y)


def test_a_frozen_model_without_names_is_matched_by_width():
    array = np.column_stack([X["group"] == "a", X[NUMBERS]])
    for start in (0, 1):
        model = FrozenEstimator(LogisticRegression().fit(array[:, start:], y))
        assert Hardt(model, sensitive=0).fit(array, y).features_ == [0, 1, 2, 3][start:]
    with pytest.raises(InputError, match="2 unnamed columns"):
        Hardt(FrozenEstimator(LogisticRegression().fit(array[:, 2:], y)), sensitive=0).fit(array, y)


def test_the_estimator_sees_the_sensitive_column_only_on_request_and_never_the_id():
    table = X.assign(id=np.arange(len(X)))
    for use_sensitive in (False, True):
        method = make("reweighing", DummyClassifier(), id_column="id", use_sensitive=use_sensitive)
        seen = set(method.fit(table, y).estimator_.feature_names_in_)
        assert seen == set(X.columns) - (set() if use_sensitive else {"group"})
        assert len(method.predict(X)) == len(X)


def test_a_shared_base_is_used_as_it_is():
    base = Base(LogisticRegression(), X[NUMBERS], y)
    table = X[[*NUMBERS, "group"]]
    assert Hardt(sensitive="group").fit(table, y, base=base).estimator_ is base.model
    with pytest.raises(InputError, match="same rows"):
        Hardt(sensitive="group").fit(table[:100], y[:100], base=base)


def test_a_model_without_probabilities():
    table = X[[*NUMBERS, "group"]]
    method = Reweighing(LinearSVC(), sensitive="group").fit(table, y)
    assert not hasattr(method, "predict_proba")
    assert (method.predict(table) == (method.decision_function(table) >= 0)).all()
    for name in ("hardt", "reject_option", "reduction"):
        assert make(name, LinearSVC()).fit(table, y).score(table, y) > 0.7
    for refused in (
        Pleiss(LinearSVC(), sensitive="group"),
        method.set_params(threshold=0.3),
        make("celis", LinearSVC()),
    ):
        with pytest.raises(InputError, match="needs probabilities"):
            refused.fit(table, y)


def test_identical_rows_that_share_a_draw_are_noted_until_they_have_ids():
    table = scored(np.repeat(list("aaaabbbb"), 500), np.repeat(bits("11101000"), 500))
    labels = np.repeat(bits("11001100"), 500)
    for ids, is_shared in [(table["score"], True), (np.arange(4000), False)]:
        method = Hardt(given(), sensitive="group", id_column="id").fit(table.assign(id=ids), labels)
        assert any("--id" in note for note in method.notes_) == is_shared
        decisions = method.predict(table.assign(id=ids))
        assert (gap(decisions, table["group"]) > 0.1) == is_shared
    with pytest.raises(InputError, match="lacks 'id'"):
        method.predict(table)


def test_a_failed_fit_leaves_no_model():
    method = make("hardt").fit(X, y)
    with pytest.raises(InputError, match="no positives"):
        method.fit(X, y * (X["group"] == "a"))
    with pytest.raises(NotFittedError):
        method.predict(X)


@pytest.mark.parametrize(
    ("name", "parameters", "labels", "message"),
    [
        ("hardt", {"sensitive": "gruop"}, y, "did you mean 'group'"),
        ("hardt", {"sensitive": []}, y, "No sensitive column"),
        ("hardt", {"sensitive": "skill"}, y, "600 groups"),
        ("hardt", {"constraint": "equalised_odds"}, y, "did you mean 'equalized_odds'"),
        ("hardt", {"tolerance": "low"}, y, "a number from 0 to 1"),
        ("hardt", {"pos_label": 3}, y, "no label '3'"),
        ("hardt", {}, np.r_[y[1:], 2], "Only binary"),
        ("hardt", {}, np.r_[y[1:], np.nan], "missing in 1 "),
        ("hardt", {}, y[1:], "one label per row"),
        ("feldman", {"repair": 2}, y, "repair is 2"),
        ("calmon", {"attributes": ["group"]}, y, "no feature 'group'"),
        ("calmon", {"distortion": {"skil": 2}}, y, "did you mean 'skill'"),
        ("celis", {"rate": "f1"}, y, "no rate 'f1'"),
    ],
)
def test_bad_input_is_named(name, parameters, labels, message):
    with pytest.raises(InputError, match=message):
        make(name, **parameters).fit(X, labels)
