"""What must not change a result doesn't, through every study, check and method."""

import numpy as np
import pandas as pd
import pytest
from builders import applicants
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import evenhand as eh

ROLES = {"target": "repaid", "sensitive": ["sex", "region"], "favorable": "yes"}
CHECKED = ["threshold", "recalibration", "reliability", "hiring", "roc", "classes"]


def numbers(report, tables=(), renamed=None):
    """Every figure, in an order that doesn't depend on names."""
    frames = [report.estimates, *(report.tables[name] for name in tables)]
    found = []
    for frame in frames:
        if renamed and "group" in frame:
            frame = frame.assign(group=frame.group.replace(renamed, regex=True))
        keys = [
            key for key in ("recipe", "attribute", "group", "feature", "metric") if key in frame
        ]
        frame = frame.sort_values(keys, kind="stable") if keys else frame
        found.append(frame.select_dtypes("number").to_numpy(float).ravel())
    return pytest.approx(np.concatenate(found), nan_ok=True, abs=1e-7)


def same(a, b):
    return a.expected == b


def disguised(table):
    """Other column order, label coding and group names, and the way back."""
    names = {"Female": "zeta", "Male": "alpha", "north": "x3", "south": "x1", "east": "x2"}
    other = table.replace(names).assign(repaid=table.repaid.map({"yes": 1, "no": 2}))
    return other[other.columns[::-1]], {new: old for old, new in names.items()}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx"])
def test_existing_predictions_in_any_form_and_order(folder, seed, suffix):
    table = applicants(300, seed)
    table = table.assign(p=(1 / (1 + np.exp(-table.income))).round(2), w=table.debt.abs() + 0.5)
    other, back = disguised(table.sample(frac=1, random_state=seed))
    if suffix in ("csv", "tsv"):
        other.to_csv(f"t.{suffix}", sep="," if suffix == "csv" else "\t", index=False)
    else:
        getattr(other, "to_parquet" if suffix == "parquet" else "to_excel")(
            f"t.{suffix}", index=False
        )
    options = ROLES | {"score": "p", "weight": "w" if seed else None}
    found = eh.audit(f"t.{suffix}", **options | {"positive": 1, "favorable": 1})
    assert same(numbers(eh.audit(table, **options), CHECKED), numbers(found, CHECKED, back))


def test_a_trained_audit_under_other_names_and_order():
    table, tables = applicants(500), [*CHECKED, "importance", "robustness", "proxies"]
    other, back = disguised(table)
    found = eh.audit(other, "forest(n_estimators=5)", **ROLES | {"positive": 1, "favorable": 1})
    plain = eh.audit(table, "forest(n_estimators=5)", **ROLES)
    assert same(numbers(plain, tables), numbers(found, tables, back))


def every_method(table, **options):
    rule = "demographic_parity_difference[sex]<=0.2"
    report = eh.compare(table, "logistic", folds=2, jobs=1, require=rule, **ROLES | options)
    assert report.tables["failures"].empty, report.tables["failures"].reason.tolist()
    assert report.estimates.recipe.nunique() == 11
    return report


def test_every_method_under_other_names_and_order():
    table = applicants(1500)
    other, back = disguised(table)
    found = every_method(other, positive=1, favorable=1)
    assert same(numbers(every_method(table)), numbers(found, renamed=back))


def test_every_method_takes_counts_as_repeated_rows_and_leaves_out_the_excluded():
    table = applicants(800).assign(n=np.arange(800) % 3 + 1, status="done")
    repeated = table.loc[table.index.repeat(table.n)].drop(columns=["n", "status"])
    withdrawn = applicants(99, seed=5).assign(n=1, status="withdrawn")
    counted = every_method(pd.concat([withdrawn, table]), count="n", exclude="status=withdrawn")
    assert same(numbers(every_method(repeated)), numbers(counted))
    assert sum(counted.data["left_out"].values()) == 99


def test_every_method_learns_from_weights_ids_and_a_test_set():
    """Light rows have their labels reversed, so only a fit that heeds the weights is accurate."""
    real, test = applicants(1500).assign(w=50.0), applicants(1000, seed=1).assign(w=1.0)
    noise = applicants(3000, seed=2).assign(w=1.0)
    noise["repaid"] = noise.repaid.map({"yes": "no", "no": "yes"})
    train = pd.concat([real, noise], ignore_index=True).assign(person=lambda t: t.index // 2)
    train.loc[::40, "sex"] = "Prefer not to say"
    test["person"] = 10_000 + test.index // 2
    options = {"weight": "w", "id": "person", "test": test, "unknown": "sex=Prefer not to say"}
    rule = "demographic_parity_difference[sex]<=0.2"
    report = eh.compare(train, "logistic", require=rule, **ROLES, **options)
    accuracy = report.estimates.query("metric == 'accuracy' and attribute.isna()")
    assert (len(accuracy), set(accuracy.n)) == (11, {1000}), report.tables[
        "failures"
    ].reason.tolist()
    assert accuracy.value.min() > 0.65  # without the weights it would be under 0.5
    assert list(report.data["left_out"].values()) == [113]


CELLS = st.sampled_from(
    [0, 1, 2, -1.5, 1e300, np.inf, None, "", "a", "A ", "NA", "?", "2020-01-31", True]
)


@st.composite
def tables(draw):
    rows = draw(st.integers(1, 14))

    def column(*usual):
        cells = draw(st.sampled_from([st.sampled_from(usual)] * 5 + [CELLS]))
        return draw(st.lists(cells, min_size=rows, max_size=rows))

    return pd.DataFrame(
        {"y": column(0, 1), "g": column("a", "b", "c", None), "p": column(0, 0.2, 0.5, 1)}
        | {"x": column(1, 2, 5.5), "w": column(1, 2, 0), "who": column(*"uvwxyz")}
    )


@settings(
    max_examples=120, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
@given(
    tables(),
    st.sampled_from(["scores", "no labels", "tree", "logistic+hardt", "logistic+feldman", "fit"]),
    st.sampled_from([{}, {"weight": "w"}, {"count": "w"}, {"id": "who"}, {"min_group": 3}]),
)
def test_no_table_causes_a_traceback(table, way, options):
    options = options | {"sensitive": "g", "favorable": 1, "target": "y"}
    try:
        if way == "scores":
            report = eh.audit(table, score="p", by="who", require="impact_ratio>=0.8", **options)
        elif way == "no labels":
            report = eh.audit(table, decision="y", **options | {"target": None})
        elif way == "fit":
            report = eh.fit(table, "tree", require="equalized_odds_difference<=0.5", **options)[1]
        else:
            report = eh.audit(table, way, folds=2, **options)
    except eh.InputError as error:
        message = str(error)
        assert "\n" not in message and "raised" not in message, message
    else:
        assert report.to_markdown() and str(report)
