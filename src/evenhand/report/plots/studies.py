"""Plots that set recipes, rules or methods beside each other."""

from collections.abc import Iterator
from dataclasses import replace

from evenhand.report import wording as w
from evenhand.report.facts import Facts, grouped
from evenhand.report.plots.groups import attributes, group_dots
from evenhand.report.plots.panels import (
    COLORS,
    GRAY,
    INK,
    MUTED,
    Chart,
    Dot,
    Dots,
    Look,
    Panel,
    Point,
    Scale,
    Series,
    points_of,
)
from evenhand.report.wording import Row
from evenhand.stats.metrics import METRICS, metric_named
from evenhand.stats.rules import Rule

NOTIONS = (
    *("demographic_parity_difference", "equalized_odds_difference"),
    *("equal_opportunity_difference", "predictive_parity_difference"),
)
MOST_RECIPES, FEW_RECIPES, FEW_GROUPS = 60, 8, 6
_NO_METHOD = Look(INK, "D")
_ACCURACY = Scale(w.percent, "Accuracy")
_TONES = {"better": COLORS[0], "worse": COLORS[1], "higher": COLORS[0], "lower": COLORS[1]}


def _against_accuracy(row: Row, is_named: bool = False) -> Point:
    spans = (row["low"], row["high"]), (row["accuracy_low"], row["accuracy_high"])
    return Point(row["value"], row["accuracy"], *spans, row["recipe"] if is_named else "")


def _attribute(facts: Facts, asked: str | None) -> str | None:
    return attributes(facts, asked)[0] if asked else facts.protected


def _plain_models(facts: Facts) -> set[str]:
    return {row["recipe"] for row in facts.table("recipes", method=None)}


def frontier(
    facts: Facts, metric: str | None = None, attribute: str | None = None
) -> Iterator[Panel]:
    attribute, plain = _attribute(facts, attribute), _plain_models(facts)
    for name in [metric_named(metric).name] if metric else NOTIONS:
        rows = facts.table("frontier", metric=name, attribute=attribute)
        best = sorted((row for row in rows if row["on_frontier"]), key=lambda row: row["value"])
        own = [row for row in rows if row["recipe"] in plain]
        rest = [row for row in rows if row not in best and row not in own]
        is_sparse = len(rows) <= FEW_RECIPES
        series = [
            Series("Frontier", [_against_accuracy(row, row not in own) for row in best]),
            Series("No method", [_against_accuracy(row, True) for row in own], _NO_METHOD, "marks"),
            Series(
                "Beaten on both", [_against_accuracy(r, is_sparse) for r in rest], MUTED, "marks"
            ),
        ]
        title = METRICS[name].title
        ideal = float(METRICS[name].better == "high")
        across = Scale(label=f"{title} by {attribute}", include=[ideal])
        yield Chart(title.removesuffix(" difference"), across, _ACCURACY, series)


def energy(facts: Facts) -> Iterator[Panel]:
    rows = [row for row in facts.table("cost") if row["kwh"] and facts.kind == "compare"]
    rows.sort(key=lambda row: row["kwh"])
    plain, best = _plain_models(facts), 0.0
    series = [
        Series("No method", [], _NO_METHOD, "marks"),
        Series("With a method", [], style="marks"),
    ]
    for row in rows:
        name, found = row["recipe"], facts.get("accuracy", recipe=row["recipe"])
        # In a crowd, name the plain models, the dearest, and those that beat all cheaper ones.
        is_named = (
            len(rows) <= FEW_RECIPES or name in plain or row is rows[-1] or found["value"] > best
        )
        best, span = max(best, found["value"]), (found["low"], found["high"])
        point = Point(row["kwh"], found["value"], y_span=span, label=name * is_named)
        series[name not in plain].points.append(point)
    across = Scale(w.energy, "Energy to fit and predict (logarithmic)", is_log=True)
    yield Chart("Accuracy against energy", across, _ACCURACY, series)


