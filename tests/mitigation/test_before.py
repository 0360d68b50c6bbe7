"""Reweighing, Feldman and Calmon."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from mitigation.samples import bits, gap, people
from scipy.optimize import linprog
from scipy.stats import ks_2samp
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evenhand.errors import InfeasibleError
from evenhand.mitigation import Calmon, Feldman, Reduction, Reweighing
from evenhand.mitigation.calmon_program import DISTORTION_PRICE
from evenhand.models.wrapping import describe


def grouped(groups):
    return pd.DataFrame({"group": list(groups), "x": np.arange(len(groups), dtype=float)})


def test_w2_reweighing_weights():
    expected = [2 / 3, 2 / 3, 2 / 3, 2, 2, 2 / 3, 2 / 3, 2 / 3]
    method = Reweighing(sensitive="group")
    assert method.weights(grouped("aaaabbbb"), bits("11101000")) == pytest.approx(expected)
    three = method.weights(grouped("aaaabbbbcccc"), bits("111010001100"))
    assert three == pytest.approx([*expected, 1, 1, 1, 1])
    blank = method.weights(grouped([*"aaaabbbb", None, "a"]), bits("1110100011"), [1] * 9 + [0])
    assert blank == pytest.approx([*expected, 1, 0])
    with pytest.raises(NotFittedError):
        method.predict(grouped("ab"))


def test_reweighing_names_a_group_without_positives():
    with pytest.raises(InfeasibleError, match="group 'b' has no positives"):
        Reweighing(sensitive="group").fit(grouped("aabb"), bits("1000"))


class Recorder(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        self.weights_ = sample_weight
        return super().fit(X, y, sample_weight)


def test_w3_weights_reach_the_last_step_or_rows_are_resampled():
    X, y = people(1500)
    X = X[["skill", "proxy", "group"]]
    pipeline = make_pipeline(StandardScaler(), Recorder())
    weights = Reweighing(pipeline, sensitive="group").fit(X, y).estimator_[-1].weights_
    assert weights == pytest.approx(Reweighing(sensitive="group").weights(X, y))
    assert np.ptp(Reduction(pipeline, sensitive="group").fit(X, y).estimator_[-1].weights_) > 0
    for method in (Reweighing, Reduction):
        fitted = method(KNeighborsClassifier(25), sensitive="group").fit(X, y)
        assert "resampl" in " ".join(describe(fitted).notes)


@pytest.mark.parametrize("dtype", [int, float])
def test_m1_feldman_moves_both_groups_to_the_median(dtype):
    X = pd.DataFrame({"group": list("aaabbb"), "x": np.array([1, 2, 3, 11, 12, 13], dtype)})
    method = Feldman(sensitive="group")
    pd.testing.assert_frame_equal(
        method.fit_transform(X), X.assign(x=np.array([6, 7, 8, 6, 7, 8], dtype))
    )
    new = pd.DataFrame({"group": "b", "x": [12, 11.5, -40, 99, np.nan]})
    assert method.transform(new)["x"].tolist() == pytest.approx([7, 6.5, 6, 8, np.nan], nan_ok=True)
    half = Feldman(sensitive="group", repair=0.5).fit_transform(X)
    assert half["x"].tolist() == [3.5, 4.5, 5.5, 8.5, 9.5, 10.5]
    pd.testing.assert_frame_equal(Feldman(sensitive="group", repair=0).fit_transform(X), X)


def test_feldman_evens_out_numbers_ties_and_categories_on_new_rows():
    method = Feldman(sensitive="group")
    method.fit_transform(people(30_000, n_groups=3)[0])
    new = people(30_000, n_groups=3, seed=1)[0]
    repaired, group = method.transform(new), new["group"]
    for name in ("proxy", "years"):
        before, after = (
            ks_2samp(t[name][group == "a"], t[name][group == "c"]).statistic
            for t in (new, repaired)
        )
        assert after < 0.03 < 0.15 < before
    shares = pd.crosstab(group, new["town"], normalize="index")
    overall = new["town"].value_counts(normalize=True)
    assert max(gap(repaired["town"] == town, group) for town in overall.index) < 0.03
    # No one moves who need not: the share moved is the distance to the overall shares.
    moved = (repaired["town"] != new["town"]).groupby(group).mean()
    assert moved.to_numpy() == pytest.approx((shares - overall).abs().sum(axis=1) / 2, abs=0.02)


def every_dtype():
    X, y = people(400)
    some = X["skill"] < 1.5
    return y, X.assign(
        flag=X["proxy"] > 0,
        maybe=(X["proxy"] > 0).astype("boolean").where(some),
        count=X["years"].astype("Int64").where(some),
        small=X["years"].astype("uint8"),
        single=X["proxy"].astype("float32"),
        loose=X["job"].astype(object).where(some, None),
        band=pd.cut(X["proxy"], 3),
        code=X["years"].astype("category"),
        day=pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(X["years"], unit="D"),
        wait=pd.to_timedelta(X["years"], unit="h").where(some),
        empty=np.nan,
    ).set_axis(np.arange(400) // 2)


def test_feldman_keeps_every_dtype_and_the_index():
    X = every_dtype()[1]
    repaired = Feldman(sensitive="group").fit_transform(X)
    assert repaired.dtypes.to_dict() == X.dtypes.to_dict()
    assert repaired.index.equals(X.index)
    assert [name for name in X if repaired[name].equals(X[name])] == ["group", "empty"]


def test_calmon_keeps_every_dtype_and_the_index():
    y, X = every_dtype()
    for name in X.columns.drop(["group", "empty"]):
        # Labels can change only along with the attribute, so it must move.
        def distortion(old, new, old_label, new_label):
            return np.where((old != new).fillna(False).to_numpy(bool).ravel(), 1, np.inf)

        method = Calmon(sensitive="group", attributes=[name], distortion=distortion)
        mapped = method.fit_resample(X, y)[0]
        for table in (mapped, method.transform(X)):
            assert table.dtypes.to_dict() == X.dtypes.to_dict()
            assert table.index.equals(X.index)
            assert [each for each in X if not table[each].equals(X[each])] == [name]


def test_feldman_says_when_missing_numbers_reveal_the_group():
    X, y = people()
    method = Feldman(sensitive="group").fit(X.assign(skill=X["skill"].mask(X["group"] == "a")), y)
    assert "'skill' is missing for 100% of group 'a'" in method.notes_[0]


def test_m2_calmon_never_builds_the_full_product():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(10, size=(200, 12))).add_prefix("x")
    X["group"] = rng.choice(["a", "b"], 200)
    y = (rng.random(200) < np.where(X["group"] == "a", 0.7, 0.3)).astype(int)
    method = Calmon(sensitive="group", attributes="all", bins=10).fit(X, y)
    assert len(method.attributes_) == 12
    assert method.predict_proba(X).shape == (200, 2)


def full_program(mass, distortion, epsilon, kind, limit):
    """The paper's program over every (group, x, y) -> (x, y), as one dense LP."""
    n_groups, n = mass.shape
    size = n_groups * n * n
    flow = np.einsum("gs,gsv->gsv", mass, np.ones((n_groups, n, n)))
    rows, bounds = [], []
    for state, sign in product(range(n), (1, -1)):
        arriving = (flow * (np.arange(n) == state)).ravel()
        rows.append(np.r_[sign * arriving, -np.eye(n)[state]])
        bounds.append(sign * mass[:, state].sum())
    for (g, h), label in product(permutations(range(n_groups), 2), (0, 1)):
        rate = flow * (np.arange(n) % 2 == label) / mass.sum(axis=1)[:, None, None]
        signs = np.eye(n_groups)[g] - np.eye(n_groups)[h] * (1 + epsilon * (kind == "ratio"))
        rows.append(np.r_[(rate * signs[:, None, None]).ravel(), np.zeros(n)])
        bounds.append(epsilon * (kind == "difference"))
    sums = np.column_stack([np.kron(np.eye(n_groups * n), np.ones(n)), np.zeros((n_groups * n, n))])
    cost = np.tile(np.nan_to_num(distortion, posinf=0).ravel(), n_groups)
    result = linprog(
        np.r_[DISTORTION_PRICE * flow.ravel() * cost, np.full(n, 0.5)],
        A_ub=np.vstack([rows, sums * np.r_[cost, np.zeros(n)]]),
        b_ub=np.r_[bounds, np.full(len(sums), limit)],
        A_eq=sums,
        b_eq=np.ones(len(sums)),
        bounds=[(0, np.isfinite(d) * 1) for d in np.tile(distortion.ravel(), n_groups)]
        + [(0, None)] * n,
    )
    return result.x[size:].sum() / 2


