"""Small inputs that other tools get wrong without a word, through the command line."""

import csv
import json
from pathlib import Path

import pandas as pd
import pytest
from builders import row

import evenhand as eh

GROUPS, LABELS, DECISIONS = "aaaabbbb", "11001100", "11101000"


@pytest.fixture
def audit(cli):
    def run(options="", g=GROUPS, y=LABELS, d=DECISIONS, views=False, **more):
        columns = {"g": g, "y": y, "d": d, **more}
        columns = {name: list(cells) for name, cells in columns.items() if cells is not None}
        pd.DataFrame(columns).to_csv("b.csv", index=False)
        roles = "-s g " * (g is not None) + "--decision d" * (d is not None)
        return cli(f"audit b.csv --target y {roles} --json {options}", views=views)

    return run


def gaps(report, attribute="g"):
    names = (
        "demographic_parity_difference",
        "demographic_parity_ratio",
        "equalized_odds_difference",
    )
    return [row(report, name, attribute).value for name in names]


def per_group(report, metric, groups="ab", attribute="g"):
    return [row(report, metric, attribute, group).value for group in groups]


def coded(text, no, yes):
    return [yes if digit == "1" else no for digit in text]


@pytest.mark.parametrize("pair", [(0, 1), (1, 2), (-1, 1), ("no", "yes"), (False, True)])
def test_l1_the_coding_changes_nothing(audit, pair):
    y, d = coded(LABELS, *pair), coded(DECISIONS, *pair)
    named = {"positive": 2} if pair == (1, 2) else {}
    from_python = eh.audit_predictions(y_true=y, decision=d, sensitive={"g": list(GROUPS)}, **named)
    for report in (audit("--positive 2" * bool(named), y=y, d=d).report, from_python):
        assert gaps(report) == pytest.approx([0.5, 1 / 3, 0.5])


def test_l2_the_named_label_is_the_positive_one(audit):
    columns = {"y": coded(LABELS, 1, 2), "d": coded(DECISIONS, 1, 2)}
    assert audit(**columns).refuses("'1', '2'", "--positive")
    report = audit("--positive 1", **columns).report
    assert per_group(report, "selection_rate") == [0.25, 0.75]
    assert per_group(report, "recall") == [0.5, 1]


def test_l3_a_third_or_blank_label_is_never_a_negative(audit):
    assert audit(y="11001102").refuses("'0', '1', '2'")
    report = audit(y=[*"1100110", ""]).report
    assert (report.data["rows"], sum(report.data["left_out"].values())) == (7, 1)
    assert row(report, "false_positive_rate", "g", "b").n == 1


def test_u1_a_group_without_positives_has_no_recall(audit):
    outcome = audit(g="aabb", y="1000", d="1010")
    stored = {(e["group"], e["metric"]): e for e in json.loads(outcome.out)["estimates"]}
    assert stored["b", "recall"]["value"] is None
    assert stored[None, "equalized_odds_difference"]["value"] is None
    assert stored[None, "predictive_equality_difference"]["value"] == 0.5
    assert any("'b'" in note and "no positive" in note for note in outcome.report.notes)


def test_u2_nobody_is_selected(audit):
    report = audit(d="00000000").report
    assert gaps(report)[0] == 0
    assert pd.isna([gaps(report)[1], row(report, "precision").value]).all()


def test_u3_tiny_groups_have_wide_intervals(audit):
    report = audit(g="abbbb", y="10100", d="10000").report
    a, b = (row(report, "selection_rate", "g", group) for group in "ab")
    assert [a.low, a.high, b.low, b.high] == pytest.approx([0.207, 1, 0, 0.490], abs=5e-4)


def test_g1_three_groups(audit):
    report = audit(g=GROUPS + "cccc", y=LABELS + "1100", d=DECISIONS + "1111").report
    assert gaps(report) == [0.75, 0.25, 1]


def test_g3_series_with_other_indexes_are_refused():
    groups = pd.Series(list(GROUPS)).take([0, 1, 4, 5, 6, 7, 2, 3])
    y, d = (pd.Series(coded(text, 0, 1)) for text in (LABELS, DECISIONS))
    with pytest.raises(eh.InputError, match="index"):
        eh.audit_predictions(y_true=y, decision=d, sensitive=groups)


def test_g4_a_missing_group_is_shown_and_left_out_of_gaps(audit):
    report = audit(g=[*"aaaabbb", ""]).report
    assert row(report, "selection_rate", "g", "(missing)").n == 1
    assert (row(report, "accuracy").n, gaps(report)[0]) == (8, pytest.approx(5 / 12))


def test_g5_intersections(audit):
    report = audit("-s h", h="xxyyxxyy").report
    groups = ["a & x", "a & y", "b & x", "b & y"]
    assert per_group(report, "selection_rate", groups, "g & h") == [1, 0.5, 0.5, 0]
    assert gaps(report, "g & h")[0] == 1


