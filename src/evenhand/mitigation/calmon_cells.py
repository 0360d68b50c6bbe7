"""Calmon's cells: a few attributes, each cut into ordered levels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_array
from scipy.special import rel_entr

from evenhand.data.hashing import Keys
from evenhand.data.text import text_of
from evenhand.mitigation import values
from evenhand.mitigation.calmon_program import Moves
from evenhand.mitigation.repair import quantiles
from evenhand.models.encoding import as_amounts, holds_amounts
from evenhand.stats.predictions import Bools, Floats, Ints

#: How a column is cut, in types that can be saved. ``categories`` is None for numbers, which have
#: ``edges`` instead of a ``level`` for each category. ``typical`` stands for each level.
Scale = dict[str, Any]

_MOST_LEVELS = 20


def learn_scale(column: pd.Series, y: Bools, weight: Floats | None, bins: int) -> Scale:
    """Quantile bins for numbers. Categories go in their own order, or else by their label rate."""
    if holds_amounts(column):
        return _bins(as_amounts(column), weight, bins)
    weight = np.ones(len(y)) if weight is None else weight
    categories = values.find_categories(column, weight)
    codes = values.to_codes(column, categories)
    pooled = np.minimum(np.arange(len(categories)), _MOST_LEVELS - 1)
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        own_order = [text_of(value) for value in column.array.categories]
        rank = np.array([own_order.index(text_of(value)) for value in categories])
        pooled = np.arange(len(categories))
    else:
        mass, hits = (np.bincount(codes, w, len(categories) + 1)[:-1] for w in (weight, weight * y))
        rank = np.bincount(pooled, hits) / np.bincount(pooled, mass)
    order = np.argsort(rank, kind="stable")
    return {"categories": categories, "level": np.argsort(order)[pooled], "typical": order}


def _bins(numbers: Floats, weight: Floats | None, bins: int) -> Scale:
    steps = quantiles(numbers, weight, np.arange(1, bins) / bins)
    finite = np.isfinite(numbers)
    below_top = numbers[finite & (numbers < numbers[finite].max(initial=-np.inf))]
    # An edge at the top value would leave a value that most rows share in one bin with the rest.
    edges = np.unique(np.minimum(steps, below_top.max())) if len(below_top) else np.zeros(0)
    # A bin's median is the column's quantile halfway between those of the bin's edges.
    mass = np.bincount(
        np.searchsorted(edges, numbers), finite * (1.0 if weight is None else weight)
    )
    middles = (np.cumsum(mass) - mass / 2) / max(mass.sum(), np.finfo(float).tiny)
    return {"categories": None, "edges": edges, "typical": quantiles(numbers, weight, middles)}


def to_levels(column: pd.Series, scale: Scale) -> Ints:
    """Each row's level. Missing and unseen values have -1, and are never changed."""
    if scale["categories"] is not None:
        return np.r_[scale["level"], -1, -1][values.to_codes(column, scale["categories"])]
    numbers = as_amounts(column)
    return np.where(np.isfinite(numbers), np.searchsorted(scale["edges"], numbers), -1)


def with_levels(column: pd.Series, scale: Scale, rows: Ints, levels: Ints) -> pd.Series:
    """``column`` with these rows set to the typical values of these levels."""
    if scale["categories"] is not None:
        return values.with_codes(column, scale["categories"], rows, scale["typical"][levels])
    numbers = as_amounts(column).copy()
    numbers[rows] = scale["typical"][levels]
    changed = np.zeros(len(column), bool)
    changed[rows] = True
    return values.with_numbers(column, numbers).where(changed, column)


def information(levels: Ints, other: Ints | Bools, weight: Floats) -> float:
    """The mutual information of two codes."""
    width = int(other.max()) + 1
    joint = np.bincount((levels + 1) * width + other, weight, (levels.max() + 2) * width)
    joint = joint.reshape(-1, width) / joint.sum()
    return float(rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum())


def cell_keys(levels: Ints) -> Keys:
    """A hash of each row of levels, since their product can pass any integer's range."""
    keys = np.zeros(len(levels), np.uint64)
    for column in levels.T:
        keys = hash_array(keys + (column + 2).astype(np.uint64))
    return keys


def neighbor_moves(cells: Ints, step_costs: Sequence[float], flip_cost: float) -> Moves:
    """A flip of the label, or one step in one attribute to another observed cell."""
    index = pd.Index(cell_keys(cells))
    states = np.arange(2 * len(cells))
    moves = [(states, states ^ 1, np.full(len(states), float(flip_cost)))]
    for attribute, cost in enumerate(step_costs):
        above = cells.copy()
        above[:, attribute] += 1
        upper = np.where(cells[:, attribute] < 0, -1, index.get_indexer(cell_keys(above)))
        low = states[upper[states // 2] >= 0]
        high, costs = 2 * upper[low // 2] + low % 2, np.full(len(low), float(cost))
        moves += [(low, high, costs), (high, low, costs)]
    return allowed(*(np.concatenate(part) for part in zip(*moves, strict=True)))


def allowed(start: Ints, end: Ints, distortion: Floats) -> Moves:
    real = (start != end) & np.isfinite(distortion)
    return Moves(start[real], end[real], distortion[real])