@pytest.mark.parametrize("kind", ["ratio", "difference"])
@pytest.mark.parametrize("seed", range(3))
def test_calmon_reaches_the_optimum_of_the_full_program(kind, seed):
    group, x, y = np.array(list(product(range(3), range(4), range(2)))).T
    weight = np.random.default_rng(seed).uniform(1, 3, 24) * (1 + group * y / 2)

    def cost(old_x, new_x, old_y, new_y):
        steps = np.abs(old_x - new_x)
        return np.where(steps > 1, np.inf, steps + (new_y > old_y) + 9 * (new_y < old_y))

    method = Calmon(
        sensitive="group",
        bins=20,
        gap=kind,
        max_distortion=0.4,
        distortion=lambda old, new, *labels: cost(old["x"], new["x"], *labels),
    )
    method.fit_resample(pd.DataFrame({"group": group, "x": x}), y, weight)
    distortion = cost(x[:8, None], x[:8], y[:8, None], y[:8])
    best = full_program(weight.reshape(3, 8) / weight.sum(), distortion, 0.05, kind, 0.4)
    assert best > 0.005
    assert method.total_variation_ == pytest.approx(best, abs=1e-6)


def test_calmon_evens_out_base_rates_and_keeps_the_joint_distribution():
    X, y = people(30_000, n_groups=3)
    method = Calmon(sensitive="group", attributes=2)
    mapped, labels = method.fit_resample(X, pd.Series(y, name="hired"))
    rates = labels.groupby(X["group"]).mean()
    assert (
        rates.max() / rates.min()
        < 1.05 + 0.03
        < 1.3
        < y[X["group"] == "c"].mean() / y[X["group"] == "a"].mean()
    )
    assert labels.name == "hired"
    assert method.attributes_[0] == "skill"
    assert "'skill'" in method.notes_[0]
    assert labels[mapped["skill"] > 0].mean() == pytest.approx(y[X["skill"] > 0].mean(), abs=0.01)


