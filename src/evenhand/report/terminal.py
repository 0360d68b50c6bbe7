from pathlib import Path

from evenhand.report.report import Report


def print_summary(report: Report, folder: Path | None = None) -> None:
    print(report, folder)
