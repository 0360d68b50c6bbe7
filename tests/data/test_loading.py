import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from evenhand.data.labels import Labels
from evenhand.data.loading import load, load_arrays
from evenhand.data.options import Options
from evenhand.errors import InputError

GROUP = list("aaaabbbb")
LABEL = [1, 1, 0, 0, 1, 1, 0, 0]
DECISION = [1, 1, 1, 0, 1, 0, 0, 0]
SCORE = [0.9, 0.8, 0.7, 0.4, 0.5, 0.3, 0.2, 0.1]


def table(**columns):
    return pd.DataFrame({"g": GROUP, "y": LABEL, "d": DECISION} | columns)


def task_of(frame=None, **options):
    roles = {"target": "y", "decision": "d", "sensitive": "g"}
    return load(table() if frame is None else frame, **(roles | options))


def selection(task, at=0):
    grouping = task.sample.groupings[at]
    return {g: task.decision[grouping.codes == i].mean() for i, g in enumerate(grouping.labels)}


def coded(values, bits):
    return [values[bit] for bit in bits]


@pytest.mark.parametrize("values", [(0, 1), (1, 2), (-1, 1), ("no", "yes"), (False, True)])
def test_l1_the_coding_of_labels_changes_nothing(values):
    frame = table(y=coded(values, LABEL), d=coded(values, DECISION))
    task = task_of(frame, positive=2 if values == (1, 2) else None)
    assert task.sample.y.tolist() == LABEL
    assert selection(task) == {"a": 0.75, "b": 0.25}
    labels = Labels.from_dict(json.loads(json.dumps(task.labels.to_dict())))
    assert repr(labels.decode(task.decision).tolist()) == repr(coded(values, DECISION))


def test_l2_the_lower_value_can_be_positive():
    frame = table(y=coded((1, 2), LABEL), d=coded((1, 2), DECISION))
    assert selection(task_of(frame, positive=1)) == {"a": 0.25, "b": 0.75}
    with pytest.raises(InputError, match="--positive"):
        task_of(frame)


def test_l3_a_third_label_is_an_error_and_a_blank_one_is_counted():
    with pytest.raises(InputError, match="'0', '1', '2'"):
        task_of(table(y=[*LABEL[:7], 2]))
    task = task_of(table(y=[*LABEL[:7], None]))
    assert (task.sample.y.tolist(), task.left_out) == (LABEL[:7], {"y is missing": 1})
    named = task_of(table(y=[*LABEL[:7], 2]), positive=[1, 2], negative=0)
    assert named.sample.y.tolist() == [*LABEL[:7], 1]


def test_f4_labels_that_differ_by_a_period_are_listed():
    frame = table(y=[">50K", ">50K.", "<=50K", "<=50K."] * 2)
    with pytest.raises(InputError, match=r"'<=50K', '<=50K\.', '>50K', '>50K\.'"):
        task_of(frame, positive=">50K", decision=None)


def test_decisions_may_be_coded_apart_from_outcomes_where_that_is_clear():
    assert task_of(table(y=coded(("no", "yes"), LABEL))).decision.tolist() == DECISION
    words = table(y=coded(("bad", "good"), LABEL), d=coded(("deny", "grant"), DECISION))
    assert task_of(words, positive=["good", "grant"]).decision.tolist() == DECISION
    flags = task_of(table(d=coded((False, True), DECISION)), positive=0)
    assert (~flags.decision).tolist() == DECISION


@pytest.mark.parametrize(("values", "positive"), [((1, 2), 2), ("ny", "y"), (("no", "yes"), "no")])
def test_a_decision_of_1_is_not_guessed_beside_other_outcomes(values, positive):
    with pytest.raises(InputError, match="code both alike"):
        task_of(table(y=coded(values, LABEL)), positive=positive)


