"""Findings of a fit: what was delivered and at whose expense, or what would help."""

import re

from evenhand.data.bundled import BUNDLED
from evenhand.data.options import IN_MEMORY
from evenhand.report.commands import again, line, repeat
from evenhand.report.facts import Facts
from evenhand.report.findings import audit, gaps
from evenhand.report.findings.compare import NOTIONS
from evenhand.report.findings.finding import Finding, Found, is_clear
from evenhand.report.wording import (
    Row,
    change,
    count,
    decimal,
    joined,
    percent,
    points,
    quoted,
    sentence,
    signed,
    span,
)
from evenhand.stats.rules import USEFUL


def find(facts: Facts) -> Found:
    yield from audit.leak(facts)
    if not facts.settings["delivered"]:
        yield from _refusal(facts)
        return
    for each in (_delivery, audit.accuracy, _price, _shifts, _side_effect):
        yield from each(facts)
    ruled = {verdict["attribute"] for verdict in facts.table("certification")}
    free = [column for column in facts.columns if column not in ruled]
    yield from ((weight - 20, finding) for weight, finding in gaps.find(facts, free))


def _delivery(facts: Facts) -> Found:
    saved, found = facts.settings["save"], facts.get("accuracy")
    is_certified, file = bool(facts.table("certification")), saved or "model.skops"
    rows = facts.settings["data"]
    rows = "new.csv" if rows in (*BUNDLED, IN_MEMORY) else rows
    sheet = facts.settings["options"].get("sheet")
    standing = "is fitted, with no certificate"
    if is_certified:
        is_same = _rules(facts) == facts.settings["require"]
        standing = "meets the rules" if is_same else f"is certified for {joined(_rules(facts))}"
    finding = Finding(
        "delivered",
        f"{facts.recipe} {standing}"
        + (f", and is saved as {saved}." if saved else ", but was not saved to a file."),
        f"On {count(found['n'])} held-out rows its accuracy is {percent(found['value'])}; always "
        f"giving the commoner answer has {percent(facts.data['majority_accuracy'])}.",
        f"95% interval: {span(found, percent)}.",
        line("predict", saved, rows, sheet=sheet, out="decisions.csv")
        if saved
        else repeat(facts, save=file),
    )
    yield 95, finding
    if is_certified:
        finding = Finding(
            "population",
            "The promise covers only people like these.",
            f"It rests on {count(facts.settings['certifying_rows'])} rows. If the population "
            "shifts, check the model again on later data.",
            "For the same population, it holds with 95% confidence.",
            line("audit", "later.csv", fitted=file),
        )
        yield 60, finding


def _rules(facts: Facts) -> list[str]:
    """Those that the fit was asked to meet."""
    asked = (row["rule"] for row in facts.table("certification"))
    return [rule for rule in dict.fromkeys(asked) if rule != USEFUL]


def _compare(facts: Facts) -> str:
    rules = _rules(facts)
    if facts.settings["source"] == "fitted":
        return again(facts, "audit", require=rules)
    return again(facts, "compare", require=rules)


def _price(facts: Facts) -> Found:
    if row := facts.difference(facts.recipe, "accuracy"):
        own = facts.get("accuracy")["value"]
        title = {
            "worse": f"It gives up {points(row['value'])} of accuracy.",
            "better": f"It gains {points(row['value'])} of accuracy.",
        }.get(row["verdict"], "It gives up no accuracy that these rows can show.")
        detail = (
            f"It has {percent(own)}; plain {row['baseline']} has {percent(own - row['value'])}."
        )
        certainty = f"95% interval of the change: {span(row, change)} points."
        yield 80, Finding("price", title, detail, certainty, _compare(facts))


def _shifts(facts: Facts) -> Found:
    attribute = facts.protected
    rows = facts.differences(facts.recipe, facts.received, attribute) if attribute else []
    clear = sorted((r for r in rows if is_clear(r, len(rows), 0.01)), key=lambda r: -r["value"])
    ends = [row for row in clear[:1] if row["value"] > 0]
    ends += [row for row in clear[-1:] if row["value"] < 0]
    if not ends:
        return
    what = "selections" if facts.favorable is None else "good decisions"
    verbs = [f"{quoted(r['group'])} gets {'more' if r['value'] > 0 else 'fewer'}" for r in ends]
    verbs[0] += f" {what}"
    if not any(row["low"] > 0 for row in rows):
        verbs.append("no group clearly gets more")

    def moved(row: Row) -> str:
        after = facts.get(facts.received, attribute, row["group"])["value"]
        return (
            f"{quoted(row['group'])} goes from {percent(after - row['value'])} to {percent(after)}"
        )

    finding = Finding(
        "gains_and_losses",
        f"{', and '.join(verbs)}.",
        f"By {attribute}, {', and '.join(map(moved, ends))}.",
        f"95% interval: {' and '.join(span(row, change) for row in ends)} points.",
        _compare(facts),
    )
    yield 70, finding


def _side_effect(facts: Facts) -> Found:
    rows = [facts.difference(facts.recipe, m, column) for m in NOTIONS for column in facts.columns]
    if worse := [row for row in rows if is_clear(row, len(rows)) and row["value"] > 0]:
        row = max(worse, key=lambda row: row["low"])
        metric, attribute = row["metric"], row["attribute"]
        after = facts.get(metric, attribute)["value"]
        finding = Finding(
            "side_effect",
            f"It widens the {NOTIONS[metric]} by {attribute}.",
            f"That goes from {decimal(after - row['value'])} to {decimal(after)}.",
            f"95% interval of the change: {span(row, signed)}.",
            _compare(facts),
        )
        yield 65, finding


def _refusal(facts: Facts) -> Found:
    for verdict in (v for v in facts.table("certification") if v["verdict"] != "pass"):
        rule, attribute = verdict["rule"], verdict["attribute"]
        advice, is_failed = (
            facts.first("advice", rule=rule, attribute=attribute),
            verdict["verdict"] == "fail",
        )
        scope = f" by {attribute}" if attribute and "[" not in rule else ""
        title = f"No model is delivered: {rule}{scope} {'fails' if is_failed else 'is unproven'}."
        if rule == USEFUL:
            title = "No model is delivered: it would be of no use."
            detail = sentence(verdict["reason"])
            yield 96, Finding("refusal", title, detail, "This was observed.", _compare(facts))
            continue
        detail = f"The held-out rows give {decimal(verdict['value'])}."
        interval = span(verdict, decimal)
        certainty = f"95% interval: {interval}." if interval else sentence(verdict["reason"] or "")
        step = _compare(facts)
        if advice["more_rows"]:
            detail += f" About {count(advice['more_rows'])} more rows would likely settle it"
            if advice["more_group_rows"]:
                detail += f", {count(advice['more_group_rows'])} of them "
                detail += f"in {quoted(advice['short_group'])}"
            detail += "."
        yield 90 + is_failed, Finding("refusal", title, detail, certainty, step)
        if (bound := advice["within_reach"]) is not None and 0 < bound < 1:
            looser = re.sub(r"([<>]=)[^=]*$", rf"\g<1>{bound:g}", rule)
            rules = [looser if each == rule else each for each in _rules(facts)]
            finding = Finding(
                "within_reach",
                f"A bound of {bound:g}{scope} is within reach.",
                f"This model would have passed {looser}.",
                "That bound was chosen after seeing these rows, so check it on new ones.",
                repeat(facts, require=rules),
            )
            yield 80, finding
