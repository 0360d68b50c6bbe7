import contextlib
import datetime
import decimal
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand.data.loading import load
from evenhand.data.reading import read_chunks
from evenhand.errors import InputError

ROLES = {"target": "y", "score": "p", "sensitive": ["g", "age"], "regroup": "age=40"}
ROLES |= {"weight": "w", "id": "who"}


def random_table(rng, rows=60):
    def with_gaps(values):
        return pd.Series(values).mask(rng.random(rows) < 0.1)

    columns = {
        "who": rng.integers(0, 40, rows),
        "y": with_gaps(rng.integers(0, 2, rows)),
        "p": with_gaps(rng.random(rows).round(3)),
        "g": with_gaps(rng.choice(["NA", "Süd", "süd", "a, b"], rows)),
        "age": with_gaps(rng.integers(18, 80, rows)),
        "w": rng.uniform(0.1, 3, rows).round(3),
        "pay": with_gaps(rng.normal(0, 5_000, rows).round(2)),
        "job": with_gaps(rng.choice(["None", "clerk"], rows)),
        "owner": rng.random(rows) < 0.5,
        "day": pd.to_datetime(rng.integers(0, 20_000, rows), unit="D"),
    }
    return pd.DataFrame(columns)


def content(task):
    """All that a study sees of each row, in an order of its own."""
    sample = task.sample
    rows = task.X.sort_index(axis=1).astype(object)
    rows = rows.assign(y=sample.y, p=task.score, w=sample.weight, person=sample.person)
    for grouping in sample.groupings:
        rows[grouping.name] = np.array([*grouping.labels, None])[grouping.codes]
    rows["key"] = task.schema.keys(task.frame)
    labels = [grouping.labels for grouping in sample.groupings]
    return sorted(map(repr, rows.to_numpy().tolist())), labels, task.left_out


@pytest.mark.parametrize("seed", range(4))
def test_format_and_order_change_nothing(seed, tmp_path):
    rng = np.random.default_rng(seed)
    frame = random_table(rng)
    expected = load(frame, **ROLES)
    mixed = frame.iloc[rng.permutation(len(frame)), rng.permutation(frame.shape[1])]
    mixed.to_csv(tmp_path / "a.csv", index=False)
    mixed.to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    mixed.to_csv(tmp_path / "c.tsv.gz", index=False, sep="\t", encoding="utf-16")
    mixed.to_excel(tmp_path / "d.xlsx", index=False, engine="xlsxwriter")
    mixed.to_parquet(tmp_path / "e.parquet")
    for data in (*tmp_path.iterdir(), mixed.convert_dtypes(dtype_backend="pyarrow")):
        task = load(data, **ROLES)
        assert content(task) == content(expected)
        assert task.fingerprint == expected.fingerprint
    assert load(frame.assign(pay=frame["pay"][::-1].array), **ROLES).fingerprint != task.fingerprint


@pytest.mark.parametrize("seed", range(4))
def test_label_coding_and_group_names_change_nothing(seed):
    frame = random_table(np.random.default_rng(seed))
    renamed = frame.assign(
        y=frame["y"].map({0: "zebra", 1: "ant"}),
        g=frame["g"].map({"NA": 30, "Süd": 2, "süd": 2, "a, b": 1}),
    )
    one, other = load(frame, **ROLES).sample, load(renamed, positive="ant", **ROLES).sample
    assert (one.y == other.y).all()
    for first, second in zip(one.groupings, other.groupings, strict=True):
        assert (pd.factorize(first.codes)[0] == pd.factorize(second.codes)[0]).all()


WORDS = ["", " ", "NA", "a", "A", "yes", "0", "1", "1.0", "2,5", "1.234", "1,234", "1e999", "$3"]
WORDS += ["01/02/2024", "2024-13-45", "9999-12-31", '"', "Total", "(missing)", "é", "9" * 20, "."]
ODD = [None, np.nan, pd.NA, pd.NaT, True, b"\xff", [1], {"a": 1}, 1j, 2**70, decimal.Decimal("1.5")]
ODD += [datetime.date(1, 1, 1), datetime.time(1), pd.Timedelta(1), pd.Timestamp(0, tz="UTC")]
CELLS = [st.sampled_from([0, 1]), st.sampled_from(WORDS), st.floats(), st.integers(-2, 4)]
CELLS += [st.sampled_from(ODD), st.sampled_from([*WORDS, *ODD, 1.5]), st.text(max_size=3)]
NAME = st.sampled_from("abc")
VALUES = st.builds("{}={}".format, NAME, st.sampled_from(WORDS))
CHOICES = dict.fromkeys(["score", "decision", "id", "weight", "count", "categorical"], NAME)
CHOICES |= dict.fromkeys(["regroup", "exclude", "unknown", "reference"], VALUES)
CHOICES |= dict.fromkeys(["positive", "favorable"], st.sampled_from(WORDS))
CHOICES |= {"sensitive": st.lists(NAME), "target": st.sampled_from([None, "a"])}


@st.composite
def cases(draw):
    rows = draw(st.integers(2, 5))
    frame = pd.DataFrame({"y": np.arange(rows) % 2})
    for name in "abc":
        cells = draw(st.lists(draw(st.sampled_from(CELLS)), min_size=rows, max_size=rows))
        frame[name] = pd.Series(cells, dtype=object)
    chosen = draw(st.lists(st.sampled_from(sorted(CHOICES)), max_size=3))
    options = {"target": "y"} | {name: draw(CHOICES[name]) for name in chosen}
    return frame.infer_objects() if draw(st.booleans()) else frame, options


def use(data, options):
    """Put a table through all that a study asks of it."""
    with contextlib.suppress(InputError):
        task = load(data, **options)
        json.dumps([task.fingerprint, task.columns(False), task.labels.to_dict()])
        json.dumps([task.columns(True), task.schema.to_dict()], allow_nan=False)
        assert len(task.X) == len(task.schema.keys(task.frame)) == task.sample.size > 0
        for grouping in task.sample.groupings[: len(task.options.sensitive)]:
            again = task.schema.groups(task.frame, grouping.name).astype(object).fillna("(missing)")
            assert again.tolist() == [grouping.labels[code] for code in grouping.codes]
        if not isinstance(data, pd.DataFrame):
            for chunk in read_chunks(data, wanted=task.schema.feature_names):
                task.schema.features(chunk)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(cases())
def test_any_table_gives_a_task_or_an_input_error(tmp_path_factory, case):
    frame, options = case
    path = tmp_path_factory.getbasetemp() / "generated.csv"
    frame.to_csv(path, index=False)
    use(frame, options)
    use(path, options)


PIECES = [b"y", b"g", b"0", b"1", b",", b";", b"\t", b"\n", b"\r", b'"', b" ", b"\xe9", b"\xff\xfe"]
STARTS = [b"", b"y,g\n0,a\n1,b\n", b"y\n0\n1\n", b"PK\x03\x04", b"PAR1\0", b"\xd0\xcf\x11\xe0"]


@settings(max_examples=120, derandomize=True, deadline=None)
@given(st.sampled_from(STARTS), st.lists(st.sampled_from(PIECES), max_size=20))
def test_any_bytes_give_a_task_or_an_input_error(tmp_path_factory, start, pieces):
    path = tmp_path_factory.getbasetemp() / "generated.bin"
    path.write_bytes(start + b"".join(pieces))
    use(path, {"target": "y"})
