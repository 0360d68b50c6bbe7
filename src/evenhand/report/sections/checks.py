"""The sections on one model's checks."""

from collections.abc import Iterator

from evenhand.data.cell_errors import KINDS
from evenhand.report import wording as w
from evenhand.report.facts import Facts, grouped
from evenhand.report.plots import panels_of
from evenhand.report.plots.checks import MOST_FEATURES
from evenhand.report.plots.groups import MOST_GROUPS
from evenhand.report.sections.groups import group_table
from evenhand.report.sections.section import Section
from evenhand.report.summary import how_metered
from evenhand.report.tables import Cell, Line, Table, figure, number, titles
from evenhand.stats.metrics import METRICS


def overall_table(facts: Facts) -> Table:
    rows = [facts.get(name) for name in facts.measured(*METRICS) if name != "favorable_rate"]
    has_splits = any(row["sd"] is not None for row in rows)
    lines: list[Line] = [
        [
            Cell(METRICS[row["metric"]].title, METRICS[row["metric"]].meaning),
            figure(row),
            *[number(w.format_of(row["metric"])(row["sd"]))] * has_splits,
        ]
        for row in rows
    ]
    return Table(
        "Everyone together", ["Metric", "Value", *["Deviation over splits"] * has_splits], lines
    )


def performance(facts: Facts) -> Iterator[Section]:
    if not facts.get("base_rate"):
        return
    tables = [overall_table(facts)]
    if classes := facts.table("classes"):
        metrics = ("precision", "recall", "f1")
        lines: list[Line] = [
            [
                row["label"],
                number(w.count(row["n"])),
                *(figure(w.part(row, m), w.format_of(m)) for m in metrics),
            ]
            for row in classes
        ]
        tables.append(
            Table(
                "Each outcome in turn as the positive one",
                ["Outcome", "Rows", *titles(metrics)],
                lines,
            )
        )
    curves = panels_of(facts, "roc", "precision_recall")
    how = (
        "Each curve runs through every threshold, inside its band of uncertainty. The further it "
        "lies above the dashed line, the better the scores sort people."
        if curves
        else "Accuracy means something only to the right of the dashed line, which always giving "
        "the commoner answer would reach."
    )
    yield Section(
        "performance",
        "How often it is right",
        how,
        curves or panels_of(facts, "performance"),
        tables,
    )


def calibration(facts: Facts) -> Iterator[Section]:
    if not (bins := facts.table("reliability", attribute=None)):
        return
    lines: list[Line] = [
        [
            f"{row['bin_from']:.1f} to {row['bin_to']:.1f}",
            number(w.count(row["n"])),
            number(w.percent(row["score"])),
            figure(row | {"value": row["observed"]}, w.percent),
        ]
        for row in bins
    ]
    repairs: list[Line] = [
        [
            row["method"],
            figure(w.part(row, "ece"), w.decimal),
            number(w.decimal(row["brier"])),
            figure(
                {} if row["method"] == "none" else row | {"value": row["gain"]}, "{:+z.4f}".format
            ),
        ]
        for row in facts.table("recalibration")
    ]
    note = "Fitted on other rows than those judged. It helps if the gain's interval is above 0"
    note += (
        ": then write the model as in forest(calibrate=isotonic)."
        if facts.table("recipes")
        else "."
    )
    header = ["Recalibration", "ECE", "Brier score", "Gain in Brier score"]
    tables = [
        Table("What recalibration would gain", header, repairs, note, ["ece", "brier"])
    ] * bool(repairs)
    tables.append(
        Table(
            "The bins",
            ["Scores", "Rows", "Mean score", "Truly positive"],
            lines,
            folded=bool(repairs),
        )
    )
    if facts.attributes:
        tables.append(group_table(facts, "Calibration by group", ["ece", "mce", "brier"], True))
    yield Section(
        "calibration",
        "Whether scores mean what they say",
        "Of the people scored 70%, 70% should be positive. Points under the dashed line are scores "
        "that promise too much; points above it, too little.",
        panels_of(facts, "reliability", "recalibration"),
        tables,
    )


def threshold(facts: Facts) -> Iterator[Section]:
    if not (row := facts.first("threshold")):
        return
    lines: list[Line] = []
    if facts.get("precision"):
        is_cut = not facts.settings["options"].get("decision")
        in_use = number(w.rounded(facts.data["threshold"]) if is_cut else "–")
        lines.append(
            ["In use", in_use, figure(facts.get("precision")), figure(facts.get("recall"))]
        )
    target = f"{100 * row['target_precision']:g}%"
    if row["reachable"]:
        found = (figure(w.part(row, name), w.percent) for name in ("precision", "recall"))
        lines.append([f"For {target}", number(w.rounded(row["threshold"])), *found])
        note = "Precision and recall are from rows that did not choose the threshold."
    else:
        lines.append([f"For {target}", number("none"), figure({}), figure({})])
        most = w.percent(row["highest_target"])
        note = f"No threshold is sure to reach {target}; these rows support {most} at most."
    yield Section(
        "threshold",
        "The threshold for a target precision",
        f"A higher threshold buys precision with recall. This is the lowest one whose precision "
        f"reaches {target} with 95% confidence.",
        panels_of(facts, "threshold"),
        [
            Table(
                "Thresholds",
                ["Choice", "Threshold", "Precision", "Recall"],
                lines,
                note,
                ["precision", "recall"],
            )
        ],
    )


