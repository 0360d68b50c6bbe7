"""Python's many containers as one pandas table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from evenhand.data.columns import check_distinct, check_width, match_columns
from evenhand.errors import InputError


def as_pandas(data: Any) -> pd.DataFrame:
    """A pandas, polars or Arrow table, or a dict of columns, as a DataFrame."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):
        return side_by_side({str(name): as_column(v, str(name)) for name, v in data.items()})
    if hasattr(data, "to_pandas") and isinstance(frame := data.to_pandas(), pd.DataFrame):
        return frame
    raise InputError(
        f"A {type(data).__name__} is not a table: pass a path, a bundled name, or a pandas or "
        "polars DataFrame."
    )


def as_table(data: Any, wanted: Sequence[str], source: str) -> pd.DataFrame:
    """A table of our own, with text for headers. An index that an option names becomes a column."""
    frame = as_pandas(data)
    check_width(frame.shape[1], source)
    names = [
        " ".join(map(str, n)).strip() if isinstance(n, tuple) else str(n) for n in frame.columns
    ]
    check_distinct(names, source)
    table = frame.reset_index(drop=True)
    table.columns, table.attrs = pd.Index(names), {}
    there = match_columns(wanted, names)
    levels = [level for level in frame.index.names if level is not None]
    for level in match_columns([name for name in wanted if name not in there], levels).values():
        table[str(level)] = frame.index.get_level_values(level)
    for name, dtype in table.dtypes.items():
        if isinstance(dtype, pd.SparseDtype):
            table[name] = table[name].sparse.to_dense()
        elif dtype == np.float16:  # pandas can't index these
            table[name] = table[name].astype(np.float32)
    return table


def as_columns(given: Any, role: str) -> list[tuple[str, Any]]:
    """The columns in a frame, a dict, a matrix or a list of Series, or the one column given."""
    if hasattr(given, "columns"):
        return [(str(name), _ours(given, column)) for name, column in as_pandas(given).items()]
    if isinstance(given, Mapping):
        return [(str(name), as_column(column, str(name))) for name, column in given.items()]
    if isinstance(given, list | tuple) and given and np.ndim(given[0]) == 1:
        is_rows = isinstance(given[0], list | tuple)
        if is_rows and len({*map(np.shape, given)}) > 1:
            raise InputError(f"The rows of {role} differ in length: pass a table or a dict.")
        parts = [list(column) for column in zip(*given, strict=True)] if is_rows else list(given)
    elif getattr(given, "ndim", 1) == 2:
        parts = list(np.asarray(given).T)
    else:
        parts = [given]
    numbered = [role] if len(parts) == 1 else [f"{role}_{i + 1}" for i in range(len(parts))]
    return [
        (
            own if isinstance(own := getattr(part, "name", 0), str) and own else name,
            as_column(part, role),
        )
        for name, part in zip(numbered, parts, strict=True)
    ]


def as_column(given: Any, role: str) -> Any:
    """A Series if the caller's had an index to check, else an array."""
    if isinstance(given, pd.Series):
        return given
    if hasattr(given, "to_pandas"):
        return given.to_pandas().array
    if isinstance(given, str | bytes | set | frozenset) or not isinstance(given, Iterable):
        raise InputError(
            f"{role} takes one value per row, not {given!r:.40}: pass a list or array."
        )
    if getattr(given, "ndim", 1) != 1:
        raise InputError(f"{role} has shape {np.asarray(given).shape}: pass one value per row.")
    if hasattr(given, "__array__") and not isinstance(
        given, pd.Index | pd.api.extensions.ExtensionArray
    ):
        given = np.asanyarray(given)
    return pd.Series(given if hasattr(given, "dtype") else list(given)).array


def _ours(table: Any, column: pd.Series) -> Any:
    """Only pandas has an index: the one that a conversion made up must not be checked."""
    return column if isinstance(table, pd.DataFrame) else column.array


def side_by_side(columns: Mapping[str, Any]) -> pd.DataFrame:
    """Columns matched by position, once their lengths and indexes are known to agree."""
    lengths = {name: len(column) for name, column in columns.items()}
    if len({*lengths.values()}) > 1:
        told = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise InputError(f"The inputs differ in length ({told}): give each one value per row.")
    check_indexes(columns)
    return pd.DataFrame({name: getattr(c, "array", c) for name, c in columns.items()})


def check_indexes(inputs: Mapping[str, Any]) -> None:
    indexed = [(n, c.index) for n, c in inputs.items() if isinstance(c, pd.Series | pd.DataFrame)]
    for name, index in indexed[1:]:
        first, expected = indexed[0]
        if len(index) == len(expected) and not index.equals(expected):
            raise InputError(
                f"The indexes of {first} ({_start(expected)}) and {name} ({_start(index)}) differ, "
                "so their rows may not match: align them with reindex, or pass arrays to match "
                "them by position."
            )


def _start(index: pd.Index) -> str:
    return ", ".join(map(str, index[:8])) + (", …" if len(index) > 8 else "")
