"""One encoder from a mixed table to the numbers that a learner takes."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api import types
from scipy import sparse
from scipy.special import chdtri
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from evenhand.errors import InputError, listing, unknown_name
from evenhand.stats.predictions import Floats, Ints

STYLES = ("onehot", "ordinal", "native")
#: With the pool and the missing value, a column's codes fit the 255 bins of a boosted tree.
MOST_CATEGORIES = 253
#: Scaled numbers are clipped here, so that even their squares are finite in float32.
LARGEST = 1e15


class Encoder(TransformerMixin, BaseEstimator):
    """Turn a table of numbers, categories, text and missing values into floats.

    Rare and unseen categories share one pool. A missing category is a category like any other.
    The output depends neither on the order of the columns nor on how categories are spelled.

    Parameters
    ----------
    style : {"onehot", "ordinal", "native"}
        ``onehot`` standardizes numbers and gives each category an unscaled 0/1 column.
        ``ordinal`` gives each category its rank by the rate of the label, so that a tree can
        split off any sensible set of them at once. Both fill a missing number with the median,
        and add a 0/1 column for it if there were any in training. ``native`` is ``ordinal`` for
        learners that take missing numbers as they are.
    dtype : {"float64", "float32"}
    allow_sparse : bool
        Give a CSR matrix where one-hot columns make most of the output zero.
    """

    def __init__(
        self, style: str = "onehot", *, dtype: str = "float64", allow_sparse: bool = False
    ) -> None:
        self.style = style
        self.dtype = dtype
        self.allow_sparse = allow_sparse

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        if self.style not in STYLES:
            raise unknown_name("encoding style", self.style, STYLES)
        frame = as_frame(X).infer_objects()
        if frame.empty:
            raise InputError("There is nothing to learn from: give at least one row and feature.")
        self.columns_ = _column_names(frame)
        self.n_features_in_ = len(self.columns_)
        label = np.zeros(len(frame)) if y is None else pd.factorize(np.ravel(y), sort=True)[0]
        self.numbers_: dict[str, list[float]] = {}  # median, center, spread
        self.flagged_: list[str] = []
        self.categories_: dict[str, list[str]] = {}
        self.codes_: dict[str, Ints] = {}  # of each kept category, then missing, then the pool
        columns = dict(zip(self.columns_, (column for _, column in frame.items()), strict=True))
        for name, column in sorted(columns.items()):
            if holds_amounts(column) or types.is_numeric_dtype(column):
                self._fit_numbers(name, column, label)
            else:
                self._fit_categories(name, column, label)
        return self

    def _fit_numbers(self, name: str, column: pd.Series, label: NDArray[Any]) -> None:
        values = _numbers(column)
        known = values[~np.isnan(values)]
        if not known.size:
            # Its type is unknown. As one category, it is ignored whatever it holds later.
            self._fit_categories(name, pd.Series(values), label)
            return
        median = float(np.median(known))
        if self.style == "onehot":
            center, spread = known.mean(), known.std() if np.ptp(known) else 1.0
        else:
            # Trees work in float32, where one wild value must not flatten all the others.
            distances = np.abs(known[known != median] - median)
            center, spread = median, np.median(distances) if distances.size else 1.0
        self.numbers_[name] = [median, float(center), float(spread)]
        if known.size < values.size and self.style != "native":
            self.flagged_.append(name)

    def _fit_categories(self, name: str, column: pd.Series, label: NDArray[Any]) -> None:
        codes, texts = _factorize(column)
        # Renumber by first appearance, so that ties are never settled by spelling.
        spelling, texts = pd.factorize(np.array([*texts, None], object))
        codes, seen = pd.factorize(spelling[codes])
        counts = np.bincount(codes)
        enough = np.clip(np.sqrt(len(codes)) // 5, 1, 20)
        commonest = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
        kept = commonest[counts[commonest] >= enough]
        slots = np.full(len(counts), len(kept))
        slots[kept] = np.arange(len(kept))
        size = len(kept) + 1
        order: Ints = np.arange(size)
        if self.style != "onehot":
            order = _rank_by_rate(slots[codes], label, size)
        is_text = seen[kept] >= 0
        missing = order[-1] if is_text.all() else order[np.argmin(is_text)]
        self.categories_[name] = [str(texts[code]) for code in seen[kept][is_text]]
        self.codes_[name] = np.array([*order[:-1][is_text], missing, order[-1]], np.int32)

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        frame = as_frame(X)
        columns = self._match(frame, by_name=hasattr(X, "columns"))
        n_numeric = len(self.numbers_) + len(self.flagged_)
        # Filled column by column, so each column is contiguous until the end.
        cells = np.empty((n_numeric + len(self.codes_), len(frame)), self.dtype)
        flags = {name: len(self.numbers_) + i for i, name in enumerate(self.flagged_)}
        for i, (name, (median, center, spread)) in enumerate(self.numbers_.items()):
            values = _numbers(columns[name])
            if name in flags:
                cells[flags[name]] = np.isnan(values)
            if self.style != "native":
                values = np.where(np.isnan(values), median, values)
            with np.errstate(over="ignore"):
                cells[i] = np.clip((values - center) / spread, -LARGEST, LARGEST)
        for i, name in enumerate(self.codes_, start=n_numeric):
            cells[i] = self._encode(name, columns[name])
        if self.style == "onehot" and self.codes_:
            return self._spread_out(cells, n_numeric)
        return np.ascontiguousarray(cells.T)

    def _encode(self, name: str, column: pd.Series) -> Ints:
        """Each row's code, by looking up only the distinct values."""
        *known, missing, pool = self.codes_[name].tolist()
        lookup = dict(zip(self.categories_[name], known, strict=True))
        codes, texts = _factorize(column)
        return np.array([*(lookup.get(text, pool) for text in texts), missing])[codes]

    def _spread_out(self, cells: NDArray[Any], n_numeric: int) -> Any:
        """One-hot: each category's code becomes the position of a 1."""
        widths = [1] * n_numeric + [int(codes[-1]) + 1 for codes in self.codes_.values()]
        n_cells, n_rows = cells.shape
        positions = np.zeros((n_rows, n_cells), np.int32)
        positions[:, n_numeric:] = cells[n_numeric:].T
        positions += np.cumsum([0, *widths[:-1]], dtype=np.int32)
        cells[n_numeric:] = 1
        matrix = sparse.csr_matrix(
            (cells.T.ravel(), positions.ravel(), np.arange(n_rows + 1) * n_cells),
            shape=(n_rows, sum(widths)),
        )
        return matrix if self.allow_sparse and sum(widths) > 4 * n_cells else matrix.toarray()

    def _match(self, frame: pd.DataFrame, by_name: bool) -> dict[str, pd.Series]:
        names = _column_names(frame) if by_name else self.columns_
        if len(names) != frame.shape[1]:
            raise InputError(
                f"The model was fitted on {len(names)} columns but got {frame.shape[1]}: "
                "give the same columns, in the same order."
            )
        columns = dict(zip(names, (column for _, column in frame.items()), strict=True))
        if absent := [name for name in self.columns_ if name not in columns]:
            raise InputError(f"The model needs the columns {listing(absent)}: add them.")
        return columns

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


