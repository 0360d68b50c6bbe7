"""An RBF support vector machine that stays fast on large data."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils import gen_batches
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.extmath import row_norms

from evenhand.models.encoding import dense
from evenhand.models.folds import Folds, inner_folds
from evenhand.models.learners import Parameters
from evenhand.models.tuning import Rows
from evenhand.stats.platt import fit_sigmoid
from evenhand.stats.predictions import Floats, Ints

#: Rows handled at once, which keeps a block of the kernel in the processor's cache.
BLOCK = 2_048


class KernelSVM(ClassifierMixin, BaseEstimator):
    """An SVM with an RBF kernel and Platt's probabilities, for labels 0 and 1.

    Parameters
    ----------
    C : float
        The price of a row on the wrong side of the margin.
    gamma : float or "scale"
        The kernel's inverse width; ``"scale"`` is one over twice the columns' total variance.
    exact_rows : int
        Up to this many rows the SVM is exact. Above, it is a linear one with the squared hinge
        loss on a Nyström map (Williams and Seeger 2001).
    n_components : int
        How many training rows are the map's landmarks.
    """

    _parameter_constraints: ClassVar[Parameters] = {
        "C": [Interval(Real, 0, None, closed="neither")],
        "gamma": [Interval(Real, 0, None, closed="neither"), StrOptions({"scale"})],
        "exact_rows": [Interval(Integral, 0, None, closed="left")],
        "n_components": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        exact_rows: int = 3_000,
        n_components: int = 300,
        random_state: int | None = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.exact_rows = exact_rows
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Any, y: Ints, sample_weight: Floats | None = None) -> Self:
        self.classes_ = np.array([0, 1])
        self.gamma_ = self._gamma(X)
        rows = Rows(X, y, sample_weight)
        if len(y) <= self.exact_rows:
            margins, note = self._fit_exact(rows), "is the exact SVM."
        else:
            margins = self._fit_approximate(rows)
            note = f"is approximated by a Nyström map with {len(self.points_):,} landmarks."
        self.sigmoid_ = fit_sigmoid(margins, y, sample_weight)
        self.model_notes_ = [f"svm {note}"]
        return self

    def _fit_exact(self, rows: Rows) -> Floats:
        X = dense(rows.X).astype(np.float64)
        kernel = rbf_kernel(X, gamma=self.gamma_)
        machine = SVC(C=self.C, kernel="precomputed").fit(kernel, rows.y, rows.weight)
        self.points_, self.coef_ = X[machine.support_], machine.dual_coef_[0]
        self.intercept_ = float(machine.intercept_[0])
        margins = machine.decision_function(kernel)
        if np.bincount(rows.y).min() >= 5:
            # Its margins on its own rows are too confident to turn into probabilities.
            folds = inner_folds(rows.y, self.random_state)
            paths = self._exact_paths([self.C], rows, folds)
            for (_, held), path in zip(folds, paths, strict=True):
                margins[held] = path[0]
        return margins

    def _fit_approximate(self, rows: Rows) -> Floats:
        self.points_ = self._landmarks(rows.X)
        features, whitening = nystrom_map(rows.X, self.points_, self.gamma_)
        line = squared_hinge(features, rows.y, _prices(rows, self.C))
        self.coef_, self.intercept_ = whitening @ line[:-1], float(line[-1])
        # Far fewer coefficients than rows: these margins are nearly those of new rows.
        return _times(features, line)

    def decision_function(self, X: Any) -> Floats:
        blocks = _kernel_blocks(X, self.points_, self.gamma_, np.float64)
        return np.concatenate([kernel @ self.coef_ for _, kernel in blocks]) + self.intercept_

    def predict_proba(self, X: Any) -> Floats:
        probability = expit(self.sigmoid_[0] * self.decision_function(X) + self.sigmoid_[1])
        return np.column_stack([1 - probability, probability])

    def predict(self, X: Any) -> Ints:
        return (self.predict_proba(X)[:, 1] >= 0.5).astype(np.intp)

    @classmethod
    def grid_probabilities(
        cls, settings: list[Parameters], rows: Rows, folds: Folds
    ) -> list[Floats]:
        """Each setting's held-out probabilities, with one kernel for all the values of C."""
        machines = [cls(**setting) for setting in settings]
        held = rows.held_out(folds)
        found: dict[int, Floats] = {}
        for gamma in dict.fromkeys(machine.gamma for machine in machines):
            alike = {i: machine for i, machine in enumerate(machines) if machine.gamma == gamma}
            first, path = next(iter(alike.values())), [machine.C for machine in alike.values()]
            paths = first._exact_paths if len(rows.y) <= first.exact_rows else first._mapped_paths
            for i, margins in zip(alike, np.hstack(list(paths(path, rows, folds))), strict=True):
                slope, offset = fit_sigmoid(margins, held.y, held.weight)
                found[i] = expit(slope * margins + offset)
        return [found[i] for i in range(len(machines))]

    def _exact_paths(self, path: list[float], rows: Rows, folds: Folds) -> Iterator[Floats]:
        """For each fold, the held-out margins of shape (values of C, rows)."""
        kernel = rbf_kernel(dense(rows.X).astype(np.float64), gamma=self._gamma(rows.X))
        for train, held in folds:
            part = rows.take(train)
            within, across = kernel[np.ix_(train, train)], kernel[np.ix_(held, train)]
            fits = (SVC(C=C, kernel="precomputed").fit(within, part.y, part.weight) for C in path)
            yield np.array([fit.decision_function(across) for fit in fits])

    def _mapped_paths(self, path: list[float], rows: Rows, folds: Folds) -> Iterator[Floats]:
        """The same on a Nyström map, which reads no label and so can serve every fold."""
        features, _ = nystrom_map(rows.X, self._landmarks(rows.X), self._gamma(rows.X))
        mapped = Rows(features, rows.y, rows.weight)
        lines: dict[float, Floats] = {}
        for train, held in folds:
            part, line = mapped.take(train), None
            for C in path:
                # The optimum is unique, so starting from another fold's only saves steps.
                line = lines[C] = squared_hinge(
                    part.X, part.y, _prices(part, C), lines.get(C, line)
                )
            yield np.array([_times(features[held], lines[C]) for C in path])

    def _gamma(self, X: Any) -> float:
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        mean = np.asarray(X.mean(axis=0), np.float64).ravel()
        variance = row_norms(X, squared=True).mean(dtype=np.float64) - mean @ mean
        return float(0.5 / variance) if variance > 1e-6 else 1.0

    def _landmarks(self, X: Any) -> Floats:
        order = np.random.default_rng(self.random_state).permutation(X.shape[0])
        return dense(X[order[: self.n_components]]).astype(np.float64)


