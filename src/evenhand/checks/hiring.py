"""Impact ratios in the layout of New York City's Local Law 144: evidence, not a legal finding."""

from collections.abc import Iterator

import numpy as np

from evenhand.checks.evidence import Evidence, Skipped, Tables, records
from evenhand.stats.counts import FP, TP, Counts
from evenhand.stats.formulas import SELECTION, Impact
from evenhand.stats.intervals import ALPHA, Interval, wilson
from evenhand.stats.predictions import MISSING, Bools, Grouping, Predictions, Sample
from evenhand.stats.significance import fisher_exact, reversals

FOUR_FIFTHS = 0.8


def run(evidence: Evidence) -> Tables:
    task, everyone = evidence.task, evidence.predictions
    parts = {None: everyone} | dict(_parts(evidence))
    tables: Tables = {"hiring": [], "hiring_unknown": [], "hiring_reversals": []}
    favored = {
        by: dict(_favored(part, scored=task.score is not None)) for by, part in parts.items()
    }
    if not favored[None]:
        raise Skipped("it needs decisions or scores")
    for index, grouping in enumerate(everyone.sample.groupings):
        known = np.array([label != MISSING for label in grouping.labels])
        counted: dict[str, dict[str | None, Counts]] = {basis: {} for basis in favored[None]}
        for by, part in parts.items():
            where = {"by": by, "attribute": grouping.name}
            codes = part.sample.groupings[index].codes
            for basis, is_favored in favored[by].items():
                counts = Counts.of(part.sample, is_favored, codes, len(known))
                counted[basis][by] = counts
                rows = _ratios(counts, grouping, known)
                tables["hiring"] += [{"basis": basis} | where | row for row in rows]
            unknown = part.sample.people - int(counts.people[known].sum())
            tables["hiring_unknown"].append(where | {"people": unknown})
        for basis, by_part in counted.items():
            tables["hiring_reversals"] += [
                {"basis": basis, "attribute": grouping.name} | row
                for row in _reversals(by_part, grouping)
            ]
    return tables


def _parts(evidence: Evidence) -> Iterator[tuple[str, Predictions]]:
    if evidence.options.by is None:
        return
    by = evidence.task.grouping(evidence.options.by)
    codes = by.codes[evidence.rows]
    for code in np.unique(codes):
        yield by.labels[code], evidence.predictions.take(codes == code)


def _favored(predictions: Predictions, scored: bool) -> Iterator[tuple[str, Bools]]:
    """Who gets the good decision; and, for a tool that scores, who is on the median's good side."""
    sample, score = predictions.sample, predictions.score
    if predictions.decision is not None:
        yield "decision", predictions.decision == sample.favorable
    if scored and score is not None:
        median = _median(score, sample)
        yield "score", score > median if sample.favorable else score < median


def _median(score: np.ndarray, sample: Sample) -> float:
    if sample.mass is None:
        return float(np.median(score))
    ends = (
        np.quantile(s, 0.5, weights=sample.mass, method="inverted_cdf") for s in (score, -score)
    )
    return float(next(ends) - next(ends)) / 2


def _ratios(counts: Counts, grouping: Grouping, known: Bools) -> list[dict]:
    people = counts.people.sum(axis=1)
    shown = known & (people > 0)
    rated = shown & grouping.compared
    rate, size = SELECTION.evidence(counts)
    impact = Interval(*np.full((3, len(rate)), np.nan))
    p_value, highest = np.full(len(rate), np.nan), None
    if rated.sum() >= 2 and rate[rated].max() > 0:
        best = int(np.lexsort((size, np.where(rated, rate, -1)))[-1])
        each = Impact.interval(counts, SELECTION, rated)
        impact = Interval(*(np.where(rated, part, np.nan) for part in each))
        highest = grouping.labels[best]
        for group in np.flatnonzero(rated).tolist():
            if group != best:
                p_value[group] = fisher_exact(rate[[group, best]], size[[group, best]])
    # The highest group was picked from the data, so any pair could have been the one tested.
    pairs = max(rated.sum() * (rated.sum() - 1) / 2, 1)
    needed = np.ceil((FOUR_FIFTHS * rate[rated].max(initial=0) - rate) * people - 1e-9)
    has_ratio = ~np.isnan(impact.value)
    _, rate_low, rate_high = wilson(rate, size)
    rows = records(
        group=grouping.labels,
        people=people.astype(int),
        selected=counts.people[:, (FP, TP)].sum(axis=1).astype(int),
        rate=rate,
        rate_low=rate_low,
        rate_high=rate_high,
        impact_ratio=impact.value,
        low=impact.low,
        high=impact.high,
        under_four_fifths=[n > 0 if ok else None for n, ok in zip(needed, has_ratio, strict=True)],
        p_value=p_value,
        significant=[None if np.isnan(p) else bool(p < ALPHA / pairs) for p in p_value],
        shortfall=np.where(has_ratio, np.maximum(needed, 0), np.nan),
        highest=highest,
        left_out=~grouping.compared,
    )
    return [row for row, keep in zip(rows, shown, strict=True) if keep]


def _reversals(counted: dict[str | None, Counts], grouping: Grouping) -> Iterator[dict]:
    """Where a group trails the best one in the pooled rows and leads it within the parts."""
    parts = [by for by in counted if by is not None]
    pooled = np.where(grouping.compared, SELECTION.value(counted[None].mass), np.nan)
    if len(parts) < 2 or np.isnan(pooled).all():
        return
    best = int(np.nanargmax(pooled))
    rate, size = np.array([SELECTION.evidence(counted[by]) for by in parts]).swapaxes(0, 1)
    behind = np.flatnonzero(pooled < pooled[best]).tolist()
    for group in behind:
        pair = [group, best]
        for part, lead in reversals(rate[:, pair], size[:, pair], ALPHA / len(behind)):
            yield {
                "by": None if part is None else parts[part],
                "group": grouping.labels[group],
                "against": grouping.labels[best],
                "pooled_difference": pooled[group] - pooled[best],
                "difference": lead,
            }
