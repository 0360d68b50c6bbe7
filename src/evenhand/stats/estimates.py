"""Every metric that a set of predictions allows: overall, per group and as gaps."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evenhand.errors import listing
from evenhand.stats.calibration import Reliability
from evenhand.stats.counts import Counts
from evenhand.stats.formulas import Gap, Impact, Rate, Signed, favorable_rate
from evenhand.stats.intervals import Interval
from evenhand.stats.metrics import Binned, Metric, Ranked, allowed
from evenhand.stats.predictions import Floats, Grouping, Predictions
from evenhand.stats.ranking import Ranking

NAN = float("nan")
Key = tuple[str | None, str | None, str]


@dataclass(frozen=True, slots=True)
class Estimate:
    """One figure. An overall one has no attribute; a gap has no group. NaN is undefined."""

    attribute: str | None
    group: str | None
    metric: str
    value: float
    low: float
    high: float
    #: The people that the figure is taken over.
    n: int
    #: The standard deviation over splits, for overall figures and contrasts.
    sd: float = NAN
    #: False for a group that gaps leave out.
    compared: bool = True
    #: True for a gap that lacks a group, whose rate is undefined.
    partial: bool = False
    note: str | None = None

    @property
    def key(self) -> Key:
        return self.attribute, self.group, self.metric


def estimate(
    predictions: Predictions,
    metrics: Iterable[Metric] | None = None,
    *,
    per_group: bool = True,
    ranking: Ranking | None = None,
) -> list[Estimate]:
    """Estimate ``metrics`` (by default all that the predictions allow), each with its interval.

    Without ``per_group``, the groups' own levels are left out; their contrasts are not.
    """
    metrics = allowed(predictions) if metrics is None else list(metrics)
    ranked = [metric for metric in metrics if isinstance(metric.formula, Ranked)]
    if ranked and ranking is None:
        assert predictions.score is not None
        ranking = Ranking.of(predictions.sample, predictions.score)
    found = list(_Attribute(predictions, None).levels(metrics, [ranking] if ranking else []))
    for index, grouping in enumerate(predictions.sample.groupings):
        attribute = _Attribute(predictions, grouping)
        if per_group:
            parts = ranking.by_group(ranking.sample.groupings[index]) if ranking else []
            found += attribute.levels(metrics, parts)
        found += attribute.contrasts(metrics)
    return found


def average(repeats: Sequence[list[Estimate]]) -> list[Estimate]:
    """The mean over repeats. They reuse the same rows, so the intervals do not shrink."""
    if len(repeats) == 1:
        return repeats[0]
    by_key: dict[Key, list[Estimate]] = {}
    for repeat in repeats:
        for found in repeat:
            by_key.setdefault(found.key, []).append(found)
    means = []
    for versions in by_key.values():
        defined = [e for e in versions if not np.isnan(e.value)] or versions
        value, low, high, n = np.mean([(e.value, e.low, e.high, e.n) for e in defined], axis=0)
        worst = max(defined, key=lambda e: e.partial)
        means.append(replace(worst, value=value, low=low, high=high, n=round(n)))
    return means


class _Attribute:
    """The figures of one grouping, or with None of everyone together."""

    def __init__(self, predictions: Predictions, grouping: Grouping | None) -> None:
        self.predictions, self.grouping = predictions, grouping
        self.name = grouping.name if grouping else None
        self.labels: Sequence[str | None] = grouping.labels if grouping else [None]
        self.codes = grouping.codes if grouping else None
        self.compared = grouping.compared if grouping else np.ones(1, bool)
        sample = predictions.sample
        self.counts = Counts.of(sample, predictions.decision, self.codes, len(self.labels))
        self.people = self.counts.people.sum(axis=1)

    @cached_property
    def bins(self) -> Reliability:
        score = self.predictions.score
        assert score is not None
        return Reliability.of(self.predictions.sample, score, self.codes, len(self.labels))

    def levels(self, metrics: list[Metric], rankings: Iterable[Ranking]) -> Iterator[Estimate]:
        ranked = _ranked_intervals(metrics, rankings)
        for metric in metrics:
            match metric.formula_for(self.predictions.sample.favorable):
                case Rate() as rate:
                    interval, people = rate.interval(self.counts), rate.people(self.counts)
                    yield from self._per_group(metric, interval, people, rate.empty)
                case Ranked(empty=empty):
                    yield from self._per_group(metric, ranked[metric.name], self.people, empty)
                case Binned(compute=compute):
                    yield from self._per_group(metric, compute(self.bins), self.people, "no rows")

    def contrasts(self, metrics: list[Metric]) -> Iterator[Estimate]:
        assert self.grouping is not None
        reference = self.grouping.reference
        for metric in metrics:
            match metric.formula:
                case Gap() as gap:
                    yield self._gap(metric, gap.interval(self.counts, self.compared), gap.rates)
                case Impact():
                    yield from self._impact(metric)
                case Signed(rate=rate) as signed if reference is not None:
                    interval = signed.interval(self.counts, reference)
                    why = f"{rate.empty} in this group or in the reference"
                    found = self._per_group(metric, interval, rate.people(self.counts), why)
                    yield from (e for e in found if e.group != self.labels[reference])

    def _impact(self, metric: Metric) -> Iterator[Estimate]:
        sample = self.predictions.sample
        rate = favorable_rate(bool(sample.favorable))
        present = self.compared & (self.people > 0)
        lowest = (NAN, NAN, NAN)
        if present.sum() >= 2:
            standard = Impact.standard(self.people, present, sample.people)
            each = Impact.interval(self.counts, rate, standard)
            why = "no rows, or no favorable decision in any group that can set the standard"
            yield from self._per_group(metric, each, self.people, why)
            searched = Impact.interval(self.counts, rate, standard, int(present.sum()))
            value, low, high = (float(part[present].min()) for part in searched)
            lowest = lowest if np.isnan(value) else (value, low, high)
        yield self._gap(metric, lowest, (rate,))

    def _per_group(
        self, metric: Metric, interval: Interval, people: Floats, empty: str
    ) -> Iterator[Estimate]:
        columns = (*interval, people.astype(np.int64), self.compared)
        for label, (value, low, high, n, compared) in zip(
            self.labels, zip(*(column.tolist() for column in columns), strict=True), strict=True
        ):
            note = None
            if value != value:
                low, high, note = NAN, NAN, f"undefined: {empty}"
            yield Estimate(
                self.name, label, metric.name, value, low, high, n, compared=compared, note=note
            )

    def _gap(
        self, metric: Metric, interval: tuple[float, float, float], rates: Sequence[Rate]
    ) -> Estimate:
        reasons = []
        for rate in rates:
            lacking = np.flatnonzero(self.compared & (rate.people(self.counts) == 0)).tolist()
            if lacking:
                reasons.append(f"{rate.empty} in {listing((self.labels[i] for i in lacking), 5)}")
        note = "; ".join(reasons)
        if np.isnan(interval[0]):
            few = self.compared.sum() < 2
            note = note or ("fewer than two groups" if few else "the rate is 0 in every group")
            note = f"undefined: {note}"
        elif note:
            note = f"taken over the other groups: {note}"
        n = int(sum(rate.people(self.counts)[self.compared].sum() for rate in rates))
        return Estimate(
            self.name, None, metric.name, *interval, n, partial=bool(reasons), note=note or None
        )


def _ranked_intervals(metrics: list[Metric], rankings: Iterable[Ranking]) -> dict[str, Interval]:
    """Visit each group once, so that only one group's ranking is in memory."""
    formulas = {m.name: m.formula for m in metrics if isinstance(m.formula, Ranked)}
    rows: dict[str, list[tuple[float, ...]]] = {name: [] for name in formulas}
    for ranking in rankings if formulas else ():
        for name, formula in formulas.items():
            smooth = formula.compute(ranking)
            rows[name].append((smooth.value, *ranking.bounds(smooth)) if smooth else (NAN,) * 3)
    return {name: Interval(*np.reshape(found, (-1, 3)).T) for name, found in rows.items()}
