"""What every view opens with: the verdicts, the findings, the main figures and their terms."""

from dataclasses import dataclass

from evenhand.data.options import IN_MEMORY
from evenhand.report import wording as w
from evenhand.report.commands import stand_ins
from evenhand.report.facts import Facts, grouped
from evenhand.report.findings import find
from evenhand.report.findings.finding import Finding
from evenhand.report.report import Verdicts
from evenhand.report.tables import Cell, Line, Table, figure, number, outcome, titles
from evenhand.report.wording import Row
from evenhand.stats.metrics import METRICS

_GAPS = ("demographic_parity_difference", "equalized_odds_difference")
_FEW_GROUPS = 8


@dataclass(frozen=True)
class Headline:
    label: str
    figure: Cell
    remark: str


@dataclass(frozen=True)
class Ruling:
    verdict: Cell
    rule: str
    detail: str


@dataclass(frozen=True)
class Summary:
    title: str
    basis: str
    rulings: list[Ruling]
    findings: list[Finding]
    #: Said in place of findings.
    all_clear: str
    headlines: list[Headline]
    #: The groups of an audit or a fit, the recipes of a comparison, or the methods timed.
    table: Table | None
    terms: list[str]


def summarize(facts: Facts) -> Summary:
    is_one = facts.kind in ("audit", "fit")
    tables = {"compare": recipes_table, "scale": methods_table}
    findings = find(facts)
    return Summary(
        _title(facts),
        _basis(facts),
        [ruling(v) for v in facts.report.verdicts] if is_one else _tallies(facts),
        findings,
        "Nothing here is both large and beyond chance. That is no proof of fairness: the "
        "intervals show what these rows can't rule out.",
        _headlines(facts) if is_one else [],
        tables.get(facts.kind, _groups_table)(facts),
        [term for term in (*_terms(facts), findings and stand_ins(facts)) if term],
    )


def _title(facts: Facts) -> str:
    name = "your data" if facts.data["name"] == IN_MEMORY else facts.data["name"]
    if facts.kind == "compare":
        return f"Comparison of {w.counted(len(facts.settings['recipes']), 'recipe')} on {name}"
    if facts.kind == "scale":
        return f"Scaling of {w.counted(len(facts.settings['methods']), 'method')} on {name}"
    if facts.settings["source"] == "predictions":
        return f"Audit of the {'decisions' if facts.get('selection_rate') else 'scores'} in {name}"
    return f"{facts.kind.capitalize()} of {facts.recipe} on {name}"


def _basis(facts: Facts) -> str:
    settings, parts = facts.settings, [w.counted(facts.data["rows"], "row")]
    if facts.data["persons"]:
        parts[0] += f" of {w.counted(facts.data['persons'], 'person')}"
    if facts.kind == "scale":
        return f"{parts[0]}. Times are from one thread of one machine."
    if rows := settings.get("certifying_rows"):
        parts.append(f"{w.count(rows)} held out to certify")
    elif settings["folds"]:
        parts.append(f"{settings['folds']}-fold cross-validation")
    elif settings["test_size"]:
        parts.append(f"{settings['test_size']:.0%} held out")
    elif settings["options"].get("test"):
        parts.append("judged on your test set")
    elif facts.get("base_rate"):
        parts.append("assumed new to the model")
    parts += [f"{settings['repeats']} repeats"] * (settings["repeats"] > 1)
    return f"{', '.join(parts)}. Ranges are 95% intervals."


def ruling(verdict: Row) -> Ruling:
    where = w.quoted(verdict["group"]) if verdict["group"] else verdict["attribute"]
    detail = f"{where}: " if where else ""
    detail += f"{w.with_span(verdict, w.decimal)}."
    if reason := verdict["reason"]:
        detail += " " + w.sentence(reason.removeprefix("undefined: "))
    if verdict["rows_needed"]:
        detail += f" About {w.count(verdict['rows_needed'])} rows would likely settle it"
        if verdict["short_group_rows"]:
            detail += f", {w.count(verdict['short_group_rows'])} of them in "
            detail += w.quoted(verdict["short_group"])
        detail += "."
    return Ruling(outcome(verdict["verdict"]), verdict["rule"], detail)


