"""Folds inside the training rows, for tuning, calibration and out-of-fold scores."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evenhand.errors import InputError
from evenhand.stats.predictions import Ints

Folds = list[tuple[Ints, Ints]]


def inner_folds(
    y: ArrayLike, seed: int | None, *, n_folds: int = 5, ids: ArrayLike | None = None
) -> Folds:
    """Stratified (training rows, held-out rows), with all the rows of an id in one fold.

    Every training part has both outcomes. Tiny samples get fewer folds.
    """
    label = pd.factorize(np.asarray(y), sort=True)[0]
    person = np.arange(len(label))
    if ids is not None:
        person = pd.factorize(np.asarray(ids), use_na_sentinel=False)[0]
    rate = np.bincount(person, label) / np.bincount(person)
    if min(np.count_nonzero(rate > 0), np.count_nonzero(rate < 1)) < 2:
        raise InputError(
            "Out-of-fold scores need each outcome in at least two of the training "
            f"{'rows' if ids is None else 'people'}: add rows with the rarer outcome."
        )
    # Dealing people out in order of their outcome stratifies, and needs no loop over them.
    shuffled = np.random.default_rng(seed).permutation(len(rate))
    dealt = shuffled[np.argsort(rate[shuffled], kind="stable")]
    fold = (np.argsort(dealt) % n_folds)[person]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(fold.max() + 1)]
