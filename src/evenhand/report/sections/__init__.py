"""A report as the sections of its page: each a plot, a line on how to read it, and its table."""

from collections.abc import Iterator

from evenhand.checks import CHECKS
from evenhand.report import wording as w
from evenhand.report.facts import Facts
from evenhand.report.sections import checks, groups, studies
from evenhand.report.sections.section import Section
from evenhand.report.tables import Cell, Line, Table, number


def _omissions(facts: Facts) -> Iterator[Section]:
    tables = []
    if rows := facts.table("failures"):
        lines: list[Line] = [[row["recipe"], row["reason"]] for row in rows]
        tables.append(Table("Failures", ["Recipe", "Reason"], lines))
    if rows := facts.table("skipped"):
        lines = [
            [Cell(row["check"], CHECKS[row["check"]].description), w.sentence(row["reason"])]
            for row in rows
        ]
        tables.append(Table("Skipped checks", ["Check", "Reason"], lines))
    if tables:
        yield Section(
            "omitted", "What is missing", "This report says nothing about these.", tables=tables
        )


def _tuning(facts: Facts) -> Iterator[Section]:
    chosen = studies.hyperparameters(facts) if facts.kind != "compare" else {}
    tables = [Table("Hyperparameters", ["Recipe", "Chosen"], list(chosen.items()))] * bool(chosen)
    if rows := facts.table("leaderboard"):
        lines: list[Line] = [
            [
                number(w.rounded(v))
                if isinstance(v, float)
                else str(w.UNDEFINED if v is None else v)
                for v in row.values()
            ]
            for row in rows
        ]
        tables.append(Table("AutoGluon's leaderboard", list(rows[0]), lines))
    if tables:
        yield Section(
            "tuning", "What the search chose", "Chosen on training rows only.", tables=tables
        )


def _data(facts: Facts) -> Iterator[Section]:
    lines: list[Line] = [
        [
            row["column"],
            row["role"],
            row["read_as"] or "–",
            number(w.count(row["missing"])),
            row["note"] or "",
        ]
        for row in facts.table("columns")
    ]
    tables = [
        Table(
            "Columns",
            ["Column", "Role", "Read as", "Missing", "Note"],
            lines,
            folded=len(lines) > 8,
        )
    ]
    if left_out := facts.data["left_out"]:
        lines = [[reason, number(w.count(rows))] for reason, rows in left_out.items()]
        tables.append(Table("Rows left out", ["Reason", "Rows"], lines))
    positive, negative = (
        " or ".join(map(w.quoted, facts.data[s])) for s in ("positive", "negative")
    )
    how = f"{w.counted(facts.data['rows'], 'row')} used. "
    how += f"Positive is {positive}, and negative is {negative}. " * bool(positive and negative)
    yield Section(
        "data",
        "How the data was read",
        f"{how}Check that each column has the role you meant.",
        tables=tables,
    )


_BY_KIND = {
    "audit": (
        *(groups.rates, groups.gaps, groups.hiring, checks.performance, checks.calibration),
        *(checks.threshold, checks.importance, checks.robustness, checks.cost),
    ),
    "compare": (studies.frontier, studies.differences, studies.shifts, checks.cost, studies.study),
    "fit": (
        studies.tradeoff,
        studies.shifts,
        groups.rates,
        groups.gaps,
        checks.performance,
        checks.cost,
    ),
    "scale": (studies.scaling,),
}


def sections(facts: Facts) -> list[Section]:
    makers = (*_BY_KIND[facts.kind], _tuning, _omissions, _data)
    found = [section for make in makers for section in make(facts)]
    if not facts.get("base_rate"):
        # Without true outcomes, the impact ratios are the audit.
        found.sort(key=lambda section: section.name != "hiring")
    return found
