"""Sheets of decisions as auditors get them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import row

COUNTED = "audit s.csv --decision hired --favorable yes -s race --count n --json"


def sheet(*lines, header="race,hired,n"):
    Path("s.csv").write_text("\n".join([header, *lines]))


@pytest.mark.parametrize("mark", ["yes", "x", "1"])
def test_one_mark_and_blanks_is_ambiguous_until_the_blanks_are_named(cli, mark):
    sheet(f"W,{mark},410", "W,,270", f"B,{mark},90", "B, ,580")
    line = COUNTED.replace("yes", mark)
    assert cli(line).refuses("blank", "--negative ''")
    found = row(cli(line, "--negative", "").report, "impact_ratio", "race").value
    assert found == pytest.approx((90 / 670) / (410 / 680))
    assert cli(line, "--exclude", "hired=").report.data["rows"] == 500


def test_the_favorable_decision_needs_no_second_naming(cli):
    sheet("W,yes,3", "W,offer,1", "B,rejected,4")
    report = cli(f"{COUNTED} --negative offer --negative rejected").report
    assert row(report, "selection_rate").value == 3 / 8
    assert cli(f"{COUNTED} --favorable offer").refuses("one value")


def test_rows_of_totals_and_names_are_no_groups(cli):
    sheet("W,yes,5", "B,no,6", "Total,yes,5", "Total,no,6")
    assert cli(f"{COUNTED} --regroup race=W").refuses("--exclude 'race=Total'")
    sheet("W,yes,5,A", "B,no,6,B", "W,yes,5,All jobs", "B,no,6,All jobs", header="race,hired,n,job")
    assert cli(COUNTED).refuses("--exclude 'job=All jobs'")
    sheet(*(f"W,yes,1,Person {i}" for i in range(30)), header="race,hired,n,name")
    assert cli(f"{COUNTED} --by name").refuses("individuals")


def test_opposite_gaps_in_two_jobs_do_not_cancel(cli):
    hired = {"W,A": 400, "B,A": 200, "W,B": 100, "B,B": 300}
    lines = [f"{k},{a},{n}" for k, v in hired.items() for a, n in (("yes", v), ("no", 500 - v))]
    sheet(*lines, header="race,job,hired,n")
    (finding,) = cli(f"{COUNTED} --by job --check fairness").report.findings
    assert (finding.topic, "2 of the 2" in finding.detail) == ("gap_within", True)


def test_the_summary_of_bare_scores_has_their_rates_or_says_why_not(cli):
    line = "audit s.csv --score points --favorable high -s race"
    table = pd.DataFrame({"race": list("WWWBWBBB"), "points": np.arange(8, 0, -1)})
    table.to_csv("s.csv")
    assert "0.333" in cli(line).out
    table.assign(points=table.points.clip(upper=3)).to_csv("s.csv")
    assert "share the best score" in cli(line).out
