import json

import numpy as np
import pandas as pd
import pytest
from builders import applicants, row
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import evenhand as eh
from evenhand.studies.splits import make_splits

ROLES = {"target": "repaid", "sensitive": "sex"}
QUICK = {"checks": "fairness", "jobs": 1}
NUMBERS = ["income", "debt"]


def pipeline():
    text = make_column_selector(dtype_include=["object", "string"])
    encode = make_column_transformer((OneHotEncoder(), text), remainder="passthrough")
    return make_pipeline(encode, LogisticRegression())


def test_the_main_job_on_adult():
    report = eh.audit("adult")
    assert row(report, "accuracy").value >= 0.868
    assert row(report, "roc_auc").value >= 0.922
    assert 0.16 <= row(report, "demographic_parity_difference", "sex").value <= 0.19
    assert report.data["majority_accuracy"] == pytest.approx(1 - 11_687 / 48_842)
    assert report.tables["importance"].feature[0] == "capital-gain"
    threshold = report.tables["threshold"].iloc[0]
    assert threshold.precision >= 0.79 and threshold.recall >= 0.55
    f1 = report.tables["robustness"].query("kind == 'mixed' and metric == 'f1'")
    assert f1.sort_values("rate").value.is_monotonic_decreasing
    assert report.tables["skipped"].empty
    assert report.tables["cost"].kwh.item() > 0


def test_cross_validation_agrees_with_scikit_learn():
    table = applicants().assign(w=np.random.default_rng(0).uniform(0.2, 3, 2000))
    task = eh.load(table, weight="w", threshold=0.4, **ROLES)
    folds = [(~s.is_test).nonzero() + s.is_test.nonzero() for s in make_splits(task, 4, None, 1, 0)]
    X, y = table.drop(columns=["repaid", "sex", "w"]), table.repaid == "yes"
    weights = {"logisticregression__sample_weight": table.w}
    score = cross_val_predict(pipeline(), X, y, cv=folds, params=weights, method="predict_proba")[
        :, 1
    ]
    report = eh.audit(task, pipeline(), folds=4, **QUICK)
    assert row(report, "roc_auc").value == pytest.approx(
        roc_auc_score(y, score, sample_weight=table.w)
    )
    by_fold = [accuracy_score(y[t], score[t] >= 0.4, sample_weight=table.w[t]) for _, t in folds]
    assert report.tables["splits"].query("metric == 'accuracy'").value.tolist() == pytest.approx(
        by_fold
    )
    assert row(report, "accuracy").sd == pytest.approx(np.std(by_fold, ddof=1))


def test_splits_are_stratified_by_label_and_group():
    task = eh.load(applicants(503), **ROLES)
    cell = 2 * task.sample.groupings[0].codes + task.sample.y
    folds = make_splits(task, 5, None, 1, 0)
    assert (np.sum([split.is_test for split in folds], axis=0) == 1).all()
    assert np.ptp([np.bincount(cell[split.is_test]) for split in folds], axis=0).max() <= 1
    first, second = make_splits(task, None, 0.3, 2, 0)
    assert np.bincount(cell[first.is_test]) == pytest.approx(0.3 * np.bincount(cell), abs=1)
    assert (first.is_test != second.is_test).any()


def test_a_persons_rows_never_judge_a_model_that_saw_them():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"x": rng.normal(size=300), "y": rng.integers(0, 2, 300)})
    visits = people.rename_axis("person").reset_index().sample(1500, replace=True, random_state=0)
    memory = KNeighborsClassifier(1)
    leaky = row(eh.audit(visits, memory, target="y", drop="person", **QUICK), "accuracy")
    honest = row(eh.audit(visits, memory, target="y", id="person", **QUICK), "accuracy")
    assert leaky.value > 0.95
    assert honest.low < 0.5 < honest.high
    assert honest.high - honest.low > 0.1  # as wide as 300 people make it


def test_repeats_add_no_certainty():
    once, thrice = (
        row(eh.audit(applicants(), "logistic", repeats=n, **ROLES, **QUICK), "recall")
        for n in (1, 3)
    )
    assert thrice.n == once.n
    assert thrice.high - thrice.low == pytest.approx(once.high - once.low, rel=0.05)


def test_the_users_test_set_alone_judges():
    train, test = applicants(), applicants(700, seed=1)
    report = eh.audit(train, pipeline(), test=test, **ROLES, **QUICK)
    features = [*NUMBERS, "job", "region"]
    expected = pipeline().fit(train[features], train.repaid).score(test[features], test.repaid)
    assert (row(report, "accuracy").value, row(report, "accuracy").n) == (
        pytest.approx(expected),
        700,
    )


@pytest.mark.parametrize("form", ["frame", "array", "zero-one", "own cutoff", "no probabilities"])
def test_a_fitted_model_decides_as_it_does_for_its_owner(form):
    train, table = applicants(seed=1), applicants(600)[[*NUMBERS, "sex", "repaid"]]
    model = {
        "own cutoff": FixedThresholdClassifier(LogisticRegression(), threshold=0.8),
        "no probabilities": LinearSVC(),
    }.get(form, LogisticRegression())
    shape = np.asarray if form == "array" else lambda X: X[["debt", "income"]]
    code = (lambda y: (y == "yes").astype(int)) if form == "zero-one" else lambda y: y
    model.fit(shape(train[NUMBERS]), code(train.repaid))
    report = eh.audit_fitted(table, model, **ROLES, **QUICK)
    expected = accuracy_score(code(table.repaid), model.predict(shape(table[NUMBERS])))
    assert row(report, "accuracy").value == pytest.approx(expected)
    assert any("assume" in note for note in report.notes)


def test_a_fitted_model_that_does_not_fit_the_data_is_refused():
    table = applicants(300)
    model = LogisticRegression().fit(table[NUMBERS], table.repaid == "yes")
    for data, fitted, options, message in (
        (table.drop(columns="debt"), model, {}, "debt"),
        (table, model, {"positive": "no"}, "code the target"),
        (table, LogisticRegression(), {}, "not been fitted"),
        (table, LogisticRegression().fit(np.eye(9), [0, 1] * 4 + [0]), {}, "9 unnamed columns"),
    ):
        with pytest.raises(eh.InputError, match=message):
            eh.audit_fitted(data, fitted, **options, **ROLES, **QUICK)


def test_rows_without_the_group_that_a_method_needs_are_counted():
    table = applicants()
    table.loc[:49, "sex"] = None
    report = eh.audit(table, "logistic+hardt", **ROLES)
    assert (report.data["rows"], list(report.data["left_out"].values())) == (1950, [50])
    assert {"calibration", "threshold"} <= set(report.tables["skipped"].check)
    assert eh.audit(table, "logistic+reweighing", **ROLES, **QUICK).data["rows"] == 2000


def test_a_report_is_strict_json_and_opens_again(folder):
    report = eh.audit(applicants(400), "tree", require="recall[sex]>=0.5", out="run", **ROLES)
    stored = json.loads((folder / "run/report.json").read_text(), parse_constant=pytest.fail)
    assert stored["format"] == 1
    assert eh.load_report("run").to_dict() == report.to_dict() == stored
    assert list(eh.load_report("run").check("recall[sex]>=0.5")) == report.verdicts
    assert report.check("accuracy>=0.5") and not report.check("accuracy>=0.5", "accuracy>=0.99")
    (folder / "run/report.json").write_text(json.dumps(stored | {"format": 2}))
    with pytest.raises(eh.InputError, match="newer"):
        eh.load_report("run")