def _tallies(facts: Facts) -> list[Ruling]:
    """For many recipes, the rules together and how many recipes meet them."""
    verdicts = Verdicts(facts.report.verdicts)
    if not verdicts.by_recipe:
        return []
    each = list(verdicts.by_recipe.values())
    detail = (
        f"Of {w.counted(len(each), 'recipe')}: {each.count('pass')} pass, {each.count('fail')} "
        f"fail, {each.count('inconclusive')} inconclusive."
    )
    return [Ruling(outcome(verdicts.outcome), " and ".join(facts.settings["require"]), detail)]


def _headlines(facts: Facts) -> list[Headline]:
    gap, label, meaning = _GAPS[0], "Parity gap", METRICS[_GAPS[0]].meaning
    if facts.favorable is not None:
        gap, label = "impact_ratio", "Impact ratio"
        meaning = "The lowest group's rate of good decisions over the best; 1 is equal."
    gaps = [
        Headline(f"{label} by {column}", figure(found), meaning)
        for column in facts.columns[:2]
        if (found := facts.get(gap, column))
    ]
    shown = facts.measured("accuracy", "roc_auc", "precision", "recall", "selection_rate")
    remarks = {name: METRICS[name].meaning for name in shown}
    commoner = w.percent(facts.data["majority_accuracy"])
    remarks["accuracy"] = f"Always giving the commoner answer has {commoner}."
    levels = [Headline(METRICS[m].title, figure(facts.get(m)), remarks[m]) for m in shown]
    return levels[: 4 - len(gaps)] + gaps


def _groups_table(facts: Facts) -> Table | None:
    """The rates of the columns with few groups, and the gaps of the others."""
    metrics = facts.measured("selection_rate", "recall", "false_positive_rate")
    if not metrics:
        return _scoring_table(facts)
    lines: list[Line] = []
    room, beyond = _FEW_GROUPS, []
    for column in facts.columns:
        groups = facts.groups(column)
        if len(groups) > room:
            gap = figure(facts.get(_GAPS[0], column))
            beyond.append(f"By {column} ({len(groups):,} groups), the parity difference is {gap}.")
            continue
        room -= len(groups)
        lines += [[column]] * (len(facts.columns) > 1)
        lines += [
            [row["group"], *(figure(facts.get(m, column, row["group"])) for m in metrics)]
            for row in groups
        ]
    if not lines and not beyond:
        return None
    first = facts.columns[0] if len(facts.columns) == 1 else "Group"
    return Table("Groups", [first, *titles(metrics)], lines, " ".join(beyond))


def _scoring_table(facts: Facts) -> Table | None:
    """For scores without a threshold: who is on the good side of the median."""
    rows = [r for r in facts.table("hiring", by=None) if r["attribute"] in facts.columns]
    if not rows:
        return None
    if not any(row["selected"] for row in rows):
        why = "Over half share the best score, so no one is past the median: give --threshold."
        return Table("Groups", ["Group"], [], why)
    lowest = sorted(rows, key=lambda row: row["rate"])[:_FEW_GROUPS]
    lines: list[Line] = []
    for column, own in grouped([row for row in rows if row in lowest], "attribute").items():
        lines += [[column]] * (len(facts.columns) > 1)
        lines += [
            [
                row["group"],
                figure(w.part(row, "rate"), w.percent),
                figure(row | {"value": row["impact_ratio"]}, w.decimal),
            ]
            for row in own
        ]
    note = "The scoring rate is the share on the good side of the median."
    note += f" These are the {_FEW_GROUPS} lowest." * (len(rows) > _FEW_GROUPS)
    return Table("Groups", ["Group", "Scoring rate", "Impact ratio"], lines, note)


