"""One small report of each kind, built and saved once."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from builders import applicants

import evenhand as eh

AWKWARD = ["<b>x</b>", "=1+1", "[red]", "$a_$", "北京市朝阳区", "a|b \x1b[31m", "-1"]
LONG = "Native Hawaiian or Other Pacific Islander, not Hispanic or Latino"
PARITY = "demographic_parity_difference[sex]"


def _forty():
    rng = np.random.default_rng(0)
    names = np.array([*AWKWARD, LONG, *(f"District {i}" for i in range(32))])
    group = rng.integers(0, 40, 6000)
    decision = rng.random(6000) < np.where(group == 0, 0.1, 0.5)
    return eh.audit_predictions(
        decision=decision, sensitive={"origin": names[group]}, favorable=True
    )


def _hiring(folder):
    """Women do better in each job, and worse overall. Three people of group C are all hired."""
    cells = [
        *[("Female", "A", "Analyst", 60, 240), ("Male", "B", "Analyst", 10, 90)],
        *[("Female", "B", "Driver", 70, 30), ("Male", "A", "Driver", 180, 120)],
        *[("Male", "C", "Driver", 3, 0), (None, "A", "Driver", 2, 5)],
    ]
    rows = [
        (*c[:3], hired, n) for c in cells for hired, n in zip(("yes", "no"), c[3:], strict=True)
    ]
    path = folder / "new hires.csv"
    pd.DataFrame(rows, columns=["sex", "race", "job", "hired", "n"]).to_csv(path, index=False)
    options = {"decision": "hired", "favorable": "yes", "count": "n", "by": "job"}
    return eh.audit(path, sensitive=["sex", "race"], require="impact_ratio>=0.8", **options)


@pytest.fixture(scope="session")
def reports(tmp_path_factory):
    """A function from a sample's name to its report."""
    folder = tmp_path_factory.mktemp("it's data")
    loans = folder / "loans.csv"
    applicants(3000).to_csv(loans, index=False)
    given = {"target": "repaid", "favorable": "yes", "sensitive": ["sex", "region"], "jobs": 1}
    given["reference"] = "sex=Male"
    makers = {
        "audit": lambda: eh.audit(loans, "logistic", folds=2, error_rates=[0.3], **given),
        "compare": lambda: eh.compare(
            loans,
            ["logistic", "tree(tune=True)"],
            ["hardt(constraint=demographic_parity)"],
            test_size=0.5,
            repeats=2,
            require=f"{PARITY}<=0.15",
            **given,
        ),
        "fit": lambda: eh.fit(loans, "logistic", require=f"{PARITY}<=0.2", **given)[1],
        "refusal": lambda: eh.fit(loans, "logistic", require=f"{PARITY}<=0.01", **given)[1],
        "scale": lambda: eh.scale(
            loans, ["reweighing", "feldman"], rows=[500, 2000], attributes=3, **given
        ),
        "eight": lambda: eh.audit_predictions(
            y_true=[1, 0, 1, 0, 0, 0, 0, 0],
            score=[0.9, 0.2, 0.4, 0.6, 0.1, 0.3, 0.2, 0.4],
            sensitive=list("aaaabbbb"),
            require="equalized_odds_difference<=0.1",
        ),
        "forty": _forty,
        "hiring": lambda: _hiring(folder),
    }
    return cache(lambda name: makers[name]())


@pytest.fixture(scope="session")
def saved(reports, tmp_path_factory):
    """A function from a sample's name to its run's folder."""
    return cache(lambda name: reports(name).save(tmp_path_factory.mktemp(name)))


@pytest.fixture(params=["audit", "compare", "fit", "refusal", "scale", "eight", "forty", "hiring"])
def sample(request):
    return request.param


@pytest.fixture
def awkward_names():
    return AWKWARD
