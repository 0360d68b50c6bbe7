"""Bounds on the gap in a rate, and the cheapest lottery among rules that keeps to one."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from evenhand.errors import InfeasibleError, listing
from evenhand.stats.predictions import Bools, Floats, Ints

#: For each rate that a constraint equalizes, whether it counts (negative, positive) rows.
CONSTRAINTS = {
    "demographic_parity": np.array([[1.0, 1.0]]),
    "equal_opportunity": np.array([[0.0, 1.0]]),
    "predictive_equality": np.array([[1.0, 0.0]]),
    "equalized_odds": np.array([[0.0, 1.0], [1.0, 0.0]]),
}

#: Those that mean the same whichever label is positive.
SYMMETRIC = ("demographic_parity", "equalized_odds")

#: How far a recheck lets a solver's answer pass its bound.
SLACK = 1e-6


def label_mass(group: Ints, y: Bools, weight: Floats, n_groups: int) -> Floats:
    """The weight of each group's (negative, positive) rows. Rows of group -1 count nowhere."""
    mass = np.bincount(2 * group + y + 2, weight, 2 * n_groups + 2)
    return mass[2:].reshape(-1, 2).astype(np.float64)


def require_labels(mass: Floats, counted: Floats, names: Sequence[str], aim: str) -> None:
    """Refuse groups that have none of the rows that one of the ``counted`` rates is taken over."""
    for labels in counted:
        if lacking := [names[g] for g in np.flatnonzero(mass @ labels == 0).tolist()]:
            raise InfeasibleError(
                f"Cannot {aim}: group {listing(lacking)} has no "
                f"{'positives' if labels[1] else 'negatives'} among its labels. Add labeled rows, "
                "or pool it with another group (--regroup)."
            )


def group_rates(
    chance: Floats | Bools, group: Ints, y: Bools, weight: Floats, counted: Floats
) -> Floats:
    """Expected rates of selection, of shape (n_rates, n_groups)."""
    n_groups = int(group.max()) + 1
    selected = label_mass(group, y, weight * chance, n_groups)
    return counted @ selected.T / (counted @ label_mass(group, y, weight, n_groups).T)


def require_gap(rates: Floats, tolerance: float, names: Sequence[str], remedy: str) -> None:
    """The recheck after solving: no two groups' rates may be more than ``tolerance`` apart."""
    worst = rates[np.ptp(rates, axis=1).argmax()]
    if np.ptp(worst) > tolerance + SLACK:
        raise InfeasibleError(
            f"The rates of groups {names[worst.argmin()]!r} ({worst.min():.3f}) and "
            f"{names[worst.argmax()]!r} ({worst.max():.3f}) stay more than {tolerance:g} apart: "
            f"{remedy}."
        )


def cheapest_mixture(
    cost: Floats, rates: Floats, pool: Ints, tolerance: float
) -> tuple[Floats, Floats]:
    """Mix rules at the least cost, with every rate's largest gap within ``tolerance``.

    Parameters
    ----------
    cost : array of shape (n_rules,)
    rates : array of shape (n_rates, n_groups, n_rules)
        What each rule, used alone, adds to each group's rate.
    pool : array of shape (n_rules,)
        The shares of the rules in one pool add up to 1. Every pool must hold the rule that
        selects no one, so that a solution exists.

    Returns
    -------
    shares : array of shape (n_rules,)
    prices : array of shape (n_rates, n_groups)
        The Lagrange multipliers: positive where a group's rate is held down.
    """
    n_rates, n_groups, n_rules = rates.shape
    # The variables: the shares, each rate's floor, and each group's height above that floor.
    n_heights = n_rates * n_groups
    floors = np.repeat(np.eye(n_rates), n_groups, axis=0)
    balance = np.hstack([rates.reshape(n_heights, n_rules), -floors, -np.eye(n_heights)])
    totals = np.zeros((pool.max() + 1, balance.shape[1]))
    totals[pool, np.arange(n_rules)] = 1
    result = linprog(
        np.r_[cost, np.zeros(n_rates + n_heights)],
        A_eq=sparse.csc_array(np.vstack([balance, totals])),
        b_eq=np.r_[np.zeros(n_heights), np.ones(len(totals))],
        bounds=[(0, None)] * n_rules + [(None, None)] * n_rates + [(0, tolerance)] * n_heights,
        method="highs-ds",
        options={"presolve": False},
    )
    shares = np.where(result.x[:n_rules] > 1e-9, result.x[:n_rules], 0)
    prices = -result.eqlin.marginals[:n_heights].reshape(n_rates, n_groups)
    return shares / np.bincount(pool, shares)[pool], prices
