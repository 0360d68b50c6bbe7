"""The data options that a saved model brings to later rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from evenhand.data.bundled import ROW_ID
from evenhand.data.categories import rows_holding
from evenhand.data.columns import match_columns
from evenhand.data.options import BLANK, Options


def inherit(asked: Options, saved: Options) -> Options:
    """The saved way to read outcomes, groups and people, wherever the user names no other."""
    own, given = saved.given(), asked.given()
    kept = ["target", "favorable", "min_group", "threshold", "id", "weight", "count"]
    kept += [] if asked.positive or asked.negative else ["positive", "negative"]
    merged: dict[str, Any] = {name: own[name] for name in kept if name in own} | given
    merged |= {name: own.get(name, {}) | given.get(name, {}) for name in ("regroup", "reference")}
    for name in ("exclude", "unknown"):
        first, second = own.get(name, {}), given.get(name, {})
        merged[name] = {c: (*first.get(c, ()), *second.get(c, ())) for c in first | second}
    # A certificate is about the saved attributes, so the user's come beside them.
    merged["sensitive"] = (*asked.sensitive, *saved.sensitive)
    return Options(**merged)


def applicable(options: Options, asked: Options, frame: pd.DataFrame) -> tuple[Options, list[str]]:
    """Without the saved columns and values that these rows lack; with notes where that matters."""
    there, notes = match_columns(options.named_columns(), frame.columns), []
    changed: dict[str, Any] = {}
    for role in ("id", "weight", "count"):
        column = getattr(options, role)
        if column and column not in there and not getattr(asked, role):
            changed[role] = None
            notes += [
                f"The model was fitted with --{role} {column}, and these rows have no such column: "
                "each is taken as one person, of equal weight."
            ] * (column != ROW_ID)

    def occurs(column: str | None, value: str) -> bool:
        return column in there and bool(rows_holding(frame[there[column]], [value]).any())

    lacking = [c for c in options.sensitive if c not in there and c not in asked.sensitive]
    notes += [
        f"These rows have no {column!r}, so its groups are not checked." for column in lacking
    ]
    changed["sensitive"] = [column for column in options.sensitive if column not in lacking]
    for name in ("regroup", "reference"):
        changed[name] = {c: v for c, v in getattr(options, name).items() if c not in lacking}
    for name in () if asked.positive or asked.negative else ("positive", "negative"):
        values = getattr(options, name)
        changed[name] = [v for v in values if v == BLANK or occurs(options.target, v)]
    for name in ("exclude", "unknown"):
        typed: Mapping[str, tuple[str, ...]] = getattr(asked, name)
        changed[name] = {
            column: [v for v in values if v in typed.get(column, ()) or occurs(column, v)]
            for column, values in getattr(options, name).items()
        }
    return replace(options, **changed), notes
