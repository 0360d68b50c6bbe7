"""Random draws that belong to a row, whatever its batch, position or process."""

from decimal import Decimal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.util import hash_array

Keys = NDArray[np.uint64]


def row_keys(frame: pd.DataFrame) -> Keys:
    """A hash of each row's values. Column order and types don't matter: 3, 3.0 and "3" agree."""
    keys = np.zeros(len(frame), np.uint64)
    for name, column in frame.items():
        keys += hash_array(_value_keys(column) ^ _text_key(name))
    return keys


def draws(keys: Keys, seed: int, purpose: str = "") -> NDArray[np.float64]:
    """One number per key, uniform on [0, 1), independent between seeds and purposes."""
    mixed = hash_array(keys ^ _text_key(f"{seed}/{purpose}"))
    return (mixed >> np.uint64(11)) * 2.0**-53


def _text_key(text: object) -> np.uint64:
    return hash_array(np.array([str(text)], object), categorize=False)[0]


def _value_keys(column: pd.Series) -> Keys:
    if pd.api.types.is_numeric_dtype(column):
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        if column.dtype.kind in "iu" and np.abs(numbers).max(initial=0) < 2.0**53:
            return hash_array(numbers)
        keys, long = _number_keys(numbers), _is_long(numbers)
        if long.any():
            size = np.abs(np.asarray(column[long])).astype(np.uint64)
            keys[long] = hash_array(np.where(numbers[long] < 0, -size, size))
        return keys
    codes, uniques = pd.factorize(column)
    text = np.array([*(str(value).strip() for value in uniques), "nan"], object)  # -1 is missing
    numbers = pd.to_numeric(text, errors="coerce").astype(np.float64)
    is_text = np.isnan(numbers) | (np.abs(numbers) >= 2.0**64)
    is_text[-1] = False
    keys = np.where(is_text, hash_array(text, categorize=False), _number_keys(numbers))
    long = _is_long(numbers)
    keys[long] = hash_array(np.array([int(Decimal(t)) % 2**64 for t in text[long]], np.uint64))
    return keys[codes]


def _is_long(numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whole numbers, such as long ids, whose last digits a float would lose."""
    return (np.abs(numbers) >= 2.0**53) & (np.abs(numbers) < 2.0**64)


def _number_keys(numbers: NDArray[np.float64]) -> Keys:
    # The hash reads bits, so -0.0 and the many NaNs must each become one value.
    return hash_array(np.where(np.isnan(numbers), np.nan, numbers + 0.0))
