import fairlearn.metrics as fl
import pytest
from builders import applicants
from sklearn.metrics import brier_score_loss, recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import evenhand as eh
from evenhand.mitigation import Feldman, Hardt

TABLE = applicants()
X, Y = TABLE.drop(columns="repaid"), TABLE.repaid


def test_scores_agree_with_fairlearn_and_greater_is_better():
    model = Feldman(sensitive="sex", repair=0.2).fit(X, Y)
    y, decision = Y == "yes", model.predict(X) == "yes"
    gap = fl.equalized_odds_difference(y, decision, sensitive_features=X[["sex", "region"]])
    assert eh.scorer("equalized_odds_difference", sensitive=["sex", "region"])(
        model, X, Y
    ) == pytest.approx(-gap)
    worst = fl.MetricFrame(
        metrics=recall_score, y_true=y, y_pred=decision, sensitive_features=X.sex
    )
    assert eh.scorer("recall", sensitive="sex")(model, X, Y) == pytest.approx(worst.group_min())
    brier = brier_score_loss(y, model.predict_proba(X)[:, 1])
    assert eh.scorer("brier")(model, X, Y) == pytest.approx(-brier)


def test_a_search_finds_the_fairest_parameter():
    scoring = eh.scorer("demographic_parity_difference", sensitive="sex")
    search = GridSearchCV(Feldman(sensitive="sex"), {"repair": [0, 1, 0.5]}, scoring=scoring, cv=2)
    assert search.fit(X, Y).best_params_ == {"repair": 1}


def test_a_gap_needs_groups():
    with pytest.raises(eh.InputError, match="sensitive="):
        eh.scorer("demographic_parity_ratio")


def test_a_scorer_finds_the_positive_label_inside_a_wrapper_and_takes_weights_in_a_search():
    X = applicants(600)[["income", "sex", "repaid"]]
    y = (X.pop("repaid") == "yes").astype(int)
    method, recall = Hardt(sensitive="sex", pos_label=0).fit(X, y), eh.scorer("recall")
    assert recall(make_pipeline(method), X, y) == recall_score(y, method.predict(X), pos_label=0)
    scoring = {"accuracy": "accuracy", "recall": recall}
    search = GridSearchCV(method, {"tolerance": [0.1]}, scoring=scoring, refit="recall", cv=2)
    alone = GridSearchCV(method, {"tolerance": [0.1]}, scoring=recall, cv=2)
    weight = 1 + (X.income > 0)
    best = [each.fit(X, y, sample_weight=weight).best_score_ for each in (search, alone)]
    assert best[0] == best[1]
