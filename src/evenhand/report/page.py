"""The page: one file with no script, which loads nothing."""

from functools import cache
from itertools import count
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from evenhand.report.commands import repeat, stand_ins
from evenhand.report.facts import Facts
from evenhand.report.plots.canvas import inline_svg, own_style
from evenhand.report.plots.panels import Panel
from evenhand.report.report import Report
from evenhand.report.sections import sections
from evenhand.report.summary import summarize
from evenhand.report.wording import visible

_MOST_NOTES = 100


@cache
def template() -> Template:
    def shown(value: Any) -> Any:
        return value if isinstance(value, Markup) else visible(value)

    return Environment(
        loader=PackageLoader("evenhand.report", "templates"),
        autoescape=True,
        finalize=shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template("page.html")


def page(facts: Facts, with_links: bool = True) -> str:
    numbers = count()

    def svg(panel: Panel) -> Markup:
        return Markup(inline_svg(panel, f"p{next(numbers)}"))

    with own_style():
        return template().render(
            summary=summarize(facts),
            sections=sections(facts),
            notes=facts.report.notes[:_MOST_NOTES],
            more_notes=len(facts.report.notes[_MOST_NOTES:]),
            settings=facts.settings,
            repeat=repeat(facts),
            stand_ins=stand_ins(facts),
            with_links=with_links,
            svg=svg,
        )


def framed(report: Report) -> str:
    """The page in a frame of its own, so that its styles and a notebook's never meet."""
    # In such a frame, a link to a section would load the notebook's own address.
    document = escape(page(Facts(report), with_links=False))
    return (
        f'<iframe title="evenhand {escape(report.kind)} report" sandbox srcdoc="{document}" '
        'style="width:100%;height:46rem;border:1px solid #d5d9e0;resize:vertical"></iframe>'
    )