@pytest.mark.parametrize(
    ("only", "favorable", "selected"),
    [(0, None, False), (1, 1, True), ("no", "yes", False), ("rejected", "hired", False)],
)
def test_everyone_may_get_the_same_decision(only, favorable, selected):
    task = task_of(table(d=only), target=None, favorable=favorable)
    assert task.decision.tolist() == [selected] * 8
    assert task.labels.decode(task.decision).tolist() == [only] * 8


def test_favorable_is_never_guessed_and_settles_the_positive_decision():
    assert task_of().sample.favorable is None
    assert task_of(favorable=0).sample.favorable is False
    task = task_of(target=None, favorable=0)
    assert (task.labels.selected, task.sample.favorable) == ("d is 0", True)
    assert (~task.decision).tolist() == DECISION
    assert load_arrays(score=SCORE, favorable="High").sample.favorable is True
    assert load_arrays(score=SCORE, favorable="low").sample.favorable is False


def test_scores_and_thresholds():
    assert load_arrays(score=SCORE).decision.tolist() == DECISION
    ranking = load_arrays(score=np.multiply(SCORE, 10))
    assert (ranking.is_probability, ranking.decision) == (False, None)
    assert load_arrays(score=np.multiply(SCORE, 10), threshold=5).decision.tolist() == DECISION
    assert load_arrays(score=[-1, 0, 1], threshold=0).decision.tolist() == [False, True, True]
    assert load_arrays(score=np.float32(SCORE), threshold=0.7).decision.sum() == 3


def test_rows_left_out_are_counted_in_people():
    frame = table(
        d=[None, *DECISION[1:]],
        p=[0.9, None, *SCORE[2:]],
        w=[1, 1, 0, 1, 1, 1, 1, 2.5],
        n=[2, 3, 4, 0, 5, 1, 1, 2],
        status=["", "", "", "", " withdrawn", "", "", ""],
    )
    task = task_of(frame, score="p", weight="w", count="n", exclude="status=Withdrawn")
    reasons = {"status is Withdrawn": 5, "d is missing": 2, "p is missing": 3, "w is 0": 4}
    assert task.left_out == reasons
    assert (task.sample.count.tolist(), task.sample.weight.tolist()) == ([1, 1, 2], [1, 1, 2.5])
    expanded = task.expanded()
    assert (expanded.sample.count, expanded.score.tolist()) == (None, [0.3, 0.2, 0.1, 0.1])
    assert len(expanded.frame) == expanded.sample.people == task.sample.people


def test_huge_counts_are_not_expanded():
    with pytest.raises(InputError, match="--weight"):
        task_of(table(n=10**7), count="n").expanded()


def test_a_blank_weight_can_be_excluded():
    task = task_of(table(w=[None, *[1] * 7]), weight="w", exclude="w=")
    assert task.left_out == {"w is missing": 1}


def test_persons_follow_the_order_of_their_ids():
    for ids in ([10, 9, 9, 2] * 2, ["10", "9", " 9", "2"] * 2):
        assert task_of(table(i=ids), id="i").sample.person.tolist() == [2, 1, 1, 0] * 2
    assert task_of(table(i=["007", "7", "a", "A", *"wxyz"]), id="i").sample.person is None
    assert task_of(table(i=2**62 + np.arange(8)), id="i").sample.person is None


def test_g4_a_blank_group_is_shown_but_not_compared():
    task = task_of(table(g=[*GROUP[:7], " "], h=list("xxyyxxyy")), sensitive=["g", "h"])
    assert selection(task) == {"a": 0.75, "b": 1 / 3, "(missing)": 0}
    assert task.sample.groupings[0].compared.tolist() == [True, True, False]
    assert task.sample.groupings[2].codes[-1] == -1


