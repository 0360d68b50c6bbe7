import numpy as np
import pytest
from builders import row
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support, roc_curve

import evenhand as eh
from evenhand.stats.crossfit import isotonic, sigmoid
from evenhand.stats.platt import log_odds
from evenhand.stats.predictions import Sample
from evenhand.stats.ranking import Ranking


def scored(rows, seed=0, stretch=1.0):
    """Labels, scores, and the true probabilities."""
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-0.5, 1.6, rows)
    return rng.random(rows) < expit(log_odds), expit(stretch * log_odds), expit(log_odds)


def test_classes_curves_and_bins_agree_with_scikit_learn():
    y, score, _ = scored(3000)
    tables = eh.audit_predictions(y_true=y, score=score).tables
    expected = precision_recall_fscore_support(y, score >= 0.5, labels=[True, False])
    found = tables["classes"][["precision", "recall", "f1", "n"]].to_numpy().T
    assert found == pytest.approx(np.array(expected))
    fpr, tpr, _ = roc_curve(y, score)
    roc = tables["roc"]
    assert roc.recall.to_numpy() == pytest.approx(np.interp(roc.false_positive_rate, fpr, tpr))
    hits = np.cumsum(y[np.argsort(-score)])
    half = np.argmax(hits >= y.sum() / 2)
    curve = tables["precision_recall"].set_index("recall")
    assert curve.precision[0.5] == pytest.approx(hits[half] / (half + 1))
    bins = tables["reliability"][["observed", "score"]].to_numpy().T
    assert bins == pytest.approx(np.array(calibration_curve(y, score, n_bins=10)))


def test_recalibrators_agree_with_scikit_learn():
    y, score, _ = scored(4000, stretch=2)
    ranking, new = Ranking.of(Sample(len(y), y), score), np.linspace(0.01, 0.99, 50)
    expected = IsotonicRegression(out_of_bounds="clip").fit(score, y).predict(new)
    assert isotonic(ranking)(new) == pytest.approx(expected)
    line = LogisticRegression(C=1e9).fit(log_odds(score)[:, None], y)
    expected = line.predict_proba(log_odds(new)[:, None])[:, 1]
    assert sigmoid(ranking)(new) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("stretch", [1, 2.5])
def test_recalibration_gains_what_there_is_to_gain(stretch):
    y, score, truth = scored(20_000, stretch=stretch)
    table = eh.audit_predictions(y_true=y, score=score).tables["recalibration"].set_index("method")
    possible = np.mean((score - y) ** 2 - (truth - y) ** 2)
    for method in ("isotonic", "sigmoid"):
        assert table.gain[method] == pytest.approx(possible, abs=0.001)
        assert (table.low[method] > 0) == (stretch > 1)


def test_the_threshold_holds_on_new_people():
    _, population, truth = scored(200_000, seed=999)
    reached, reported = [], []
    for seed in range(60):
        y, score, _ = scored(1500, seed)
        report = eh.audit_predictions(y_true=y, score=score, checks="threshold")
        found = report.tables["threshold"].iloc[0]
        reached.append(truth[population >= found.threshold].mean())
        reported.append(found.precision)
    assert np.mean(np.array(reached) >= 0.8) >= 0.93
    assert np.mean(reached) < 0.86  # and not by giving up far more recall than it must
    assert np.mean(reported) == pytest.approx(np.mean(reached), abs=0.015)


def test_checks_take_counts_as_rows_in_any_order():
    y, score, _ = scored(400)
    count, groups = np.random.default_rng(0).integers(1, 6, 400), np.arange(400) % 3
    rows = np.random.default_rng(1).permutation(np.repeat(np.arange(400), count))
    counted = eh.audit_predictions(
        y_true=y, score=score, sensitive=groups, count=count, favorable=True
    )
    repeated = eh.audit_predictions(
        y_true=y[rows], score=score[rows], sensitive=groups[rows], favorable=True
    )
    for name in ("threshold", "recalibration", "reliability", "roc", "classes", "hiring"):
        a, b = (report.tables[name].select_dtypes("number") for report in (counted, repeated))
        assert a.to_numpy() == pytest.approx(b.to_numpy(), nan_ok=True), name


def test_what_the_input_does_not_allow_is_skipped_with_the_reason():
    y, score, _ = scored(200)
    report = eh.audit_predictions(y_true=y, score=800 * score)
    skipped = report.tables["skipped"].set_index("check").reason
    assert set(skipped.index) == {
        "fairness",
        "hiring",
        "calibration",
        "importance",
        "robustness",
        "cost",
    }
    assert "between 0 and 1" in skipped["calibration"]
    assert set(report.estimates.metric) == {"base_rate", "roc_auc", "average_precision"}
    assert row(report, "roc_auc").value > 0.7
