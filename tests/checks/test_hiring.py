import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evenhand as eh
from evenhand.stats.significance import fisher_exact


def hiring(cells, **options):
    """Each cell is (job, group, hired, applicants)."""
    lines = [
        (job, group, answer, count)
        for job, group, hired, people in cells
        for answer, count in (("yes", hired), ("no", people - hired))
    ]
    table = pd.DataFrame(lines, columns=["job", "g", "hired", "n"])
    return eh.audit(
        table, decision="hired", favorable="yes", sensitive="g", count="n", **options
    ).tables


def test_the_table_of_a_worked_example():
    cells = [("x", "a", 48, 80), ("x", "b", 12, 40), ("x", "c", 1, 1), ("x", None, 3, 9)]
    tables = hiring(cells, min_group="2%")
    a, b, c = (line for _, line in tables["hiring"].iterrows())
    assert (a.people, a.selected, a.rate, a.impact_ratio, a.shortfall) == (80, 48, 0.6, 1, 0)
    # Four fifths of 60% is 48%, which takes 20 of 40.
    assert (b.impact_ratio, b.under_four_fifths, b.shortfall, b.significant) == (0.5, True, 8, True)
    assert b.p_value == pytest.approx(stats.fisher_exact([[12, 28], [48, 32]]).pvalue)
    assert (c.rate, c.left_out, pd.isna(c.impact_ratio)) == (1, True, True)
    assert tables["hiring_unknown"].people.tolist() == [9]
    assert hiring(cells)["hiring"].impact_ratio.tolist() == [0.6, 0.3, 1]


def test_exactly_four_fifths_is_not_under_it():
    assert not hiring([("x", "a", 7, 10), ("x", "b", 14, 25)])["hiring"].under_four_fifths.any()


@pytest.mark.parametrize(("favorable", "rates"), [("high", [0.75, 0]), ("low", [0, 1])])
def test_scores_are_rated_against_the_median(favorable, rates):
    score, groups = [90, 80, 70, 60, 50, 40, 30], list("aaaabbb")
    report = eh.audit_predictions(score=score, sensitive=groups, favorable=favorable)
    assert report.tables["hiring"].query("basis == 'score'").rate.tolist() == rates


def test_simpsons_paradox_is_pointed_out():
    """Three departments of the Berkeley admissions data (Bickel et al. 1975)."""
    cells = [("A", "m", 512, 825), ("A", "f", 89, 108), ("B", "m", 353, 560), ("B", "f", 17, 25)]
    tables = hiring([*cells, ("F", "m", 22, 373), ("F", "f", 24, 341)], by="job")
    assert tables["hiring"].query("by == 'A'").rate.tolist() == [89 / 108, 512 / 825]
    found = tables["hiring_reversals"]
    assert found.by.fillna("all").tolist() == ["all", "A"]
    assert (found.group == "f").all() and (found.pooled_difference < 0).all()
    same_way = [("A", "m", 60, 100), ("A", "f", 40, 100), ("B", "m", 5, 20), ("B", "f", 6, 20)]
    assert "hiring_reversals" not in hiring(same_way, by="job")


@pytest.mark.parametrize("seed", range(12))
def test_fishers_test_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(1, 10 ** (1 + seed % 5), 2)
    hits = rng.binomial(rows, [0.3, 0.31 + seed % 2 / 5])
    expected = stats.fisher_exact(np.c_[hits, rows - hits]).pvalue
    assert fisher_exact(hits / rows, rows * 1.0) == pytest.approx(expected, rel=1e-6, abs=1e-100)
