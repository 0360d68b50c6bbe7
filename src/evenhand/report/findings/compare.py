"""Findings of a comparison: what to choose, at what price, and with what side effects."""

from evenhand.report.commands import command, nameable, repeat
from evenhand.report.facts import Facts
from evenhand.report.findings.audit import leak
from evenhand.report.findings.finding import Finding, Found, is_clear
from evenhand.report.report import Verdicts
from evenhand.report.wording import (
    Row,
    change,
    counted,
    decimal,
    joined,
    percent,
    points,
    quoted,
    signed,
    span,
)

NOTIONS = {
    "demographic_parity_difference": "parity gap",
    "equalized_odds_difference": "equalized odds gap",
}


def find(facts: Facts) -> Found:
    for each in (leak, _choice, _prices, _leveling_down, _side_effects, failures):
        yield from each(facts)


def price(facts: Facts, recipe: str) -> str:
    """What a recipe does to accuracy, to end a sentence."""
    found = facts.difference(recipe, "accuracy")
    if found["verdict"] == "no clear difference":
        return "at no clear cost in accuracy"
    verb = "costs" if found["value"] < 0 else "gains"
    return f"and {verb} {points(found['value'])} of accuracy"


def _accuracy(facts: Facts, recipe: str) -> float:
    return facts.get("accuracy", recipe=recipe)["value"]


def _audit(facts: Facts, recipe: str) -> str:
    rules = facts.settings["require"]
    verb = "fit" if recipe.endswith("+certified") else "audit"
    return command(facts, verb, model=nameable(recipe), require=rules)


def _choice(facts: Facts) -> Found:
    outcomes, rules = Verdicts(facts.report.verdicts).by_recipe, facts.settings["require"]
    passing = [recipe for recipe in facts.recipes if outcomes.get(recipe, "pass") == "pass"]
    if not passing:
        unsettled = [recipe for recipe, outcome in outcomes.items() if outcome == "inconclusive"]
        finding = Finding(
            "choice",
            "No recipe passes the rules.",
            f"Of {counted(len(outcomes), 'recipe')}, {len(outcomes) - len(unsettled)} failed.",
            f"More rows may settle {joined(unsettled)}." if unsettled else "Each failure is clear.",
            command(facts, "fit", require=rules),
        )
        yield 95, finding
        return
    best = max(passing, key=lambda recipe: _accuracy(facts, recipe))
    found, commoner = facts.get("accuracy", recipe=best), facts.data["majority_accuracy"]
    rivals = [r for r in passing if r != best and _accuracy(facts, r) >= found["low"]]
    is_useful = found["low"] > commoner
    finding = Finding(
        "choice",
        f"{best} is the most accurate recipe{' that passes' * bool(rules)}"
        f"{'' if is_useful else ', yet not clearly better than the commoner answer'}.",
        f"Its accuracy is {percent(found['value'])}; always giving the commoner answer has "
        f"{percent(commoner)}.",
        f"95% interval: {span(found, percent)}"
        + (f". Within it too: {joined(rivals, 3)}." if rivals else "."),
        command(facts, "fit", model=nameable(best), require=rules)
        if rules
        else _audit(facts, best),
    )
    yield 95 if rules or not is_useful else 40, finding


def _gains(facts: Facts, metric: str) -> list[Row]:
    """The clear narrowings of a gap on the protected attribute."""
    rows = (facts.difference(recipe, metric, facts.protected) for recipe in facts.recipes)
    searches = len(NOTIONS) * (len(facts.recipes) - 1)
    return [row for row in rows if is_clear(row, searches) and row["value"] < 0]


