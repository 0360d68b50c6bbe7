import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from evenhand.data.loading import load
from evenhand.data.schema import Schema
from evenhand.errors import InputError


def task_of(columns, **options):
    frame = pd.DataFrame(columns)
    return load(frame.assign(y=np.arange(len(frame)) % 2), target="y", **options)


def test_useless_columns_are_dropped_with_a_note():
    columns = {
        "Unnamed: 0": [40, 7, 19, 3],
        "row": [2, 4, 1, 3],
        "name": ["Ann", "Bo", "Cy", "Di"],
        "constant": ["x", "X", "x ", "x"],
        "empty": np.nan,
        "age": [31, 30, 33, 32],
        "ticked": ["x", None, "x", None],
        "secret": [1, 1, 2, 2],
    }
    schema = task_of(columns, drop="secret").schema
    assert schema.feature_names == ("age", "ticked")
    assert [note.split("'")[1] for note in schema.notes] == list(columns)[:5]


def test_a_counter_is_known_after_rows_are_left_out_but_counted_rows_are_not_unique():
    columns = {"row": range(1, 7), "job": list("uvwxyz"), "n": 5}
    assert task_of(columns, exclude="job=w").schema.feature_names == ()
    assert task_of(columns, count="n").schema.feature_names == ("row", "job")


def test_signs_for_missing_depend_on_the_kind_of_column():
    columns = {"n": ["1", "NA", "None", "?", "", "inf"], "text": ["NA", "None", "?", "", "a", "a"]}
    X = task_of(columns).X
    assert X["n"].isna().tolist() == [False, *[True] * 5]
    assert X["text"].cat.categories.tolist() == ["?", "a", "NA", "None"]


def test_a_stray_word_stops_training_but_not_an_audit_of_predictions():
    columns = {"age": ["31", "45", "unknown", "31"], "p": 0.5}
    task = task_of(columns, score="p")
    assert task.columns(features=False)[0]["role"] == "not used"
    assert task.fingerprint
    with pytest.raises(InputError, match="'unknown' is not one"):
        _ = task.X
    assert task_of(columns, unknown="age=unknown").X["age"].sum() == 107
    assert task_of(columns, categorical="age").X["age"].dtype == "category"


@pytest.mark.parametrize(
    "written",
    [
        ["1970-01-02", "1970-02-13", None],
        ["02/01/1970", "13/02/1970", "n/a"],
        ["1/2/1970", "2/13/1970", ""],
        ["2.1.1970", "13.2.1970", None],
        ["Jan 2, 1970", "13 Feb 1970", None],
        ["1970-01-02T01:00+01:00", "1970-02-13 00:00", None],
        pd.to_datetime(["1970-01-02", "1970-02-13", None]),
        pd.to_timedelta([1, 43, None], unit="D"),
    ],
)
def test_dates_become_days(written):
    np.testing.assert_array_equal(task_of({"day": written}).X["day"], [1, 43, np.nan])


@pytest.mark.parametrize("written", [["01/02/2024", "03/04/2024"], ["13/02/2024", "02/13/2024"]])
def test_dates_with_two_readings_are_refused(written):
    with pytest.raises(InputError, match="day or the month"):
        _ = task_of({"day": written}).X


def trained():
    columns = {
        "age": [20, 30, 70, 41, 30, 55],
        "job": ["Clerk", "Nurse"] * 3,
        "zip": [10, 20, 10, 30, 20, 10],
        "owner": [True, False] * 3,
        "since": ["13/01/1970", "02/01/1970"] * 3,
        "race": list("wwbba?"),
        "sex": list("FMFMFM"),
    }
    groups = {"sensitive": ["race", "age", "sex"], "regroup": ["race=w", "age=25"]}
    return task_of(columns, categorical="zip", unknown="race=?", use_sensitive=True, **groups)


NEW = pd.DataFrame(
    {
        "extra": "x",
        " SEX": ["f", "X", ""],
        "Race": ["W", "new", "?"],
        "since": ["03/01/1970", "1970-01-05", ""],
        "owner": ["TRUE", "0", ""],
        "zip": ["010", "99", "NA"],
        "job": [" clerk", "Pilot", ""],
        "age": ["25", "24.5", "?"],
    }
)


def test_new_rows_are_read_as_in_training_in_any_batch():
    schema = Schema.from_dict(json.loads(json.dumps(trained().schema.to_dict())))
    X = schema.features(NEW)
    assert X.iloc[0].tolist() == [25, "Clerk", "10", "True", 2, "w", "F"]
    assert X.iloc[1].tolist() == [24.5, "Pilot", "99", "False", 4, "new", "X"]
    assert X.iloc[2].isna().all()
    groups = [schema.groups(NEW, column) for column in ("race", "age", "sex")]
    expected = [["w", "other"], ["25 and over", "under 25"], ["F", "X"]]
    assert [column.dropna().tolist() for column in groups] == expected
    assert [schema.keys(NEW[i : i + 1])[0] for i in range(3)] == schema.keys(NEW).tolist()
    pd.testing.assert_frame_equal(schema.features(pl.from_pandas(NEW)), X)


def test_keys_follow_the_id_however_long_and_in_any_type():
    task = task_of({"who": [7, *(10**18 + np.arange(99))]}, id="who")
    keys = task.schema.keys(task.frame)
    assert len(set(keys)) == 100
    assert (task.schema.keys(" " + task.frame.astype(str)) == keys).all()
    assert task.schema.keys(task.frame[:1].astype(float))[0] == keys[0]


def test_missing_columns_are_named():
    with pytest.raises(InputError, match="'job', 'zip'"):
        trained().schema.features(NEW.drop(columns=["zip", "job"]))
    with pytest.raises(InputError, match="no column 'who'"):
        task_of({"who": [1, 2]}, id="who").schema.keys(NEW)


def test_the_report_says_how_each_column_was_read():
    columns = {"g": ["a", "b", None], "x": [1.5, np.inf, 2], "job": list("uuv"), "same": 1}
    table = task_of(columns, sensitive="g").columns(features=True)
    assert [tuple(row.values()) for row in table] == [
        ("g", "sensitive", "groups", 1, "'a', 'b'"),
        ("x", "feature", "number", 1, "1 infinite, read as missing"),
        ("job", "feature", "category", 0, "2 categories"),
        ("same", "not used", None, 0, "it has the same value in every row"),
        ("y", "target", "two classes", 0, None),
    ]