def test_g5_an_intersection_holds_the_combinations():
    frame = table(h=list("xxyyxxyy"))
    task = task_of(frame, protect="H", reference=["g=b", "h=X"])
    assert selection(task, 2) == {"a & x": 1, "a & y": 0.5, "b & x": 0.5, "b & y": 0}
    assert [(g.name, g.reference) for g in task.sample.groupings] == [
        ("g", 1),
        ("h", 0),
        ("g & h", 2),
    ]
    assert task.protect == ("h",)
    some = task_of(table(h=list("xxxxxxyy")), sensitive=["g", "h"], reference="g=a")
    both = some.sample.groupings[2]
    assert (both.labels, both.reference) == (("a & x", "b & x", "b & y"), None)


def test_a_vast_intersection_is_left_out_with_a_note():
    rows = np.arange(2_500)
    task = load_arrays(decision=rows % 2, sensitive={"g": rows // 50, "h": rows % 50})
    assert len(task.sample.groupings) == 2
    assert "over 2,000 groups" in task.notes[0]


@pytest.mark.parametrize("size", [501, 5_000, 50_000])
def test_f6_too_many_groups_suggest_regroup(size):
    incomes = np.arange(size) * 7.5
    with pytest.raises(InputError, match="--regroup group="):
        load_arrays(decision=incomes > 9, sensitive=incomes)
    most = load_arrays(decision=[1] * 1000, sensitive=np.arange(1000) // 2)
    assert len(most.grouping("group").labels) == 500


@pytest.mark.parametrize(
    "names",
    [
        ["-1", "2", "2.5", "10"],
        ["<5", "5-9", "10-14", ">14"],
        ["Less than 25", "25 - 45", "Greater than 45", "unsure"],
        ["asian", "Black", "white", "Other"],
    ],
)
def test_groups_come_in_natural_order(names):
    assert task_of(table(g=names[::-1] * 2)).sample.groupings[0].labels == tuple(names)


def test_group_names_are_text_with_one_spelling():
    assert task_of(table(g=[1.0, 2.0, np.nan, 1.0] * 2)).grouping("g").labels[:2] == ("1", "2")
    spelled = ["male", "MALE ", "Male", "Male.", "Ｍale", "Male", "x", "X"]
    for rows in (spelled, spelled[::-1]):
        assert task_of(table(g=rows)).grouping("g").labels == ("Male", "X")


def test_regroup_changes_groups_but_not_features():
    ages = [24, 25, 59.5, 60, 18, 30, None, 99]
    task = task_of(table(g=ages), regroup="g=25,60", use_sensitive=True)
    bands = task.sample.groupings[0]
    assert bands.labels == ("under 25", "25 to under 60", "60 and over", "(missing)")
    assert bands.codes.tolist() == [0, 1, 1, 2, 0, 1, 3, 2]
    np.testing.assert_array_equal(task.X["g"], np.array(ages, float))
    pooled = task_of(table(g=list("zzzabc??")), regroup={"g": "Z"}, unknown={"g": "?"})
    assert pooled.grouping("g").labels == ("z", "other", "(missing)")
    assert pooled.notes == ("In 'g', '?' counts as missing: 2 of the rows.",)
    codes = task_of(table(g=[1, 2, 3, 4] * 2), regroup="g=2,4", categorical="g")
    assert codes.grouping("g").labels == ("2", "4", "other")


@pytest.mark.parametrize("least", [2, "2", "25%"])
def test_small_groups_are_marked(least):
    grouping = task_of(table(g=list("aaaaabbc")), min_group=least).sample.groupings[0]
    assert grouping.compared.tolist() == [True, True, False]
    counted = task_of(table(g=list("aaaaabbc"), n=[1] * 7 + [9]), count="n", min_group=3)
    assert counted.sample.groupings[0].compared.tolist() == [True, False, True]


def test_a_test_set_is_appended_whatever_its_spelling():
    train = table(i=range(8), job=list("uuvvuvuv"))
    test = pd.DataFrame({"JOB": ["U", "w"], "I": [8, 9], "d": ["1", "0"], "y ": [0.0, 1.0]})
    task = task_of(train, id="i", test=test.assign(g=["B", " a"], extra=0))
    assert task.is_test.tolist() == [False] * 8 + [True] * 2
    assert (task.sample.y[8:].tolist(), task.decision[8:].tolist()) == ([0, 1], [1, 0])
    assert task.sample.groupings[0].codes[8:].tolist() == [1, 0]
    assert task.X["job"][8:].tolist() == ["u", "w"]
    assert task.options.to_dict()["test"] == "DataFrame"
    with pytest.raises(InputError, match="spell them alike"):
        _ = task_of(train, test=train.assign(job=list("xxyyxyxy"))).X


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"sensitve": "g"}, "did you mean 'sensitive'"),
        ({"gender": GROUP}, {"sensitive": "gendre"}, "did you mean 'gender'"),
        ({}, {"target": None, "decision": None}, "--target"),
        ({}, {"score": "y"}, "both --target and --score"),
        ({}, {"sensitive": "d"}, "both --decision and --sensitive"),
        ({}, {"target": table()["y"]}, "column's name"),
        ({"y": 1}, {}, "holds only '1'"),
        ({"y": None}, {}, "No rows are left"),
        ({"g": None}, {}, "is empty"),
        ({"y": ["good", "bad"] * 4}, {"positive": "god"}, "did you mean 'good'"),
        ({}, {"favorable": "maybe"}, "choose from '0', '1'"),
        ({}, {"positive": 1, "negative": 1}, "both"),
        ({}, {"positive": [0, 1]}, "one side"),
        ({"d": "hired"}, {"target": None, "favorable": "hird"}, "did you mean 'hired'"),
        ({"d": "hired"}, {"target": None}, "--favorable"),
        ({"d": SCORE}, {}, "--score"),
        ({"g": ["Male", "Female"] * 4}, {"reference": "g=Mael"}, "did you mean 'Male'"),
        ({"g": ["Male", "Female"] * 4}, {"exclude": "g=Mael"}, "did you mean 'Male'"),
        ({"g": ["Male", "Female"] * 4}, {"unknown": "g=Mael"}, "did you mean 'Male'"),
        ({"g": ["Male", "Female"] * 4}, {"regroup": "g=Mael"}, "did you mean 'Male'"),
        ({"g": range(8)}, {"regroup": "g=25,000"}, "thousands"),
        ({"g": [*range(7), "old"]}, {"regroup": "g=3"}, "'old' is not one"),
        ({"h": GROUP}, {"reference": "h=a"}, "not sensitive"),
        ({}, {"exclude": "g"}, "COLUMN=VALUE"),
        ({}, {"min_group": 0.02}, "2%"),
        ({"p": SCORE}, {"score": "p", "threshold": 50}, "between 0 and 1"),
        ({"p": [*SCORE[:7], np.inf]}, {"score": "p"}, "infinite"),
        ({"p": [*SCORE[:7], "high"]}, {"score": "p"}, "'high' is not one"),
        ({"w": [-1, *[1] * 7]}, {"weight": "w"}, "-1, which can't be a weight"),
        ({"w": [None, *[1] * 7]}, {"weight": "w"}, "no weight in 1"),
        ({"n": [1.5, *[1] * 7]}, {"count": "n"}, "--weight"),
        ({"n": [-1, *[1] * 7]}, {"count": "n"}, "can't be a count"),
        ({"i": [" ", *"abcdefg"]}, {"id": "i"}, "no id in 1"),
        ({"i": range(8)}, {"id": "i", "test": table(i=range(7, 15))[:3]}, "share the ids '7'"),
        ({}, {"test": table(g=list("mmmmffff"))}, "spell them alike"),
        ({}, {"test": table(y=["no", "yes"] * 4)}, "more than two values"),
        ({"x": 1}, {"test": table()}, "'x' in the test set"),
    ],
)
def test_bad_input_is_explained(columns, options, message):
    with pytest.raises(InputError, match=message):
        task_of(table(**columns), **options)


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        tuple,
        iter,
        np.array,
        pl.Series,
        pd.Categorical,
        pd.Index,
        lambda values: np.array(values)[:, None],
        lambda values: pd.Series(values, list("hgfedcaa")),
        lambda values: pd.Series(values).convert_dtypes(),
        lambda values: pd.Series(values).convert_dtypes(dtype_backend="pyarrow"),
        lambda values: pl.DataFrame({"x": values}),
    ],
)
def test_any_container_gives_the_same_task(wrap):
    task = load_arrays(y_true=wrap(LABEL), score=wrap(SCORE), sensitive=wrap(GROUP))
    assert (task.sample.y.tolist(), task.score.tolist()) == (LABEL, SCORE)
    assert selection(task) == {"a": 0.75, "b": 0.25}


