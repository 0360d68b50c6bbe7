import numpy as np
import pytest
from builders import applicants

import evenhand as eh
from evenhand.studies.scale import _growth


def test_methods_are_timed_along_both_axes():
    options = {"rows": [300, 600], "attributes": [2, 5], "target": "repaid", "sensitive": "sex"}
    tables = eh.scale(applicants(600), ["feldman", "zafar", "hardt"], **options).tables
    assert tables["failures"].empty
    for _, timed in tables["scaling"].groupby("method"):
        assert sorted(zip(timed.rows, timed.attributes, strict=True)) == [
            (300, 5),
            (600, 2),
            (600, 5),
        ]
    assert len(tables["growth"]) == 3 * 2


def test_the_exponent_of_a_known_curve():
    noise = np.exp(np.random.default_rng(0).normal(0, 0.05, 5))
    line = [
        {"rows": n, "seconds": n**1.5 * e} for n, e in zip([1, 2, 5, 10, 20], noise, strict=True)
    ]
    (found,) = _growth("method", "rows", line)
    assert found["low"] < 1.5 < found["high"]
    assert found["exponent"] == pytest.approx(1.5, abs=0.05)
