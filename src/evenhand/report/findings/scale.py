"""Findings of a scaling study: the slowest method, and the one whose time grows fastest."""

from evenhand.report.commands import command, nameable
from evenhand.report.facts import Facts
from evenhand.report.findings.compare import failures
from evenhand.report.findings.finding import Finding, Found
from evenhand.report.wording import count, seconds, span


def find(facts: Facts) -> Found:
    for each in (_slowest, _growth, failures):
        yield from each(facts)


def _slowest(facts: Facts) -> Found:
    size = max((row["rows"], row["attributes"]) for row in facts.table("scaling"))
    rows = facts.table("scaling", rows=size[0], attributes=size[1])
    fastest, *_, slowest = sorted(rows, key=lambda row: row["seconds"]) * (1 + (len(rows) < 2))
    detail = (
        f"On {count(size[0])} rows and {size[1]} attributes it takes {seconds(slowest['seconds'])}"
    )
    if fastest is not slowest:
        detail += f"; {fastest['method']}, the fastest, takes {seconds(fastest['seconds'])}"
    is_repeated = slowest["low"] < slowest["high"]
    finding = Finding(
        "slowest",
        f"{slowest['method']} is the {'slowest' if len(rows) > 1 else 'only'} method timed.",
        f"{detail}.",
        f"Its timings ran from {seconds(slowest['low'])} to {seconds(slowest['high'])}."
        if is_repeated
        else "That is a single timing on this machine.",
        _try(facts, slowest["method"]),
    )
    yield 90, finding


def _growth(facts: Facts) -> Found:
    for weight, axis in ((85, "rows"), (80, "attributes")):
        rows = [row for row in facts.table("growth", axis=axis) if (row["low"] or 0) > 0]
        if not rows:
            continue
        row = max(rows, key=lambda row: row["exponent"])
        finding = Finding(
            "growth",
            f"With more {axis}, {row['method']} has the steepest clear growth.",
            f"Twice the {axis} take it {2 ** row['exponent']:.1f} times as long (exponent "
            f"{row['exponent']:.2f}).",
            f"95% interval of the exponent: {span(row | {'value': 0}, '{:.2f}'.format)}.",
            _try(facts, row["method"]),
        )
        yield weight, finding


def _try(facts: Facts, method: str) -> str:
    rules = facts.settings["require"]
    return command(facts, "compare", model="logistic", method=nameable(method), require=rules)
