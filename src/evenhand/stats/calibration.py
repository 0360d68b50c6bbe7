"""How far scores are from the rates that they promise, in ten bins of equal width."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand.stats.counts import FN, TN, Counts, share
from evenhand.stats.intervals import ALPHA, Interval, Z, divide, guarded
from evenhand.stats.predictions import Floats, Ints, Sample

BINS = 10


def bin_of(score: Floats) -> Ints:
    """Each bin holds its lower edge, and the last also a score of exactly 1."""
    return np.minimum((score * BINS).astype(np.int32), BINS - 1)


@dataclass(frozen=True)
class Reliability:
    """Arrays of shape (groups, BINS); the rates of an empty bin are NaN."""

    people: Floats
    mass: Floats
    size: Floats
    promised: Floats
    observed: Floats

    @classmethod
    def of(cls, sample: Sample, score: Floats, codes: Ints | None = None, groups: int = 1) -> Self:
        cell = bin_of(score)
        if codes is not None:
            cell = np.where(codes < 0, -1, codes.astype(np.int32) * BINS + cell)
        counts = Counts.of(sample, None, cell, groups * BINS)
        mass = counts.mass.sum(axis=1)
        weighted = score if sample.mass is None else score * sample.mass
        columns = (
            counts.people.sum(axis=1),
            mass,
            counts.effective_size((FN,), (TN, FN)),
            divide(np.bincount(cell + 1, weighted, groups * BINS + 1)[1:], mass),
            share(counts.mass, (FN,), (TN, FN)),
        )
        return cls(*(column.reshape(groups, BINS) for column in columns))

    def errors(self, alpha: float = ALPHA) -> tuple[Floats, Floats, Floats]:
        """Each bin's error, and how far its interval reaches towards and away from no error."""
        value, low, high = guarded(self.observed, self.size, alpha)
        above = value > self.promised
        return (
            np.abs(value - self.promised),
            np.where(above, value - low, high - value),
            np.maximum(value - low, high - value),
        )


def ece(bins: Reliability) -> Interval:
    """The mean error. Noise only ever adds to it, so ``low`` first takes that much away."""
    weight = divide(bins.mass, bins.mass.sum(axis=1, keepdims=True))
    error, inward, outward = (np.nan_to_num(part) * weight for part in bins.errors())
    value = error.sum(axis=1)
    # The noise in a bin is half-normal: these are the mean and the deviation of the sum.
    noise = np.sqrt(2 / np.pi) * inward.sum(axis=1) / Z
    reach = np.sqrt(1 - 2 / np.pi) * np.linalg.norm(inward, axis=1)
    high = value + np.linalg.norm(outward, axis=1)
    return Interval(value, np.maximum(value - noise - reach, 0), np.minimum(high, 1))


def mce(bins: Reliability) -> Interval:
    """The largest error; ``low`` is corrected for having looked at every bin."""
    error, _, outward = bins.errors()
    inward = bins.errors(ALPHA / BINS)[1]
    value, low, high = (
        np.fmax.reduce(part, axis=1) for part in (error, error - inward, error + outward)
    )
    return Interval(value, np.maximum(low, 0), np.minimum(high, 1))
