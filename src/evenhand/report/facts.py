"""A report as plain rows, indexed for the views. What is undefined is None."""

from functools import cached_property
from typing import Any

import pandas as pd

from evenhand.report.report import Report
from evenhand.report.wording import Row


def rows_of(frame: pd.DataFrame) -> list[Row]:
    columns = [
        [None if value != value else value for value in column.tolist()]
        for _, column in frame.items()
    ]
    names = list(frame.columns)
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]


def grouped(rows: list[Row], *columns: str) -> dict[Any, list[Row]]:
    """Rows by their value in one column, or by their values in several."""
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        key = tuple(row[column] for column in columns)
        groups.setdefault(key if len(key) > 1 else key[0], []).append(row)
    return groups


class Facts:
    def __init__(self, report: Report) -> None:
        self.report, self.kind = report, report.kind
        self.settings, self.data = report.settings, report.data
        self.favorable: bool | None = self.data["positive_is_favorable"]
        self._tables: dict[str, list[Row]] = {}
        self.estimates = rows_of(report.estimates)
        self._estimates = {
            (row["recipe"], row["attribute"], row["group"], row["metric"]): row
            for row in self.estimates
        }
        #: Those with results.
        self.recipes: list[str] = list(dict.fromkeys(key[0] for key in self._estimates))
        #: The one that an audit or a fit is about.
        self.recipe: str = self.settings.get("model") or next(iter(self.recipes), "")
        self._groups = grouped(self.table("groups"), "attribute")
        #: The sensitive columns, then their intersections.
        self.attributes: list[str] = list(self._groups)
        self.columns: list[str] = self.data["sensitive"]

    def table(self, name: str, **where: Any) -> list[Row]:
        if name not in self._tables:
            frame = self.report.tables.get(name)
            self._tables[name] = [] if frame is None else rows_of(frame)
        rows = self._tables[name]
        for column, value in where.items():
            rows = [row for row in rows if row.get(column) == value]
        return rows

    def first(self, name: str, **where: Any) -> Row:
        """The first such row of a table; empty if there is none."""
        return next(iter(self.table(name, **where)), {})

    def get(
        self,
        metric: str,
        attribute: str | None = None,
        group: str | None = None,
        recipe: str | None = None,
    ) -> Row:
        """One estimate; empty if it was not measured."""
        return self._estimates.get((recipe or self.recipe, attribute, group, metric), {})

    def measured(self, *metrics: str, attribute: str | None = None) -> list[str]:
        return [metric for metric in metrics if self.get(metric, attribute)]

    def per_group(self, metric: str, attribute: str) -> list[Row]:
        """The defined estimates of the groups that take part in gaps."""
        found = (self.get(metric, attribute, row["group"]) for row in self._groups[attribute])
        return [row for row in found if row and row["compared"] and row["value"] is not None]

    def groups(self, attribute: str, limit: int | None = None) -> list[Row]:
        """Over the limit: the largest groups, and those most surely selected least and most."""
        rows = self._groups[attribute]
        if limit is None or len(rows) <= limit:
            return rows
        rates = self.per_group("selection_rate", attribute)
        least = sorted(rates, key=lambda row: row["high"])[: limit // 8]
        most = sorted(rates, key=lambda row: -row["low"])[: limit // 8]
        largest = sorted(rows, key=lambda row: -row["rows"])
        kept = set(list(dict.fromkeys(row["group"] for row in (*least, *most, *largest)))[:limit])
        return [row for row in rows if row["group"] in kept]

    def cut(self, limit: int) -> str:
        """What ``groups`` leaves out at this limit, in words."""
        return " ".join(
            f"By {attribute}, {limit} of {len(rows):,} groups are shown: the largest, and any that "
            "stand out most in selection rate."
            for attribute, rows in self._groups.items()
            if len(rows) > limit
        )

    @cached_property
    def places(self) -> dict[tuple[str, str], int]:
        """Each group's place among all groups, which fixes its color."""
        return {(r["attribute"], r["group"]): i for i, r in enumerate(self.table("groups"))}

    @cached_property
    def protected(self) -> str | None:
        """The attribute that methods equalize over, or that a fit's rules are about."""
        ruled = [verdict["attribute"] for verdict in self.table("certification")]
        choices = (*ruled, " & ".join(self.data["protect"]), *self.data["protect"])
        return next((name for name in choices if name in self.attributes), None)

    @cached_property
    def _differences(self) -> dict[Any, list[Row]]:
        return grouped(self.table("differences"), "recipe", "metric", "attribute")

    def differences(self, recipe: str, metric: str, attribute: str | None = None) -> list[Row]:
        """A recipe's defined differences from its plain model: one, or one per group."""
        rows = self._differences.get((recipe, metric, attribute), [])
        return [row for row in rows if row["value"] is not None]

    def difference(self, recipe: str, metric: str, attribute: str | None = None) -> Row:
        return next(iter(self.differences(recipe, metric, attribute)), {})

    @property
    def received(self) -> str:
        """The rate that shows who gains and who loses."""
        return "selection_rate" if self.favorable is None else "favorable_rate"
