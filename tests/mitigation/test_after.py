"""Hardt, Pleiss and the reject option."""

from itertools import permutations, product

import numpy as np
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from mitigation.samples import Given, bits, gap, given, people, scored
from scipy.optimize import linprog
from sklearn.ensemble import RandomForestClassifier

from evenhand.errors import InfeasibleError
from evenhand.mitigation import Hardt, Pleiss, RejectOption
from evenhand.models.learners import make_model


def calibrated(size, shapes=((2, 4), (3, 2), (1, 1)), seed=0, digits=12):
    rng = np.random.default_rng(seed)
    group = rng.integers(len(shapes), size=size)
    score = rng.beta(*np.array(shapes)[group].T).round(digits)
    return scored(np.array(list("abc"))[group], score), (rng.random(size) < score).astype(int)


def amongs(constraint, y):
    return {
        "demographic_parity": [np.ones(len(y))],
        "equal_opportunity": [y],
        "predictive_equality": [1 - y],
        "equalized_odds": [y, 1 - y],
    }[constraint]


def test_m3_hardt_names_a_group_without_positives():
    with pytest.raises(InfeasibleError, match="group 'b' has no positives"):
        Hardt(given(), sensitive="group").fit(scored("aabb", bits("1010")), bits("1000"))


def test_m5_hardt_on_hard_decisions():
    X, y = scored("aaaabbbb", bits("11101000")), bits("11001100")
    chance = Hardt(given(), sensitive="group").fit(X, y).selection_chance(X)
    assert chance.reshape(4, 2).mean(axis=1) == pytest.approx([2 / 3, 1 / 3, 2 / 3, 1 / 3])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("equalized_odds", "equalized_odds"),
        ("equal_opportunity", "true_positive_rate_parity"),
        ("predictive_equality", "false_positive_rate_parity"),
        ("demographic_parity", "demographic_parity"),
    ],
)
def test_hardt_matches_fairlearn(ours, theirs):
    X, y = calibrated(1500)
    peer = ThresholdOptimizer(estimator=Given().fit(), constraints=theirs, prefit=True)
    peer.fit(X[["score"]], y, sensitive_features=X["group"])
    expected = peer._pmf_predict(X[["score"]], sensitive_features=X["group"])[:, 1]
    chance = Hardt(given(), sensitive="group", constraint=ours).fit(X, y).selection_chance(X)
    assert max(gap(chance, X["group"], among) for among in amongs(ours, y)) < 1e-6
    # Fairlearn searches a grid of 1,000 points, so it can only be a little worse.
    assert -1e-7 < np.abs(expected - y).mean() - np.abs(chance - y).mean() < 5e-4


@pytest.mark.parametrize("constraint", ["equalized_odds", "demographic_parity"])
@pytest.mark.parametrize(("tolerance", "threshold"), [(0, 0.5), (0.05, 0.3), (0.2, 0.6)])
def test_hardt_reaches_the_optimum_over_all_cutoffs(constraint, tolerance, threshold):
    X, y = calibrated(300, digits=1)
    weight = np.random.default_rng(1).uniform(0.5, 2, 300)
    member = {name: (X["group"] == name).to_numpy() for name in "abc"}
    cutoffs = np.arange(-0.05, 1.1, 0.1)
    rules = np.array([member[g] & (X["score"] >= c) for g in "abc" for c in cutoffs], float)
    differences = [
        rules @ (weight * among * member[g]) / (weight * among)[member[g]].sum()
        - rules @ (weight * among * member[h]) / (weight * among)[member[h]].sum()
        for among in amongs(constraint, y)
        for g, h in permutations("abc", 2)
    ]
    cost = weight * (threshold - y)
    totals = np.kron(np.eye(3), np.ones(len(cutoffs)))
    best = linprog(rules @ cost, differences, [tolerance] * len(differences), totals, np.ones(3))
    method = Hardt(
        given(), sensitive="group", constraint=constraint, tolerance=tolerance, threshold=threshold
    )
    assert method.fit(X, y, weight).selection_chance(X) @ cost == pytest.approx(best.fun, abs=1e-4)


def test_hardt_learns_from_out_of_fold_scores():
    X, y = people(3000)
    forest = RandomForestClassifier(15)
    method = Hardt(forest, sensitive="group").fit(X[["skill", "proxy", "group"]], y)
    new, truth = people(30_000, seed=1)
    decisions = method.predict(new)
    assert max(gap(decisions, new["group"], among) for among in (truth, 1 - truth)) < 0.05


def test_hardt_says_when_fairness_leaves_no_rule():
    X, y = scored("aaaabbbb", bits("11001010")), bits("11001100")
    assert "nearly everyone alike" in Hardt(given(), sensitive="group").fit(X, y).notes_[0]


