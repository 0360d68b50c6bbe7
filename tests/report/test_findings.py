import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import applicants, row
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from typer.main import get_command
from typer.testing import CliRunner

import evenhand as eh
from evenhand.cli.commands import app
from evenhand.report.commands import repeat
from evenhand.report.facts import Facts

QUICK = {"target": "repaid", "favorable": "yes", "sensitive": "sex", "folds": 2, "jobs": 1}


def topics(report):
    return [finding.topic for finding in report.findings]


def about(report, topic):
    return next(finding for finding in report.findings if finding.topic == topic)


def equal_groups(seed, sizes, rows, handicap=0.0):
    rng = np.random.default_rng(seed)
    groups = {f"g{i}": rng.integers(0, size, rows) for i, size in enumerate(sizes)}
    y = rng.random(rows) < 0.4
    chance = np.where(y, 0.8, 0.2) * (1 - handicap * (groups["g0"] == 0))
    return eh.audit_predictions(
        y_true=y, decision=rng.random(rows) < chance, sensitive=groups, checks="fairness"
    )


def counted(*cells, **options):
    """Each cell is a group, how many were selected, and how many not."""
    return eh.audit_predictions(
        decision=[1, 0] * len(cells),
        sensitive=[cell[0] for cell in cells for _ in "10"],
        count=[n for cell in cells for n in cell[1:]],
        **options,
    )


@pytest.mark.parametrize(("sizes", "rows"), [((40,), 4000), ((2, 3), 400)])
def test_equal_groups_rarely_give_a_finding(sizes, rows):
    alarms = sum(bool(equal_groups(seed, sizes, rows).findings) for seed in range(80))
    assert alarms <= 4


def test_a_real_gap_among_forty_groups_is_found():
    for seed in range(5):
        finding = about(equal_groups(seed, (40,), 12_000, handicap=0.6), "selection_gap")
        assert finding.title.startswith("“0” is selected less often")


def test_a_tiny_gap_is_no_finding_however_certain():
    report = counted(("a", 500_000, 500_000), ("b", 490_000, 510_000))
    assert row(report, "demographic_parity_difference", "group").low > 0
    assert report.findings == []
    assert "No findings" in str(report)


def test_a_small_gap_between_rare_outcomes_is_a_finding():
    assert topics(counted(("a", 4000, 96_000), ("b", 2000, 98_000))) == ["selection_gap"]


@pytest.mark.parametrize(
    ("favorable", "title", "figures"),
    [
        (1, "“b” gets the good decision less often than “a”.", "30.0% against 60.0%"),
        (0, "“a” gets the bad decision more often than “b”.", "60.0% against 30.0%"),
        (None, "“b” is selected less often than “a”.", "30.0% against 60.0%"),
    ],
)
def test_the_harm_is_named_from_the_persons_side(favorable, title, figures):
    (finding,) = counted(("a", 600, 400), ("b", 300, 700), favorable=favorable, positive=1).findings
    assert finding.title == title
    assert figures in finding.detail
    # Newcombe's lower bound for this table, worked by hand.
    assert "at least 25.8 points" in finding.certainty


def test_bare_scores_are_compared_at_their_median():
    score = np.r_[np.arange(200), np.arange(200) + 120]
    report = eh.audit_predictions(
        score=score, sensitive=["a"] * 200 + ["b"] * 200, favorable="high"
    )
    assert report.findings[0].title == "“a” scores well less often than “b”."
    assert "20.0% against 80.0%" in report._repr_html_()


def test_a_leak_comes_first_and_its_command_drops_it():
    frame = applicants(600).assign(paid_back=lambda f: f.repaid == "yes")
    first = eh.audit(frame, "logistic", checks="fairness", **QUICK).findings[0]
    assert first.topic == "leak"
    assert "--drop paid_back" in first.command


def test_miscalibration_names_the_recipe_that_repairs_it():
    frame, options = applicants(), QUICK | {"checks": "calibration"}
    finding = about(eh.audit(frame, "logistic(C=0.002)", **options), "calibration")
    words = shlex.split(finding.command)
    recipe = words[words.index("--model") + 1]
    assert recipe in finding.detail
    assert "calibration" not in topics(eh.audit(frame, recipe, **options))


