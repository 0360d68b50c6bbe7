"""Values and intervals against scikit-learn, Fairlearn, SciPy and published examples."""

from dataclasses import replace

import fairlearn.metrics as fl
import numpy as np
import pytest
import sklearn.metrics as sk
from builders import figures, predictions_of, random_predictions
from scipy.stats import binomtest

from evenhand.stats.counts import variance
from evenhand.stats.intervals import difference, guarded, ratio, wilson
from evenhand.stats.ranking import Ranking, average_precision, roc_auc

FROM_DECISIONS = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "precision": sk.precision_score,
    "recall": sk.recall_score,
    "f1": sk.f1_score,
    "false_positive_rate": fl.false_positive_rate,
    "false_negative_rate": fl.false_negative_rate,
    "selection_rate": fl.selection_rate,
}
FROM_SCORES = {
    "roc_auc": sk.roc_auc_score,
    "average_precision": sk.average_precision_score,
    "brier": sk.brier_score_loss,
}
GAPS = {
    "demographic_parity_difference": fl.demographic_parity_difference,
    "demographic_parity_ratio": fl.demographic_parity_ratio,
    "equal_opportunity_difference": fl.equal_opportunity_difference,
    "predictive_equality_difference": fl.false_positive_rate_difference,
    "equalized_odds_difference": fl.equalized_odds_difference,
}


@pytest.mark.parametrize("seed", range(8))
def test_values_agree_with_scikit_learn_and_fairlearn(seed):
    given = random_predictions(seed, weighted=seed % 2 == 1)
    found = figures(given)
    y, decision = given.sample.y.astype(int), given.decision.astype(int)
    grouping, weight = given.sample.groupings[0], given.sample.weight
    subsets = {(None, None): slice(None), ("g", grouping.labels[1]): grouping.codes == 1}
    for where, rows in subsets.items():
        options = {"sample_weight": None if weight is None else weight[rows]}
        for oracles, output in ((FROM_DECISIONS, decision), (FROM_SCORES, given.score)):
            for name, oracle in oracles.items():
                expected = oracle(y[rows], output[rows], **options)
                assert found[*where, name].value == pytest.approx(expected), name
    for name, oracle in GAPS.items():
        expected = oracle(y, decision, sensitive_features=grouping.codes, sample_weight=weight)
        assert found["g", None, name].value == pytest.approx(expected), name


@pytest.mark.parametrize("seed", range(20))
def test_every_interval_holds_its_value(seed):
    given = random_predictions(seed, rows=[6, 30, 400][seed % 3], weighted=seed % 2 == 1)
    for found in figures(given).values():
        if np.isnan(found.value):
            assert found.note.startswith("undefined")
        else:
            assert found.low - 1e-12 <= found.value <= found.high + 1e-12, found


def numbers(given):
    return np.array([(e.value, e.low, e.high) for e in figures(given).values()])


@pytest.mark.parametrize("weighted", [False, True])
def test_a_count_is_the_same_as_repeated_rows(weighted):
    given = random_predictions(1, weighted=weighted)
    count = np.random.default_rng(0).integers(1, 5, given.sample.size)
    counted = replace(given, sample=replace(given.sample, count=count))
    repeated = given.take(np.repeat(np.arange(len(count)), count))
    assert numbers(counted) == pytest.approx(numbers(repeated))
    assert [e.n for e in figures(counted).values()] == [e.n for e in figures(repeated).values()]


def test_the_scale_of_weights_does_not_matter():
    given = random_predictions(2, weighted=True)
    scaled = replace(given, sample=replace(given.sample, weight=given.sample.weight * 1000))
    assert numbers(scaled) == pytest.approx(numbers(given))


def test_copies_of_one_person_add_no_certainty():
    given = random_predictions(3)
    person = np.repeat(np.arange(given.sample.size), 3)
    copies = given.take(person)
    copies = replace(copies, sample=replace(copies.sample, person=person))
    assert numbers(copies) == pytest.approx(numbers(given))


@pytest.mark.parametrize(("hits", "rows"), [(1, 1), (0, 4), (3, 40), (81, 263)])
def test_rate_intervals_agree_with_scipy(hits, rows):
    test = binomtest(hits, rows)
    assert wilson(hits / rows, rows)[1:] == pytest.approx(test.proportion_ci(method="wilson"))
    method = "exact" if min(hits, rows - hits) < 5 else "wilson"
    bounds = guarded(np.array([hits / rows]), np.array([float(rows)]))
    assert np.ravel(bounds[1:]) == pytest.approx(test.proportion_ci(method=method))


def test_newcombes_worked_example():
    found = difference(wilson(56 / 70, 70), wilson(48 / 80, 80))
    assert found == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


def test_ratio_bounds_are_where_the_difference_just_reaches_zero():
    a, b = wilson(0.3, 50), wilson(0.6, 80)
    _, low, high = ratio(a, b)
    assert difference(a, b._make(low * np.array(b))).low == pytest.approx(0, abs=1e-12)
    assert difference(a, b._make(high * np.array(b))).high == pytest.approx(0, abs=1e-12)


def test_auc_variance_is_delongs():
    given = random_predictions(4)
    positive, negative = given.score[given.sample.y], given.score[~given.sample.y]
    wins = (positive[:, None] > negative) + 0.5 * (positive[:, None] == negative)
    expected = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    ranking = Ranking.of(given.sample, given.score)
    assert variance(ranking.sample, roc_auc(ranking).influence) == pytest.approx(expected)


def test_average_precision_influence_is_its_derivative():
    given = random_predictions(5, rows=40)
    ranking = Ranking.of(given.sample, given.score)
    found = average_precision(ranking)
    nudged = [
        sk.average_precision_score(ranking.y, ranking.score, sample_weight=1 + nudge)
        for nudge in np.eye(40) * 1e-6
    ]
    assert (np.array(nudged) - found.value) / 1e-6 == pytest.approx(found.influence, abs=1e-6)


def test_two_people_never_set_the_standard_for_impact():
    groups = "a" * 100 + "b" * 100 + "cc"
    decisions = "1" * 50 + "0" * 50 + "1" * 30 + "0" * 70 + "11"
    found = figures(predictions_of(groups, None, decisions, favorable=True))
    ratios = [found["g", group, "impact_ratio"].value for group in ("a", "b", "c", None)]
    assert ratios == pytest.approx([1, 0.6, 2, 0.6])
    flipped = figures(predictions_of(groups, None, decisions, favorable=False))
    assert flipped["g", "a", "impact_ratio"].value == pytest.approx(5 / 7)
