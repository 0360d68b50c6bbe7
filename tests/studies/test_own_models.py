"""The user's own estimators and method objects mean in a study what they mean in scikit-learn."""

import numpy as np
import pytest
from builders import applicants, row
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import evenhand as eh
from evenhand.mitigation import Certified, Hardt

NUMBERS = ["income", "debt"]
OPTIONS = {"target": "repaid", "sensitive": "sex", "jobs": 1}
CODINGS = [((0, 1), 0), ((0, 1), 1), ((1, 2), 1), (("bad", "good"), "good")]


def coded(labels=(0, 1), seed=0):
    table = applicants(2000, seed)[[*NUMBERS, "sex", "repaid"]]
    return table.assign(repaid=np.array(labels)[(table.repaid == "yes").astype(int)])


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    monkeypatch.setattr("evenhand.studies.runner._seconds", lambda *_: 0)


@pytest.mark.parametrize(("labels", "positive"), CODINGS)
def test_a_frozen_model_keeps_its_labels_and_is_not_called_cross_validated(labels, positive):
    old, new = coded(labels), coded(labels, seed=1)
    model = LogisticRegression().fit(old[NUMBERS], old.repaid)
    accuracy, options = model.score(new[NUMBERS], new.repaid), OPTIONS | {"positive": positive}
    audited = eh.audit(new, FrozenEstimator(model), checks="fairness", **options)
    assert (row(audited, "accuracy").value, audited.settings["source"]) == (accuracy, "fitted")
    compared = eh.compare(new, FrozenEstimator(model), ["hardt", "reweighing"], **options)
    plain, corrected = compared.estimates.query("metric == 'accuracy' and group.isna()").value
    assert plain == accuracy
    assert corrected == pytest.approx(accuracy, abs=0.04)
    assert "frozen" in compared.tables["failures"].reason[0]
    assert any("assume" in note for note in compared.notes)


@pytest.mark.parametrize(("labels", "positive"), CODINGS)
@pytest.mark.parametrize("is_built_in", [False, True])
def test_class_weights_refer_to_the_datas_own_labels(labels, positive, is_built_in):
    table, weights = coded(labels), {labels[0]: 5, labels[1]: 1}
    theirs = LogisticRegression(class_weight=weights)
    given = f"logistic(class_weight={weights})" if is_built_in else theirs
    ours, _ = eh.fit(table, given, positive=positive, folds=2, **OPTIONS)
    expected = theirs.fit(table[NUMBERS], table.repaid).predict(table[NUMBERS])
    assert np.mean(ours.predict(table) == expected) > 0.99


@pytest.mark.parametrize(("labels", "positive"), [*CODINGS, ((1, 2), 2), (("bad", "good"), "bad")])
def test_parameters_that_name_a_label_or_go_by_their_order_keep_their_meaning(labels, positive):
    table = coded(labels)
    cutoff = FixedThresholdClassifier(LogisticRegression(), threshold=0.8, pos_label=labels[0])
    for theirs in (GaussianNB(priors=[0.9, 0.1]), cutoff):
        ours, _ = eh.fit(table, theirs, positive=positive, folds=2, **OPTIONS)
        expected = theirs.fit(table[NUMBERS], table.repaid).predict(table[NUMBERS])
        assert ours.predict(table).tolist() == expected.tolist()


class Cautious:
    """Does its work in predict, shows the plain scores, and keeps no classes_."""

    stage, needs_sensitive = "after", False

    def __init__(self, estimator, *, sensitive):
        self.estimator, self.sensitive = estimator, sensitive

    def fit(self, X, y):
        self.estimator.fit(X[NUMBERS], y)

    def predict_proba(self, X):
        return self.estimator.predict_proba(X[NUMBERS])

    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.9).astype(int)


@pytest.mark.parametrize("options", [{"positive": 0}, {"threshold": 0.5}])
def test_a_users_method_decides_by_its_own_predict(options):
    report = eh.compare(coded(), "logistic", [Cautious], folds=2, **OPTIONS | options)
    assert row(report, "precision", recipe="logistic+Cautious").value > 0.9


def test_an_error_generator_may_reorder_the_rows():
    def damage(X, rate, rng):
        return X.assign(debt=X.debt + 1e-6).sort_values("income")

    report = eh.audit(coded(), "logistic", checks="robustness", error_generator=damage, **OPTIONS)
    assert report.tables["robustness"].query("metric == 'accuracy'").change.abs().max() < 0.001


def test_a_model_that_edits_its_input_gets_a_fresh_one_each_time():
    def shift(X):
        X["income"] += 3
        return X

    editing, table = make_pipeline(FunctionTransformer(shift), LogisticRegression()), coded()
    found = [
        eh.compare(table, model, "hardt", folds=2, **OPTIONS).tables["comparison"].accuracy
        for model in (editing, LogisticRegression())
    ]
    np.testing.assert_allclose(*found, atol=0.005)


def test_the_threshold_reaches_a_method_object_and_is_never_contradicted():
    methods = ["hardt", Hardt(sensitive="sex")]
    report = eh.compare(coded(), "logistic", methods, threshold=0.2, folds=2, **OPTIONS)
    assert len(set(report.tables["comparison"].recall[1:])) == 1
    for recipe in (
        "zafar(threshold=0.8)",
        Hardt(LogisticRegression(), sensitive="sex", threshold=0.8),
    ):
        with pytest.raises(eh.InputError, match="--threshold"):
            eh.audit(coded(), recipe, **OPTIONS)


def test_a_method_never_silently_undoes_a_models_own_cutoff():
    table, model = coded(), FixedThresholdClassifier(LogisticRegression(), threshold=0.2)
    report = eh.compare(table, model, ["reweighing", "hardt"], folds=2, **OPTIONS)
    assert report.tables["failures"].reason.str.contains("--threshold").tolist() == [True, True]
    with pytest.raises(eh.InputError, match="threshold="):
        Hardt(model, sensitive="sex").fit(table.drop(columns="repaid"), table.repaid)
    options = OPTIONS | {"require": "demographic_parity_difference<=0.2"}
    fitted = model.fit(table[NUMBERS], table.repaid)
    with pytest.raises(eh.InputError, match="--threshold"):
        eh.fit(coded(seed=1), fitted=fitted, **options)
    assert eh.fit(coded(seed=1), fitted=fitted, threshold=0.2, **options)[0] is not None


@pytest.mark.parametrize(
    "recipe",
    [
        "logistic+certified(require='demographic_parity_difference<=0.5')",
        Certified(LogisticRegression(), sensitive="sex", require="accuracy>=0.1"),
    ],
)
def test_a_certificate_never_names_a_rule_that_was_not_tested(recipe):
    with pytest.raises(eh.InputError, match="--require"):
        eh.fit(coded(), recipe, require="demographic_parity_difference<=0.01", **OPTIONS)


def test_a_delivered_model_can_be_frozen():
    model, _ = eh.fit(coded(), "logistic", folds=2, **OPTIONS)
    new = coded(seed=1)
    decisions = Hardt(FrozenEstimator(model), sensitive="sex").fit(new, new.repaid).predict(new)
    assert np.mean(decisions == new.repaid) > 0.75


def test_a_method_refuses_labels_in_another_order():
    table = coded()
    with pytest.raises(eh.InputError, match="indexes"):
        Hardt(sensitive="sex").fit(table.drop(columns="repaid"), table.repaid[::-1])
