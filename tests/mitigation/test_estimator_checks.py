"""scikit-learn's own checks of an estimator.

They fit on a few dozen random rows, with no groups and no word on which label is positive, so
the test supplies both. A method may still refuse such rows as too few for its constraint.
"""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from evenhand.errors import InfeasibleError
from evenhand.mitigation import METHODS, inputs, method_class

#: Constraints that so few rows can meet.
LENIENT = {
    "celis": {"rate": "accuracy", "tau": 0.3},
    "hardt": {"constraint": "demographic_parity"},
    "reject_option": {"tolerance": 0.25},
}

#: Each reason, with the methods and the checks that it holds for.
NOT_APPLICABLE = {
    "folds, and Zafar's penalty, go by the number of rows and not by their weight": (
        ["zafar", "celis", "hardt", "pleiss", "reject_option"],
        ["check_sample_weight_equivalence_on_dense_data"],
    ),
    "a repair passes missing values on, and a lottery may consult no model": (
        ["feldman", "calmon", "reduction"],
        ["check_estimators_nan_inf"],
    ),
    "it changes labels too, so it has fit_resample in the place of fit_transform": (
        ["calmon"],
        [
            "check_transformer_general",
            "check_transformer_data_not_an_array",
            "check_transformer_preserve_dtypes",
        ],
    ),
    "the only column is the sensitive one": (["calmon"], ["check_fit2d_1feature"]),
}

#: How many checks' rows each method may refuse with an InfeasibleError.
MOST_REFUSALS = {"reweighing": 6, "calmon": 1, "pleiss": 6}


def two_groups(table, columns):
    numbers = np.nan_to_num(table[columns[0]].to_numpy(np.float32), posinf=0)
    return (np.abs(numbers) * 101).astype(int) % 2, ["even", "odd"]


def is_refusal(error):
    return error is not None and (
        isinstance(error, InfeasibleError) or is_refusal(error.__context__)
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in METHODS if name != "certified"])
def test_estimator_checks(name, monkeypatch):
    monkeypatch.setattr(inputs, "intersect", two_groups)
    monkeypatch.setattr(inputs, "find_positive", lambda classes, pos_label: 1)
    estimator = None if name == "zafar" else LogisticRegression()
    method = method_class(name)(estimator, sensitive=0, use_sensitive=True, **LENIENT.get(name, {}))
    excused = {
        check: reason
        for reason, (names, checks) in NOT_APPLICABLE.items()
        for check in checks
        if name in names
    }
    results = check_estimator(method, expected_failed_checks=excused, on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert {check: error for check, error in failed.items() if not is_refusal(error)} == {}
    assert len(failed) <= MOST_REFUSALS.get(name, 0), failed
