"""Reading what a method is given: the table, its groups, labels, weights and parameters."""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d

from evenhand.data.text import TRUTH, key, text_of
from evenhand.errors import InputError, listing, unknown_name
from evenhand.models.wrapping import trained_columns
from evenhand.stats.predictions import Floats, Ints

#: One column or several, each by name or position.
Columns = str | int | Sequence[str | int]


def as_table(X: Any) -> pd.DataFrame:
    """``X`` as a DataFrame. An array's columns are named by their positions."""
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if not isinstance(X, pd.DataFrame):
        if isinstance(X, list | tuple):
            X = np.array(X, object)  # or one text cell would turn every number into text
        array = check_array(X, dtype=None, ensure_all_finite=False)
        return pd.DataFrame(array, copy=False).infer_objects()
    if X.columns.has_duplicates:
        twice = X.columns[X.columns.duplicated()].unique()
        raise InputError(f"X has more than one column named {listing(twice)}: rename them.")
    return X


def find_columns(table: pd.DataFrame, wanted: Columns | None) -> list[Any]:
    """The names of the wanted columns. A number that names none is a position."""
    names = table.columns.tolist()
    if wanted is None:
        return []
    found = []
    for column in [wanted] if isinstance(wanted, str) or np.isscalar(wanted) else list(wanted):  # type: ignore[arg-type]
        if isinstance(column, Hashable) and column in names:
            found.append(names[names.index(column)])
        elif isinstance(column, Integral) and -len(names) <= int(column) < len(names):
            found.append(names[int(column)])
        else:
            raise unknown_name("column", column, names, "in X")
    return list(dict.fromkeys(found))


def require_columns(table: pd.DataFrame, names: Iterable[Any], purpose: str) -> None:
    if absent := [name for name in names if name not in table.columns]:
        raise InputError(f"X lacks {listing(absent)}, needed {purpose}: add it to the table.")


def frozen_columns(
    model: Any, table: pd.DataFrame, is_frame: bool, guesses: Sequence[list[Any]]
) -> tuple[list[Any], bool]:
    """The columns that a fitted model was trained on, and whether it takes them as a DataFrame.

    Without names, they are the first of ``guesses`` that has the model's width.
    """
    if is_frame and (names := trained_columns(model)):
        require_columns(table, names, "by the frozen model")
        return names, True
    if not hasattr(model, "n_features_in_"):
        return guesses[0], is_frame
    for guess in guesses:
        if len(guess) == model.n_features_in_:
            return guess, False
    raise InputError(
        f"The frozen model was trained on {model.n_features_in_} unnamed columns: give X those, "
        "in the same order, with only the sensitive columns and the id added."
    )


def factorize(column: pd.Series) -> tuple[Ints, list[Any]]:
    """A code per row (-1 for missing) and the values, in the order of their first rows."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, used = pd.factorize(column.array.codes)
        renumbered = np.where(used < 0, -1, np.cumsum(used >= 0) - 1)
        return renumbered[codes], column.array.categories[used[used >= 0]].tolist()
    codes, values = pd.factorize(column)
    return codes, values.tolist()


def recode(codes: Ints, names: Iterable[str], known: Sequence[str]) -> Ints:
    """Turn codes into positions in ``known``; -1 for missing and unknown names."""
    position = {name: i for i, name in enumerate(known)}
    return np.array([*(position.get(name, -1) for name in names), -1])[codes]


def commonest_first(codes: Ints, names: Sequence[str], weight: Floats) -> list[str]:
    """The names by falling weight: an order that does not depend on their spelling."""
    distinct = list(dict.fromkeys(names))
    mass = np.bincount(recode(codes, names, distinct) + 1, weight, len(distinct) + 1)[1:]
    return [distinct[i] for i in np.argsort(-mass, kind="stable")]


def intersect(table: pd.DataFrame, columns: Sequence[Any]) -> tuple[Ints, list[str]]:
    """Each row's group as a code (-1 if any part is missing), and the groups' names."""
    codes, values = factorize(table[columns[0]])
    names = [text_of(value) for value in values]
    for column in columns[1:]:
        part, values = factorize(table[column])
        known = (codes >= 0) & (part >= 0)
        inner, pairs = pd.factorize((codes * len(values) + part)[known])
        codes = np.full(len(table), -1)
        codes[known] = inner
        names = [f"{names[p // len(values)]} & {text_of(values[p % len(values)])}" for p in pairs]
    return codes, names


def read_labels(y: Any, size: int) -> tuple[Ints, NDArray[Any]]:
    """Each row's position in the two sorted classes, and the classes."""
    if y is None:
        raise InputError("This method requires y to be passed, but the target y is None.")
    if not isinstance(y, pd.Series):
        y = pd.Series(column_or_1d(y, warn=True), copy=False)
    if len(y) != size:
        raise InputError(f"X has {size:,} rows and y has {len(y):,}: give one label per row.")
    codes, values = factorize(y)
    if (codes < 0).any():
        raise InputError(f"y is missing in {(codes < 0).sum():,} rows: leave those rows out.")
    if len(values) != 2:
        found = "one class" if len(values) == 1 else "multiclass or continuous values"
        raise InputError(
            f"Only binary classification is supported. y holds {found} ({listing(values)}): "
            "give labels with exactly two values."
        )
    classes = np.array(values, object if isinstance(values[0], str) else None)
    return (codes, classes) if classes[0] < classes[1] else (1 - codes, classes[::-1].copy())


def find_positive(classes: NDArray[Any], pos_label: object) -> int | None:
    """The positive class's position; None when it is neither named nor plain to see."""
    names = [text_of(label) for label in classes]
    if pos_label is None:
        meanings = [TRUTH.get(key(name)) for name in names]
        return meanings.index(True) if set(meanings) == {True, False} else None
    for position, label in enumerate(classes):
        if label == pos_label or names[position] == text_of(pos_label):
            return position
    raise unknown_name("label", pos_label, names, "in y")


def check_number(
    name: str, value: object, low: float, high: float = np.inf, *, whole: bool = False
) -> None:
    kind = Integral if whole else Real
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= float(value) <= high:
        span = f"of at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"
        number = "a whole number" if whole else "a number"
        raise InputError(f"{name} is {value!r}: give {number} {span}.")


def check_choice(name: str, value: object, choices: Iterable[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise unknown_name(name, value, choices)
