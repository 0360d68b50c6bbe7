"""Zafar, Celis, Reduction and the shared solver."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient
from mitigation.samples import bits, gap, given, people
from scipy import sparse
from scipy.optimize import LinearConstraint, linprog, minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.tree import DecisionTreeClassifier

from evenhand.errors import InfeasibleError
from evenhand.mitigation import Celis, Reduction, Zafar
from evenhand.mitigation.solver import solve
from evenhand.mitigation.zafar import constrained_logistic, group_covariances

NUMBERS = ["skill", "proxy", "years"]


@pytest.mark.parametrize("seed", range(3))
def test_the_solver_reaches_the_linear_programs_optimum(seed):
    rng = np.random.default_rng(seed)
    gain, weight = rng.uniform(-0.5, 0.5, 3000), rng.uniform(0.5, 2, 3000)
    A = rng.normal(size=(3000, 4)) * [1, 5, 0.1, 1] + np.outer(gain, [2, 5, 0.1, -1])
    b, share = np.array([0.05, 0.2, 0, 0.1]), weight / weight.sum()
    best = -linprog(-share * gain, A_ub=(A * share[:, None]).T, b_ub=b, bounds=(0, 1)).fun
    cold = solve(gain, A, b, weight)
    for multipliers in (cold, solve(gain, A, b, weight, start=1.5 * cold)):
        h = gain - A @ multipliers > 0
        assert (share * h) @ gain == pytest.approx(best, abs=0.001)
        assert ((share * h) @ A <= b + 0.003 * A.std(axis=0)).all()


def test_m7_zafar_ignores_a_feature_that_is_the_group():
    X = pd.DataFrame({"group": list("aaaabbbb"), "x": bits("11110000")})
    method = Zafar(sensitive="group", covariance=0).fit(X, bits("11101000"))
    assert method.coef_ == pytest.approx([0], abs=1e-6)
    assert method.predict_proba(X) == pytest.approx(np.full((8, 2), 0.5), abs=1e-6)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("bound", [0, 0.02, 0.1, 10])
def test_zafar_reaches_a_general_solvers_optimum(layout, bound):
    rng = np.random.default_rng(0)
    group, weight = rng.integers(4, size=300), rng.uniform(0.5, 2, 300)
    X = rng.normal(size=(300, 6)) + rng.normal(size=(4, 6))[group]
    y = rng.logistic(size=300) < X @ rng.normal(size=6)
    M = np.cov(np.eye(4)[group].T, X.T, aweights=weight, ddof=0)[:4, 4:]
    assert group_covariances(layout(X), group, weight) == pytest.approx(M)

    def loss(theta):
        log_odds = X @ theta[:-1] + theta[-1]
        return (weight @ np.logaddexp(0, (1 - 2 * y) * log_odds) + theta[:-1] @ theta[:-1]) / 300

    # At a bound of 0 the last group's constraint follows from the others, which SLSQP can't take.
    limits = LinearConstraint(np.c_[M, np.zeros(4)][: 4 if bound else 3], -bound, bound)
    expected = minimize(loss, np.zeros(7), method="SLSQP", constraints=limits, tol=1e-13).x
    coef, intercept = constrained_logistic(layout(X), y, weight, M, bound, C=0.5)
    assert np.r_[coef, intercept] == pytest.approx(expected, abs=1e-4)


def test_zafar_gives_every_group_the_same_weighted_mean_log_odds():
    X, y = people(2000, n_groups=3)
    weight = np.where(X["proxy"] > 0, 3, 1)
    p = Zafar(sensitive="group").fit(X, y, weight).predict_proba(X)
    assert gap(np.repeat(np.log(p[:, 1] / p[:, 0]), weight), X["group"].repeat(weight)) < 1e-6


@pytest.mark.parametrize("rate", ["false_discovery_rate", "selection_rate"])
def test_m8_celis_on_collinear_and_constant_features(rate):
    X = pd.DataFrame({"group": list("aaaabbbb"), "x": range(1, 9), "copy": range(1, 9), "one": 1})
    try:
        outcome = Celis(sensitive="group", rate=rate).fit(X, bits("11001100")).predict(X)
    except InfeasibleError as error:
        outcome = str(error)
    assert (
        "Lower tau" in outcome if isinstance(outcome, str) else np.isin(outcome, [0, 1]).sum() == 8
    )


FORMULAS = {
    "selection_rate": lambda tn, fp, fn, tp: (fp + tp) / (tn + fp + fn + tp),
    "false_discovery_rate": lambda tn, fp, fn, tp: fp / (fp + tp),
    "false_omission_rate": lambda tn, fp, fn, tp: fn / (fn + tn),
    "false_positive_rate": lambda tn, fp, fn, tp: fp / (fp + tn),
    "recall": lambda tn, fp, fn, tp: tp / (tp + fn),
}


@pytest.mark.parametrize("rate", FORMULAS)
def test_celis_is_as_accurate_as_the_best_pair_of_cutoffs(rate):
    # With the group among the features, the best rule is a cutoff for each group.
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=8000)
    score = np.where(group, rng.beta(2, 1.2, 8000), rng.beta(2, 3, 8000))
    y = (rng.random(8000) < score).astype(int)
    X = pd.DataFrame({"group": group, "score": score})
    method = Celis(given(), sensitive="group", use_sensitive=True, rate=rate).fit(X, y)
    decisions = method.predict(X)
    rates = [
        FORMULAS[rate](*confusion_matrix(y[group == g], decisions[group == g]).ravel())
        for g in (0, 1)
    ]
    assert method.prices_.any()
    assert min(rates) / max(rates) == pytest.approx(method.ratio_)
    assert method.ratio_ >= 0.9

    def options(rows):
        for cutoff in np.arange(0.1, 0.85, 0.005):
            cells = np.bincount(2 * y[rows] + (score[rows] >= cutoff), minlength=4)
            yield FORMULAS[rate](*cells), (cells[0] + cells[3]) / 8000

    pairs = product(options(group == 0), options(group == 1))
    best = max(u + v for (r, u), (s, v) in pairs if min(r, s) >= 0.9 * max(r, s))
    assert (decisions == y).mean() > best - 0.01


def test_celis_attains_tau_on_new_rows_without_their_groups():
    new, y = people(200_000, n_groups=3, seed=99)
    ratios = []
    for seed in range(5):
        method = Celis(sensitive="group", rate="selection_rate")
        method.fit(*people(25_000, n_groups=3, seed=seed))
        decisions = pd.Series(method.predict(new.drop(columns="group")))
        rates = decisions.groupby(new["group"]).mean()
        ratios.append(rates.min() / rates.max())
        assert (decisions == y).mean() > 0.75
    # One training set's ratio scatters around tau by 0.02, and the mean of five by 0.01.
    assert np.mean(ratios) > 0.88


def test_celis_names_the_group_that_makes_it_impossible():
    X, y = people()
    with pytest.raises(InfeasibleError, match="undefined in group 'a'"):
        Celis(sensitive="group", rate="recall").fit(X, y * (X["group"] == "b"))


@pytest.mark.filterwarnings("ignore:Setting a")
@pytest.mark.parametrize(
    ("constraint", "moment"),
    [("demographic_parity", DemographicParity), ("equalized_odds", EqualizedOdds)],
)
def test_reduction_is_as_accurate_as_fairlearn_at_the_same_gap(constraint, moment):
    X, y = people(2000)
    peer = ExponentiatedGradient(LogisticRegression(), moment(difference_bound=0.01))
    peer.fit(X[NUMBERS], y, sensitive_features=X["group"])
    theirs = sum(w * peer.predictors_[i].predict(X[NUMBERS]) for i, w in peer.weights_.items())
    amongs = [None] if moment is DemographicParity else [y, 1 - y]
    tolerance = max(gap(theirs, X["group"], among) for among in amongs)
    method = Reduction(
        LogisticRegression(), sensitive="group", constraint=constraint, tolerance=tolerance
    )
    ours = method.fit(X[[*NUMBERS, "group"]], y).selection_chance(X)
    assert max(gap(ours, X["group"], among) for among in amongs) <= tolerance + 1e-6
    assert np.abs(ours - y).mean() < np.abs(theirs - y).mean() + 0.004
    assert method.n_fits_ < peer.n_oracle_calls_


def test_reduction_meets_its_constraint_on_weighted_rows_even_when_cut_short():
    X, y = people(2000, n_groups=3)
    weight = np.where(X["proxy"] > 0, 3, 1)
    method = Reduction(sensitive="group", max_fits=2).fit(X, y, weight)
    chance = np.repeat(method.selection_chance(X), weight)
    assert gap(chance, X["group"].repeat(weight)) == pytest.approx(0.02)
    assert "raise max_fits" in method.notes_[0]


def test_reduction_is_not_fooled_by_a_model_that_memorizes():
    X, y = people(9000)
    method = Reduction(DecisionTreeClassifier(), sensitive="group")
    method.fit(X[[*NUMBERS, "group"]], y)
    new = people(30_000, seed=1)[0]
    assert gap(method.predict(new), new["group"]) < 0.05
    assert "kept from the model" in method.notes_[0]
