import numpy as np
import pytest
from builders import applicants, row
from sklearn.compose import make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import evenhand as eh

ROLES = {"target": "repaid", "sensitive": "sex"}


@pytest.fixture(scope="module")
def brittle():
    """A user's pipeline that takes neither missing numbers nor unseen categories."""
    table = applicants(seed=1)
    encode = make_column_transformer((OneHotEncoder(), ["job"]), remainder="passthrough")
    return make_pipeline(encode, LogisticRegression()).fit(
        table[["job", "income", "debt"]], table.repaid
    )


def test_importance_agrees_with_scikit_learn(brittle):
    table = applicants(4000)
    report = eh.audit_fitted(table, brittle, checks="importance", **ROLES)
    X = table[brittle.feature_names_in_]
    expected = permutation_importance(brittle, X, table.repaid, n_repeats=10, random_state=0)
    found = report.tables["importance"].set_index("feature").loc[X.columns]
    assert found.value.to_numpy() == pytest.approx(expected.importances_mean, abs=0.008)
    effect = report.tables["gap_importance"].set_index("feature")
    assert effect.value["income"] == pytest.approx(
        row(report, "demographic_parity_difference", "sex").value, abs=0.05
    )
    assert effect.low["debt"] < 0 < effect.high["debt"]


def test_proxies_copies_and_leaks_are_named():
    table = applicants().assign(pay=lambda t: np.exp(t.income))
    options = {"target": "repaid", "sensitive": ["sex", "region"], "checks": "importance"}
    tables = eh.audit(table, "logistic", **options).tables
    revealed = tables["proxies"].set_index("group")
    assert (revealed.low["Male"] > 0.7, revealed.low["north"] < 0.5) == (True, True)
    partners = tables["importance"].set_index("feature").shares_with.dropna()
    assert partners.to_dict() == {"income": "pay", "pay": "income"}
    assert "leaks" not in tables
    leaky = table.assign(fees=np.where(table.repaid == "no", 40 + table.debt, 0))
    assert eh.audit(leaky, "logistic", **options).tables["leaks"].feature.tolist() == ["fees"]


def test_robustness_starts_clean_and_falls():
    report = eh.audit(applicants(), "logistic", checks="robustness", **ROLES)
    table = report.tables["robustness"]
    mixed = table[table.kind == "mixed"]
    assert set(table.kind) == {"mixed", "missing", "typo", "swap", "noise", "outlier", "unit"}
    for clean in mixed[mixed.rate == 0].itertuples():
        attribute = clean.attribute if isinstance(clean.attribute, str) else None
        assert clean.value == pytest.approx(row(report, clean.metric, attribute).value)
    f1 = mixed[mixed.metric == "f1"].sort_values("rate")
    assert f1.rate.tolist() == [0, 0.1, 0.2, 0.3, 0.4, 0.5]
    assert f1.value.is_monotonic_decreasing


def test_errors_can_fall_on_one_group():
    options = {
        "error_kinds": "missing",
        "error_placements": ["random", "column"],
        "error_rates": 0.4,
    }
    report = eh.audit(applicants(), "logistic", checks="robustness", **options, **ROLES)
    table = report.tables["robustness"].query("kind == 'mixed' and rate == 0.4")
    gap = table[table.metric == "equalized_odds_difference"].set_index("placement").value
    assert gap["column"] > 1.5 * gap["random"]


def test_a_model_that_raises_is_a_finding(brittle):
    tables = eh.audit_fitted(applicants(500), brittle, checks="robustness", **ROLES).tables
    assert set(tables["robustness_failures"].kind) == {"missing", "typo"}
    assert set(tables["robustness"].kind) == {"mixed", "swap", "noise", "outlier", "unit"}


def test_the_users_own_generator_gets_clean_rows(brittle):
    def flip_income(frame, rate, rng):
        return frame.assign(
            income=np.where(rng.random(len(frame)) < rate, -frame.income, frame.income)
        )

    table = applicants(500)
    options = {"checks": "robustness", "error_rates": [0.5, 1], **ROLES}
    found = eh.audit_fitted(table, brittle, error_generator=flip_income, **options).tables[
        "robustness"
    ]
    flipped = table.assign(income=-table.income)[brittle.feature_names_in_]
    at_one = found.query("rate == 1 and metric == 'accuracy'").value.item()
    assert at_one == pytest.approx(brittle.score(flipped, table.repaid))
    with pytest.raises(eh.InputError, match="changed no cell"):
        eh.audit_fitted(table, brittle, error_generator=lambda frame, *_: frame, **options)


def test_a_lottery_keeps_its_draws_when_an_unused_column_changes():
    class ByIncome(LogisticRegression):
        def fit(self, X, y):
            return super().fit(X[["income"]], y)

        def decision_function(self, X):
            return super().decision_function(X[["income"]])

    from evenhand.mitigation import Hardt

    table = applicants().drop(columns=["job", "region"])
    report = eh.audit(
        table, Hardt(ByIncome(), sensitive="sex"), checks="importance", jobs=1, **ROLES
    )
    assert report.tables["importance"].set_index("feature").loc[
        "debt", ["low", "high"]
    ].tolist() == [0, 0]
