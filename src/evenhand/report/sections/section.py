"""One part of the page, as plain data."""

from dataclasses import dataclass, field

from evenhand.report.plots.panels import Panel
from evenhand.report.tables import Table


@dataclass(frozen=True)
class Aside:
    """Something that the reader should not miss."""

    title: str
    text: str
    #: Terms, each with its explanation.
    items: list[tuple[str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    how_to_read: str
    panels: list[Panel] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    asides: list[Aside] = field(default_factory=list)
    #: Under the plots: what they leave out.
    caption: str = ""

    @property
    def has_table_beside(self) -> bool:
        """A narrow first table fills the place that an odd plot leaves free."""
        first = self.tables[0]
        is_small = len(first.header) <= 3 or (len(first.header) == 4 and len(first.rows) <= 10)
        return len(self.panels) % 2 == 1 and is_small and not first.folded
