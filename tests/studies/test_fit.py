import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import applicants, row
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import evenhand as eh
from evenhand.mitigation import Certified

ROLES = {"target": "repaid", "sensitive": "sex"}
PARITY = "demographic_parity_difference[sex]<=0.05"
LOANS = "loans.csv --target repaid -s sex --model logistic --save m.skops --json"
POPULATION = applicants(60_000, seed=1000)


def on_new_people(model, **options):
    decided = POPULATION.assign(decision=model.predict(POPULATION.drop(columns=["sex", "repaid"])))
    return eh.audit(decided, decision="decision", checks="fairness", **ROLES | options)


def test_the_promise_holds_on_new_people():
    models = [
        eh.fit(
            applicants(6000, seed),
            "logistic",
            require="demographic_parity_difference<=0.08",
            **ROLES,
        )[0]
        for seed in range(20)
    ]
    reports = [on_new_people(model) for model in models if model]
    gaps = np.array(
        [row(report, "demographic_parity_difference", "sex").value for report in reports]
    )
    assert len(gaps) >= 18
    assert (gaps > 0.08).sum() <= 1
    assert gaps.mean() > 0.025  # it uses the tolerance, rather than paying for a gap of 0
    assert np.mean([row(report, "accuracy").value for report in reports]) > 0.73


@pytest.mark.parametrize(
    ("rules", "options"),
    [
        (["demographic_parity_ratio[sex]>=0.8"], {}),
        (["impact_ratio[sex]>=0.85"], {"favorable": "no"}),
        (["equal_opportunity_difference[sex]<=0.07"], {}),
        (["predictive_equality_difference[sex]<=0.05"], {}),
        (["equalized_odds_difference[sex]<=0.07"], {}),
        (
            ["demographic_parity_difference<=0.12", "accuracy>=0.7"],
            {"sensitive": ["sex", "region"]},
        ),
    ],
)
def test_each_kind_of_rule_is_met_where_the_plain_model_fails(rules, options):
    model, report = eh.fit(applicants(12_000), "logistic", require=rules, **ROLES | options)
    assert report.outcome == "pass"
    assert on_new_people(model, **options).check(rules, judge="value")
    metric = report.verdicts[0]["metric"]
    changes = report.tables["differences"].query(f"metric == '{metric}' and attribute == 'sex'")
    assert changes.verdict.tolist() == ["better"]
    kept = report.tables["tradeoff"].query("kept and attribute == 'sex'")
    assert kept.value.item() == row(report, metric, "sex", recipe=model.recipe).value


def test_adult_without_the_sex_column():
    people = eh.load("adult").frame.drop(columns="row_id")
    roles = {"target": "income", "positive": ">50K", "sensitive": ["sex", "race"]}
    model, _ = eh.fit(people[:32_561], require=PARITY, **roles)
    new = people[32_561:]
    decision = pd.Series(model.predict(new.drop(columns=["sex", "income"])), new.index)
    assert (decision == new.income).mean() >= 0.848
    assert np.ptp((decision == ">50K").groupby(new.sex).mean().to_numpy()) < 0.05


def test_too_few_rows_means_no_file_and_a_number(cli, loans):
    outcome = cli(f"fit {LOANS} --require demographic_parity_difference<=0.03")
    assert (outcome.status, Path("m.skops").exists()) == (3, False)
    advice = outcome.report.tables["advice"].iloc[0]
    assert advice.short_group == "Female"
    more = applicants(2000 + int(advice.more_rows))
    assert eh.fit(more, "logistic", require=advice.rule, **ROLES)[0]
    assert (
        cli(
            f"fit {LOANS} --require demographic_parity_difference<={advice.within_reach + 0.02}"
        ).status
        == 0
    )


def test_what_is_impossible_fails(cli, loans):
    assert cli(f"fit {LOANS} --require {PARITY} --require accuracy>=0.95").status == 1
    assert cli(f"fit {LOANS} --require {PARITY} --method reweighing").status == 1
    assert not Path("m.skops").exists()


def test_a_model_that_gives_everyone_one_answer_is_never_delivered():
    table = applicants(6000)
    table["repaid"] = np.where(np.random.default_rng(9).random(6000) < 0.2, "yes", "no")
    for recipe in ("logistic", "logistic+reweighing"):
        model, report = eh.fit(table, recipe, require=PARITY, **ROLES)
        assert (model, report.outcome) == (None, "fail")
        assert "same answer" in report.verdicts[-1]["reason"]


def test_a_fitted_model_is_corrected_and_not_retrained(cli, folder):
    old = applicants(seed=7)
    theirs = LogisticRegression().fit(old[["income", "debt"]], old.repaid)
    model, report = eh.fit(applicants(9000), fitted=theirs, require=PARITY, save="m.skops", **ROLES)
    assert np.array_equal(model.estimator.estimator_.coef_, theirs.coef_)
    assert on_new_people(eh.load_model("m.skops")).check(PARITY, judge="value")
    assert report.tables["differences"].query("metric == 'accuracy'").high.item() < 0
    old.to_csv("old.csv", index=False)
    assert cli("predict m.skops old.csv --out decided.csv").status == 0
    assert pd.read_csv("decided.csv").decision.tolist() == model.predict(old).tolist()
    with_cutoffs, _ = eh.fit(old, fitted=theirs, method="hardt", **ROLES)
    assert set(with_cutoffs.predict(old)) == {"yes", "no"}


def test_a_saved_model_is_rechecked_against_its_certificate(cli, folder):
    applicants(9000).to_csv("loans.csv", index=False)
    assert cli(f"fit {LOANS} --require demographic_parity_difference<=0.08").status == 0
    later = applicants(30_000, seed=3)
    later.to_parquet("later.parquet")
    later.assign(debt=later.debt + (later.sex == "Female")).to_parquet("shifted.parquet")
    recheck = "--fitted m.skops --check fairness --json"
    same = cli(f"audit later.parquet {recheck}").report
    assert same.verdicts[0]["rule"] == "demographic_parity_difference<=0.08"
    assert same.outcome != "fail"
    assert cli(f"audit shifted.parquet {recheck}").status == 1
    pd.read_csv("loans.csv")[::-1].assign(note="x").to_parquet("copy.parquet")
    assert cli(f"audit copy.parquet {recheck}").refuses("trained on this very data")


def test_certified_is_a_scikit_learn_estimator():
    table = applicants(9000)
    X, y = table.drop(columns="repaid"), table.repaid
    by_group = Certified(sensitive="sex", require=PARITY, use_sensitive=True)
    decision = by_group.fit(X, y).predict(POPULATION)
    assert np.ptp(pd.Series(decision == "yes").groupby(POPULATION.sex).mean().to_numpy()) < 0.05
    again = pickle.loads(pickle.dumps(clone(by_group).fit(X, y)))
    assert np.array_equal(again.predict(POPULATION), decision)
    with pytest.raises(eh.InputError, match="'Other'"):
        by_group.predict(X.assign(sex="Other"))
    with pytest.raises(eh.InfeasibleError, match="can't be certified"):
        by_group.fit(X[:300], y[:300])


def test_a_rule_that_loses_to_a_fixed_answer_is_never_delivered():
    rule, delivered = "demographic_parity_difference[sex & region]<=0.2", []
    for seed in range(4):
        table = applicants(5000, seed).drop(columns="job")
        model, report = eh.fit(
            table, "logistic", require=rule, target="repaid", sensitive=["sex", "region"]
        )
        accuracy = row(report, "accuracy", recipe="logistic+certified").value
        delivered += [accuracy - report.data["majority_accuracy"]] * (model is not None)
    assert min(delivered) > 0
