"""The files of a run's folder."""

from collections.abc import Iterator

from evenhand.report.report import Report


def files(report: Report) -> Iterator[tuple[str, str | bytes]]:
    """Names and contents. The JSON comes first, since every other file can be drawn from it."""
    yield "report.json", report.to_json()
