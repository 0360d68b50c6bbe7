"""The options that describe a table, the same in every command and in `load`."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from evenhand.data.text import text_of
from evenhand.errors import InputError, listing, unknown_name

#: Options that name one column, several columns, and values of columns.
ONE_COLUMN = ("target", "score", "decision", "id", "weight", "count")
COLUMNS = ("sensitive", "protect", "drop", "categorical")
BY_COLUMN = ("regroup", "exclude", "unknown", "reference")
#: The name of a table that came from Python, and of an empty cell that is named as a label.
IN_MEMORY, BLANK = "DataFrame", "(blank)"


@dataclass(frozen=True)
class Options:
    """Every data option. Whatever form a value is given in, it is kept in the one declared here.

    A repeatable option takes one value or a list. A ``COL=V`` option takes a dict, a string
    ``"COL=V"`` or a list of such strings. None or empty means not given.
    """

    target: str | None = None
    positive: tuple[str, ...] = ()
    negative: tuple[str, ...] = ()
    favorable: str | None = None
    sensitive: tuple[str, ...] = ()
    regroup: dict[str, tuple[str, ...]] = field(default_factory=dict)
    exclude: dict[str, tuple[str, ...]] = field(default_factory=dict)
    unknown: dict[str, tuple[str, ...]] = field(default_factory=dict)
    reference: dict[str, str] = field(default_factory=dict)
    #: A number of people, or a share such as "2%".
    min_group: int | str | None = None
    protect: tuple[str, ...] = ()
    use_sensitive: bool = False
    score: str | None = None
    decision: str | None = None
    threshold: float | None = None
    id: str | None = None
    weight: str | None = None
    count: str | None = None
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    sheet: str | None = None
    #: A path or a DataFrame. A task keeps only its name.
    test: Any = None
    #: "." or ",", for numbers such as 1.234 that the table itself doesn't settle.
    decimal: str | None = None

    def __post_init__(self) -> None:
        given = vars(self)
        for name in (*ONE_COLUMN, "sheet", "decimal"):
            given[name] = _one(name, given[name]) or None
        if _texts("favorable", self.favorable):
            given["favorable"] = _one("favorable", self.favorable) or BLANK
        for name in COLUMNS:
            given[name] = tuple(filter(None, _texts(name, given[name])))
        for name in ("positive", "negative"):
            given[name] = tuple(value or BLANK for value in _texts(name, given[name]))
        for name in BY_COLUMN:
            given[name] = _by_column(name, given[name])
        given["reference"] = {c: _one("reference", v) for c, v in self.reference.items()}
        given["use_sensitive"] = bool(self.use_sensitive)
        given["threshold"] = _threshold(self.threshold)
        given["min_group"] = _min_group(self.min_group)
        if isinstance(self.test, str | os.PathLike):
            given["test"] = os.fspath(self.test) or None
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}.")

    @classmethod
    def from_dict(cls, given: Mapping[str, Any]) -> Self:
        known = [option.name for option in fields(cls)]
        for name in given:
            if name not in known:
                raise unknown_name("data option", name, known)
        return cls(**given)

    def given(self) -> dict[str, Any]:
        """The options that were given, as they are kept."""
        return {
            name: value
            for name, value in vars(self).items()
            if value is not None and (name in ("test", "threshold") or value)
        }

    def to_dict(self) -> dict[str, Any]:
        """The options that were given, fit for JSON."""
        return {name: _plain(value) for name, value in self.given().items()}

    def named_columns(self) -> list[str]:
        """Every column that an option names."""
        given = self.given()
        single = [given[name] for name in ONE_COLUMN if name in given]
        several = [column for name in (*COLUMNS, *BY_COLUMN) for column in given.get(name, ())]
        return list(dict.fromkeys(single + several))

    def smallest_group(self, people: int) -> float:
        """How many of so many people a group needs to take part in gaps."""
        if isinstance(self.min_group, str):
            return round(float(self.min_group[:-1]) * people / 100, 6)
        return self.min_group or 0


def several(given: Any) -> list[Any]:
    """A keyword that takes one value or a list of them, as a list."""
    return list(given) if isinstance(given, list | tuple) else [] if given is None else [given]


def as_saved(record: Any) -> dict[str, Any]:
    """A flat dataclass as JSON holds it."""
    return {name: list(v) if isinstance(v, tuple) else v for name, v in vars(record).items()}


def from_saved(saved: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in saved.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, tuple):
        return list(value)
    return value if isinstance(value, str | int | float) else IN_MEMORY


def _texts(option: str, given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        return (text_of(given),)
    if hasattr(given, "head") and option in (*ONE_COLUMN, *COLUMNS):
        raise InputError(f"{option} takes a column's name, not its values: pass the name.")
    return tuple(dict.fromkeys("" if value is None else text_of(value) for value in given))


def _one(option: str, given: Any) -> str:
    values = _texts(option, given)
    if len(values) > 1:
        raise InputError(f"--{option} takes one value, but got {listing(values)}: keep one.")
    return "".join(values)


def _by_column(option: str, given: Any) -> dict[str, tuple[str, ...]]:
    if isinstance(given, Mapping):
        pairs = {text_of(column): _texts(option, values) for column, values in given.items()}
        return {column: values for column, values in pairs.items() if values}
    pairs = {}
    for item in filter(None, _texts(option, given)):
        column, equals, value = item.partition("=")
        if not (column and equals):
            raise InputError(f"--{option} got {item!r}: write it as COLUMN=VALUE.")
        pairs[column] = (*pairs.get(column, ()), value)
    return pairs


def _number(text: Any) -> float:
    try:
        return float(text)
    except (TypeError, ValueError):
        return math.nan


def _threshold(given: Any) -> float | None:
    if given is None or given == "":
        return None
    if not math.isfinite(_number(given)):
        raise InputError(f"--threshold takes a number such as 0.5, not {given!r}.")
    return float(given)


def _min_group(given: Any) -> int | str | None:
    text = _one("min-group", given).strip()
    if not text:
        return None
    if text.isdecimal():
        return int(text)
    if text.endswith("%") and 0 <= _number(text[:-1]) <= 100:
        return text
    raise InputError(f"--min-group takes a number of rows or a share such as 2%, not {text!r}.")