def nystrom_map(X: Any, landmarks: Floats, gamma: float) -> tuple[NDArray[np.float32], Floats]:
    """Features whose dot products approximate the kernel, with a last column of ones.

    Also returns the whitening matrix: the features are ``kernel(X, landmarks) @ whitening``.
    """
    values, vectors = np.linalg.eigh(rbf_kernel(landmarks, gamma=gamma))
    real = values > 1e-6 * values[-1]  # the other directions are float32's rounding
    whitening = vectors[:, real] / np.sqrt(values[real])
    features = np.ones((X.shape[0], whitening.shape[1] + 1), np.float32)
    single = whitening.astype(np.float32)
    for block, kernel in _kernel_blocks(X, landmarks, gamma, np.float32):
        mapped = kernel @ single
        # Products of tinier numbers are subnormal, which slows some processors a hundredfold.
        features[block, :-1] = np.where(np.abs(mapped) < 1e-12, 0, mapped)
    return features, whitening


def squared_hinge(
    features: NDArray[np.float32], y: Ints, price: Floats, start: Floats | None = None
) -> Floats:
    """Minimize ``|w|²/2 + sum(price * max(0, 1 - sign * features @ w)²)``.

    The last coefficient is the intercept, and is left nearly free. This is the finite Newton
    method of Keerthi and DeCoste (2005); the Hessian is updated only for the rows that enter or
    leave the margin.
    """
    sign = 2.0 * y - 1
    penalty = np.append(np.ones(features.shape[1] - 1), 1e-6)
    line = np.zeros(len(penalty)) if start is None else start
    slack = 1 - sign * _times(features, line)
    hessian, counted = np.diag(penalty), np.zeros(len(y), bool)

    def objective(line: Floats, slack: Floats) -> float:
        return penalty @ line**2 / 2 + price @ np.maximum(slack, 0) ** 2

    for _ in range(100):
        inside = slack > 0
        hessian += _gram(features, price, inside & ~counted)
        hessian -= _gram(features, price, counted & ~inside)
        counted = inside
        pull = (2 * price * sign * slack * inside).astype(np.float32)
        gradient = penalty * line - pull @ features
        step = -np.linalg.solve(hessian, gradient)
        value = objective(line, slack)
        if abs(gradient @ step) <= 1e-6 * value:
            break
        change = sign * _times(features, step)
        for length in 0.5 ** np.arange(20):
            if objective(line + length * step, slack - length * change) < value:
                break
        else:
            break  # as close as float32 gets
        line, slack = line + length * step, slack - length * change
    return line


def _gram(features: NDArray[np.float32], price: Floats, chosen: NDArray[np.bool_]) -> Floats:
    """The chosen rows' part of the Hessian, multiplied in float32 and summed in float64."""
    total = np.zeros((features.shape[1],) * 2)
    rows = np.flatnonzero(chosen)
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        scaled = features[block] * np.sqrt(2 * price[block, None], dtype=np.float32)
        total += scaled.T @ scaled
    return total


def _kernel_blocks(
    X: Any, points: Floats, gamma: float, dtype: type[np.floating[Any]]
) -> Iterator[tuple[slice, NDArray[Any]]]:
    """The RBF kernel between the rows and the points, a block of rows at a time."""
    scaled = np.ascontiguousarray(2 * gamma * points.T, dtype)
    offset = (gamma * row_norms(points, squared=True)).astype(dtype)
    for block in gen_batches(X.shape[0], BLOCK):
        part = X[block].astype(dtype)
        exponent = part @ scaled
        exponent -= offset
        exponent -= gamma * row_norms(part, squared=True)[:, None]
        yield block, np.exp(np.clip(exponent, -40, 0, out=exponent), out=exponent)


def _times(features: NDArray[np.float32], line: Floats) -> Floats:
    return (features @ line.astype(np.float32)).astype(np.float64)


def _prices(rows: Rows, C: float) -> Floats:
    return C * (np.ones(len(rows.y)) if rows.weight is None else rows.weight)
