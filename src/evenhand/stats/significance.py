"""Tests of whether two groups' rates differ. Each takes rates with their effective sizes."""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln

from evenhand.stats.intervals import difference, guarded
from evenhand.stats.predictions import Floats


def fisher_exact(rate: Floats, size: Floats) -> float:
    """The two-sided p-value for two groups. SciPy's own would triple an audit's start-up time."""
    rows = np.maximum(np.rint(size), 1)
    hits = np.rint(rate * rows)
    total = hits.sum()
    # Tables further than this from the expected one weigh nothing in a double.
    center, reach = round(total * rows[0] / rows.sum()), 20 * int(np.sqrt(rows.min()) + 1)
    first = np.arange(
        max(0, total - rows[1], center - reach), min(rows[0], total, center + reach) + 1
    )

    def log_ways(k: Floats) -> Floats:
        cells = (k, rows[0] - k, total - k, rows[1] - total + k)
        return -np.sum([gammaln(cell + 1) for cell in cells], axis=0)

    ways = log_ways(first)
    chance = np.exp(ways - ways.max())
    return float(chance[ways <= log_ways(hits[0]) + 1e-7].sum() / chance.sum())


def reversals(rate: Floats, size: Floats, alpha: float) -> Iterator[tuple[int | None, float]]:
    """Given shape (parts, 2), where the first group leads the second, and by how much.

    None stands for the parts together, weighted as by Mantel and Haenszel: it is given when the
    lead is clear or shows in every part. A single part is given when its own lead is clear.
    """
    shared = np.flatnonzero(~np.isnan(rate).any(axis=1))
    if not len(shared):
        return
    rate, size = rate[shared], size[shared]

    def leads(level: float) -> tuple[Floats, Floats, Floats]:
        return difference(*(guarded(rate[:, i], size[:, i], level) for i in (0, 1)))

    lead, low, _ = leads(alpha)
    weight = size.prod(axis=1) / size.sum(axis=1)
    weight /= weight.sum()
    together = float(weight @ lead)
    everywhere = len(shared) > 1 and (lead >= 0).all()
    if together > 0 and (everywhere or together > np.linalg.norm(weight * (lead - low))):
        yield None, together
    for index in np.flatnonzero(leads(alpha / len(shared))[1] > 0):
        yield int(shared[index]), float(lead[index])