def test_several_sensitive_columns_come_in_many_shapes():
    frame = pd.DataFrame({"g": GROUP, "h": list("xxyyxxyy")})
    shapes = (frame, dict(frame), pl.from_pandas(frame), [frame["g"], frame["h"]])
    for sensitive in (*shapes, frame.to_numpy(), frame.to_numpy().tolist()):
        task = load_arrays(decision=DECISION, sensitive=sensitive)
        assert selection(task, 2) == {"a & x": 1, "a & y": 0.5, "b & x": 0.5, "b & y": 0}


def test_g3_indexes_and_lengths_must_agree():
    shuffled = pd.Series(GROUP).iloc[[0, 1, 4, 5, 6, 7, 2, 3]]
    for sensitive in (shuffled, shuffled.to_frame("g"), {"g": shuffled}):
        with pytest.raises(InputError, match=r"indexes of .*0, 1, 4, 5, 6, 7, 2, 3"):
            load_arrays(y_true=pd.Series(LABEL), decision=DECISION, sensitive=sensitive)
    with pytest.raises(InputError, match="y_true has 8, decision has 7"):
        load_arrays(y_true=LABEL, decision=DECISION[:7])
    with pytest.raises(InputError, match=r"\[:, 1\]"):
        load_arrays(score=np.ones((8, 2)))


