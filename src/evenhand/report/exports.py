"""Tables as CSV, Markdown, LaTeX and Excel. Text never becomes a formula, or markup."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from evenhand.errors import InputError, unknown_name
from evenhand.files import atomic, prove_writable
from evenhand.report import markdown
from evenhand.report.facts import Facts, grouped
from evenhand.report.report import Report
from evenhand.report.sections.groups import EVIDENCE_ONLY, HIRING_TERMS, hiring_header
from evenhand.report.sections.studies import hyperparameters, study_table
from evenhand.report.wording import UNDEFINED, Row, visible

_FORMULA = re.compile(r"(?![+-]?\d*\.?\d+\Z)(\s*[=+\-@]|[\t\r\n])")
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {"±": r"$\pm$", "“": "``", "”": "''", "[": "{[}"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "*": "{*}"}
#: A blank in these columns is a figure that is undefined; elsewhere, one that does not apply.
_FIGURES = (
    "value",
    "low",
    "high",
    "impact_ratio",
    "precision",
    "recall",
    "f1",
    "spd",
    "tpbr",
    "fpbr",
)
SUFFIXES = (".csv", ".md", ".tex", ".xlsx")
Sheet = tuple[Sequence[str], Sequence[Sequence[Any]]]


def export(report: Report, name: str, path: Path, overwrite: bool) -> Path:
    if name not in (known := ["estimates", *report.tables]):
        raise unknown_name("table", name, known, "in this report")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} has no known format: end it in {', '.join(SUFFIXES)}.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists: name a new file, or pass overwrite=True to replace it.")
    content = table_as(Facts(report), name, path.suffix.lower())
    prove_writable(path.parent)
    with atomic(path) as draft:
        draft.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def table_as(facts: Facts, name: str, suffix: str) -> str | bytes:
    if name == "comparison" and suffix in (".md", ".tex"):
        table = study_table(facts)
        if suffix == ".md":
            return markdown.table(table) + "\n"
        return _latex(table.header, table.lines, table.numeric, table.note)
    header, rows = _values(facts, name)
    if suffix == ".csv":
        return _csv(header, rows)
    if suffix == ".xlsx":
        return _workbook(facts, {name: (header, rows)})
    numeric = [any(type(row[i]) in (int, float) for row in rows) for i in range(len(header))]
    texts = [[_text(*pair) for pair in zip(header, row, strict=True)] for row in rows]
    if suffix == ".md":
        return markdown.grid(header, texts, numeric) + "\n"
    return _latex(header, texts, numeric)


def _values(facts: Facts, name: str) -> Sheet:
    frame = facts.report.estimates if name == "estimates" else facts.report.tables[name]
    header, rows = (
        list(frame.columns),
        facts.estimates if name == "estimates" else facts.table(name),
    )
    if name == "comparison":
        chosen = hyperparameters(facts)
        header = [c for c in header if facts.settings["repeats"] > 1 or not c.endswith("_sd")]
        header += ["hyperparameters"] * bool(chosen)
        rows = [row | {"hyperparameters": chosen.get(row["recipe"])} for row in rows]
    return header, [[row[column] for column in header] for row in rows]


def _text(column: str, value: Any) -> str:
    if value is None:
        return UNDEFINED if column in _FIGURES else ""
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)


def _csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows(
        [f"'{v}" if isinstance(v, str) and _FORMULA.match(v) else v for v in row]
        for row in (header, *rows)
    )
    return out.getvalue()


def _latex(
    header: Sequence[str], rows: Iterable[Sequence[Any]], numeric: list[bool], note: str = ""
) -> str:
    def line(cells: Sequence[Any]) -> str:
        texts = (visible(cell).translate(str.maketrans(_LATEX)) for cell in cells)
        return " & ".join(re.sub(r"^-(?=\d)", "$-$", text) for text in texts) + r" \\"

    columns = "".join("r" if is_number else "l" for is_number in numeric)
    lines = [f"% Needs \\usepackage{{booktabs}}. {visible(note)}".rstrip()]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(header), r"\midrule"]
    return "\n".join([*lines, *map(line, rows), r"\bottomrule", r"\end{tabular}", ""])


def _workbook(facts: Facts, sheets: Mapping[str, Sheet]) -> bytes:
    from xlsxwriter import Workbook

    out = io.BytesIO()
    with Workbook(out, {"in_memory": True}) as book:
        created = datetime.fromisoformat(facts.settings["created"]).replace(tzinfo=None)
        book.set_properties({"created": created})
        bold = book.add_format({"bold": True, "bottom": 1})
        fixed = book.add_format({"num_format": "0.000"})
        for name, (header, rows) in sheets.items():
            sheet = book.add_worksheet(name[:31])
            sheet.freeze_panes(1, 0)
            for column, title in enumerate(header):
                widest = max(
                    (len(r[column]) for r in rows if isinstance(r[column], str)), default=0
                )
                sheet.set_column(column, column, min(max(len(title), widest, 8) + 2, 120))
                sheet.write_string(0, column, title, bold)
            for place, row in enumerate(rows, 1):
                for column, value in enumerate(row):
                    if isinstance(value, bool):
                        sheet.write_boolean(place, column, value)
                    elif isinstance(value, int | float):
                        is_fraction = isinstance(value, float) and 0.0005 <= abs(value) <= 1
                        sheet.write_number(place, column, value, fixed if is_fraction else None)
                    elif value is not None:
                        sheet.write_string(place, column, str(value))
    return out.getvalue()


def hiring_workbook(facts: Facts) -> bytes:
    """Every hiring table in full, with what a reader needs to use them on their own."""
    by = facts.settings["by"]

    def where(row: Row) -> list[str]:
        return ["(all)" if row["by"] is None else row["by"]] * bool(by) + [row["attribute"]]

    def line(row: Row) -> list[Any]:
        blank = "left out" if row["left_out"] else UNDEFINED
        ratio = [blank if row[n] is None else row[n] for n in ("impact_ratio", "low", "high")]
        counts = [row[name] for name in ("group", "people", "selected", "rate")]
        tests = [row[name] for name in ("under_four_fifths", "p_value", "significant")]
        shortfall = row["shortfall"] and int(row["shortfall"])
        return [*where(row), *counts, *ratio, *tests, shortfall, row["highest"]]

    start, sheets = [by] * bool(by) + ["Attribute"], dict[str, Sheet]()
    for basis, rows in grouped(facts.table("hiring"), "basis").items():
        header = [*start, "Group", "People", *hiring_header(facts, basis), "Impact ratio"]
        header += ["95% low", "95% high", "Under four fifths", "p-value", "Significant"]
        sheets[f"{basis.capitalize()}s"] = (
            [*header, "More needed", "Highest group"],
            list(map(line, rows)),
        )
    unknown = [[*where(row), row["people"]] for row in facts.table("hiring_unknown")]
    sheets["Unknown category"] = [*start, "People"], unknown
    if facts.table("hiring_reversals"):
        sheets["Reversals"] = _values(facts, "hiring_reversals")
    about = [
        f"{facts.data['name']}, {facts.data['rows']:,} rows, audited on "
        f"{facts.settings['created'][:10]}.",
        f"The good outcome is {facts.settings['options'].get('favorable')}.",
        "An impact ratio is a group's rate over the highest group's, however small, unless "
        "--min-group leaves it out.",
        *HIRING_TERMS.replace(". ", ".\n").splitlines(),
        *["Rates are weighted; counts of people are not."]
        * ("weight" in facts.settings["options"]),
        *facts.report.notes,
        EVIDENCE_ONLY,
    ]
    return _workbook(
        facts, sheets | {"About": (["About these tables"], [[text] for text in about])}
    )
