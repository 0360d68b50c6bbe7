import pandas as pd
import pytest

from evenhand.data.bundled import BUNDLED
from evenhand.data.loading import load
from evenhand.errors import InputError


def test_adult_has_the_published_counts_and_order():
    task = load("adult")
    complete = task.frame.notna().all(axis=1).to_numpy()
    assert (task.sample.size, task.sample.y.sum()) == (48_842, 11_687)
    assert (complete.sum(), task.sample.y[complete].sum()) == (45_222, 11_208)
    assert task.frame["fnlwgt"][[0, 32_561]].tolist() == [77_516, 226_802]
    assert [g.labels[g.reference] for g in task.sample.groupings][2] == "Male & White"
    assert (task.X.shape[1], task.X["capital-gain"].max()) == (12, 99_999)


def test_compas_and_german_have_the_published_counts():
    compas, german = load("compas"), load("german")
    table = pd.crosstab(compas.frame["race"], compas.sample.y)
    assert table.to_numpy().tolist() == [[3_175 - 1_514, 1_514], [2_103 - 1_281, 1_281]]
    assert (german.sample.size, german.sample.y.sum()) == (1_000, 700)
    assert german.sample.groupings[0].labels == ("under 25", "25 and over")
    assert german.frame.notna().all().all()
    assert compas.sample.favorable is german.sample.favorable is True


@pytest.mark.parametrize("name", BUNDLED)
def test_the_options_of_a_task_give_it_again_and_its_row_id_is_optional(name):
    task = load(name)
    assert load(name, **task.options.to_dict()).options == task.options
    assert len(set(task.schema.keys(task.frame))) == task.sample.size
    assert len(task.schema.keys(task.frame[:5].drop(columns="row_id"))) == 5


def test_given_options_replace_defaults_and_none_dangles():
    assert load("adult", sensitive="Race").options.reference == {"race": "White"}
    assert load("adult", regroup="race=Black").options.reference == {"sex": "Male"}
    assert load("german", regroup="age=40").sample.groupings[0].labels[0] == "under 40"
    assert load("german", sensitive="housing").options.regroup == {}
    assert load("german", reference="AGE=under 25").sample.groupings[0].reference == 0
    flipped = load("german", positive="bad")
    assert (flipped.sample.y.sum(), flipped.sample.favorable) == (300, False)
    assert load("german", target="telephone").sample.favorable is None
    assert "row_id" not in load("german", id="amount").schema.feature_names
    others = flipped.frame[:9].drop(columns="row_id").assign(amount=7)
    assert load("german", test=others).is_test.sum() == 9
    with pytest.raises(InputError, match="did you mean 'adult'"):
        load("adlut")
