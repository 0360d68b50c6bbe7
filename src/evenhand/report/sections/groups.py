"""The sections on groups: their rates, the gaps between them, and the hiring tables."""

from collections.abc import Iterator

from evenhand.report import wording as w
from evenhand.report.facts import Facts, grouped
from evenhand.report.findings.finding import clear_gap
from evenhand.report.findings.gaps import reversal_text
from evenhand.report.plots import panels_of
from evenhand.report.plots.groups import GAPS, MOST_GROUPS, RATES
from evenhand.report.sections.section import Aside, Section
from evenhand.report.tables import MOST_ROWS, Cell, Line, Table, figure, number, titles
from evenhand.report.wording import Row
from evenhand.stats.formulas import STANDARD_SHARE
from evenhand.stats.metrics import METRICS

_MORE = {
    "Errors by group": (
        *("accuracy", "f1", "false_negative_rate"),
        *("false_discovery_rate", "false_omission_rate"),
    ),
    "Scores by group": ("roc_auc", "average_precision"),
    "Differences from the reference group": ("spd", "tpbr", "fpbr"),
}
_CHOICES = [
    (
        "Parity",
        "when the outcomes on record may be unfair themselves, or access should be equal whatever "
        "they say. It selects every group equally often, at some cost in accuracy.",
    ),
    (
        "Equalized odds",
        "when you trust the outcomes and a wrong decision is the harm. It makes mistakes equally "
        "likely in every group. If only a miss harms, equal opportunity is enough.",
    ),
    (
        "Predictive parity",
        "when someone acts on the decision, and it must mean the same for everyone. It makes a "
        "selection equally reliable in every group.",
    ),
]
_MOST_PARTS = 24
EVIDENCE_ONLY = "This is evidence for a reviewer, not a legal finding."


def rates(facts: Facts) -> Iterator[Section]:
    main = facts.measured("base_rate", *RATES)
    if not (main and facts.attributes):
        return
    tables = [group_table(facts, "Rates by group", main)]
    per_group = {row["metric"] for row in facts.estimates if row["group"] is not None}
    for caption, metrics in _MORE.items():
        known = [metric for metric in metrics if metric in per_group]
        tables += [group_table(facts, caption, known, folded=True)] if known else []
    yield Section(
        "groups",
        "How each group fares",
        "A dot is a group's rate, and its bar is the 95% interval. A long bar means few people: "
        "its dot may lie far from the others by chance alone.",
        panels_of(facts, "groups"),
        tables,
        caption=facts.cut(MOST_GROUPS),
    )


