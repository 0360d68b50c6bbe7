"""A finding, and what it takes to be one: a difference that is both clear and large."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from evenhand.report.wording import Row
from evenhand.stats.intervals import ALPHA, Z, difference, guarded

#: A gap matters from this size, or from the smaller size if one rate is under 4/5 of the other.
LARGE_GAP, LARGE_BETWEEN_RARE = 0.05, 0.01
#: The least change in a share that is worth a sentence.
LARGE_CHANGE = 0.02
# The clearest pair is among the groups with the highest and the lowest bounds.
_CANDIDATES = 50
_MUCH_THE_SAME = 0.6


@dataclass(frozen=True)
class Finding:
    #: What it is about, such as "selection_gap" or "leak".
    topic: str
    title: str
    #: The numbers behind the title.
    detail: str
    certainty: str
    #: What to run next.
    command: str

    def __str__(self) -> str:
        return f"{self.title} {self.detail} {self.certainty}"


#: Findings, each after its seriousness from 0 to 100.
Found = Iterator[tuple[float, Finding]]


@dataclass(frozen=True)
class ClearGap:
    higher: Row
    lower: Row
    #: The lower confidence bound, corrected for the search.
    at_least: float

    @property
    def size(self) -> float:
        return self.higher["value"] - self.lower["value"]


def clear_gap(rates: list[Row], searches: int) -> ClearGap | None:
    """A large gap between two groups' rates, if chance can't explain it.

    The bound holds for every pair in each of ``searches`` such sets at once (Bonferroni).
    """
    if len(rates) < 2:
        return None
    value, low, high = (np.array([r[key] for r in rates]) for key in ("value", "low", "high"))
    # Wilson's interval gives back the effective size, which allows for weights and persons.
    bound = np.where(value < 0.5, high, low)
    size = Z**2 * bound * (1 - bound) / np.maximum((value - bound) ** 2, 1e-18)
    pairs = len(rates) * (len(rates) - 1) / 2
    strict = guarded(value, size, ALPHA / (searches * pairs))
    top = np.argsort(-strict.low)[:_CANDIDATES, None]
    bottom = np.argsort(strict.high)[:_CANDIDATES]
    gap = difference(strict.at(top), strict.at(bottom))
    is_lopsided = (value[bottom] < 0.8 * value[top]) | (1 - value[top] < 0.8 * (1 - value[bottom]))
    is_large = gap.value >= np.where(is_lopsided, LARGE_BETWEEN_RARE, LARGE_GAP)
    sure = np.where(is_large, gap.low, 0)
    if not sure.max() > 0:
        return None
    # Of gaps of much the same size, the one between the largest groups concerns the most people.
    people = np.where(sure >= _MUCH_THE_SAME * sure.max(), np.minimum(size[top], size[bottom]), 0)
    i, j = np.unravel_index((people + sure).argmax(), sure.shape)
    return ClearGap(rates[top[i, 0]], rates[bottom[j]], float(sure[i, j]))


def is_clear(change: Row, searches: int, least: float = LARGE_CHANGE) -> bool:
    """Whether a difference is large, and its interval clears 0 once widened for the search."""
    if not change or None in (change["low"], change["high"]):
        return False
    value = change["value"]
    reach = value - change["low"] if value > 0 else change["high"] - value
    widening = ndtri(1 - ALPHA / 2 / max(searches, 1)) / Z
    return bool(abs(value) >= least and abs(value) > reach * widening)
