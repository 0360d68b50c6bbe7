"""Plots about groups: their rates, the gaps between them, and impact ratios."""

from collections.abc import Callable, Iterator

from evenhand.errors import unknown_name
from evenhand.report import wording as w
from evenhand.report.facts import Facts, grouped
from evenhand.report.plots.panels import Dot, Dots, Look, Panel, Scale
from evenhand.report.wording import Row
from evenhand.stats.metrics import METRICS, metric_named

MOST_GROUPS = 40
RATES = ("selection_rate", "recall", "false_positive_rate", "precision")
GAPS = [name for name, metric in METRICS.items() if metric.kind == "gap"]


def attributes(facts: Facts, only: str | None) -> list[str]:
    if only is not None and only not in facts.attributes:
        raise unknown_name("sensitive attribute", only, facts.attributes)
    return facts.attributes if only is None else [only]


def group_dots(facts: Facts, names: list[str], figure: Callable[[str, str], Row]) -> list[Dot]:
    """Under a heading per attribute, each group that has a figure, in its own color."""
    dots = []
    for attribute in names:
        own = [
            Dot(row["group"], found, Look.of(facts, attribute, row["group"]).color)
            for row in facts.groups(attribute, MOST_GROUPS)
            if (found := figure(attribute, row["group"]))
        ]
        dots += [Dot(attribute), *own] if own else []
    return dots


def groups(
    facts: Facts, metric: str | None = None, attribute: str | None = None, recipe: str | None = None
) -> Iterator[Panel]:
    if recipe is not None and recipe not in facts.recipes:
        raise unknown_name("recipe", recipe, facts.recipes)
    usual = facts.measured(*RATES) or facts.measured("roc_auc", "base_rate")
    for name in [metric_named(metric).name] if metric else usual:
        yield _rates(facts, name, attributes(facts, attribute), recipe)


def _rates(facts: Facts, metric: str, names: list[str], recipe: str | None) -> Dots:
    write, overall = w.format_of(metric), facts.get(metric, recipe=recipe).get("value")
    guide = None if overall is None else (overall, f"everyone, {write(overall)}")
    dots = group_dots(facts, names, lambda a, group: facts.get(metric, a, group, recipe))
    return Dots(METRICS[metric].title, dots, Scale(write, include=[0], guide=guide))


def gaps(facts: Facts, attribute: str | None = None) -> Iterator[Panel]:
    for title, better, ideal in (("Differences", "low", 0), ("Ratios", "high", 1)):
        dots = []
        for name in attributes(facts, attribute):
            own = [
                Dot(METRICS[gap].title.removesuffix(" difference"), found)
                for gap in GAPS
                if METRICS[gap].better == better and (found := facts.get(gap, name))
            ]
            dots += [Dot(name), *own] if own else []
        scale = Scale(include=[0], guide=(ideal, "no gap"))
        yield Dots(f"{title} between groups", dots, scale)


def hiring(facts: Facts, attribute: str | None = None) -> Iterator[Panel]:
    names = attributes(facts, attribute)

    def dots(rows: list[Row], figure: Callable[[Row], Row]) -> list[Dot]:
        found = {(row["attribute"], row["group"]): figure(row) for row in rows}
        return group_dots(facts, names, lambda *key: found.get(key, {}))

    by_basis = grouped(facts.table("hiring", by=None, left_out=False), "basis")
    for basis, rows in by_basis.items():
        if len(by_basis) == 1:
            title = "Rate of good decisions" if basis == "decision" else "Scoring rate"
            yield Dots(
                title, dots(rows, lambda r: w.part(r, "rate")), Scale(w.percent, include=[0])
            )
        ratios = dots(rows, lambda row: row | {"value": row["impact_ratio"]})
        scale = Scale(include=[0, 1], guide=(0.8, "four fifths"))
        yield Dots(f"Impact ratio of the {basis}s", ratios, scale)
