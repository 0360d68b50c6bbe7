"""Finding columns by name, and giving each its role."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from evenhand.data.options import BY_COLUMN, COLUMNS, ONE_COLUMN, Options
from evenhand.data.text import key
from evenhand.errors import InputError, listing, unknown_name

MAX_COLUMNS = 10_000
#: How pandas, and evenhand after it, names a column with a blank header.
UNNAMED = "Unnamed: "


def check_width(columns: int, source: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has {columns:,} columns, past the limit of {MAX_COLUMNS:,}: "
            "keep only those that the study needs."
        )


def check_distinct(names: Iterable[str], source: str) -> None:
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated:
        raise InputError(
            f"{source} has several columns named {listing(repeated)}: rename or remove the extras."
        )


def match_columns(names: Iterable[str], columns: Iterable[Any]) -> dict[str, Any]:
    """The column that each name means, up to case and spaces. Names with none are left out."""
    exact = {str(column): column for column in columns}
    alike: dict[str, list[Any]] = {}
    found = {}
    for name in names:
        if name in exact:
            found[name] = exact[name]
            continue
        if not alike:
            for text, column in exact.items():
                alike.setdefault(key(text), []).append(column)
        candidates = alike.get(key(name), [])
        if len(candidates) > 1:
            raise InputError(f"{name!r} could mean {listing(candidates)}: write it exactly.")
        if candidates:
            found[name] = candidates[0]
    return found


def find_columns(names: Sequence[str], columns: Iterable[Any], source: str) -> dict[str, Any]:
    """As `match_columns`, but every name must have its column."""
    columns = list(columns)
    found = match_columns(names, columns)
    lacking = [name for name in names if name not in found]
    if len(lacking) > 1:
        raise InputError(
            f"{source} lacks the columns {listing(lacking)}: add them, or rename some of "
            f"{listing(column for column in columns if column not in found.values()) or 'its own'}."
        )
    if lacking:
        raise unknown_name("column", lacking[0], columns, f"in {source}")
    return found


def resolve(options: Options, columns: Iterable[str], source: str) -> Options:
    """The options with each column spelled as in the table."""
    columns = list(columns)
    spelled = match_columns(options.named_columns(), columns)
    for name in options.named_columns():
        if name not in spelled:
            raise unknown_name("column", name, columns, f"in {source}")
    given = options.given()
    changed: dict[str, Any] = {name: spelled[given[name]] for name in ONE_COLUMN if name in given}
    changed |= {name: [spelled[column] for column in given.get(name, ())] for name in COLUMNS}
    for name in BY_COLUMN:
        changed[name] = {}
        for column, values in given.get(name, {}).items():
            more = [values] if isinstance(values, str) else values
            changed[name].setdefault(spelled[column], []).extend(more)
    changed["sensitive"] += changed["protect"]
    options = replace(options, **changed)
    roles(options)  # refuses a column with two
    for column in options.reference.keys() - options.sensitive:
        raise InputError(f"--reference names {column!r}, which is not sensitive: add -s {column}.")
    return options


def roles(options: Options) -> dict[str, str]:
    """The role of each column that has one. No column has two."""
    pairs = [(getattr(options, role), role) for role in ONE_COLUMN if getattr(options, role)]
    found: dict[str, str] = {}
    for column, role in pairs + [(column, "sensitive") for column in options.sensitive]:
        if found.setdefault(column, role) != role:
            raise InputError(
                f"Column {column!r} is given as both --{found[column]} and --{role}: "
                "give each role a column of its own."
            )
    return found
