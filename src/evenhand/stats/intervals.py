"""95% intervals for rates, and for differences and ratios between them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri, stdtrit

from evenhand.stats.predictions import Floats

ALPHA = 0.05
Z = float(ndtri(1 - ALPHA / 2))
#: Under this many hits or misses, Wilson's bounds are too tight to build on.
FEW = 5


class Interval(NamedTuple):
    """Values with their bounds, all of one shape. NaN is undefined."""

    value: Floats
    low: Floats
    high: Floats

    def at(self, index: object) -> "Interval":
        return Interval(*(part[index] for part in self))  # type: ignore[call-overload]


def divide(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """``top / bottom``, and NaN where ``bottom`` is 0."""
    return np.asarray(top, float) / np.where(np.equal(bottom, 0), np.nan, bottom)


def t_quantile(degrees: ArrayLike) -> Floats:
    """Student's counterpart of ``Z``."""
    return stdtrit(np.maximum(degrees, 1.0), 1 - ALPHA / 2)


def wilson(rate: ArrayLike, size: ArrayLike, alpha: float = ALPHA) -> Interval:
    """Wilson's (1927) score interval for rates seen on ``size`` (effective) rows."""
    p = np.asarray(rate, float)
    pull = divide(ndtri(1 - alpha / 2) ** 2, size)
    center = (p + pull / 2) / (1 + pull)
    half = np.sqrt(pull * np.maximum(p * (1 - p), 0) + pull**2 / 4) / (1 + pull)
    return Interval(p, np.clip(center - half, 0, p), np.clip(center + half, p, 1))


def guarded(rate: Floats, size: Floats, alpha: float = ALPHA) -> Interval:
    """Wilson's bounds, and Clopper and Pearson's for a rate with few hits or few misses."""
    _, low, high = wilson(rate, size, alpha)
    hits, misses = rate * size, (1 - rate) * size
    few = np.minimum(hits, misses) < FEW - 1e-9
    hits, misses = hits[few], misses[few]
    low[few] = np.where(hits > 0, betaincinv(hits, misses + 1, alpha / 2), 0)
    high[few] = np.where(misses > 0, betaincinv(hits + 1, misses, 1 - alpha / 2), 1)
    return Interval(rate, low, high)


def difference(a: Interval, b: Interval) -> Interval:
    """Newcombe's (1998) interval for ``a - b``, where the two are independent."""
    value = a.value - b.value
    return Interval(
        value,
        value - np.hypot(a.value - a.low, b.high - b.value),
        value + np.hypot(a.high - a.value, b.value - b.low),
    )


def ratio(a: Interval, b: Interval) -> Interval:
    """The MOVER interval (Donner and Zou 2012) for ``a / b``. ``high`` may be infinite."""
    with np.errstate(divide="ignore"):
        return Interval(divide(a.value, b.value), _ratio_low(a, b), 1 / _ratio_low(b, a))


def _ratio_low(a: Interval, b: Interval) -> Floats:
    # The smaller root of the paper's quadratic, in the form that stays finite when b is 0.
    top = a.low * (2 * a.value - a.low)
    product = a.value * b.value
    root = np.sqrt(np.maximum(product**2 - top * b.high * (2 * b.value - b.high), 0))
    return np.where(top == 0, 0.0, divide(top, product + root))


def spread(rate: Floats, size: Floats, *, as_ratio: bool, families: int = 1) -> tuple[float, float]:
    """Bounds on the gap between the largest and the smallest of two or more rates.

    The observed gap overstates the true one, since chance alone separates equal groups. So the
    bound towards equality is corrected (Bonferroni) for all pairs, in each of ``families`` such
    sets of rates. The other bound needs no correction: only the truly extreme pair must hold.
    """
    first, second = np.nonzero(~np.eye(len(rate), dtype=bool))
    plain = guarded(rate, size)
    strict = guarded(rate, size, ALPHA / (families * len(first) / 2))
    pair = ratio if as_ratio else difference
    loose, sure = (pair(bounds.at(first), bounds.at(second)) for bounds in (plain, strict))
    if as_ratio:
        return float(loose.low.min()), min(float(sure.high.min()), 1.0)
    return max(float(sure.low.max()), 0.0), float(loose.high.max())


def against_best(rate: Floats, size: Floats, standard: np.ndarray, tests: float) -> Interval:
    """Each rate over the best of the rates that the mask ``standard`` marks.

    The best observed rate overstates the best true one, so ``high`` is corrected for ``tests``.
    """
    others = np.flatnonzero(standard)
    itself = np.arange(len(rate))[:, None] == others
    plain, strict = (
        ratio(bounds.at(np.s_[:, None]), bounds.at(others))
        for bounds in (guarded(rate, size), guarded(rate, size, ALPHA / max(tests, 1)))
    )
    return Interval(
        divide(rate, rate[others].max()),
        np.where(itself, 1, plain.low).min(axis=1),
        np.where(itself, 1, strict.high).min(axis=1),
    )


def corrected_t(values: Floats, test_share: float) -> float:
    """Half the width of Nadeau and Bengio's (2003) interval for a mean over overlapping splits."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return 0.0
    variance = values.var(ddof=1) * (1 / len(values) + test_share / (1 - test_share))
    return float(t_quantile(len(values) - 1) * np.sqrt(variance))
