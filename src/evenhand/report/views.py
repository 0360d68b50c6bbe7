"""The files of a run's folder."""

from collections.abc import Iterator

from evenhand.report.report import Report


def files(report: Report) -> Iterator[tuple[str, str | bytes]]:
    """Names and contents. The JSON comes first, since every other file can be drawn from it."""
    yield "report.json", report.to_json()

    from evenhand.report import card, exports, page
    from evenhand.report.facts import Facts

    facts = Facts(report)
    yield "estimates.csv", exports.table_as(facts, "estimates", ".csv")
    yield "report.html", page.page(facts)
    yield "summary.md", report.to_markdown()
    if "model" in report.settings:
        yield "MODEL_CARD.md", card.model_card(facts)
    if "hiring" in report.tables:
        yield "hiring.xlsx", exports.hiring_workbook(facts)
    if "comparison" in report.tables:
        for suffix in (".csv", ".md", ".tex"):
            yield f"comparison{suffix}", exports.table_as(facts, "comparison", suffix)
