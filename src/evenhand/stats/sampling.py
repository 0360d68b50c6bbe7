"""Dealing rows into parts that are alike in label and groups, each person kept whole."""

from collections.abc import Sequence

import numpy as np

from evenhand.stats.predictions import Bools, Ints, Sample


def deal(sample: Sample, seed: int | Sequence[int]) -> Ints:
    """Each row's place in a queue of persons, sorted by stratum and shuffled within it.

    Every k-th place is then a stratified fold, however small some strata are.
    """
    assert sample.y is not None
    person = np.arange(sample.size) if sample.person is None else _by_appearance(sample.person)
    first = np.unique(person, return_index=True)[1]
    # A person with any of the rarer outcome counts for it, so that every part gets some.
    label = np.bincount(person, sample.y if sample.y.mean() <= 0.5 else ~sample.y) > 0
    strata = [_by_appearance(grouping.codes[first]) for grouping in reversed(sample.groupings)]
    shuffle = np.random.default_rng(seed).permutation(len(first))
    return np.argsort(np.lexsort((shuffle, *strata, label)))[person]


def hold_out(place: Ints, share: float) -> Bools:
    """Take an even ``share`` of the queue."""
    return np.floor((place + 1) * share + 0.5) > np.floor(place * share + 0.5)


def _by_appearance(codes: Ints) -> Ints:
    """Number the codes by their first row, so that the names behind them don't matter."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]
