"""Calmon's linear program, over the observed cells and the moves allowed between them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from evenhand.stats.predictions import Floats, Ints

#: Without a price on distortion, the optimum moves most rows for nothing.
DISTORTION_PRICE = 1e-3


class Moves(NamedTuple):
    """Allowed changes from one state to another. A state is ``2 * cell + label``."""

    start: Ints
    end: Ints
    distortion: Floats


class Plan(NamedTuple):
    """The moves that are made, sorted by their source. The rest of a source stays as it is."""

    #: Index into the sources that the program was given.
    source: Ints
    end: Ints
    chance: Floats
    #: Between the joint distributions of (cell, label) before and after.
    total_variation: float


def solve_plan(
    state: Ints,
    group: Ints,
    mass: Floats,
    moves: Moves,
    *,
    epsilon: float = 0.05,
    gap: str = "ratio",
    max_distortion: float = 1.0,
) -> Plan | None:
    """The randomized map nearest in total variation that evens out the label; None if none does.

    Each source is a distinct (``state``, ``group``) with its ``mass``. Its expected distortion
    stays within ``max_distortion``. Each label's rates in any two groups end up within a ratio
    of ``1 + epsilon``, or with ``gap="difference"`` within ``epsilon`` of each other.
    """
    mass = mass / mass.mean()
    n_sources, n_groups = len(mass), int(group.max()) + 1
    n_states = int(max(state.max(), moves.end.max(initial=0))) + 1
    # Every source gets the moves that start at its state.
    at_state = _matrix(np.arange(n_sources), state, 1.0, (n_sources, n_states))
    from_state = _matrix(
        moves.start, np.arange(len(moves.start)), 1.0, (n_states, len(moves.start))
    )
    source, move = (at_state @ from_state).sorted_indices().nonzero()
    start, end, distortion = (each[move] for each in moves)

    # The variables: the mass of each move, each state's gain, and the lowest and highest rate.
    def by(row: Ints, value: Floats | float, n_rows: int) -> sparse.csr_array:
        return _matrix(row, np.arange(len(move)), value, (n_rows, len(move)))

    sizes = np.bincount(group, mass)
    rates = np.bincount(group, mass * (state % 2)) / sizes
    raised = by(group[source], (end % 2 - start % 2).astype(float), n_groups)
    size_column, none = sizes[:, None], np.zeros((n_groups, 1))
    if gap == "ratio":
        spread, room = [[-1 - epsilon, 1], [-1, 1 + epsilon]], [0, epsilon]
    else:
        spread, room = [[-1, 1]], [epsilon]
    bounded = np.unique(source[distortion > max_distortion])  # no other source can pass the bound
    blocks = [
        ([by(source, 1.0, n_sources), None, None], mass),
        ([by(source, distortion, n_sources)[bounded], None, None], max_distortion * mass[bounded]),
        (
            [by(end, 1.0, n_states) - by(start, 1.0, n_states), -sparse.eye_array(n_states), None],
            np.zeros(n_states),
        ),
        ([-raised, None, np.hstack([size_column, none])], rates * sizes),
        ([raised, None, np.hstack([none, -size_column])], -rates * sizes),
        ([None, None, np.array(spread, float)], np.array(room, float)),
    ]
    costs = np.r_[distortion, np.full(n_states, 1 / DISTORTION_PRICE), 0, 0]
    A = sparse.block_array([row for row, _ in blocks], format="csc")
    b = np.concatenate([bound for _, bound in blocks])
    # The interior point method is far faster on large programs, but can miss a solution.
    for method in ("highs-ipm", "highs-ds"):
        result = linprog(costs, A_ub=A, b_ub=b, method=method)
        if result.x is not None:
            break
    else:
        return None
    chance = result.x[: len(move)] / mass[source]
    made = chance > 1e-9
    gained = result.x[len(move) : -2].sum()
    return Plan(source[made], end[made], chance[made], float(gained / mass.sum()))


def _matrix(
    rows: Ints, columns: Ints, value: Floats | float, shape: tuple[int, int]
) -> sparse.csr_array:
    return sparse.csr_array((np.broadcast_to(value, len(rows)), (rows, columns)), shape)


def pick_moves(source: Ints, chance: Floats, row_source: Ints, draw: Floats) -> Ints:
    """The move that each row makes, or -1. ``source`` is sorted, with one entry a move."""
    before = np.r_[0, np.cumsum(chance)]
    first, last = (np.searchsorted(source, row_source, side) for side in ("left", "right"))
    move = np.searchsorted(before, before[first] + draw, side="right") - 1
    return np.where(move < last, move, -1)
