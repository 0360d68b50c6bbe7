from pathlib import Path

import numpy as np
import pytest
from builders import applicants, row
from sklearn.naive_bayes import GaussianNB

import evenhand as eh
from evenhand.mitigation import Hardt
from evenhand.models.model import Model

ROLES = {"target": "repaid", "sensitive": ["sex", "region"], "favorable": "yes"}
PARITY = "demographic_parity_difference"


@pytest.fixture(scope="module")
def report():
    methods = ["feldman", "hardt(tolerance=sweep(0, 0.1))", "zafar"]
    return eh.compare(
        applicants(3000), ["logistic", "tree"], methods, require=f"{PARITY}[sex]<=0.08", **ROLES
    )


def test_each_recipe_is_compared_with_its_own_plain_model(report):
    baselines = report.tables["recipes"].set_index("recipe").baseline.fillna("")
    assert len(baselines) == 9
    assert baselines[["logistic", "tree", "tree+feldman", "zafar"]].tolist() == [
        "",
        "logistic",
        "tree",
        "logistic",
    ]
    for found in report.tables["differences"].query("group.isna()").itertuples():
        attribute = found.attribute if isinstance(found.attribute, str) else None
        new, old = (
            row(report, found.metric, attribute, recipe=r).value
            for r in (found.recipe, found.baseline)
        )
        assert found.value == pytest.approx(new - old)


def test_differences_say_who_gains_and_who_loses(report):
    own = report.tables["differences"].query("recipe == 'logistic+feldman'")
    words = (
        own.assign(key=own.group.fillna(own.attribute).fillna("all"))
        .set_index(["metric", "key"])
        .verdict
    )
    assert (words[PARITY, "sex"], words[PARITY, "region"]) == ("better", "no clear difference")
    assert (words["favorable_rate", "Female"], words["favorable_rate", "Male"]) == (
        "higher",
        "lower",
    )
    assert words["roc_auc", "all"] == "worse"


def test_the_frontier_and_the_verdicts(report):
    points = report.tables["frontier"].query(f"attribute == 'sex' and metric == '{PARITY}'")
    assert points.on_frontier[[points.accuracy.idxmax(), points.value.idxmin()]].all()
    assert points[points.on_frontier].sort_values("value").accuracy.is_monotonic_increasing
    verdicts = {v["recipe"]: v["verdict"] for v in report.verdicts}
    assert (verdicts["logistic"], verdicts["logistic+feldman"], report.outcome) == (
        "fail",
        "pass",
        "pass",
    )
    assert report.check("accuracy>=0.95").outcome == "fail"


def test_a_recipe_gives_the_same_figures_alone(report):
    alone = eh.audit(
        applicants(3000), "tree+hardt(tolerance=0.1)", checks="fairness", **ROLES
    ).estimates
    shared = report.estimates[report.estimates.recipe == alone.recipe[0]].reset_index(drop=True)
    assert shared[["value", "low", "high"]].equals(alone[["value", "low", "high"]])


def test_post_processors_share_one_base_and_each_pays_for_it(monkeypatch):
    fits, fit = [], Model.fit
    monkeypatch.setattr(Model, "fit", lambda *a, **k: fits.append(1) or fit(*a, **k))
    counts = []
    for methods in (["hardt"], ["hardt", "pleiss", "reject_option"]):
        report = eh.compare(applicants(), "logistic", methods, test_size=0.3, **ROLES)
        counts.append(len(fits))
    assert counts[1] == 2 * counts[0]
    seconds = report.tables["cost"].set_index("recipe").fit_seconds
    assert (seconds.drop("logistic") > seconds["logistic"]).all()


def test_a_recipe_that_fails_is_a_row_and_the_rest_go_on():
    table = applicants(600)
    table.loc[table.index[table.repaid == "no"][:30], "sex"] = "Other"
    report = eh.compare(
        table, "logistic", ["hardt", "reweighing"], target="repaid", sensitive="sex"
    )
    failures = report.tables["failures"].set_index("recipe").reason
    assert "'Other'" in failures["logistic+hardt"]
    assert "logistic" in set(report.estimates.recipe) - set(failures.index)


def test_the_users_own_models_and_methods(cli, loans):
    Path("mine.py").write_text(
        "from sklearn.base import BaseEstimator, clone\n"
        "class Reversed(BaseEstimator):\n"
        "    stage, needs_sensitive = 'after', False\n"
        "    def __init__(self, estimator, *, sensitive, id_column=None):\n"
        "        self.estimator, self.sensitive, self.id_column = estimator, sensitive, id_column\n"
        "    def fit(self, X, y):\n"
        "        self.columns_ = X.columns.drop([self.sensitive, self.id_column])\n"
        "        self.model_ = clone(self.estimator).fit(X[self.columns_], y)\n"
        "        return self\n"
        "    def predict(self, X):\n"
        "        return 1 - self.model_.predict(X[self.columns_])\n"
    )
    report = cli(
        "compare loans.csv --target repaid -s sex --model tree --method mine:Reversed --json"
    ).report
    plain, flipped = (
        row(report, "accuracy", recipe=r).value for r in ("tree", "tree+mine:Reversed")
    )
    assert plain + flipped == pytest.approx(1)
    report = eh.compare(
        loans, [GaussianNB(), GaussianNB(priors=[0.9, 0.1])], [Hardt], folds=2, jobs=1, **ROLES
    )
    assert report.tables["recipes"].baseline.tolist()[1:] == [
        "GaussianNB",
        "GaussianNB",
        "GaussianNB #2",
    ]


def test_the_papers_22_rows():
    table = applicants(400)
    table.loc[:9, "debt"] = np.nan
    report = eh.compare(
        table, preset="paper", methods="reweighing", target="repaid", sensitive="sex"
    )
    rows = report.tables["comparison"]
    assert len(rows) + len(report.tables["failures"]) == 22 + 4
    assert rows[["accuracy", "precision", "recall", "spd", "tpbr", "fpbr"]].notna().all(axis=None)
    assert (report.data["rows"], row(report, "accuracy", recipe="zafar").n) == (390, 117)
    assert "sex" in report.data["features"]
    blind = eh.compare(
        table.dropna(), recipes="zafar", test_size=0.3, target="repaid", sensitive="sex"
    )
    for metric in ("accuracy", "brier"):
        assert row(report, metric, recipe="zafar").value == row(blind, metric, recipe="zafar").value
    assert {"max_depth", "C", "gamma"} <= set(report.tables["tuning"].parameter)


def test_a_recipe_without_scores_fails_a_rule_on_scores():
    options = {"target": "repaid", "sensitive": "sex", "folds": 2}
    report = eh.compare(applicants(), "logistic", "hardt", require="roc_auc>=0.99", **options)
    assert [verdict["verdict"] for verdict in report.verdicts] == ["fail", "fail"]
