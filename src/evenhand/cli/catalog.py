"""What ``evenhand list`` prints."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Table

from evenhand.checks import CHECKS
from evenhand.data.bundled import BUNDLED
from evenhand.mitigation import METHODS
from evenhand.models.learners import MODELS
from evenhand.stats.metrics import METRICS


def print_catalog() -> None:
    console = Console(markup=False, highlight=False)

    def section(headers: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> None:
        table = Table(*headers, box=None, pad_edge=False)
        table.columns[0].no_wrap = True
        for row in rows:
            table.add_row(*row)
        console.print(table, "")

    section(("Data sets", ""), ((n, f"{b.description} ({b.credit})") for n, b in BUNDLED.items()))
    section(
        ("Models", ""),
        ((n, m.description + " (an extra)" * bool(m.extra)) for n, m in MODELS.items()),
    )
    section(
        ("Methods", "Stage", "Needs the group to decide", "What it does"),
        (
            (name, method.stage, "yes" if method.needs_sensitive else "no", method.description)
            for name, method in METHODS.items()
        ),
    )
    section(("Checks", ""), ((name, check.description) for name, check in CHECKS.items()))
    section(("Metrics", ""), ((name, metric.meaning) for name, metric in METRICS.items()))