def test_a_model_that_raises_on_missing_values_is_a_finding():
    numbers = make_column_transformer(("passthrough", ["income", "debt"]))
    model = make_pipeline(numbers, LogisticRegression())
    options = {"checks": "robustness", "error_kinds": ["missing", "noise"], "error_rates": [0.2]}
    report = eh.audit(applicants(400), model, **QUICK, **options)
    assert "missing values" in about(report, "raises").title
    assert "--model mymodule:Pipeline" in about(report, "raises").command
    assert "mymodule.py" in str(report)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("audit", {"selection_gap", "proxies", "robustness"}),
        ("compare", {"choice", "price"}),
        ("fit", {"delivered", "price", "gains_and_losses", "population"}),
        ("refusal", {"refusal", "within_reach"}),
        ("scale", {"slowest"}),
        ("eight", {"accuracy", "threshold"}),
        ("hiring", {"selection_gap", "reversal"}),
    ],
)
def test_each_kind_has_its_findings(reports, name, expected):
    assert expected <= set(topics(reports(name)))


def test_a_comparison_names_the_most_accurate_recipe_that_passes(reports):
    report = reports("compare")
    passing = {v["recipe"] for v in report.verdicts if v["verdict"] == "pass"}
    best = max(passing, key=lambda recipe: row(report, "accuracy", recipe=recipe).value)
    assert report.findings[0].title.startswith(f"{best} is the most accurate recipe that passes")
    assert report.with_rules("accuracy>=0.99").findings[0].title == "No recipe passes the rules."


def test_a_comparison_shows_leveling_down_side_effects_and_failures(reports):
    report = reports("compare")
    changes = report.tables["differences"].copy()
    for metric, where, value in (
        ("favorable_rate", changes.group == "Female", 0.0),
        ("favorable_rate", changes.group == "Male", -0.2),
        ("demographic_parity_difference", changes.attribute == "region", 0.1),
    ):
        figures = [value, value - 0.02, value + 0.02]
        changes.loc[where & (changes.metric == metric), ["value", "low", "high"]] = figures
    failures = pd.DataFrame([{"recipe": "zafar", "reason": "It did not converge."}])
    changed = replace(report, tables=report.tables | {"differences": changes, "failures": failures})
    assert "“Male” fall by 20.0 points" in about(changed, "leveling_down").detail
    assert "by region, which was not protected" in about(changed, "side_effect").title
    assert about(changed, "failures").title == "zafar failed."


def test_every_finding_is_complete_and_its_command_parses(reports, sample):
    findings = reports(sample).findings
    assert 1 <= len(findings) <= 5
    assert [f["title"] for f in reports(sample).to_dict()["findings"]] == [
        f.title for f in findings
    ]
    for finding in findings:
        assert all(
            text.endswith(".") for text in (finding.title, finding.detail, finding.certainty)
        )
        program, verb, *arguments = shlex.split(finding.command)
        assert program == "evenhand"
        get_command(app).commands[verb].make_context(verb, arguments)


def run(command, out):
    result = CliRunner().invoke(app, [*shlex.split(command)[1:], "--out", str(out), "--jobs", "1"])
    assert result.exit_code in (0, 1, 3), result.output
    return eh.load_report(out)


@pytest.fixture
def without_pages(monkeypatch):
    monkeypatch.setattr("evenhand.report.page.page", lambda facts: "")


@pytest.mark.usefixtures("without_pages")
@pytest.mark.parametrize("name", ["audit", "compare", "fit", "hiring"])
def test_the_repeat_command_gives_the_same_estimates(reports, name, tmp_path):
    again = run(repeat(Facts(reports(name))), tmp_path / "run")
    pd.testing.assert_frame_equal(again.estimates, reports(name).estimates)


@pytest.mark.usefixtures("without_pages")
def test_next_commands_run(reports, tmp_path):
    findings = [*reports("hiring").findings, about(reports("audit"), "proxies")]
    for index, finding in enumerate(findings):
        assert run(finding.command, tmp_path / str(index)).kind == "audit"
