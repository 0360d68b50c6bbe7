"""Maps that give a feature the same distribution in every group."""

import numpy as np

from evenhand.stats.predictions import Floats, Ints

#: Quantiles kept per group, so distributions agree to within about 1 / LEVELS.
LEVELS = 1000


def quantiles(values: Floats, weight: Floats | None, levels: Floats) -> Floats:
    """The inverse of the finite values' distribution function; NaN if there are none."""
    finite = np.isfinite(values)
    values = values[finite]
    if not len(values):
        return np.full(len(levels), np.nan)
    if weight is None:
        return np.sort(values)[np.ceil(levels * len(values)).astype(int) - 1]
    order = np.argsort(values)
    reached = np.cumsum(weight[finite][order])
    return values[order[np.searchsorted(reached, levels * reached[-1])]]


def learn_numbers(
    values: Floats, members: list[Ints], weight: Floats | None
) -> tuple[Floats, Floats]:
    """Each group's quantiles, and their median: the distribution that all are moved to."""
    levels = (np.arange(LEVELS) + 0.5) / LEVELS
    own = np.array(
        [quantiles(values[m], None if weight is None else weight[m], levels) for m in members]
    )
    observed = ~np.isnan(own[:, 0])
    target = np.median(own[observed], axis=0)
    own[~observed] = target
    return own, target


def repair_numbers(
    values: Floats, members: list[Ints], draw: Floats, own: Floats, target: Floats, amount: float
) -> Floats:
    """Move each finite value ``amount`` of the way to the target's value at the same rank.

    A value that many in the group share spans a range of ranks, and ``draw`` picks one.
    """
    repaired = values.copy()
    finite = np.isfinite(values)
    for rows, grid in zip(members, own, strict=False):
        rows = rows[finite[rows]]
        x = values[rows]
        knots, first, count = np.unique(grid, return_index=True, return_counts=True)
        above = np.minimum(np.searchsorted(knots, x), len(knots) - 1)
        # The ranks run on from one knot's last to the next one's first.
        rank = first[above] + np.floor(draw[rows] * count[above])
        between = np.flatnonzero(knots[above] != x)
        ends = np.minimum(first[above[between]], LEVELS - 1)
        low, high = grid[np.maximum(ends - 1, 0)], grid[ends]
        with np.errstate(divide="ignore", over="ignore"):
            rank[between] = ends - (high - x[between]) / (high - low)
        rank[x > knots[-1]] = LEVELS
        goal = np.interp(rank, np.arange(LEVELS), target)
        repaired[rows] = (1 - amount) * x + amount * goal
    return repaired


def learn_categories(
    codes: Ints, group: Ints, weight: Floats, n_codes: int
) -> tuple[Floats, Floats]:
    """Each group's shares of the categories, and the overall shares that all are moved to."""
    mass = np.bincount(group * n_codes + codes, weight, (group.max() + 1) * n_codes)
    mass = mass.reshape(-1, n_codes)
    own = mass / mass.sum(axis=1, keepdims=True)
    return own, mass.sum(axis=0) / mass.sum()


def repair_categories(
    codes: Ints, members: list[Ints], draw: Floats, own: Floats, target: Floats, amount: float
) -> Ints:
    """Move each group's surplus in a category to those it is short of, and no one else.

    ``amount`` is the share of that surplus. Code -1, a value unseen in training, stays.
    """
    repaired = codes.copy()
    for rows, shares in zip(members, own, strict=False):
        surplus = np.maximum(shares - target, 0) / np.maximum(shares, np.finfo(float).tiny)
        leaving = np.append(amount * surplus, 0)[codes[rows]]
        moves = np.flatnonzero(draw[rows] < leaving)
        shortage = np.cumsum(np.maximum(target - shares, 0))
        # Among those who leave, the draw is uniform again once divided by its bound.
        place = draw[rows[moves]] / leaving[moves] * shortage[-1]
        repaired[rows[moves]] = np.searchsorted(shortage[:-1], place, side="right")
    return repaired