def test_m4_pleiss_refuses_a_share_above_one():
    X = scored("aaaabbbb", [0.9, 0.9, 0.9, 0.3, 0.4, 0.2, 0.2, 0.2])
    method = Pleiss(given(), sensitive="group", cost="false_negative_rate")
    with pytest.raises(InfeasibleError, match=r"'a' from 0\.1 to the 0\.6 of 'b'.* share of 3\.33"):
        method.fit(X, bits("11101000"))


@pytest.mark.parametrize("cost", ["false_positive_rate", "false_negative_rate", "weighted"])
def test_pleiss_equalizes_the_cost_and_keeps_calibration(cost):
    X, y = calibrated(100_000, shapes=((0.5, 0.5), (3, 3.3), (1.1, 1)))
    score = Pleiss(given(), sensitive="group", cost=cost).fit(X, y).predict_proba(X)[:, 1]
    among = {"false_positive_rate": 1 - y, "false_negative_rate": y, "weighted": None}[cost]
    assert gap(np.abs(X["score"] - y), X["group"], among) > 0.1
    assert gap(np.abs(score - y), X["group"], among) < 0.005
    for group, high in product("abc", (False, True)):
        rows = (X["group"] == group) & ((score > 0.6) == high)
        assert y[rows].mean() == pytest.approx(score[rows].mean(), abs=0.015)


def test_pleiss_takes_the_first_feasible_cost_and_says_which():
    X, y = calibrated(20_000, shapes=((0.15, 0.9), (1, 2)))
    with pytest.raises(InfeasibleError):
        Pleiss(given(), sensitive="group", cost="false_positive_rate").fit(X, y)
    method = Pleiss(given(), sensitive="group").fit(X, y)
    assert method.cost_ == "false_negative_rate"
    assert "'false_negative_rate'" in method.notes_[0]


def test_m6_reject_option_with_a_fixed_band():
    X = scored("aaaabbbb", [0.9, 0.58, 0.55, 0.1, 0.9, 0.45, 0.3, 0.1])
    method = RejectOption(given(), sensitive="group", band=0.1).fit(X, bits("11001100"))
    assert method.predict(X).tolist() == bits("10001100").tolist()
    assert method.predict(scored("ab", [0.6, 0.4])).tolist() == [0, 1]
    assert "gap of 0.250" in method.notes_[0]


@pytest.mark.parametrize("constraint", ["demographic_parity", "equal_opportunity"])
@pytest.mark.parametrize("seed", range(3))
def test_reject_option_finds_the_best_band_that_meets_the_tolerance(constraint, seed):
    X, y = calibrated(200, shapes=((2, 3), (3, 2)), seed=seed)
    score, behind = X["score"].to_numpy(), (X["group"] == "a").to_numpy()
    among = amongs(constraint, y)[0] == 1
    method = RejectOption(given(), sensitive="group", constraint=constraint, tolerance=0.05)
    decisions = method.fit(X, y).predict(X)
    assert gap(decisions, behind, among) <= 0.05 + 1e-9
    assert (decisions[behind] >= (score[behind] >= 0.5)).all()
    assert (decisions[~behind] <= (score[~behind] >= 0.5)).all()
    # The paper's rule: the narrowest band, the same on both sides, that meets the tolerance.
    bands = (
        np.where(np.abs(score - 0.5) <= w, behind, score >= 0.5)
        for w in np.sort(np.abs(score - 0.5))
    )
    paper = next(d for d in bands if gap(d, behind, among) <= 0.05)
    assert (decisions == y).mean() >= (paper == y).mean()


def test_reject_option_meets_the_tolerance_among_three_groups():
    X, y = calibrated(30_000)
    decisions = RejectOption(given(), sensitive="group").fit(X, y).predict(X)
    assert 0.015 < gap(decisions, X["group"]) <= 0.02 + 1e-9


def test_reject_option_names_the_groups_when_ties_forbid_it():
    X = scored("aaaabbb", [0.9, 0.9, 0.9, 0.1, 0.9, 0.1, 0.1])
    with pytest.raises(InfeasibleError, match=r"groups 'a' .* and 'b'"):
        RejectOption(given(), sensitive="group").fit(X, bits("1100100"))


def test_cutoffs_hold_for_new_people_when_a_tree_gives_many_the_same_score():
    new, truth = people(40_000, seed=99)
    gaps = []
    for seed in range(6):
        method = Hardt(make_model("tree", max_depth=2), sensitive="group")
        chance = method.fit(*people(8000, seed=seed)).selection_chance(new)
        gaps.append(max(gap(chance, new["group"], among) for among in (truth, 1 - truth)))
    assert np.mean(gaps) < 0.025
