"""Each kind of interval, against a simulated truth.

Where every group expects ten hits and ten misses, coverage must be at least 93%, and for a rate or
a two-group difference at most 98%. Elsewhere its mean over a grid of rates must be at least 93%.
"""

import numpy as np
import pytest
from builders import figures, grouping_of
from scipy.special import expit
from scipy.stats import norm

from evenhand.stats.counts import Counts
from evenhand.stats.formulas import SELECTION, Impact
from evenhand.stats.intervals import difference, guarded, ratio, spread, wilson
from evenhand.stats.metrics import METRICS
from evenhand.stats.paired import paired_differences
from evenhand.stats.predictions import Predictions, Sample

GRID = [0.005, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def coverage(bounds, truth):
    low, high = bounds
    return np.mean((low <= truth + 1e-12) & (truth - 1e-12 <= high))


def seen(rng, rate, rows, runs=20_000):
    return rng.binomial(rows, rate, runs) / rows, np.full(runs, float(rows))


def counts_of(cells):
    cells = np.asarray(cells, float)
    return Counts(cells, cells, cells)


@pytest.mark.parametrize(("rate", "rows"), [(0.5, 20), (0.2, 50), (0.01, 1000), (0.3, 5000)])
def test_a_rate_and_a_two_group_difference(rng, rate, rows):
    assert 0.93 <= coverage(wilson(*seen(rng, rate, rows))[1:], rate) <= 0.98
    for other in (rate, 0.4):
        a, b = guarded(*seen(rng, rate, rows)), guarded(*seen(rng, other, 3 * rows))
        assert 0.93 <= coverage(difference(a, b)[1:], rate - other) <= 0.98
        assert coverage(ratio(a, b)[1:], rate / other) >= 0.93


@pytest.mark.parametrize("rows", [3, 10, 30, 100])
def test_small_groups_and_rates_near_zero(rng, rows):
    pairs = [(rate, guarded(*seen(rng, rate, rows, 2000))) for rate in GRID]
    other = guarded(*seen(rng, 0.3, 500, 2000))
    assert np.mean([coverage(wilson(a.value, rows)[1:], rate) for rate, a in pairs]) >= 0.93
    assert min(coverage(difference(a, other)[1:], rate - 0.3) for rate, a in pairs) >= 0.93
    assert np.mean([coverage(ratio(a, other)[1:], rate / 0.3) for rate, a in pairs]) >= 0.93


GROUPS = {
    "two equal": ([0.3, 0.3], [200, 400]),
    "two apart": ([0.3, 0.5], [200, 400]),
    "ten equal": ([0.3] * 10, [100] * 10),
    "ten equal, some tiny": ([0.1] * 10, [5, 5, 10, 20, 50, 100, 200, 400, 800, 1600]),
    "ten spread": (np.linspace(0.2, 0.6, 10), [100] * 10),
    "one of ten apart": ([0.5] * 9 + [0.3], [300] * 10),
}


@pytest.mark.parametrize("name", GROUPS)
def test_gaps_and_impact_ratios(rng, name):
    rates, rows = map(np.array, GROUPS[name])
    hits = rng.binomial(rows, rates, (1000, len(rows)))
    for as_ratio, truth in ((False, np.ptp(rates)), (True, rates.min() / rates.max())):
        bounds = [spread(each / rows, rows * 1.0, as_ratio=as_ratio) for each in hits]
        assert coverage(np.transpose(bounds), truth) >= 0.93
        if len(rates) == 2:
            assert coverage(np.transpose(bounds), truth) <= 0.98
    everyone, truths = np.ones(len(rows), bool), rates / rates.max()
    tables = [counts_of(np.c_[rows - each, each, 0 * each, 0 * each]) for each in hits[:600]]
    last = [Impact.interval(counts, SELECTION, everyone).at(-1)[1:] for counts in tables]
    assert coverage(np.transpose(last), truths[-1]) >= 0.93
    lowest = [
        np.min(Impact.interval(c, SELECTION, everyone, len(rows))[1:], axis=1) for c in tables
    ]
    assert coverage(np.transpose(lowest), truths.min()) >= 0.93


@pytest.mark.parametrize("groups", [2, 10])
def test_equalized_odds_reaches_zero_for_equal_groups(rng, groups):
    gap, everyone = METRICS["equalized_odds_difference"].formula, np.ones(groups, bool)
    draws = rng.multinomial(300, [0.5, 0.1, 0.15, 0.25], (1000, groups))
    assert np.mean([gap.interval(counts_of(cells), everyone)[1] == 0 for cells in draws]) >= 0.93


@pytest.mark.parametrize("name", ["f1", "balanced_accuracy"])
@pytest.mark.parametrize("rows", [100, 2000])
def test_metrics_built_from_rates(rng, name, rows):
    shares, formula = np.array([0.5, 0.1, 0.15, 0.25]), METRICS[name].formula
    interval = formula.interval(counts_of(rng.multinomial(rows, shares, 10_000)))
    assert 0.93 <= coverage(interval[1:], formula.value(shares)) <= 0.98


def scored(rng, rows, shift, overconfidence=1.0):
    """Classes that are normal and ``shift`` apart; the scores are calibrated unless stretched."""
    y = rng.random(rows) < 0.3
    log_odds = shift * rng.normal(shift * y) - shift**2 / 2 + np.log(0.3 / 0.7)
    return Predictions(Sample(rows, y), score=expit(overconfidence * log_odds))


@pytest.mark.parametrize(
    ("rows", "shift", "overconfidence"), [(40, 1, 1), (150, 2.5, 1), (1000, 1.5, 1), (1000, 1, 2)]
)
def test_score_metrics(rng, rows, shift, overconfidence):
    truth = {k[2]: e.value for k, e in figures(scored(rng, 10**6, shift, overconfidence)).items()}
    assert truth["roc_auc"] == pytest.approx(norm.cdf(shift / np.sqrt(2)), abs=0.002)
    if overconfidence == 1:
        truth |= {"ece": 0, "mce": 0}
    runs = [figures(scored(rng, rows, shift, overconfidence)) for _ in range(700)]
    for name in ("roc_auc", "average_precision", "brier", "ece", "mce"):
        bounds = [(run[None, None, name].low, run[None, None, name].high) for run in runs]
        assert coverage(np.transpose(bounds), truth[name]) >= 0.93, name
    if overconfidence > 1:
        assert np.mean([run[None, None, "ece"].low > 0 for run in runs]) > 0.8


def test_weights_that_depend_on_the_outcome(rng):
    # Hits are sampled at a fifth of their true share of 0.5, and weighted back up.
    runs, hit = 3000, rng.random(3000 * 300) < 1 / 6
    sample = Sample(len(hit), weight=np.where(hit, 5.0, 1.0))
    counts = Counts.of(sample, hit, np.arange(len(hit)) % runs, runs)
    assert 0.93 <= coverage(SELECTION.interval(counts)[1:], 0.5) <= 0.98


@pytest.mark.parametrize("persons", [25, 200])
def test_several_alike_rows_per_person(rng, persons):
    runs = 3000
    person = np.repeat(np.arange(runs * persons), rng.integers(1, 9, runs * persons))
    hit = rng.random(len(person)) < rng.beta(0.8, 1.2, runs * persons)[person]
    counts = Counts.of(Sample(len(hit), person=person), hit, person % runs, runs)
    assert 0.93 <= coverage(SELECTION.interval(counts)[1:], 0.4) <= 0.98


@pytest.mark.parametrize("rows_each", [1, 4])
def test_paired_differences(rng, rows_each):
    def pair(persons):
        group, signal = rng.integers(0, 2, persons), rng.normal(size=persons)
        y = rng.random(persons) < expit(2 * signal)
        person = np.repeat(np.arange(persons), rows_each)
        sample = Sample(persons, y, (grouping_of(group),)).take(person)
        if rows_each > 1:
            sample = Sample(sample.size, sample.y, sample.groupings, person=person)
        scores = (expit(signal + rng.normal(0, 0.5, persons) + k * group)[person] for k in (0.6, 1))
        return [Predictions(sample, score >= 0.5, score) for score in scores]

    new, old = map(figures, pair(200_000))
    runs = [{e.key: e for e in paired_differences(*pair(400), seed)} for seed in range(300)]
    keys = [(None, None, "accuracy"), (None, None, "roc_auc"), ("g", "1", "selection_rate")]
    for key in [*keys, ("g", None, "demographic_parity_difference")]:
        bounds = np.transpose([(run[key].low, run[key].high) for run in runs])
        # Two simulation standard errors of slack: there are only 300 runs.
        assert coverage(bounds, new[key].value - old[key].value) == pytest.approx(0.95, abs=0.03)
