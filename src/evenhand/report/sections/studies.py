"""The sections of a comparison, a fit and a scaling study."""

from collections import Counter
from collections.abc import Iterator

from evenhand.report import wording as w
from evenhand.report.facts import Facts, grouped
from evenhand.report.plots import panels_of
from evenhand.report.plots.groups import MOST_GROUPS
from evenhand.report.plots.studies import FEW_GROUPS, FEW_RECIPES, MOST_RECIPES, NOTIONS
from evenhand.report.sections.groups import impossibility
from evenhand.report.sections.section import Section
from evenhand.report.summary import methods_table, recipes_table, ruling
from evenhand.report.tables import Cell, Line, Table, figure, number
from evenhand.report.wording import Row
from evenhand.stats.metrics import METRICS

STUDY_COLUMNS = {"accuracy": "Accuracy", "precision": "Precision", "recall": "Recall"}
STUDY_COLUMNS |= {"spd": "SPD", "tpbr": "TPBR", "fpbr": "FPBR"}


def frontier(facts: Facts) -> Iterator[Section]:
    tables = [recipes_table(facts)]
    if verdicts := facts.report.verdicts:
        judged = [(verdict["recipe"], ruling(verdict)) for verdict in verdicts]
        lines: list[Line] = [[name, r.verdict, r.rule, r.detail] for name, r in judged]
        tables.append(
            Table("Every verdict", ["Recipe", "Verdict", "Rule", "Evidence"], lines, folded=True)
        )
    plots = panels_of(facts, "frontier")
    yield Section(
        "frontier",
        "Accuracy against fairness" if plots else "Accuracy",
        "Each point is a recipe with its 95% intervals; up and to the left is better. The line "
        "joins those that no other beats on both counts, as observed."
        if plots
        else "Every recipe was judged on the same held-out rows.",
        plots,
        tables,
        list(impossibility(facts)),
        "Only the frontier and the plain models are named; the table has every recipe."
        * (len(facts.recipes) > FEW_RECIPES and bool(plots)),
    )


def _changed(row: Row) -> Cell:
    """A difference, its interval, and in words what it amounts to."""
    if not row:
        return figure({})
    is_share = w.format_of(row["metric"]) is w.percent
    cell = figure(row, w.change if is_share else w.signed)
    tone = {"better": "good", "worse": "bad"}.get(row["verdict"], "")
    word = "unclear" if row["verdict"] == "no clear difference" else row["verdict"]
    return Cell(f"{cell.text} {word}", cell.detail, tone, is_number=True)


_UNCLEAR = "“Unclear” means no clear difference: the interval holds 0."


def differences(facts: Facts) -> Iterator[Section]:
    if not facts.table("differences"):
        return
    columns: list[tuple[str, str | None]] = [("accuracy", None)]
    names = dict.fromkeys(filter(None, (facts.protected, *facts.columns)))
    columns += [(metric, attribute) for attribute in names for metric in NOTIONS[:2]]
    header = [
        METRICS[metric].title
        + (f" by {by}" if by else ", in points")
        + " (not protected)" * (by in facts.columns and by not in facts.data["protect"])
        for metric, by in columns
    ]
    lines: list[Line] = [
        [
            Cell(row["recipe"], f"against {row['baseline']}"),
            *(_changed(facts.difference(row["recipe"], *column)) for column in columns),
        ]
        for row in facts.table("differences", metric="accuracy")
    ]
    yield Section(
        "differences",
        "What each method changes",
        "Each recipe minus its plain model, on the same rows. Blue is clearly better, orange "
        "clearly worse, and gray no clear difference.",
        panels_of(facts, "differences"),
        [
            Table(
                "Differences from the plain model",
                ["Recipe", *header],
                lines,
                _UNCLEAR,
                folded=len(lines) > 8,
            )
        ],
        caption=f"The plots show the first {MOST_RECIPES} recipes."
        * (len(facts.recipes) > MOST_RECIPES),
    )


def shifts(facts: Facts) -> Iterator[Section]:
    if not (plots := panels_of(facts, "shifts")) or not facts.protected:
        return
    metric, lines = facts.received, list[Line]()
    if facts.kind == "fit":
        header, limit = ["Group", "Before", "After", "Change"], MOST_GROUPS
        for column in facts.columns:
            lines.append([column])
            shown = {row["group"] for row in facts.groups(column, limit)}
            for row in facts.differences(facts.recipe, metric, column):
                both = (
                    facts.get(metric, column, row["group"], row[n]) for n in ("baseline", "recipe")
                )
                rates = [number(w.percent(each["value"])) for each in both]
                lines += [[row["group"], *rates, figure(row, w.change)]] * (row["group"] in shown)
    else:
        limit = FEW_GROUPS
        groups = [row["group"] for row in facts.groups(facts.protected, limit)]
        header = ["Recipe", *groups]
        for recipe in facts.recipes:
            own = {r["group"]: r for r in facts.differences(recipe, metric, facts.protected)}
            lines += [[recipe, *(_changed(own.get(group, {})) for group in groups)]] * bool(own)
    what = "is selected" if facts.favorable is None else "gets the good decision"
    is_cut = facts.kind == "fit" or len(facts.groups(facts.protected)) > limit
    yield Section(
        "shifts",
        "Who gains and who loses",
        f"How much more or less often each group {what} than under the plain model. A gap that "
        "closes only because one group loses is leveling down.",
        plots,
        [
            Table(
                f"{METRICS[metric].title}, change in points",
                header,
                lines,
                "",
                [metric],
                facts.kind != "fit",
            )
        ],
        caption=facts.cut(limit) * is_cut,
    )


