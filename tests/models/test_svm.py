import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

from evenhand.models.learners import make_model
from evenhand.models.svm import KernelSVM, nystrom_map, squared_hinge
from evenhand.models.wrapping import describe


def circles(n_rows, seed=0):
    return make_circles(n_rows, noise=0.2, factor=0.4, random_state=seed)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_the_exact_svm_is_scikit_learns(container):
    (X, y), (new, _) = circles(300), circles(50, seed=1)
    weight = 1.0 + y
    ours = KernelSVM(C=2, gamma=0.7).fit(container(X), y, weight)
    expected = SVC(C=2, gamma=0.7).fit(X, y, weight).decision_function(new)
    assert_allclose(ours.decision_function(container(new)), expected, atol=0.01)


@pytest.mark.parametrize("C", [0.01, 10])
def test_the_linear_solver_agrees_with_liblinear(C):
    rng = np.random.default_rng(0)
    X, weight = rng.normal(size=(3_000, 6)), rng.random(3_000)
    y = (X[:, 0] - X[:, 1] + rng.normal(size=3_000) > 1).astype(int)
    expected = LinearSVC(C=C, dual=False, tol=1e-9, intercept_scaling=100).fit(X, y, weight)
    line = squared_hinge(np.c_[X, np.ones(3_000)].astype(np.float32), y, C * weight)
    assert_allclose(line, [*expected.coef_[0], *expected.intercept_], atol=0.003)


def test_the_map_reproduces_the_kernel():
    X, _ = circles(400)
    features = nystrom_map(X, X[:100], 1.0)[0][:, :-1]
    assert_allclose(features @ features.T, rbf_kernel(X, gamma=1.0), atol=0.02)


def test_large_data_gets_the_approximation_and_loses_little():
    (X, y), (new, new_y) = circles(3_100), circles(3_000, seed=1)
    model = make_model("svm").fit(X, y)
    assert "Nyström map with 300 landmarks" in describe(model).notes[0]
    assert model.score(new, new_y) > SVC().fit(X, y).score(new, new_y) - 0.01
    assert model.predict_proba(new)[:, 1].mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("exact_rows", [0, 3_000])
def test_tuning_finds_a_kernel_that_can_draw_a_circle(exact_rows):
    (X, y), (new, new_y) = circles(300), circles(1_000, seed=1)
    model = make_model("svm", tune=True, exact_rows=exact_rows).fit(X, y)
    assert describe(model).tuning["gamma"] >= 0.1
    assert model.score(new, new_y) > 0.9
