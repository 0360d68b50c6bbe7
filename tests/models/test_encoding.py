import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from evenhand.errors import InputError
from evenhand.models.encoding import STYLES, Encoder


def test_onehot_matches_a_worked_example():
    table = pd.DataFrame({"x": [0, 2, np.nan, 2, 0], "c": ["a", "b", "b", None, "b"]})
    encoder = Encoder().fit(table)
    # x standardized, x missing, then b, a, missing and the pool.
    assert_array_equal(
        encoder.transform(table)[:4],
        [[-1, 0, 0, 1, 0, 0], [1, 0, 1, 0, 0, 0], [0, 1, 1, 0, 0, 0], [1, 0, 0, 0, 1, 0]],
    )
    new = pd.DataFrame({"x": [np.inf], "c": ["unseen"]})
    assert_array_equal(encoder.transform(new), [[0, 1, 0, 0, 0, 1]])


@pytest.mark.parametrize("style", STYLES)
def test_order_spelling_type_and_batch_do_not_matter(simulate, style):
    table, y, _ = simulate(300)
    encoder = Encoder(style).fit(table, y)
    expected = encoder.transform(table)
    other = table[table.columns[::-1]].assign(
        job=table.job.astype(str).str[::-1],
        town=table.town.map({"Ely": "z", "Rye": "a"}).astype("category"),
    )
    assert_array_equal(Encoder(style).fit_transform(other, y), expected)
    assert_array_equal(encoder.transform(table.assign(extra=1).iloc[7:8, ::-1]), expected[7:8])
    assert_array_equal(encoder.transform(table.to_numpy()), expected)


@pytest.mark.parametrize("style", STYLES)
def test_rare_unseen_and_newly_missing_categories_share_a_pool(style):
    table = pd.DataFrame({"c": ["a"] * 200 + ["b"] * 199 + ["rare"]})
    encoder = Encoder(style).fit(table, table.c == "a")
    rows = encoder.transform(pd.DataFrame({"c": ["rare", "new", None, "a", "b"]}))
    assert_array_equal(rows[1:3], rows[[0, 0]])
    assert len(np.unique(rows, axis=0)) == 3


def test_categories_are_ranked_by_the_label_unless_they_are_noise():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"c": rng.integers(3, size=2000), "noise": rng.integers(80, size=2000)})
    y = rng.random(2000) < np.array([0.5, 0.9, 0.1])[table.c]
    encoded = Encoder("ordinal").fit_transform(table.astype("category"), y)
    ranks = pd.Series(encoded[:, 0]).groupby(table.c).first()
    assert ranks[2] < ranks[0] < ranks[1]
    assert abs(np.corrcoef(encoded[:, 1], y)[0, 1]) < 0.08  # ranked by rate, about 0.2


def test_a_whole_number_is_one_category_in_any_type():
    encoder = Encoder().fit(pd.DataFrame({"c": pd.Categorical([3, 4])}))
    for values in ([3.0, 4.0], ["3", "4"]):
        assert_array_equal(encoder.transform(pd.DataFrame({"c": values})), np.eye(2, 3))


def test_dates_nullable_types_and_empty_columns():
    table = pd.DataFrame(
        {
            "a": pd.to_datetime(["2020-01-01", "2020-01-03", None], utc=True),
            "b": pd.array([True, False, None], dtype="boolean"),
            "c": np.nan,
        }
    )
    encoder = Encoder("native").fit(table)
    assert_array_equal(encoder.transform(table)[:, :2], [[-1, 1], [1, -1], [np.nan, np.nan]])
    assert np.isfinite(encoder.transform(table.assign(c="text now"))[:, 2]).all()


def test_one_wild_value_does_not_flatten_the_others_in_float32():
    encoded = Encoder("ordinal", dtype="float32").fit_transform([[1.0], [2.0], [3.0], [1e300]])
    assert np.isfinite(encoded).all()
    assert (np.diff(encoded[:, 0]) > 0.1).all()


def test_sparse_output_equals_dense_output():
    table = pd.DataFrame({"x": np.arange(60.0), "c": list("abcdefghijkl") * 5})
    matrix = Encoder(allow_sparse=True).fit_transform(table)
    assert sparse.issparse(matrix)
    assert_allclose(matrix.toarray(), Encoder().fit_transform(table))


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (pd.DataFrame({"a": [1]}), "needs the columns 'b'"),
        (pd.DataFrame({"a": ["x"], "b": [1]}), "'a' held numbers"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "Several columns are named 'a'"),
        (np.ones((1, 3)), "fitted on 2 columns but got 3"),
    ],
)
def test_unusable_tables_are_refused(new, message):
    with pytest.raises(InputError, match=message):
        Encoder().fit(pd.DataFrame({"a": [1, 2], "b": [3, 4]})).transform(new)