def hyperparameters(facts: Facts) -> dict[str, str]:
    """Per recipe, each parameter's value in most splits."""
    chosen: dict[str, list[str]] = {}
    for (recipe, parameter), rows in grouped(facts.table("tuning"), "recipe", "parameter").items():
        ((value, times),) = Counter(
            str(row["value"]).removesuffix(".0") for row in rows
        ).most_common(1)
        share = f" ({times} of {len(rows)} splits)" * (times < len(rows))
        chosen.setdefault(recipe, []).append(f"{parameter}={value}{share}")
    return {recipe: ", ".join(parts) for recipe, parts in chosen.items()}


def study_table(facts: Facts) -> Table:
    """The layout of Islam and Moumoulidou's table."""
    rows, chosen = facts.table("comparison"), hyperparameters(facts)
    metrics = [name for name in STUDY_COLUMNS if name in rows[0]]
    groups = list(dict.fromkeys(row["group"] for row in rows if row["group"]))

    def cell(row: Row, name: str) -> Cell:
        deviation = row[f"{name}_sd"] if facts.settings["repeats"] > 1 else None
        return number(w.decimal(row[name]) + ("" if deviation is None else f" ± {deviation:.3f}"))

    lines: list[Line] = [
        [
            row["recipe"],
            *(cell(row, name) for name in metrics),
            *[row["group"] or ""] * (len(groups) > 1),
            *[chosen.get(row["recipe"], "")] * bool(chosen),
        ]
        for row in rows
    ]
    header = ["Recipe", *(STUDY_COLUMNS[name] for name in metrics)]
    header += ["Group"] * (len(groups) > 1) + ["Hyperparameters"] * bool(chosen)
    note = "Mean ± standard deviation over splits. " * (facts.settings["repeats"] > 1)
    if groups:
        reference = facts.first("groups", attribute=facts.data["protect"][0], reference=True)
        other = w.quoted(groups[0]) if len(groups) == 1 else "the group furthest from it"
        note += f"SPD, TPBR and FPBR are {w.quoted(reference['group'])} minus {other}."
    elif facts.columns:
        note += "SPD, TPBR and FPBR need a --reference group."
    return Table("Comparison", header, lines, note.strip(), metrics)


def study(facts: Facts) -> Iterator[Section]:
    how = (
        "The layout of Islam and Moumoulidou's study. For SPD, TPBR and FPBR, 0 is equal. "
        "comparison.csv, .md and .tex hold the same table."
    )
    yield Section("study", "The table for a paper", how, tables=[study_table(facts)])


def tradeoff(facts: Facts) -> Iterator[Section]:
    rows = facts.table("differences", group=None)
    ruled = {(v["metric"], v["attribute"]) for v in facts.report.verdicts}
    ruled |= {(m, None) for m in ("accuracy", "precision", "recall")}
    ruled |= {(m, column) for m in NOTIONS[:2] for column in facts.columns}
    lines: list[Line] = [
        [
            METRICS[row["metric"]].title + (f" by {row['attribute']}" if row["attribute"] else ""),
            *(
                figure(facts.get(row["metric"], row["attribute"], recipe=row[n]))
                for n in ("baseline", "recipe")
            ),
            _changed(row),
        ]
        for row in rows
        if (row["metric"], row["attribute"]) in ruled and row["value"] is not None
    ]
    if not lines:
        return
    plots = panels_of(facts, "tradeoff")
    own = "Delivered" if facts.settings["delivered"] else "Not delivered"
    note = f"Changes in percentages are in points. {_UNCLEAR}"
    yield Section(
        "tradeoff",
        "The price of fairness",
        "Each gray point is a candidate, from strict to loose. One is delivered only if its whole "
        "interval lies within your bound."
        if plots
        else "The recipe beside its plain model, on the same held-out rows.",
        plots or panels_of(facts, "differences"),
        [
            Table(
                f"{facts.recipe} against {rows[0]['baseline']}",
                ["Metric", "Plain", own, "Change"],
                lines,
                note,
                [name for name in METRICS if name in {metric for metric, _ in ruled}],
            )
        ],
    )


def scaling(facts: Facts) -> Iterator[Section]:
    timed = grouped(facts.table("scaling"), "method", "rows", "attributes")
    tables, methods = [methods_table(facts)], facts.settings["methods"]
    rows, attributes = facts.settings["rows"], facts.settings["attributes"]
    for axis, sizes in (
        ("rows", [(n, attributes[-1]) for n in rows]),
        ("attributes", [(rows[-1], k) for k in attributes]),
    ):
        lines: list[Line] = [
            [
                method,
                *(
                    figure(found[0] | {"value": found[0]["seconds"]}, w.seconds)
                    if (found := timed.get((method, *size)))
                    else number("failed")
                    for size in sizes
                ),
            ]
            for method in methods
        ]
        header = ["Method", *map(w.count, facts.settings[axis])]
        note = "The median timing, over the fastest and the slowest."
        tables.append(Table(f"Time by {axis}", header, lines, note, folded=True))
    yield Section(
        "scaling",
        "How each method's time grows",
        "Each line is one method's own work, without its model's fit. Lower is faster, and a "
        "steeper line grows faster. Bars run from the fastest timing to the slowest.",
        panels_of(facts, "scaling"),
        tables,
    )