def recipes_table(facts: Facts) -> Table:
    attribute, outcomes = facts.protected, Verdicts(facts.report.verdicts).by_recipe
    gaps = facts.measured(*_GAPS, attribute=attribute)
    needy = {row["recipe"] for row in facts.table("recipes", needs_sensitive=True)}
    marked = needy & set(facts.recipes) if not needy >= set(facts.recipes) else set()
    lines: list[Line] = [
        [
            recipe + " *" * (recipe in marked),
            figure(facts.get("accuracy", recipe=recipe)),
            *(figure(facts.get(gap, attribute, recipe=recipe)) for gap in gaps),
            *([outcome(outcomes[recipe]) if recipe in outcomes else ""] if outcomes else []),
        ]
        for recipe in facts.recipes
    ]
    header = ["Recipe", "Accuracy", *["Parity gap", "Equalized odds gap"][: len(gaps)]]
    note = f"Gaps are by {attribute}. " * bool(gaps)
    note += f"The commoner answer has accuracy {w.percent(facts.data['majority_accuracy'])}."
    note += " * Needs the sensitive column to decide." * bool(marked)
    return Table("Recipes", header + ["Rules"] * bool(outcomes), lines, note, ["accuracy", *gaps])


def methods_table(facts: Facts) -> Table:
    rows, attributes = facts.settings["rows"][-1], facts.settings["attributes"][-1]
    lines: list[Line] = []
    for method in facts.settings["methods"]:
        timed = facts.first("scaling", method=method, rows=rows, attributes=attributes)
        growth = (facts.first("growth", method=method, axis=a) for a in ("rows", "attributes"))
        exponents = [figure(g and g | {"value": g["exponent"]}, "{:z.2f}".format) for g in growth]
        lines.append(
            [method, number(w.seconds(timed["seconds"]) if timed else "failed"), *exponents]
        )
    note = (
        f"Times are at {w.count(rows)} rows and {attributes} attributes. An exponent of 1 means "
        "that twice the size takes twice the time."
    )
    return Table(
        "Methods", ["Method", "Time", "Exponent, rows", "Exponent, attributes"], lines, note
    )


def _terms(facts: Facts) -> list[str]:
    terms = []
    if facts.get("selection_rate"):
        worth = {True: ", which is good for the person", False: ", which is bad for the person"}
        unknown = "; no --favorable says if that is good"
        terms.append(
            f"“Selected” means {facts.data['selected']}"
            f"{unknown if facts.favorable is None else worth[facts.favorable]}."
        )
    if left_out := facts.data["left_out"]:
        each = "; ".join(f"{w.counted(rows, 'row')} ({why})" for why, rows in left_out.items())
        terms.append(f"Left out: {each}.")
    if weight := facts.settings["options"].get("weight"):
        terms.append(f"Rates are weighted by {weight}; counts of people are not.")
    if facts.settings["judge"] == "value" and facts.report.verdicts:
        terms.append("Rules are judged on the observed values, not on their intervals.")
    terms += [_needs(facts), _cost(facts)]
    if skipped := [row["check"] for row in facts.table("skipped")]:
        terms.append(f"Skipped, since the input doesn't allow them: {w.joined(skipped, 9)}.")
    return terms


def _needs(facts: Facts) -> str:
    rows = facts.table("recipes")
    if not rows or not facts.columns:
        return ""
    if facts.kind == "compare":
        needs = {row["needs_sensitive"] for row in rows}
        who = "Every" if needs == {True} else "No"
        return f"{who} recipe needs the sensitive column to decide." if len(needs) == 1 else ""
    seen = [column for column in facts.columns if column in (facts.data["features"] or ())]
    if seen or facts.first("recipes", recipe=facts.recipe).get("needs_sensitive"):
        return (
            f"The model needs {w.joined(seen or facts.data['protect'])} to decide, which some "
            "settings forbid."
        )
    return "The model needs no sensitive column to decide."


def _cost(facts: Facts) -> str:
    rows = [row for row in facts.table("cost") if row["kwh"] is not None]
    if not rows:
        return ""
    kwh, grams = (sum(row[name] or 0 for row in rows) for name in ("kwh", "co2e_grams"))
    what = "Fitting and predicting once" if rows[0]["train_rows"] else "Predicting"
    return (
        f"{what}{', all recipes' * (len(rows) > 1)}: {w.energy(kwh)} and {w.grams(grams)} CO2e "
        f"({how_metered(rows)})."
    )


def how_metered(costs: list[Row]) -> str:
    return "measured" if all(row["measured"] for row in costs) else "estimated"
