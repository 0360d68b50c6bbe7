import fairlearn.metrics as fl
import pytest
from builders import applicants
from sklearn.metrics import brier_score_loss, recall_score
from sklearn.model_selection import GridSearchCV

import evenhand as eh
from evenhand.mitigation import Feldman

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