def test_calmon_maps_new_rows_as_it_mapped_the_training_rows():
    X, y = people(30_000)
    method = Calmon(
        sensitive="group",
        attributes=["town"],
        distortion=lambda old, new, *labels: np.where(old["town"] == new["town"], np.inf, 1),
    )
    mapped = method.fit_resample(X, y)[0]
    in_training, as_new = (
        pd.crosstab([X["group"], X["town"]], table["town"], normalize=True).to_numpy()
        for table in (mapped, method.transform(X))
    )
    assert (mapped["town"] != X["town"]).mean() > 0.05
    assert as_new == pytest.approx(in_training, abs=0.005)


@pytest.mark.parametrize("limits", [{"max_distortion": 0.001}, {"flip_cost": np.inf}])
def test_calmon_names_the_groups_that_it_cannot_even_out(limits):
    with pytest.raises(InfeasibleError, match=r"groups 'a' \(0\.\d+\) and 'b'"):
        Calmon(sensitive="group", **limits).fit(*people())


def test_calmon_does_not_take_the_interior_point_methods_word_for_infeasibility(monkeypatch):
    def doubting(*arguments, method, **program):
        result = linprog(*arguments, method=method, **program)
        result.x = None if method == "highs-ipm" else result.x
        return result

    expected = Calmon(sensitive="group").fit(*people()).total_variation_
    monkeypatch.setattr("evenhand.mitigation.calmon_program.linprog", doubting)
    assert Calmon(sensitive="group").fit(*people()).total_variation_ == pytest.approx(expected)