def as_frame(X: Any) -> pd.DataFrame:
    """A pandas view of a pandas or polars frame, an array, a sparse matrix or a list of rows."""
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas"):
        return X.to_pandas()
    return pd.DataFrame(dense(X))


def dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else X


def _column_names(frame: pd.DataFrame) -> list[str]:
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        repeated = sorted({name for name in names if names.count(name) > 1})
        raise InputError(f"Several columns are named {listing(repeated)}: rename them.")
    return names


def holds_amounts(column: pd.Series) -> bool:
    """Numbers, dates or durations. Booleans are not."""
    if column.dtype == object:
        amounts = ("integer", "floating", "mixed-integer-float", "decimal")
        return types.infer_dtype(column) in amounts
    return column.dtype.kind in "iufmM"


def time_origin(times: pd.Series) -> Any:
    return pd.Timedelta(0) if times.dtype.kind == "m" else pd.Timestamp(0, tz=times.dt.tz)


def as_amounts(column: pd.Series) -> Floats:
    """The column as floats, with times in seconds."""
    if column.dtype.kind in "mM":
        column = (column - time_origin(column)).dt.total_seconds()
    try:
        return column.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError(
            f"Column {str(column.name)!r} held numbers when the model was fitted but now holds "
            "text: correct those cells or leave them empty."
        ) from None


def _numbers(column: pd.Series) -> Floats:
    values = as_amounts(column)
    return np.where(np.isinf(values), np.nan, values)


def _factorize(column: pd.Series) -> tuple[Ints, list[str]]:
    """A code per row, -1 for missing, and the text of each code; 3 and 3.0 are both "3"."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.array.codes, column.dtype.categories
    else:
        codes, values = pd.factorize(column)
    return codes, [
        str(int(value) if isinstance(value, float) and value.is_integer() else value)
        for value in values.tolist()
    ]


def _rank_by_rate(slots: Ints, label: NDArray[Any], size: int) -> Ints:
    """Each slot's rank by its mean label, shrunk toward the overall mean by ten rows.

    Rates that differ only by chance leave the order as it is: ranking by them would turn a
    column of noise into a feature that fits the training rows.
    """
    counts = np.bincount(slots, minlength=size)
    excess = np.bincount(slots, label - label.mean(), size)
    spread = (excess**2 / np.maximum(counts, 1)).sum()
    if spread <= label.var() * chdtri(max(np.count_nonzero(counts) - 1, 1), 0.01):
        return np.arange(size)
    rates = excess / (counts + 10)
    return np.argsort(np.argsort(rates, kind="stable"))
