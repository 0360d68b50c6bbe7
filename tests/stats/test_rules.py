import numpy as np
import pytest
from builders import predictions_of

from evenhand.errors import InputError
from evenhand.stats.estimates import estimate
from evenhand.stats.rules import judge, overall, parse_rules


def selecting(**groups):
    """Each group is (selected, rows)."""
    names = "".join(name * rows for name, (_, rows) in groups.items())
    decisions = "".join("1" * hits + "0" * (rows - hits) for hits, rows in groups.values())
    return predictions_of(names, None, decisions, favorable=True)


def verdict(rule, predictions, by="interval"):
    (found,) = judge(parse_rules(rule), estimate(predictions), ["g"], by)
    return found


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("demographic_parity_difference<=0.2", "pass"),
        ("demographic_parity_difference[g] <= 12%", "inconclusive"),
        ("demographic_parity_difference[ G ]<=.03", "fail"),
        ("selection_rate>=0.4", "pass"),
        ("selection_rate[g]>=0.45", "fail"),
        ("selection_rate[g=a]>=0.45", "pass"),
        ("spd<=0.03", "fail"),
        ("impact_ratio>=0.7", "pass"),
        ("impact_ratio[g=b]>=0.95", "fail"),
    ],
)
def test_a_verdict_reads_the_interval(rule, expected):
    assert verdict(rule, selecting(a=(500, 1000), b=(400, 1000))).verdict == expected


def test_a_signed_metric_is_judged_by_its_size():
    found = verdict("spd<=0.03", selecting(a=(400, 1000), b=(500, 1000)))
    assert (found.verdict, found.value) == ("fail", pytest.approx(-0.1))


def test_judging_by_value_meets_an_exact_bound():
    hires = selecting(a=(7, 10), b=(14, 25))
    assert verdict("impact_ratio>=0.8", hires, "value").verdict == "pass"
    assert verdict("impact_ratio>=0.81", hires, "value").verdict == "fail"
    assert verdict("impact_ratio>=0.8", hires).verdict == "inconclusive"


def test_the_rows_needed_usually_settle_the_rule():
    rule = "demographic_parity_difference<=0.15"
    first = verdict(rule, selecting(a=(250, 500), b=(40, 100)))
    assert (first.verdict, first.short_group) == ("inconclusive", "b")
    assert first.short_group_rows == pytest.approx(first.rows_needed / 6, rel=0.1)
    rng, b = np.random.default_rng(0), first.short_group_rows
    samples = (
        selecting(a=(rng.binomial(5 * b, 0.5), 5 * b), b=(rng.binomial(b, 0.4), b))
        for _ in range(150)
    )
    assert 0.7 < np.mean([verdict(rule, sample).verdict == "pass" for sample in samples]) < 0.92


def test_a_gap_that_lacks_a_group_can_fail_but_not_pass():
    def with_unjudged_group(b_decisions):
        groups, labels = "a" * 200 + "b" * 200 + "cc", "1" * 400 + "00"
        return predictions_of(groups, labels, "1" * 200 + b_decisions * 100 + "00")

    rule = "equal_opportunity_difference<=0.1"
    for by in ("interval", "value"):
        found = verdict(rule, with_unjudged_group("11"), by)
        assert (found.verdict, found.value) == ("inconclusive", 0)
        assert "'c'" in found.reason
        assert verdict(rule, with_unjudged_group("10"), by).verdict == "fail"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("accuracy", "METRIC"),
        ("acuracy>=0.8", "did you mean 'accuracy'"),
        ("accuracy>=80", "0.8 or 80%"),
        ("selection_rate[h]>=0.1", "no sensitive attribute 'h'"),
        ("selection_rate[g=z]>=0.1", "no group 'z'"),
        ("demographic_parity_ratio[g=a]>=0.1", "compares all groups"),
    ],
)
def test_a_bad_rule_names_its_fault(rule, message):
    with pytest.raises(InputError, match=message):
        verdict(rule, selecting(a=(1, 2), b=(1, 2)))


def test_a_failure_outranks_a_doubt():
    assert overall([]) == "pass"
    assert overall(["pass", "inconclusive"]) == "inconclusive"
    assert overall(["fail", "inconclusive"]) == "fail"
