"""The plots of a report, by name. Matplotlib loads only when one is drawn."""

import inspect
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from evenhand.errors import InputError, listing, unknown_name
from evenhand.report.facts import Facts
from evenhand.report.plots import checks, groups, studies
from evenhand.report.plots.panels import Panel, has_content
from evenhand.report.report import Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOTS: dict[str, Callable[..., Iterator[Panel]]] = {
    plot.__name__: plot
    for plot in (
        *(groups.groups, groups.gaps, groups.hiring),
        *(checks.performance, checks.roc, checks.precision_recall, checks.reliability),
        *(checks.recalibration, checks.threshold),
        *(checks.importance, checks.proxies, checks.robustness, checks.cost),
        *(studies.frontier, studies.energy, studies.differences, studies.shifts),
        *(studies.tradeoff, studies.scaling),
    )
}


def panels_of(facts: Facts, *names: str, **options: Any) -> list[Panel]:
    """The panels of these plots that have something to show."""
    return [
        panel for name in names for panel in PLOTS[name](facts, **options) if has_content(panel)
    ]


def draw(report: Report, name: str, **options: Any) -> "Figure":
    from evenhand.report.plots.canvas import figure_of, own_style

    facts = Facts(report)
    if name not in PLOTS or not panels_of(facts, name):
        available = listing((known for known in PLOTS if panels_of(facts, known)), len(PLOTS))
        raise InputError(f"This report has no plot {name!r}: choose from {available}.")
    takes = list(inspect.signature(PLOTS[name]).parameters)[1:]
    for option in options:
        if not takes:
            raise InputError(f"The plot {name!r} takes no options: leave {option} out.")
        if option not in takes:
            raise unknown_name("option", option, takes, f"of the plot {name!r}")
    if not (found := panels_of(facts, name, **options)):
        raise InputError(f"The plot {name!r} has nothing to show with these options: change them.")
    with own_style():
        return figure_of(found)
