"""A column as its distinct values and a code per row, so that cleaning costs little."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype, is_any_real_numeric_dtype

from evenhand.data.text import text_of
from evenhand.stats.predictions import Bools, Ints


class Cells:
    """``codes`` index the distinct ``values`` of a column; -1 is a missing cell."""

    def __init__(self, column: pd.Series) -> None:
        self.name = str(column.name)
        try:
            codes, values = pd.factorize(column)
        except (TypeError, NotImplementedError):  # cells that hold lists or records
            codes, values = pd.factorize(column.astype(object).map(str, na_action="ignore"))
        if isinstance(values, pd.CategoricalIndex):
            values = values.categories.take(values.codes)
        self.codes: Ints = codes.astype(code_type(len(values)))
        self.values: pd.Index = values

    @cached_property
    def texts(self) -> pa.Array:
        """Each distinct value as text, without the spaces around it."""
        is_text = infer_dtype(self.values) == "string"
        texts = as_texts(self.values.array if is_text else [*map(text_of, self.values.array)])
        return pc.utf8_trim_whitespace(texts)

    @cached_property
    def sizes(self) -> Ints:
        """How many rows hold each distinct value."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.values))

    def spread(self, per_value: Any, missing: Any) -> Any:
        """One entry per row, from one per distinct value."""
        return np.append(per_value, np.array(missing, per_value.dtype))[self.codes]

    def first(self, among: Bools) -> str:
        """The first of the marked values, for a message."""
        return text_of(self.values[among.argmax()]).strip()


def holds_numbers(column: pd.Series | pd.Index) -> bool:
    """Whether the type itself is a number's. Booleans and categories are not."""
    return bool(is_any_real_numeric_dtype(column.dtype))


def as_texts(values: Any) -> pa.Array:
    texts = pa.array(values, from_pandas=True).cast(pa.large_string())
    return texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts


def matching(texts: pa.Array, pattern: str) -> Bools:
    """Which texts the pattern matches in full, whatever their case."""
    found = pc.match_substring_regex(texts, f"^(?:{pattern})$", ignore_case=True)
    return found.to_numpy(zero_copy_only=False)


def code_type(size: int) -> np.dtype[Any]:
    """The smallest type that holds -1 and every code up to ``size``."""
    return np.min_scalar_type(-size - 1)


def recode(codes: Ints, table: ArrayLike, missing: int = -1) -> Ints:
    """Look each code up in ``table``, in the smallest type. Code -1 becomes ``missing``."""
    full = np.append(np.asarray(table, np.int64), missing)
    return full.astype(code_type(int(full.max()) + 1))[codes]
