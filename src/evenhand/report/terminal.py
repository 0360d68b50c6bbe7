"""The summary on one screen. Everything is Rich ``Text``, so nothing is read as markup."""

from pathlib import Path

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from evenhand.report.facts import Facts
from evenhand.report.report import Report
from evenhand.report.summary import Summary, summarize
from evenhand.report.tables import Cell, Table
from evenhand.report.wording import visible

_COLORS = {"good": "bold green", "bad": "bold red", "unsure": "bold yellow", "": ""}
_WIDEST = 100


def print_summary(report: Report, folder: Path | None = None) -> None:
    console = Console(force_jupyter=False)
    console.width = min(console.width, _WIDEST)
    print(_render(console, report, folder))


def summary_text(report: Report) -> str:
    return _render(Console(width=80, color_system=None, force_jupyter=False), report, None)


def _render(console: Console, report: Report, folder: Path | None) -> str:
    summary = summarize(Facts(report))
    with console.capture() as captured:
        console.print(_text(summary.title, "bold"))
        console.print(_text(summary.basis, "dim"), end="\n\n")
        _print_findings(console, summary)
        _print_figures(console, summary)
        for term in summary.terms:
            console.print(_text(term))
        if folder is not None:
            page = _text(Path(folder) / "report.html", "bold")
            console.print(Text("Full report: ") + page, soft_wrap=True)
    return "\n".join(line.rstrip() for line in captured.get().rstrip().split("\n"))


def _print_findings(console: Console, summary: Summary) -> None:
    for ruling in summary.rulings:
        mark = _text(ruling.verdict.text.upper(), _COLORS[ruling.verdict.tone])
        console.print(_hanging(mark, _text(ruling.rule, "bold") + _text(f"  {ruling.detail}")))
    if summary.rulings:
        console.print()
    for place, finding in enumerate(summary.findings, 1):
        words = _text(f" {finding.detail} {finding.certainty}")
        console.print(_hanging(Text(f"{place}."), _text(finding.title, "bold") + words))
        # Unbroken, so that it can be copied.
        console.print(_text(f"   $ {finding.command}", "cyan"), soft_wrap=True)
    if not summary.findings:
        console.print(_text(f"No findings. {summary.all_clear}"))
    console.print()


def _print_figures(console: Console, summary: Summary) -> None:
    for each in summary.headlines:
        remark = f" {each.remark}" if each.label == "Accuracy" else ""
        console.print(_text(f"{each.label} ") + _cell(each.figure) + _text(f".{remark}"))
    if table := summary.table:
        if table.rows:
            console.print(_grid(table, console.width))
        if table.note:
            console.print(_text(table.note, "dim"))
    if summary.terms:
        console.print()


def _grid(table: Table, width: int) -> Grid:
    rows = [row for row in table.rows if len(row) > 1]
    columns = [
        [_cell(cell, is_tight=True) for cell in column] for column in zip(*rows, strict=True)
    ]

    def widths() -> list[int]:
        """A title may wrap, but not within a word."""
        words = [max(map(len, title.split()), default=0) for title in table.header]
        return [max(w, *(c.cell_len for c in cs)) for w, cs in zip(words, columns, strict=True)]

    gaps = 2 * (len(columns) - 1)
    if sum(widths()[1:]) + min(widths()[0], 24) + gaps > width:
        # Too tight for every interval: the first figure keeps its own.
        for index in range(2, len(columns)):
            columns[index] = [_text(row[index].text, _COLORS[row[index].tone]) for row in rows]
    roomy = [max(len(title), least) for title, least in zip(table.header, widths(), strict=True)]
    chosen = roomy if sum(roomy) + gaps <= width else widths()
    grid = Grid(box=None, pad_edge=False, header_style="dim")
    grid.add_column(_text(table.header[0]), overflow="fold")
    for title, is_number, own in list(zip(table.header, table.numeric, chosen, strict=True))[1:]:
        grid.add_column(_text(title), justify="right" if is_number else "left", width=own)
    filled = zip(*columns, strict=True)
    for row in table.rows:
        grid.add_row(*(next(filled) if len(row) > 1 else [_text(f"By {row[0]}:", "bold")]))
    return grid


def _cell(cell: Cell, is_tight: bool = False) -> Text:
    detail = cell.detail.replace("%", "") if is_tight else cell.detail
    if is_tight and "-" not in detail:
        detail = detail.replace(" to ", "-")
    return _text(cell.text, _COLORS[cell.tone]) + _text(detail and f" ({detail})", "dim")


def _hanging(mark: Text, body: Text) -> Grid:
    grid = Grid.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(mark, body)
    return grid


def _text(text: object, style: str = "") -> Text:
    return Text.assemble((visible(text), style))
