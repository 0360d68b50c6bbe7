"""Findings about one model, or one set of predictions."""

import math

from evenhand.data.cell_errors import KINDS
from evenhand.models.learners import MODELS
from evenhand.report.commands import again, command
from evenhand.report.facts import Facts
from evenhand.report.findings import gaps
from evenhand.report.findings.finding import LARGE_CHANGE, Finding, Found
from evenhand.report.wording import (
    ERRORS,
    count,
    decimal,
    joined,
    percent,
    points,
    quoted,
    span,
)

#: A feature set whose ROC AUC for a group is surely above this gives the group away.
REVEALING = 0.75


def find(facts: Facts) -> Found:
    yield from gaps.find(facts, facts.attributes)
    for each in (leak, accuracy, _calibration, _proxies, _raising, _fragility, _precision):
        yield from each(facts)


def leak(facts: Facts) -> Found:
    if rows := facts.table("leaks"):
        worst, names = max(rows, key=lambda row: row["value"]), [row["feature"] for row in rows]
        dropped = [*facts.settings["options"].get("drop", ()), *names]
        is_fitted = facts.settings["source"] == "fitted"
        finding = Finding(
            "leak",
            f"{joined(map(quoted, names))} may leak the outcome.",
            f"{quoted(worst['feature'])} alone predicts it with ROC AUC {decimal(worst['value'])}. "
            "If it isn't known before the decision, every figure here is too good.",
            f"95% interval: {span(worst, decimal)}.",
            (command if is_fitted else again)(facts, facts.kind, drop=dropped),
        )
        yield 100, finding


def accuracy(facts: Facts) -> Found:
    found, commoner = facts.get("accuracy"), facts.data["majority_accuracy"]
    if not found or commoner is None or found["low"] > commoner:
        return
    how = "worse" if found["high"] < commoner else "not clearly better"
    is_trained = facts.settings["source"] == "trained"
    finding = Finding(
        "accuracy",
        f"Accuracy is {how} than always giving the commoner answer.",
        f"It is {percent(found['value'])} against {percent(commoner)}, on "
        f"{count(found['n'])} rows.",
        f"95% interval: {span(found, percent)}.",
        command(facts, "compare", model=["logistic", "forest", "boosting"], method="none")
        if is_trained
        else again(facts, "audit", require="balanced_accuracy>=0.6"),
    )
    yield 90, finding


def _calibration(facts: Facts) -> Found:
    error = facts.get("ece")
    if not error or error["value"] is None or error["low"] < LARGE_CHANGE:
        return
    detail = f"They are off by {points(error['value'])} on average."
    step = again(facts, require="ece<=0.02")
    if helpful := [row for row in facts.table("recalibration") if (row["low"] or 0) > 0]:
        best = max(helpful, key=lambda row: row["gain"])
        detail += f" With {best['method']} recalibration that falls to {points(best['ece'])}"
        recipe = _recalibrated(facts, best["method"])
        detail += f": use the recipe {recipe}." if recipe else "."
        step = again(facts, model=recipe) if recipe else step
    certainty = f"The error is at least {points(error['low'])}, with 95% confidence."
    title = "The scores can't be read as probabilities."
    yield 50 + 20 * error["low"], Finding("calibration", title, detail, certainty, step)


def _recalibrated(facts: Facts, method: str) -> str | None:
    """The recipe with its model recalibrated, where that is a built-in model's option."""
    described = facts.first("recipes")
    name, _, parameters = (described.get("model") or "").partition("(")
    if facts.settings["source"] != "trained" or name not in MODELS or "calibrate" in parameters:
        return None
    model = f"{name}(calibrate={method}{', ' + parameters if parameters else ')'}"
    return "+".join(filter(None, (model, described["method"])))


def _proxies(facts: Facts) -> Found:
    if rows := [row for row in facts.table("proxies") if row["low"] >= REVEALING]:
        worst = max(rows, key=lambda row: row["low"])
        attribute = worst["attribute"]
        driver = facts.first("gap_importance", attribute=attribute)
        detail = f"They tell {quoted(worst['group'])} apart with ROC AUC {decimal(worst['value'])}"
        step = again(facts, require=f"demographic_parity_difference[{attribute}]<=0.05")
        if driver and driver["low"] > 0 and driver["feature"] not in facts.columns:
            detail += f"; {quoted(driver['feature'])} adds most to the gap"
            if facts.settings["source"] == "trained":
                dropped = [*facts.settings["options"].get("drop", ()), driver["feature"]]
                step = again(facts, drop=dropped)
        title = f"Other features reveal {attribute}, so hiding it is no protection."
        certainty = f"95% interval: {span(worst, decimal)}."
        yield 45, Finding("proxies", title, f"{detail}.", certainty, step)


def _raising(facts: Facts) -> Found:
    if rows := facts.table("robustness_failures"):
        kinds = list(dict.fromkeys(row["kind"] for row in rows))
        errors = joined(dict.fromkeys(row["error"] for row in rows))
        finding = Finding(
            "raises",
            f"The model stops with an error on {joined(ERRORS[kind] for kind in kinds)}.",
            f"It raised {errors} with {rows[0]['rate']:.0%} of the cells changed, and gave no "
            "decisions for that batch.",
            "This was observed, not estimated.",
            _stress(facts, kinds[0]),
        )
        yield 58, finding


def _fragility(facts: Facts) -> Found:
    rows = facts.table("robustness", metric="accuracy")
    alone = [row for row in rows if row["kind"] in KINDS]
    worst = min(alone or rows, key=lambda row: row["change"], default=None)
    if worst is None:
        return
    clean = worst["value"] - worst["change"]
    if worst["change"] <= -LARGE_CHANGE and worst["high"] < clean:
        finding = Finding(
            "robustness",
            f"Of the errors tried in the data, {ERRORS[worst['kind']]} hurt most.",
            f"In {worst['rate']:.0%} of cells, they take accuracy from {percent(clean)} to "
            f"{percent(worst['value'])}.",
            f"95% interval: {span(worst, percent)}.",
            _stress(facts, worst["kind"]),
        )
        yield 42 - 50 * worst["change"], finding


def _stress(facts: Facts, kind: str) -> str:
    return again(
        facts,
        checks="robustness",
        error_kinds=kind if kind in KINDS else None,
        error_generator=facts.settings["error_generator"],
    )


def _precision(facts: Facts) -> Found:
    row = facts.first("threshold")
    if not row or row["reachable"] or row["highest_target"] is None:
        return
    within = max(math.floor(100 * row["highest_target"]) / 100, 0.01)
    is_seen = row["observed_threshold"] is not None
    finding = Finding(
        "threshold",
        f"No threshold is sure to reach {100 * row['target_precision']:g}% precision.",
        f"The most that these rows support is {percent(row['highest_target'])}.",
        "Some thresholds reach it here, but on too few rows for 95% confidence."
        if is_seen
        else f"Even on these rows, the best is {percent(row['best_precision'])}.",
        again(facts, checks="threshold", target_precision=within),
    )
    yield 30, finding
