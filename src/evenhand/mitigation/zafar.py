"""Zafar et al. (2017), "Fairness Constraints: Mechanisms for Fair Classification"."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls
from scipy.special import expit
from sklearn.utils.validation import check_is_fitted

from evenhand.errors import InfeasibleError, InputError
from evenhand.mitigation.constraints import SLACK
from evenhand.mitigation.inputs import Columns, check_number
from evenhand.mitigation.method import Training
from evenhand.mitigation.notes import same_answer_note
from evenhand.mitigation.scoring import Scoring
from evenhand.models.encoding import Encoder, dense
from evenhand.stats.predictions import Bools, Floats, Ints

_MOST_STEPS = 100
_CHUNK = 4096


def group_covariances(X: Any, group: Ints, weight: Floats) -> Floats:
    """The covariance of each group's indicator with each column, over the rows with a group."""
    known = np.flatnonzero(group >= 0)
    share = weight[known] / weight[known].sum()
    indicators = sparse.csr_matrix((share, (group[known], known)), (group.max() + 1, len(group)))
    sums = dense(indicators @ X)
    return sums - np.outer(np.bincount(group[known], share), sums.sum(axis=0))


def constrained_logistic(
    X: Any, y: Bools, weight: Floats, M: Floats, bound: float, C: float = 1.0
) -> tuple[Floats, float]:
    """Logistic regression with an L2 penalty, subject to ``|M @ coef| <= bound``.

    Damped Newton steps from ``coef = 0``, each of which keeps to the bounds. ``X`` is dense or
    CSR, and ``C`` means what it does in scikit-learn. Gives the coefficients and the intercept.
    """
    penalty = np.append(np.full(X.shape[1], 1 / C), 0)
    M = np.column_stack([M, np.zeros(len(M))])
    sign = np.where(y, -1.0, 1.0)

    def evaluate(theta: Floats) -> tuple[float, Floats]:
        log_odds = X @ theta[:-1] + theta[-1]
        loss = np.maximum(sign * log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        return weight @ loss + penalty @ theta**2 / 2, expit(log_odds)

    theta = np.zeros(len(penalty))
    theta[-1] = np.log(weight[y].sum() / weight[~y].sum())
    loss, p = evaluate(theta)
    columns = X.T.tocsr() if sparse.issparse(X) else X.T
    hessian, moved, previous = None, theta, theta
    for _ in range(_MOST_STEPS):
        residual = weight * (p - y)
        gradient = np.append(columns @ residual, residual.sum()) + penalty * theta
        if hessian is None:
            hessian = _gram(X, columns, weight * p * (1 - p)) + np.diag(penalty)
        else:
            hessian = _updated(hessian, moved, gradient - previous)
        step = _bounded_step(hessian, gradient, M, M @ theta, bound)
        decrease = -gradient @ step
        if decrease < 1e-9 * weight.sum():
            theta = theta + step
            return theta[:-1], float(theta[-1])
        for size in 0.5 ** np.arange(30):
            trial, p = evaluate(theta + size * step)
            if trial <= loss - 1e-4 * size * decrease:
                break
        # The Hessian costs ten gradients, and changes little once the steps are small.
        if size < 1 or decrease > 0.1 * loss:
            hessian = None
        moved, previous = size * step, gradient
        theta, loss = theta + moved, trial
    raise InfeasibleError(f"Zafar did not converge in {_MOST_STEPS} steps: lower C.")


def _updated(hessian: Floats, moved: Floats, change: Floats) -> Floats:
    """The BFGS update, from a step and the change in the gradient over it."""
    bent = hessian @ moved
    gained, lost = (np.outer(v, v) / (v @ moved) for v in (change, bent))
    return hessian + gained - lost


def _gram(X: Any, columns: Any, curvature: Floats) -> Floats:
    """``Z.T @ diag(curvature) @ Z``, where Z is X with a column of ones; ``columns`` is X.T."""
    if sparse.issparse(X):
        scaled = columns.data * curvature[columns.indices], columns.indices, columns.indptr
        inner = (sparse.csr_matrix(scaled, columns.shape) @ X).toarray()
    else:
        root = np.sqrt(curvature)[:, None]
        chunks = (X[i : i + _CHUNK] * root[i : i + _CHUNK] for i in range(0, len(X), _CHUNK))
        inner = sum(chunk.T @ chunk for chunk in chunks)
    edge = (columns @ curvature)[:, None]
    return np.block([[inner, edge], [edge.T, curvature.sum()]])


def _bounded_step(hessian: Floats, gradient: Floats, M: Floats, at: Floats, bound: float) -> Floats:
    """The Newton step under ``|at + M @ step| <= bound``.

    In coordinates where the Hessian is the identity this is the nearest feasible point to the
    free step, which Lawson and Hanson (1974, chapter 23) find by nonnegative least squares.
    """
    root = cholesky(hessian + np.diag(1e-12 * hessian.diagonal()), lower=True)
    free = -solve_triangular(root, gradient, lower=True)
    normals = solve_triangular(root, np.vstack([M, -M]).T, lower=True)
    # A hair of room, or rounding could leave opposite bounds with no point between them.
    excess = np.r_[at, -at] + free @ normals - bound - SLACK / 1e3
    if excess.max() > 0:
        length = np.linalg.norm(free)
        system = np.vstack([-normals, excess / length])
        system /= np.maximum(np.linalg.norm(system, axis=0), np.finfo(float).tiny)
        goal = np.append(np.zeros(len(free)), 1)
        residual = system @ nnls(system, goal, maxiter=100 * len(excess))[0] - goal
        free = free - length * residual[:-1] / residual[-1]
    return solve_triangular(root.T, free)


class Zafar(Scoring):
    """Logistic regression whose log-odds barely covary with membership of any group.

    It is its own model, so ``estimator`` must be None.

    Parameters
    ----------
    covariance : float, default 0
        The bound on each covariance. At 0, every group has the same mean log-odds.
    C : float, default 1
        The inverse strength of the L2 penalty.

    The other parameters are those of :class:`~evenhand.mitigation.method.Method`.

    Attributes
    ----------
    coef_, intercept_ : the log-odds of ``pos_label_``, on the columns that ``encoder_`` gives
    """

    stage = "during"
    covariance: float
    C: float

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: Columns,
        covariance: float = 0.0,
        C: float = 1.0,
        use_sensitive: bool = False,
        pos_label: Any = None,
        id_column: str | int | None = None,
        threshold: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self._store(locals())

    def _check_parameters(self) -> None:
        check_number("covariance", self.covariance, 0, 1e6)
        check_number("C", self.C, 1e-6, 1e6)
        if self.estimator is not None:
            raise InputError(
                "Zafar trains a logistic regression of its own: give it no model, or use "
                "Reduction to constrain yours."
            )

    def _fit(self, rows: Training) -> None:
        self.encoder_ = Encoder("onehot", allow_sparse=True)
        X = self.encoder_.fit_transform(self._features(rows.table))
        M = group_covariances(X, rows.group, rows.weight)
        weight = rows.weight / rows.weight.mean()  # their unit must not change the penalty
        coef, intercept = constrained_logistic(X, rows.y, weight, M, self.covariance, self.C)
        reached = np.abs(M @ coef)
        if reached.max() > self.covariance + SLACK:
            raise InfeasibleError(
                f"The covariance with group {self.groups_[reached.argmax()]!r} stays at "
                f"{reached.max():.2g}, above {self.covariance:g}: raise the bound, or lower C."
            )
        self.coef_, self.intercept_ = coef, intercept
        selected = expit(X @ coef + intercept) >= self.threshold
        self.notes_ += same_answer_note(selected, rows.weight)

    def _score(self, table: pd.DataFrame) -> Floats:
        check_is_fitted(self, "coef_")
        return expit(self.encoder_.transform(self._features(table)) @ self.coef_ + self.intercept_)
