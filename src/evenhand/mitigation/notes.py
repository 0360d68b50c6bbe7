"""Findings that several methods report. Each function gives one sentence or none."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from evenhand.data.hashing import Keys
from evenhand.stats.predictions import Bools, Floats, Ints


def shared_draws_note(
    keys: Keys, chance: Floats, group: Ints, weight: Floats, names: Sequence[str]
) -> list[str]:
    """Warn when rows that share a draw move a group's rate far more than separate draws would."""
    drawn = np.flatnonzero((chance > 0) & (chance < 1) & (group >= 0))
    members = group[drawn]
    spread = weight[drawn] * np.sqrt(chance[drawn] * (1 - chance[drawn]))
    lot, lots = pd.factorize(pd.factorize(keys[drawn])[0] * len(names) + members)
    shared = np.bincount(lots % len(names), np.bincount(lot, spread) ** 2, len(names))
    separate = np.bincount(members, spread**2, len(names))
    margin = 2 * np.sqrt(shared) / np.bincount(group + 1, weight)[1:]
    margin[shared <= 3 * separate] = 0
    if margin.max() < 0.01:
        return []
    return [
        "Many rows are identical and share one random draw, which can move the rates of group "
        f"{names[margin.argmax()]!r} by {margin.max():.2f} and break the constraint. Name a column "
        "that tells people apart with --id (id_column= in Python)."
    ]


def same_answer_note(chance: Floats | Bools, weight: Floats) -> list[str]:
    """Warn when a rule is fair only because it hardly tells people apart."""
    mean = np.average(chance, weights=weight)
    if np.average(np.abs(chance - mean), weights=weight) > 0.01:
        return []
    return [
        "The rule treats nearly everyone alike, whatever their features. Loosen the constraint, "
        "pool small groups (--regroup), or set a threshold nearer the base rate."
    ]