def _prices(facts: Facts) -> Found:
    attribute, is_found = facts.protected, False
    for weight, (metric, notion) in zip((80, 70), NOTIONS.items(), strict=True):
        gains = _gains(facts, metric)
        if not gains:
            continue
        left = {r["recipe"]: facts.get(metric, attribute, recipe=r["recipe"]) for r in gains}
        # Giving everyone one answer closes any gap, so such recipes come last.
        commoner = facts.data["majority_accuracy"]
        gains = [
            r for r in gains if facts.get("accuracy", recipe=r["recipe"])["low"] > commoner
        ] or gains
        # Of the recipes whose gap can't be told from the smallest, the most accurate.
        smallest = min((left[row["recipe"]] for row in gains), key=lambda row: row["value"])
        close = [row for row in gains if left[row["recipe"]]["value"] <= smallest["high"]]
        row = max(close, key=lambda row: _accuracy(facts, row["recipe"]))
        recipe, after = row["recipe"], left[row["recipe"]]["value"]
        is_found = True
        finding = Finding(
            "price",
            f"{recipe} narrows the {notion} by {attribute}, {price(facts, recipe)}.",
            f"It goes from {decimal(after - row['value'])} with {row['baseline']} to "
            f"{decimal(after)}, at accuracy {percent(_accuracy(facts, recipe))}.",
            f"95% intervals of the changes: gap {span(row, signed)}, accuracy "
            f"{span(facts.difference(recipe, 'accuracy'), change)} points.",
            _audit(facts, recipe),
        )
        yield weight, finding
    tried = [
        row for row in facts.table("recipes") if row["method"] and row["recipe"] in facts.recipes
    ]
    if tried and attribute and not is_found:
        plain = facts.get("demographic_parity_difference", attribute)
        finding = Finding(
            "price",
            f"No method clearly narrows the gaps by {attribute}.",
            f"The parity gap of {facts.recipe} is {decimal(plain.get('value'))}.",
            f"No change is beyond chance, allowing for {counted(len(tried), 'recipe')} tried.",
            _audit(facts, facts.recipe),
        )
        yield 60, finding


def _leveling_down(facts: Facts) -> Found:
    losses: list[Row] = []
    for recipe in dict.fromkeys(row["recipe"] for m in NOTIONS for row in _gains(facts, m)):
        rows = facts.differences(recipe, "favorable_rate", facts.protected)
        searches = len(rows) * (len(facts.recipes) - 1)
        lost = [row for row in rows if row["value"] < 0 and is_clear(row, searches)]
        gain = max((row["value"] for row in rows if row["low"] > 0), default=0)
        worst = min(lost, key=lambda row: row["value"], default=None)
        if worst and gain < -worst["value"] / 5:
            losses.append(worst | {"gain": gain})
    if losses:
        losses.sort(key=lambda row: row["value"])
        worst, names = losses[0], [row["recipe"] for row in losses]
        gains = f"clearly gains{f' over {points(gain)}' if (gain := worst['gain']) else ''}"
        finding = Finding(
            "leveling_down",
            f"{joined(names, 3)} {'narrows' if len(names) == 1 else 'narrow'} the gap mostly by "
            "leveling down.",
            f"With {worst['recipe']}, good decisions for {quoted(worst['group'])} fall by "
            f"{points(worst['value'])}, and no group {gains}.",
            f"95% interval of the change: {span(worst, change)} points.",
            _audit(facts, worst["recipe"]),
        )
        yield 72, finding


def _side_effects(facts: Facts) -> Found:
    others = [column for column in facts.columns if column not in facts.data["protect"]]
    methods = [row["recipe"] for row in facts.table("recipes") if row["method"]]
    rows = [facts.difference(r, m, a) for r in methods for m in NOTIONS for a in others]
    if worse := [row for row in rows if is_clear(row, len(rows)) and row["value"] > 0]:
        row = max(worse, key=lambda row: row["low"])
        protect = [*facts.data["protect"], row["attribute"]]
        finding = Finding(
            "side_effect",
            f"{row['recipe']} widens the {NOTIONS[row['metric']]} by {row['attribute']}, which "
            "was not protected.",
            f"It is {decimal(row['value'])} wider than with {row['baseline']}.",
            f"95% interval of the change: {span(row, signed)}.",
            command(facts, "compare", recipes=nameable(row["recipe"]), protect=protect),
        )
        yield 68, finding


def failures(facts: Facts) -> Found:
    if rows := facts.table("failures"):
        names, is_timed = list(dict.fromkeys(row["recipe"] for row in rows)), facts.kind == "scale"
        reason = rows[0]["reason"].removesuffix(".") + "."
        finding = Finding(
            "failures",
            f"{joined(names, 3)} failed{' at some sizes' * is_timed}.",
            reason if len(reason) <= 240 else reason[:240].rpartition(" ")[0] + " …",
            "The other results stand.",
            repeat(facts, methods=names[0]) if is_timed else _audit(facts, names[0]),
        )
        yield 75, finding
