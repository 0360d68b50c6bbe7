"""Plots of one model's checks."""

from collections.abc import Iterator

from evenhand.data.cell_errors import KINDS
from evenhand.report import wording as w
from evenhand.report.facts import Facts, grouped
from evenhand.report.plots.groups import attributes, group_dots, groups
from evenhand.report.plots.panels import (
    MUTED,
    PLAIN,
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
from evenhand.stats.metrics import METRICS

MOST_FEATURES, _MOST_CURVES = 15, 3
_NO_CHANGE = Scale(w.change, guide=(0, "no change"))


def _share(label: str) -> Scale:
    return Scale(w.percent, label, include=[0, 1])


def _guide(label: str, start: float, end: float) -> Series:
    return Series(label, [Point(0, start), Point(1, end)], MUTED, "guide")


def performance(facts: Facts) -> Iterator[Panel]:
    shown = facts.measured("accuracy", "balanced_accuracy", "precision", "recall")
    commoner = facts.data["majority_accuracy"]
    guide = commoner and (commoner, "accuracy of the commoner answer")
    dots = [Dot(METRICS[name].title, facts.get(name)) for name in shown]
    yield Dots("Everyone together", dots, Scale(w.percent, include=[0, 1], guide=guide))


def roc(facts: Facts) -> Iterator[Panel]:
    curve = Series("", points_of(facts.table("roc"), "false_positive_rate", "recall"), style="band")
    series = [curve, *_in_use(facts, "false_positive_rate", "recall"), _guide("Guessing", 0, 1)]
    title = f"ROC curve, area {w.decimal(facts.get('roc_auc').get('value'))}"
    if curve.points:
        yield Chart(title, _share("False positive rate"), _share("Recall"), series)


def _in_use(facts: Facts, x: str, y: str) -> list[Series]:
    across, up = (facts.get(name).get("value") for name in (x, y))
    if across is None or up is None:
        return []
    return [Series("The decisions", [Point(across, up)], PLAIN, "marks")]


def _precision_chart(facts: Facts, title: str, more: list[Series]) -> Iterator[Panel]:
    if curve := points_of(facts.table("precision_recall"), "recall", "precision"):
        series = [Series("", curve, style="band"), *_in_use(facts, "recall", "precision"), *more]
        yield Chart(title, _share("Recall"), _share("Precision"), series)


def precision_recall(facts: Facts) -> Iterator[Panel]:
    if base := facts.get("base_rate"):
        average = facts.get("average_precision").get("value")
        title = f"Precision and recall, average {w.decimal(average)}"
        yield from _precision_chart(
            facts, title, [_guide("Guessing", base["value"], base["value"])]
        )


def threshold(facts: Facts) -> Iterator[Panel]:
    if not (row := facts.first("threshold")):
        return
    target, title = row["target_precision"], "Precision at each level of recall"
    more = [_guide(f"Target, {100 * target:g}%", target, target)]
    if row["precision"] is not None and row["recall"] is not None:
        spans = ((row[f"{name}_low"], row[f"{name}_high"]) for name in ("recall", "precision"))
        point = Point(row["recall"], row["precision"], next(spans), next(spans))
        more.insert(
            0, Series(f"Threshold {w.rounded(row['threshold'])}", [point], Look.at(1), "marks")
        )
    yield from _precision_chart(facts, title, more)


def reliability(facts: Facts, attribute: str | None = None) -> Iterator[Panel]:
    def chart(title: str, series: list[Series]) -> Chart:
        scales = _share("Mean score in the bin"), _share("Share truly positive")
        return Chart(title, *scales, [*series, _guide("Perfect", 0, 1)])

    if not (everyone := facts.table("reliability", attribute=None)):
        return
    if attribute is None:
        yield chart(
            "Reliability", [Series("Everyone", points_of(everyone, "score", "observed"), PLAIN)]
        )
    for name in attributes(facts, attribute) if attribute else facts.columns:
        bins = grouped(facts.table("reliability", attribute=name), "group")
        if len(bins) > _MOST_CURVES:
            yield from groups(facts, "ece", name)
            continue
        series = [
            Series(group, points_of(rows, "score", "observed"), Look.of(facts, name, group))
            for group, rows in bins.items()
        ]
        yield chart(f"Reliability by {name}", series)


def recalibration(facts: Facts) -> Iterator[Panel]:
    dots = [Dot(row["method"], w.part(row, "ece")) for row in facts.table("recalibration")]
    yield Dots("Calibration error (ECE) after recalibration", dots, Scale(include=[0]))


def importance(facts: Facts) -> Iterator[Panel]:
    dots = [Dot(row["feature"], row) for row in facts.table("importance")[:MOST_FEATURES]]
    yield Dots("Points of accuracy lost when shuffled", dots, _NO_CHANGE)
    for attribute in facts.columns:
        rows = facts.table("gap_importance", attribute=attribute)
        strongest = sorted(rows, key=lambda row: -abs(row["value"]))[:MOST_FEATURES]
        dots = [Dot(row["feature"], row) for row in rows if row in strongest]
        yield Dots(f"Points added to the parity gap by {attribute}", dots, _NO_CHANGE)


def proxies(facts: Facts) -> Iterator[Panel]:
    rows = {(row["attribute"], row["group"]): row for row in facts.table("proxies")}
    dots = group_dots(facts, facts.columns, lambda *key: rows.get(key, {}))
    scale = Scale(label="ROC AUC", include=[1], guide=(0.5, "a coin toss"))
    yield Dots("How well other features reveal a group", dots, scale)


def robustness(facts: Facts) -> Iterator[Panel]:
    rows, across = facts.table("robustness"), Scale(w.percent, "Cells with an error")
    curves = [row for row in rows if row["kind"] not in KINDS]
    for placement, own in grouped(curves, "placement").items():
        where = f", placed by {placement}" if placement not in (None, "random") else ""
        lines = grouped(own, "metric", "attribute")
        levels, gaps = list[Series](), list[Series]()
        for (metric, attribute), line in lines.items():
            name, points = METRICS[metric].title, points_of(line, "rate")
            if attribute is None:
                levels.append(Series(name, points, Look.at(len(levels))))
            elif attribute in facts.columns[:3]:
                name = f"{name.removesuffix(' difference')}, {attribute}"
                gaps.append(Series(name, points, Look.at(len(gaps))))
        yield Chart(
            f"Performance under errors{where}", across, Scale(label="Value", include=[0]), levels
        )
        yield Chart(
            f"Gaps under errors{where}", across, Scale(label="Difference", include=[0]), gaps
        )
    alone = [r for r in rows if r["metric"] == "accuracy" and r["kind"] in KINDS]
    for placement, own in grouped(alone, "placement").items():
        where = f", placed by {placement}" if placement != "random" else ""
        dots = [Dot(w.ERRORS[r["kind"]], r) for r in sorted(own, key=lambda r: r["value"])]
        clean = own[0]["value"] - own[0]["change"]
        scale = Scale(
            w.percent,
            f"{own[0]['rate']:.0%} of cells changed",
            guide=(clean, f"clean rows, {w.percent(clean)}"),
        )
        yield Dots(f"Accuracy under each kind alone{where}", dots, scale)


def cost(facts: Facts) -> Iterator[Panel]:
    rows = facts.table("cost")
    for title, unit, write in (("Time", "seconds", w.seconds), ("Energy", "kwh", w.energy)):
        if len(rows) == 1:
            steps = [("Fitting", "fit")] * bool(rows[0]["train_rows"]) + [("Predicting", "predict")]
            dots = [Dot(label, w.part(rows[0], f"{step}_{unit}")) for label, step in steps]
        else:
            column = "fit_seconds" if unit == "seconds" else "kwh"
            title += " to fit" if unit == "seconds" else " to fit and predict"
            dots = [Dot(row["recipe"], w.part(row, column)) for row in rows[:60]]
        yield Dots(title, dots, Scale(write, include=[0]))