def differences(
    facts: Facts, metric: str | None = None, attribute: str | None = None
) -> Iterator[Panel]:
    protected = _attribute(facts, attribute)
    shown: list[tuple[str, str | None]] = [("accuracy", None)]
    shown += [(name, protected) for name in NOTIONS[:2]]
    shown += [(NOTIONS[0], c) for c in facts.columns if c != protected and not attribute]
    shown += [(NOTIONS[3], protected)] * (len(shown) % 2)  # fills the page's second column
    if metric:
        shown = [(metric, protected if metric_named(metric).kind == "gap" else None)]
    for name, by in shown:
        rows = [facts.difference(recipe, name, by) for recipe in facts.recipes[:MOST_RECIPES]]
        is_share = w.format_of(name) is w.percent
        title = f"{METRICS[name].title}{f' by {by}' if by else ''}{', in points' * is_share}"
        yield _changes(title, [row for row in rows if row], w.change if is_share else w.signed)


def _changes(title: str, rows: list[Row], write: w.Format) -> Dots:
    dots = []
    for baseline, own in grouped(rows, "baseline").items():
        dots.append(Dot(f"Against {baseline}"))
        for row in own:
            label = row["recipe"].removeprefix(f"{baseline}+")
            dots.append(Dot(label, row, _TONES.get(row["verdict"], GRAY)))
    return Dots(title, dots, Scale(write, guide=(0, "no change")))


def shifts(facts: Facts, attribute: str | None = None) -> Iterator[Panel]:
    """Who gains and who loses: for a fit all groups, for a comparison one panel per group."""
    what = "selections" if facts.favorable is None else "good decisions"
    scale = Scale(w.change, guide=(0, "no change"))
    if facts.kind == "fit":
        names = attributes(facts, attribute) if attribute else facts.columns
        rows = [r for a in names for r in facts.differences(facts.recipe, facts.received, a)]
        found = {(row["attribute"], row["group"]): row for row in rows}
        dots = group_dots(facts, names, lambda *key: found.get(key, {}))
        yield Dots(f"Change in {what}, in points", dots, scale)
    elif by := _attribute(facts, attribute):
        recipes = facts.recipes[:MOST_RECIPES]
        each = grouped(
            [r for n in recipes for r in facts.differences(n, facts.received, by)], "group"
        )
        groups = [row["group"] for row in facts.groups(by, FEW_GROUPS)]
        ends = [
            row[end] for group in groups for row in each.get(group, []) for end in ("low", "high")
        ]
        shared = replace(scale, label=f"Change in {what}, in points", include=ends)
        for group in groups:
            changes = _changes("", each.get(group, []), w.change)
            dots = [Dot(d.label, d.figure, Look.of(facts, by, group).color) for d in changes.dots]
            yield Dots(group, dots, shared)


def tradeoff(facts: Facts) -> Iterator[Panel]:
    for (attribute, metric), rows in grouped(
        facts.table("tradeoff"), "attribute", "metric"
    ).items():
        rows = [row for row in rows if row["value"] is not None]
        verdicts = (
            v for v in facts.report.verdicts if (v["attribute"], v["metric"]) == (attribute, metric)
        )
        bound = next((Rule.parse(v["rule"]).bound for v in verdicts), None)
        series = [
            Series("Candidates", [Point(r["value"], r["accuracy"]) for r in rows], MUTED),
            Series("Delivered", [_against_accuracy(r) for r in rows if r["kept"]], style="marks"),
            Series("No constraint", [_against_accuracy(r) for r in rows[-1:]], _NO_METHOD, "marks"),
        ]
        guide = None if bound is None else (bound, f"your bound, {bound:g}")
        across = Scale(label=f"{METRICS[metric].title} by {attribute}", guide=guide)
        yield Chart(f"The trade-off by {attribute}", across, _ACCURACY, series)


def scaling(facts: Facts) -> Iterator[Panel]:
    for axis, other in (("rows", "attributes"), ("attributes", "rows")) * (facts.kind == "scale"):
        held = facts.settings[other][-1]
        lines = grouped(facts.table("scaling", **{other: held}), "method")
        series = [
            Series(
                method,
                sorted(points_of(lines.get(method, []), axis, "seconds"), key=lambda p: p.x),
                Look.at(i),
            )
            for i, method in enumerate(facts.settings["methods"])
        ]
        is_log = axis == "rows"
        across = Scale(w.count, axis.capitalize() + " (logarithmic)" * is_log, is_log=is_log)
        up = Scale(w.seconds, "Time (logarithmic)", is_log=True)
        yield Chart(f"Time against {axis}, at {held:,} {other}", across, up, series)