def importance(facts: Facts) -> Iterator[Section]:
    if not (rows := facts.table("importance")):
        return
    effects = grouped(facts.table("gap_importance"), "attribute")
    by_feature = [{row["feature"]: row for row in own} for own in effects.values()]
    lines: list[Line] = [
        [
            Cell(
                row["feature"],
                f"shares its credit with {row['shares_with']}" if row["shares_with"] else "",
            ),
            *(figure(found, w.change) for found in (row, *(e[row["feature"]] for e in by_feature))),
        ]
        for row in rows
    ]
    note = " ".join(
        f"The gap by {attribute} is {w.quoted(own[0]['higher'])} minus {w.quoted(own[0]['lower'])}."
        for attribute, own in effects.items()
    )
    header = [
        "Feature",
        "Accuracy lost",
        *(f"Added to the gap by {attribute}" for attribute in effects),
    ]
    tables = [Table("Each feature's effect, in points", header, lines, note)]
    if revealed := facts.table("proxies"):
        lines = [[Cell(row["group"], row["attribute"]), figure(row, w.decimal)] for row in revealed]
        tables.append(
            Table(
                "How well other features reveal each group",
                ["Group", "ROC AUC"],
                lines,
                folded=True,
            )
        )
    yield Section(
        "importance",
        "What the model relies on",
        "Shuffling a column takes its information away: the more accuracy falls, the more the "
        "model relies on it. Where the other features reveal a group, the model can treat it "
        "differently without ever seeing the sensitive column.",
        panels_of(facts, "importance", "proxies"),
        tables,
        caption=f"The plots show {MOST_FEATURES} of {len(rows)} features. "
        * (len(rows) > MOST_FEATURES)
        + facts.cut(MOST_GROUPS),
    )


def robustness(facts: Facts) -> Iterator[Section]:
    rows, raised = facts.table("robustness"), facts.table("robustness_failures")
    tables = []
    for caption, is_gap in (("Performance under errors", False), ("Gaps under errors", True)):
        own = [row for row in rows if (row["attribute"] is not None) == is_gap]
        keys = list(grouped(own, "metric", "attribute"))
        lines: list[Line] = [
            [_scenario(scenario[0]), *map(figure, scenario)]
            for scenario in grouped(own, "kind", "placement", "rate").values()
        ]
        header = [METRICS[m].title + (f" by {a}" if a else "") for m, a in keys]
        metrics = list(dict.fromkeys(metric for metric, _ in keys))
        tables += [Table(caption, ["Errors", *header], lines, "", metrics, folded=True)] * bool(own)
    alone = [r for r in rows if r["metric"] == "accuracy" and r["kind"] in KINDS]
    if alone:
        alone.sort(key=lambda row: row["value"])
        lines = [[_scenario(row), figure(row), number(w.change(row["change"]))] for row in alone]
        header = ["Errors", "Accuracy", "Change, in points"]
        tables.insert(0, Table("Each kind alone", header, lines))
    if raised:
        lines = [[_scenario(row), row["error"]] for row in raised]
        tables.append(Table("Errors on which the model stopped", ["Errors", "It raised"], lines))
    if tables:
        yield Section(
            "robustness",
            "When the data has errors",
            f"Cells of {w.count(rows[0]['rows']) if rows else 'some'} held-out rows were damaged "
            "as real tables are, and the model was asked again. A flat line is a robust model.",
            panels_of(facts, "robustness"),
            tables,
        )


def _scenario(row: w.Row) -> Cell:
    where = f", placed by {row['placement']}" if row["placement"] not in (None, "random") else ""
    if not row["rate"]:
        return Cell("none")
    return Cell(w.ERRORS[row["kind"]], f"{100 * row['rate']:g}% of cells{where}")


def cost_table(facts: Facts) -> Table:
    rows = facts.table("cost")
    columns = {
        "fit_seconds": w.seconds,
        "predict_seconds": w.seconds,
        "kwh": w.energy,
        "co2e_grams": w.grams,
    }
    lines: list[Line] = [
        [row["recipe"], *(figure(w.part(row, name), write) for name, write in columns.items())]
        for row in rows
    ]
    note = "Energy was not metered."
    if any(row["kwh"] is not None for row in rows):
        note = f"Energy is {how_metered(rows)}"
        note += "." if how_metered(rows) == "measured" else " from processor time, not measured."
        if intensity := rows[0]["carbon_intensity"]:
            note += f" CO2e assumes {w.count(intensity)} g per kWh."
    return Table(
        "Cost",
        ["Recipe", "Fitting", "Predicting", "Energy", "CO2e"],
        lines,
        note,
        folded=len(lines) > 8,
    )


def cost(facts: Facts) -> Iterator[Section]:
    if (row := facts.first("cost")) and "cost" in facts.settings.get("checks", ["cost"]):
        fitting = f"one fit on {w.count(row['train_rows'])} rows and of " * bool(row["train_rows"])
        yield Section(
            "cost",
            "Time and energy",
            f"The cost of {fitting}predicting {w.count(row['test_rows'])} rows, on the machine "
            f"that made this report. Energy is {how_metered(facts.table('cost'))}.",
            panels_of(facts, *["energy"] * (facts.kind == "compare"), "cost")[:2],
            [cost_table(facts)],
        )
