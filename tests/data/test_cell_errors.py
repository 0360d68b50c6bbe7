import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand.data.cell_errors import KINDS, PLACEMENTS, applicable, corrupt
from evenhand.data.loading import load
from evenhand.errors import InputError

ROWS = 200


def every_type():
    rng = np.random.default_rng(0)
    words = rng.choice(["clerk", "nurse", "a", "night shift"], ROWS)
    gaps = rng.random(ROWS) < 0.2
    columns = {
        "float": np.where(gaps, np.nan, rng.normal(size=ROWS)),
        "single": rng.random(ROWS).astype(np.float32),
        "small": rng.integers(0, 100, ROWS).astype(np.int8),
        "nullable": pd.Series(rng.integers(0, 5, ROWS), dtype="Int64").mask(gaps),
        "arrow": pd.array(rng.integers(0, 9, ROWS), pd.ArrowDtype(pa.int64())),
        "constant": np.ones(ROWS),
        "text": pd.Series(words).mask(gaps),
        "object": pd.Series(words, dtype=object),
        "category": pd.Categorical(words, ["nurse", "unused", "clerk", "a", "night shift"]),
        "codes": pd.Categorical(rng.integers(0, 3, ROWS)),
        "flag": rng.random(ROWS) < 0.5,
        "day": pd.to_datetime(rng.integers(0, 900, ROWS), unit="D"),
        "long": 2**60 + np.arange(ROWS),
        "empty": np.full(ROWS, np.nan),
    }
    return pd.DataFrame(columns).set_axis(rng.integers(0, 50, ROWS))


AMOUNTS = ["float", "single", "small", "nullable", "arrow"]
TEXTS = ["text", "object", "category"]


def changed(before, after):
    def cells(frame):
        return frame.astype(object).where(frame.notna().to_numpy(), None).to_numpy()

    return pd.DataFrame(cells(before) != cells(after), columns=before.columns)


def eligible(frame, kind):
    if kind == "unit":
        return int((frame[[*AMOUNTS, "constant"]].astype(float).abs() > 0).sum().sum())
    columns = {"typo": TEXTS, "swap": [*TEXTS, "codes", "flag", "day", "long"]}
    columns |= {"noise": AMOUNTS, "outlier": AMOUNTS}
    return int(frame[columns.get(kind, frame.columns)].notna().sum().sum())


@pytest.mark.parametrize("kind", ["mixed", *KINDS])
@pytest.mark.parametrize("placement", PLACEMENTS)
def test_exactly_the_asked_share_changes_and_the_input_does_not(kind, placement):
    frame = every_type()
    for rate in (0, 0.3, 1):
        how = {"kind": kind, "placement": placement, "driver": np.arange(ROWS) % 3}
        wrong = corrupt(frame, rate, np.random.default_rng(1), **how)
        assert changed(frame, wrong).sum().sum() == round(rate * eligible(frame, kind))
        assert wrong.index.equals(frame.index)
        if rate == 0:
            pd.testing.assert_frame_equal(wrong, frame)
    pd.testing.assert_frame_equal(frame, every_type())


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.floats(allow_nan=False), min_size=1, max_size=6),
    st.text(min_size=1).filter(str.strip),
    st.integers(0, 99),
)
def test_every_cell_can_change_whatever_it_holds(numbers, word, seed):
    frame = pd.DataFrame({"x": numbers, "word": word})
    assert changed(frame, corrupt(frame, 1, np.random.default_rng(seed))).all().all()


def test_column_order_does_not_matter():
    frame = every_type()
    forward = corrupt(frame, 0.4, np.random.default_rng(2))
    backward = corrupt(frame.iloc[:, ::-1], 0.4, np.random.default_rng(2))
    pd.testing.assert_frame_equal(backward[frame.columns], forward)


def test_errors_are_plausible():
    X = load("german").X

    def wrong(kind):
        return corrupt(X, 1, np.random.default_rng(3), kind=kind)

    amount = X["amount"]
    noisy = wrong("noise")["amount"]
    assert (noisy >= 0).all()
    assert (noisy % 1 == 0).all()
    assert np.sqrt(((noisy - amount) ** 2).mean()) == pytest.approx(amount.std() / 2, rel=0.1)
    assert ((wrong("outlier")["amount"] - amount.mean()).abs() > 2.99 * amount.std()).all()
    assert set(wrong("unit")["amount"] / amount) == {10, 100, 1000}
    assert set(wrong("swap")["housing"]) == set(X["housing"])
    typos = wrong("typo")["purpose"]
    assert typos.dtype == "category"
    assert ((typos.str.len() - X["purpose"].str.len()).abs() <= 1).all()


def test_placements_prefer_small_groups_and_large_values():
    frame = pd.DataFrame({"x": np.arange(20_000.0)})
    is_minority = np.arange(20_000) % 4 == 0

    def hit(**how):
        rng = np.random.default_rng(4)
        return corrupt(frame, 0.05, rng, kind="missing", **how)["x"].isna().to_numpy()

    by_group = hit(placement="column", driver=np.where(is_minority, "a", "b"))
    assert by_group[is_minority].mean() / by_group[~is_minority].mean() == pytest.approx(5, abs=1)
    assert (by_group == hit(placement="column", driver=is_minority.astype(int))).all()
    by_value, at_random = hit(placement="value"), hit()
    assert by_value[10_000:].sum() / by_value[:10_000].sum() == pytest.approx(2, abs=0.4)
    assert at_random[10_000:].sum() / at_random[:10_000].sum() == pytest.approx(1, abs=0.2)


def test_applicable_kinds_follow_the_columns():
    numbers, words = pd.DataFrame({"x": [1, 2]}), pd.DataFrame({"x": ["a", "b"]})
    assert [k for k in KINDS if applicable(numbers, k)] == ["missing", "noise", "outlier", "unit"]
    assert [k for k in KINDS if applicable(words, k)] == ["missing", "typo", "swap"]


@pytest.mark.parametrize(
    ("rate", "how", "message"),
    [
        (0.1, {"kind": "tpyo"}, "did you mean 'typo'"),
        (0.1, {"placement": "column"}, "driver"),
        (10, {}, "0 to 1"),
    ],
)
def test_bad_settings_are_explained(rate, how, message):
    with pytest.raises(InputError, match=message):
        corrupt(pd.DataFrame({"x": [1, 2]}), rate, np.random.default_rng(0), **how)
