"""What happens to a saved model, and to its report, after the fit."""

import numpy as np
import pandas as pd
import pytest
from builders import applicants, row

import evenhand as eh

OPTIONS = {"target": "repaid", "sensitive": "sex", "jobs": 1}
PARITY = "demographic_parity_difference"


def surveyed(seed):
    people = applicants(1500, seed).reset_index(names="person")
    weight = np.random.default_rng(seed).lognormal(size=1500)
    return people.assign(w=weight).loc[lambda t: t.index.repeat(2)].reset_index(drop=True)


def test_a_recheck_weighs_and_groups_the_rows_as_the_fit_did():
    design = {"weight": "w", "id": "person", "exclude": "region=east"}
    model, _ = eh.fit(surveyed(0), "logistic", require=f"{PARITY}<=0.3", **design, **OPTIONS)
    later = surveyed(1)
    inherited, stated = (eh.audit_fitted(later, model, checks="cost", **o) for o in ({}, design))
    assert inherited.estimates.equals(stated.estimates)
    assert inherited.data["persons"] == later.person[later.region != "east"].nunique()
    bare = later.drop(columns="w").query("region != 'east'")
    assert any("--weight w" in note for note in eh.audit_fitted(bare, model, checks="cost").notes)


def test_saved_values_may_be_absent_later_and_certified_groups_may_not_change():
    def with_codes(seed):
        return applicants(3000, seed).assign(code=np.arange(3000) % 4)

    options = {"sensitive": "code", "categorical": "code", "regroup": "code=1,2"}
    options |= {"unknown": "region=east", "reference": "code=2", "require": f"{PARITY}<=0.3"}
    model, _ = eh.fit(with_codes(0), "logistic", **OPTIONS | options)
    later = with_codes(1).query("code != 2 and region != 'east'")
    groups = eh.audit_fitted(later, model, checks="cost").tables["groups"]
    assert groups.group.tolist() == ["1", "other"]
    with pytest.raises(eh.InputError, match="certified for"):
        eh.audit_fitted(later, model, regroup="code=3")


def test_training_rows_are_known_again_after_exclusions_and_corrections():
    table = applicants()
    plain, _ = eh.fit(table, "logistic", folds=2, **OPTIONS)
    partial, _ = eh.fit(table, "logistic", folds=2, exclude="region=east", **OPTIONS)
    corrected, _ = eh.fit(applicants(seed=1), fitted=plain, method="hardt", folds=2)
    for model, options in ((partial, {}), (plain, {"exclude": "job=trade"}), (corrected, {})):
        with pytest.raises(eh.InputError, match="this very data"):
            eh.audit_fitted(table, model, **options)


def counted(table):
    cells = table.assign(income=table.income.round(), debt=table.debt.round(1))
    return cells.value_counts().reset_index(name="n")


def test_a_test_set_must_be_other_people():
    table, other = applicants(), applicants(500, seed=1)
    options = {"model": "logistic", "checks": "cost", **OPTIONS}
    for test in (table, table[-50:], pd.concat([other, table[:100]])):
        numbered = [rows.assign(line=np.arange(len(rows))) for rows in (table, test)]
        with pytest.raises(eh.InputError, match="training rows too"):
            eh.audit(numbered[0], test=numbered[1], **options)
    report = eh.audit(counted(table), test=counted(other), count="n", **options)
    assert not any("training rows" in note for note in report.notes)


def test_a_later_file_is_read_on_its_own_terms(folder):
    table, later = applicants(), applicants(500, seed=1)
    table.assign(repaid=table.repaid.mask(table.index < 9, "late")).to_csv(
        "then.csv", sep=";", decimal=",", index=False
    )
    later.to_csv("later.csv", index=False)
    options = {"positive": "yes", "negative": ["no", "late"], "sensitive": ["sex", "region"]}
    model, _ = eh.fit("then.csv", "logistic", decimal=",", folds=2, **OPTIONS | options)
    accuracy = np.mean(model.predict(later) == later.repaid)
    for rows in ("later.csv", later.drop(columns="region")):
        assert row(eh.audit_fitted(rows, model, checks="cost"), "accuracy").value == accuracy


def test_the_same_cells_with_other_counts_are_other_people():
    then, now = (counted(applicants(seed=s).assign(income=0, debt=0)) for s in (0, 1))
    model, _ = eh.fit(then, "logistic", count="n", folds=2, **OPTIONS)
    assert eh.audit_fitted(now, model, checks="cost").data["rows"] == 2000


def test_new_rules_leave_the_story_of_the_fit_as_it_was():
    def titles(report):
        return [finding.title for finding in report.findings]

    rules = [None, f"{PARITY}<=0.2", f"{PARITY}<=0.01"]
    plain, passed, refused = (
        eh.fit(applicants(), "logistic", require=r, **OPTIONS)[1] for r in rules
    )
    for report in (plain, refused):
        assert titles(report.with_rules("accuracy>=0.99")) == titles(report)
    again = passed.with_rules("accuracy>=0.99")
    assert (again.outcome, f"is certified for {rules[1]}" in titles(again)[0]) == ("fail", True)


def test_predict_says_what_it_could_not_use(cli, loans):
    eh.fit(loans, "logistic", folds=2, save="model.skops", **OPTIONS)
    new = applicants(100, seed=1)
    assert "Column" not in (new.to_csv("new.csv") or cli("predict model.skops new.csv").err)
    new.assign(job="pilot", income="withheld").to_csv("new.csv")
    outcome = cli("predict model.skops new.csv --unknown income=withheld")
    assert [line.split("'")[1] for line in outcome.err.splitlines()[:2]] == ["income", "job"]
    assert outcome.out.count("withheld") == 100
    new.assign(at=pd.Timestamp("2024-05-01 12:00+02:00")).to_parquet("new.parquet")
    assert cli("predict model.skops new.parquet --out new.xlsx").status == 0
    assert pd.read_excel("new.xlsx", engine="calamine")["at"][0] == "2024-05-01 12:00:00+02:00"


def test_a_full_disk_keeps_the_finished_trials_of_a_fit(cli, loans, monkeypatch):
    from evenhand.studies import store

    def savez(*arguments, saved=[], write=np.savez, **arrays):  # noqa: B006
        if saved:
            raise OSError(28, "No space left on device")
        saved.append(write(*arguments, **arrays))

    line = "fit loans.csv --target repaid --model logistic --out run"
    with monkeypatch.context() as patch:
        patch.setattr(store.np, "savez", savez)
        assert cli(line).refuses("No space")
    assert "Resuming: 1 of 5" in cli(line).err
