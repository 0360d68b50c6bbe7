"""Markdown for a pull request or a CI job. Users' text is escaped wherever it goes."""

import re
from collections.abc import Iterable

from evenhand.report.findings.finding import Finding
from evenhand.report.summary import Ruling, Summary
from evenhand.report.tables import Table
from evenhand.report.wording import visible

# An underscore inside a word is no emphasis, and "<" before a digit or "=" opens no tag.
_SPECIAL = re.compile(r"[\\`*\[\]|$~]|<(?![\d=])|&(?=\S)|(?<![^\W_])_|_(?![^\W_])|^[#>+=-](?!\d)")


def text(plain: object) -> str:
    return _SPECIAL.sub(r"\\\g<0>", visible(plain))


def code(plain: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", plain)), default=0))
    pad = " " * (len(fence) > 1)
    return f"{fence}{pad}{visible(plain)}{pad}{fence}"


def grid(header: Iterable[object], rows: Iterable[Iterable[object]], numeric: list[bool]) -> str:
    def line(cells: Iterable[object]) -> str:
        return f"| {' | '.join(map(text, cells))} |"

    rule = f"|{'|'.join('---:' if is_number else '---' for is_number in numeric)}|"
    return "\n".join([line(header), rule, *map(line, rows)])


def table(shown: Table) -> str:
    blanks = [""] * (len(shown.header) - 1)
    rows = [row if len(row) > 1 else [f"By {row[0]}:", *blanks] for row in shown.rows]
    return blocks(grid(shown.header, rows, shown.numeric) if rows else "", text(shown.note.strip()))


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def rulings(judged: list[Ruling]) -> str:
    return bullets(f"**{r.verdict.text.upper()}** {code(r.rule)} {text(r.detail)}" for r in judged)


def findings(found: list[Finding]) -> str:
    return "\n".join(
        f"{place}. **{text(f.title)}** {text(f.detail)} {text(f.certainty)}\\\n"
        f"   Next: {code(f.command)}"
        for place, f in enumerate(found, 1)
    )


def blocks(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def summary_markdown(summary: Summary) -> str:
    return (
        blocks(
            f"## {text(summary.title)}",
            text(summary.basis),
            rulings(summary.rulings),
            "### Findings",
            findings(summary.findings) or f"No findings. {summary.all_clear}",
            "### Figures",
            bullets(text(f"{h.label}: {h.figure}. {h.remark}") for h in summary.headlines),
            table(summary.table) if summary.table else "",
            " ".join(map(text, summary.terms)),
        )
        + "\n"
    )