def test_the_callers_frame_and_the_task_never_change_each_other():
    frame = table(x=[*range(7), -9], p=SCORE).set_index("g")
    before = frame.copy()
    task = task_of(frame, unknown="x=-9", score="p")
    assert task.X["x"].isna().tolist() == [False] * 7 + [True]
    pd.testing.assert_frame_equal(frame, before)
    frame.iloc[0, 3] = 0.0
    assert task.score[0] == task.frame["p"][0] == 0.9


def test_a_task_can_be_cut_and_pickled():
    task = pickle.loads(pickle.dumps(task_of(table(x=list("uuvvuvuv")))))
    for rows in ([4, 6], np.isin(np.arange(8), [4, 6])):
        part = task.take(rows)
        assert (part.decision.tolist(), part.frame.index.tolist()) == ([True, False], [0, 1])
        pd.testing.assert_frame_equal(part.X, task.X.iloc[[4, 6]].reset_index(drop=True))
    assert part.fingerprint != task.fingerprint
    assert task.grouping("X").codes.tolist() == [0, 0, 1, 1, 0, 1, 0, 1]


def test_options_take_many_forms_and_keep_one():
    expected = {"sensitive": ["a"], "exclude": {"b": ["<=1", "2"]}, "threshold": 0.0}
    for exclude in (["b=<=1", "b=2"], {"b": ["<=1", 2.0]}):
        assert Options(sensitive="a", exclude=exclude, threshold=0, drop=[]).to_dict() == expected


def test_loading_does_not_import_scikit_learn_nor_listing_pandas():
    code = (
        "import sys, evenhand.data.bundled; assert 'pandas' not in sys.modules;"
        "from evenhand.data.loading import load; load('german').X; print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
