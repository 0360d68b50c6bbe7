"""The threshold that reaches a target precision, and the recall that it costs."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evenhand.checks.evidence import Evidence, Tables
from evenhand.stats.crossfit import held_out, lowest_reaching, precision_bounds
from evenhand.stats.estimates import NAN, estimate
from evenhand.stats.metrics import METRICS
from evenhand.stats.predictions import Bools, Floats
from evenhand.stats.ranking import Ranking


def run(evidence: Evidence) -> Tables:
    target, condensed = evidence.options.target_precision, evidence.condensed
    assert condensed.score is not None

    def choose(ranking: Ranking) -> float:
        return lowest_reaching(ranking, precision_bounds(ranking)[1], target)

    def learn(ranking: Ranking) -> Callable[[Floats], Bools]:
        return lambda score: score >= choose(ranking)

    ranking = Ranking(condensed.sample, condensed.score)
    row = {"target_precision": target, "threshold": choose(ranking)}
    row["reachable"] = reachable = not np.isnan(row["threshold"])
    decided = replace(condensed, decision=held_out(condensed, learn) > 0)
    for e in estimate(decided, (METRICS["precision"], METRICS["recall"])):
        figures = (e.value, e.low, e.high) if reachable else (NAN, NAN, NAN)
        row |= zip((e.metric, f"{e.metric}_low", f"{e.metric}_high"), figures, strict=True)
    return {"threshold": [row | _without_margin(ranking, target)]}


def _without_margin(ranking: Ranking, target: float) -> dict[str, float]:
    """What these very rows show, which is the most that can be hoped for on others."""
    precision, low = precision_bounds(ranking)
    threshold = lowest_reaching(ranking, precision, target)
    at = ranking.thresholds == threshold
    return {
        "observed_threshold": threshold,
        "observed_precision": precision[at].item() if at.any() else NAN,
        "observed_recall": ranking.tp[at].item() / ranking.tp[-1] if at.any() else NAN,
        "best_precision": precision.max(),
        "best_threshold": lowest_reaching(ranking, precision, precision.max()),
        "highest_target": low.max(),
    }
