import json
import pickle
import socket
import sys
import tempfile

import numpy as np
import pytest

from evenhand.errors import InputError
from evenhand.models.learners import make_model
from evenhand.models.wrapping import describe

tabular = pytest.importorskip("autogluon.tabular")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The only place where files would go: the current folder and the temporary one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("parameters", [{}, {"num_bag_folds": 2, "num_stack_levels": 1}])
def test_it_predicts_from_memory_and_leaves_nothing(
    simulate, folder, monkeypatch, capfd, parameters
):
    attempts = []
    monkeypatch.setattr(socket.socket, "connect", lambda self, address: attempts.append(address))
    (table, y, _), (new, _, truth) = simulate(400), simulate(300, seed=1)
    model = make_model("autogluon", time_limit=15, **parameters)
    model.fit(table, y, 1.0 + np.arange(400) % 2)
    scores = pickle.loads(pickle.dumps(model)).predict_proba(new)[:, 1]
    assert np.abs(scores - truth).mean() < 0.15
    leaderboard = describe(model).leaderboard
    assert sum(row["chosen"] for row in json.loads(json.dumps(leaderboard, allow_nan=False))) == 1
    assert any("BAG_L2" in row["model"] for row in leaderboard) == bool(parameters)
    assert (list(folder.iterdir()), attempts, capfd.readouterr().err) == ([], [], "")
    assert "ray" not in sys.modules


def test_an_interruption_leaves_no_rows_on_disk(simulate, folder, monkeypatch):
    def interrupt(*arguments, **keywords):
        assert list(folder.rglob("*.pkl"))
        raise KeyboardInterrupt

    monkeypatch.setattr(tabular.TabularPredictor, "model_names", interrupt)
    with pytest.raises(KeyboardInterrupt):
        make_model("autogluon", time_limit=2).fit(*simulate(100)[:2])
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    "parameters", [{"preset": "extreme_quality"}, {"num_bag_folds": 1}, {"time_limit": 1e-6}]
)
def test_unusable_parameters_are_refused(simulate, folder, parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        make_model("autogluon", **parameters).fit(*simulate(100)[:2])