@pytest.mark.parametrize(("flag", "people"), [("--weight", 8), ("--count", 11)])
def test_w1_weights_act_as_repeated_rows(audit, flag, people):
    report = audit(f"{flag} w", w="31111112").report
    assert per_group(report, "selection_rate") == pytest.approx([5 / 6, 1 / 5])
    assert (gaps(report)[0], report.data["rows"]) == (pytest.approx(19 / 30), people)


@pytest.mark.parametrize("labels", ["1000", "0001"])
def test_s1_tied_scores_are_one_step(audit, labels):
    report = audit("--score s", g=None, y=labels, d=None, s=[0.5] * 4).report
    found = [row(report, name).value for name in ("average_precision", "roc_auc", "ece")]
    assert found == [0.25, 0.5, 0.25]


def test_s2_the_last_bin_holds_a_score_of_one(audit):
    report = audit("--score s", g=None, y="1110", d=None, s=[0.92, 0.92, 1, 1]).report
    assert report.tables["reliability"].n.tolist() == [4]
    assert row(report, "ece").value == pytest.approx(0.21)


def test_s3_the_lowest_threshold_that_reaches_the_precision(audit):
    scores = [0.9, 0.8, 0.7, 0.6, 0.5, 0.4]
    outcome = audit("--score s --target-precision 0.75", g=None, y="101100", d=None, s=scores)
    found = outcome.report.tables["threshold"].iloc[0]
    observed = [found.observed_threshold, found.observed_precision, found.observed_recall]
    assert observed == [0.6, 0.75, 1]
    assert not found.reachable  # six rows can't show it with confidence


def test_s4_a_precision_out_of_reach(audit):
    scores = [0.9, 0.8, 0.7, 0.6]
    outcome = audit("--score s --target-precision 0.9", g=None, y="0110", d=None, s=scores)
    found = outcome.report.tables["threshold"].iloc[0]
    assert pd.isna([found.threshold, found.observed_threshold, found.recall]).all()
    assert [found.best_precision, found.best_threshold] == pytest.approx([2 / 3, 0.7])


@pytest.mark.parametrize(
    "groups",
    [["None"] * 4 + ["NA"] * 4, ["a", "A", " a", "a ", "b", "B", "b", "b"]],
    ids=["f1", "f3"],
)
def test_f1_f3_groups_as_people_type_them(audit, groups):
    report = audit(g=groups).report
    assert (report.tables["groups"].rows.tolist(), gaps(report)[0]) == ([4, 4], 0.5)


def test_f2_a_byte_order_mark_and_crlf(cli):
    lines = ["g,y,d", *map(",".join, zip(GROUPS, LABELS, DECISIONS, strict=True))]
    Path("b.csv").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert gaps(cli("audit b.csv --target y --decision d -s g --json").report)[0] == 0.5


def test_f4_labels_with_a_trailing_dot(audit):
    labels = [">50K", ">50K.", "<=50K", "<=50K."] * 2
    assert audit("--positive >50K", y=labels).refuses(*map(repr, labels))


def test_f5_group_names_stay_text(audit, cli):
    names = ["<b>x</b>", "=1+1", "[red]", "$a_$"]
    assert audit("--out run", g=names * 2, views=True).status == 0
    page, shown = Path("run/report.html").read_text(), cli("report run").out
    assert "<b>x</b>" not in page
    assert all(name in page for name in ["&lt;b&gt;x&lt;/b&gt;", *names[1:]])
    assert all(name in shown for name in names)
    with Path("run/estimates.csv").open(encoding="utf-8-sig") as file:
        assert not any(cell.startswith("=") for line in csv.reader(file) for cell in line)


def test_f6_a_number_is_not_a_group(audit):
    incomes = [20_000 + 7 * i for i in range(5000)]
    assert audit(g=incomes, y="01" * 2500, d="01" * 2500).refuses("--regroup")


def test_p1_importance_is_exact_on_few_rows():
    class ReturnsX1:
        def predict(self, X):
            return X["x1"].to_numpy()

    table = pd.DataFrame(
        {"x1": [1, 1, 0, 0], "x2": pd.Categorical(list("uvuv"))}, index=[7, 3, 9, 5]
    )
    report = eh.audit_fitted(table.assign(y=table.x1), ReturnsX1(), target="y", checks="importance")
    assert report.tables["importance"].set_index("feature").value.to_dict() == {"x1": 0.5, "x2": 0}


def test_propublicas_false_positive_rates(audit):
    """The counts are from Larson et al. (2016), in the order TN, FP, FN, TP."""
    races, counts = ["Black"] * 4 + ["White"] * 4, [990, 805, 532, 1369, 1139, 349, 461, 505]
    report = audit("--count n --favorable 0", g=races, y="0011" * 2, d="01" * 4, n=counts).report
    found = per_group(report, "false_positive_rate", ["Black", "White"])
    assert found == pytest.approx([0.4485, 0.2345], abs=5e-5)