def _share_of_rows(facts: Facts) -> int:
    return max(MOST_ROWS // len(facts.attributes) - 1, 1)


def group_table(facts: Facts, caption: str, metrics: list[str], folded: bool = False) -> Table:
    lines: list[Line] = []
    limit = _share_of_rows(facts)
    for attribute in facts.attributes:
        own: list[Line] = []
        for row in facts.groups(attribute, limit):
            remarks = ["reference"] * row["reference"] + ["left out of gaps"] * (
                not row["compared"]
            )
            found = [facts.get(metric, attribute, row["group"]) for metric in metrics]
            name = Cell(row["group"], ", ".join(remarks))
            own += [[name, number(w.count(row["rows"])), *map(figure, found)]] * any(found)
        lines += [[attribute], *own] if own else []
    note = facts.cut(limit) and f"{facts.cut(limit)} estimates.csv has all."
    return Table(caption, ["Group", "Rows", *titles(metrics)], lines, note, metrics, folded)


def gaps_table(facts: Facts) -> Table:
    shown = facts.measured(*GAPS, attribute=facts.attributes[0])
    lines: list[Line] = [
        [
            Cell(METRICS[gap].title, METRICS[gap].meaning),
            *(figure(facts.get(gap, attribute)) for attribute in facts.attributes),
        ]
        for gap in shown
    ]
    return Table("Gaps", ["Gap", *facts.attributes], lines)


def gaps(facts: Facts) -> Iterator[Section]:
    if facts.attributes and (table := gaps_table(facts)).rows:
        yield Section(
            "gaps",
            "Gaps between groups",
            "Each gap sets the two furthest groups against each other. Chance alone separates "
            "equal groups, so read the bar: where it reaches the dashed line, there may be no gap.",
            panels_of(facts, "gaps"),
            [table],
            list(impossibility(facts)),
        )


def impossibility(facts: Facts) -> Iterator[Aside]:
    for column in facts.columns:
        if gap := clear_gap(facts.per_group("base_rate", column), len(facts.columns)):
            higher, lower = (
                f"{w.percent(r['value'])} of {w.quoted(r['group'])}"
                for r in (gap.higher, gap.lower)
            )
            yield Aside(
                "These gaps can't all be closed",
                f"Base rates differ by {column}: {higher} are truly positive, and {lower}. Then no "
                "useful model has parity, equalized odds and predictive parity together. Choose by "
                "the harm that you must avoid:",
                _CHOICES,
            )
            return


def hiring(facts: Facts) -> Iterator[Section]:
    if not (rows := facts.table("hiring")):
        return
    parts, by = grouped(rows, "by", "basis"), facts.settings["by"]
    tables = [
        _hiring_table(facts, part, basis, own)
        for (part, basis), own in list(parts.items())[:_MOST_PARTS]
    ]
    caption = facts.cut(MOST_GROUPS)
    if len(parts) > _MOST_PARTS:
        caption += f" {_MOST_PARTS} of {len(parts):,} tables follow; hiring.xlsx has all."
    asides = list(_standards(facts))
    if turned := facts.table("hiring_reversals"):
        items = [(f"By {row['attribute']}:", reversal_text(row, by)) for row in turned[:8]]
        text = f"Groups are spread unevenly over {by}, so read the tables for each {by} as well."
        asides.insert(0, Aside("The pooled figures point the other way", text, items))
    yield Section(
        "hiring",
        "Impact ratios",
        "Each group's rate of good decisions over the highest group's, laid out as New York "
        "City's Local Law 144 asks of a hiring audit. Under four fifths is a customary sign of "
        f"adverse impact. {EVIDENCE_ONLY}",
        panels_of(facts, "hiring"),
        tables,
        asides,
        caption,
    )


def hiring_header(facts: Facts, basis: str) -> list[str]:
    """The names of the count and of its rate."""
    if basis == "score":
        return [f"{'Above' if facts.favorable else 'Below'} the median", "Scoring rate"]
    return ["Selected", "Selection rate"] if facts.favorable else ["Good decisions", "Their rate"]


HIRING_TERMS = (
    "The p-value is Fisher's exact test against the highest group; “significant” allows for every "
    "pair of groups. “More needed” is how many more good decisions would reach four fifths."
)


def _hiring_table(facts: Facts, by: str | None, basis: str, rows: list[Row]) -> Table:
    lines: list[Line] = []
    limit = _share_of_rows(facts) if by is None else MOST_GROUPS
    for attribute, own in grouped(rows, "attribute").items():
        unknown = facts.first("hiring_unknown", by=by, attribute=attribute)["people"]
        lines.append([Cell(attribute, f"{w.count(unknown)} of unknown category")])
        shown = {row["group"] for row in facts.groups(attribute, limit)}
        lines += [_hiring_line(r) for r in own if r["group"] in shown or r["group"] == r["highest"]]
    where = "all rows" if by is None else f"{facts.settings['by']} {w.quoted(by)}"
    header = ["Group", "People", *hiring_header(facts, basis), "Impact ratio"]
    header += ["Under four fifths", "p-value", "More needed"]
    note = f"“Not certain” means that the ratio's interval reaches four fifths. {HIRING_TERMS}"
    note += facts.cut(limit) and f" {facts.cut(limit)} hiring.xlsx has all."
    return Table(f"{basis.capitalize()}s, {where}", header, lines, note, folded=by is not None)


def _hiring_line(row: Row) -> Line:
    counts = [number(w.count(row[name])) for name in ("people", "selected")]
    start = [*counts, figure(w.part(row, "rate"), w.percent)]
    if row["left_out"]:
        return [Cell(row["group"], "left out of the ratios"), *start, *[figure({})] * 4]
    is_under, p = row["under_four_fifths"], row["p_value"]
    is_sure = is_under and row["high"] < 0.8
    under = Cell(
        w.UNDEFINED if is_under is None else "yes" if is_under else "no",
        "not certain" if is_under and not is_sure else "",
        "bad" if is_sure else "unsure" if is_under else "",
    )
    tested = figure({})
    if p is not None:
        tested = Cell(
            "<0.001" if p < 0.001 else w.decimal(p),
            "significant" * bool(row["significant"]),
            is_number=True,
        )
    name = Cell(row["group"], "highest" * (row["group"] == row["highest"]))
    ratio = figure(row | {"value": row["impact_ratio"]}, w.decimal)
    return [name, *start, ratio, under, tested, number(w.count(row["shortfall"]))]


def _standards(facts: Facts) -> Iterator[Aside]:
    """Where the tables' standard is a group too small to be the metric's."""
    small = dict.fromkeys(
        f"{w.quoted(row['group'])} ({w.counted(row['people'], 'row')})"
        for row in facts.table("hiring", by=None)
        if row["group"] == row["highest"] and row["people"] < STANDARD_SHARE * facts.data["rows"]
    )
    if small:
        yield Aside(
            "A small group sets the standard",
            f"These tables divide by the highest group, however small: here {w.joined(small)}. "
            "The metric impact_ratio, which rules and gaps use, divides by the best group with at "
            "least 2% of the rows, so the two differ. --min-group 2% leaves smaller groups out of "
            "both.",
        )
