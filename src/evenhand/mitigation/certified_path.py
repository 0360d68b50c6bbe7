"""The mathematics of ``Certified``: a path of rules from strict to loose, and where to test it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from evenhand.mitigation.solver import solve
from evenhand.stats.formulas import FALSE_POSITIVES, RECALL, SELECTION, Gap, Impact, Signed
from evenhand.stats.predictions import Bools, Floats
from evenhand.stats.rules import Rule

#: For each rate that is linear in the decisions, the label that it is taken among.
AMONG = {SELECTION: None, RECALL: True, FALSE_POSITIVES: False}
#: A rule can usually be certified once its tolerance is this many times the interval's reach.
ROOM = 1.8
#: Each rule on the path allows this share of every tolerance. It goes on from 1 to no limit.
_SHARES = np.linspace(0, 1, 16)
_LOOSER_STEPS = 8
_SOLVER_CELLS = 5_000_000
_SOLVER_ROWS = 60_000


@dataclass(frozen=True)
class Limit:
    """A bound on how unequal some groups' rates may be."""

    #: The groups' columns in the basis.
    columns: tuple[int, ...]
    #: The largest difference allowed; for a ratio, one minus the smallest ratio allowed.
    tolerance: float
    as_ratio: bool = False
    #: The ratio is between the rates of not being selected.
    of_rejections: bool = False

    def rows(self, share: float, width: int) -> Iterator[tuple[Floats, float]]:
        """Each (c, b) asks for ``c @ rates <= b``."""
        slack = min(share * self.tolerance, 1.0)
        for i, j in permutations(self.columns, 2):
            c = np.zeros(width)
            if not self.as_ratio:
                c[i], c[j], b = 1, -1, slack
            elif self.of_rejections:
                c[i], c[j], b = 1, slack - 1, slack
            else:
                c[i], c[j], b = -1, 1 - slack, 0
            yield c, b

    def used(self, rates: Floats) -> float:
        """The share of the tolerance that these rates take up."""
        own = 1 - rates[list(self.columns)] if self.of_rejections else rates[list(self.columns)]
        gap = np.ptp(own) / (max(own.max(), 1e-9) if self.as_ratio else 1)
        return float(gap / self.tolerance)


def steered(rule: Rule) -> list[bool | None]:
    """The labels among which the rule limits a rate's gap. Other rules are only judged."""
    match rule.metric.formula:
        case Gap(rates=rates, as_ratio=as_ratio) if as_ratio != rule.at_most:
            return [AMONG[rate] for rate in rates if rate in AMONG]
        case Impact() if not rule.at_most:
            return [None]
        case Signed(rate=rate) if rule.at_most:
            return [AMONG[rate]]
    return []


def trace(
    gain: Floats, basis: Floats, actual: Floats, weight: Floats, limits: Sequence[Limit]
) -> tuple[Floats, Floats]:
    """Rules ``gain - basis @ coefficients > 0``: the share of the tolerances, and coefficients.

    ``mean(actual * h)`` gives each group's rate under decisions ``h``, and ``basis`` is the
    estimate of ``actual`` that a rule may use. The last rule is the unconstrained one. The first
    ones have negative shares: they mirror their counterparts, and overshoot equality.
    """
    share_of_row, width = weight / weight.sum(), basis.shape[1]
    shortfall = actual - basis
    pairs = sum(len(limit.columns) * (len(limit.columns) - 1) for limit in limits)
    stride = max(len(gain) // _SOLVER_ROWS, len(gain) * pairs // _SOLVER_CELLS, 1)
    some = np.random.default_rng(0).permutation(len(gain))[::stride]
    loosest = max(limit.used((share_of_row * (gain > 0)) @ actual) for limit in limits)
    shares = np.r_[_SHARES, np.linspace(1, max(loosest, 1), _LOOSER_STEPS + 1)[1:-1]]
    shares = np.unique(shares[shares < loosest])
    found, multipliers, bias = np.zeros((len(shares) + 1, width)), None, np.zeros(width)
    for step, share in enumerate(shares):
        rows = [row for limit in limits for row in limit.rows(share, width)]
        C, b = np.array([c for c, _ in rows]), np.array([b for _, b in rows])
        # The estimated rates miss the actual ones a little, so each solution corrects the next.
        for _ in range(1 if step else 4):
            multipliers = solve(
                gain[some], basis[some] @ C.T, b - C @ bias, weight[some], start=multipliers
            )
            found[step] = multipliers @ C
            bias = (share_of_row * (gain - basis @ found[step] > 0)) @ shortfall
    shares = np.r_[shares, loosest]
    mirrored = np.flatnonzero((shares > 0) & (shares <= 0.7))[::-1]
    return np.r_[-shares[mirrored], shares], np.r_[2 * found[0] - found[mirrored], found]


def starting_points(safety: Floats) -> list[int]:
    """Up to two rules to start testing from, given each rule's margin in interval half-widths.

    Chance moves the certifying rows' gap to one side or the other, which is enough to fail the
    safest rule. Of a start on each side of it, one still passes.
    """
    best = safety.max()
    safe = np.flatnonzero(safety >= min(best, max(best - 0.7, 1.1)))
    return sorted({int(safe[0]), int(safe[-1])})


def run_sequences(
    starts: Sequence[int], usable: Bools, passes: Callable[[int], bool]
) -> dict[int, bool]:
    """From each start, test ever looser rules and stop at the first that doesn't pass.

    A rule that breaks a requirement passes with a chance of 2.5% at most, the tail of a 95%
    interval. A fixed sequence errs no more often than that, so two of them keep to 5%.
    """
    results: dict[int, bool] = {}
    for start in starts:
        for step in (start + np.flatnonzero(usable[start:])).tolist():
            results[step] = passes(step)
            if not results[step]:
                break
    return results
