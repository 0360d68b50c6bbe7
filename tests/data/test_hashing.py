import numpy as np
import pandas as pd
from scipy.stats import kstest

from evenhand.data.hashing import draws, row_keys


def test_keys_follow_values_not_types_order_or_batch():
    frame = pd.DataFrame({"n": [3, 0, None], "word": ["a", None, "b"]})
    same = pd.DataFrame({"word": pd.Categorical(frame["word"]), "n": ["3", "-0.0", None]})
    assert (row_keys(same) == row_keys(frame)).all()
    assert (row_keys(frame[::-1])[::-1] == row_keys(frame)).all()
    assert row_keys(frame[1:2])[0] == row_keys(frame)[1]


def test_values_that_trade_columns_get_another_key():
    assert len(set(row_keys(pd.DataFrame({"a": [1, 2, 1, 2], "b": [2, 1, 1, 2]})))) == 4


def test_draws_are_uniform_and_independent_between_seeds_and_purposes():
    keys = row_keys(pd.DataFrame({"id": range(20_000)}))
    streams = [draws(keys, 0), draws(keys, 1), draws(keys, 0, "other")]
    assert all(kstest(stream, "uniform").pvalue > 0.001 for stream in streams)
    assert np.abs(np.corrcoef(streams) - np.eye(3)).max() < 0.03


def test_long_ids_keep_their_last_digits_in_any_type():
    ids = pd.DataFrame({"id": [sign * (10**18 + i) for i in range(500) for sign in (1, -1)]})
    keys = row_keys(ids)
    assert len(set(keys)) == 1000
    for dtype in (str, object, "Int64", "int64[pyarrow]"):
        assert (row_keys(ids.astype(dtype)) == keys).all()
    assert (row_keys(ids[:2].astype(float)) == keys[:2]).all()
