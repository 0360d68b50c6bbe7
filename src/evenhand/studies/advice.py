"""What a ``fit`` report adds: the trade-off curve, and what would help a rule that didn't pass."""

import math
from dataclasses import replace
from typing import Any

from evenhand.stats.rules import Rule, Verdict, round_up
from evenhand.studies.assembly import Assembly


def tradeoff(attempt: Any) -> list[dict[str, Any]]:
    """Each rule of the path on the certifying rows. The last is the unconstrained model."""
    rows = []
    for step, estimates in enumerate(attempt.estimates):
        accuracy = next(e for e in estimates if e.metric == "accuracy")
        is_kept = attempt.passed and step == attempt.step
        rows += [
            {"step": step, "share": attempt.shares[step], "attribute": e.attribute}
            | {"metric": e.metric, "value": e.value, "low": e.low, "high": e.high}
            | {"accuracy": accuracy.value, "accuracy_low": accuracy.low}
            | {"accuracy_high": accuracy.high, "passed": attempt.tested.get(step), "kept": is_kept}
            for e in estimates
            if e.group is None
            and (e.attribute, e.metric)
            in {(v.attribute, v.metric) for v in attempt.verdicts if v.attribute}
        ]
    return rows


def advise(
    assembly: Assembly, verdicts: list[Verdict], share: float, *, is_steered: bool
) -> list[Verdict]:
    """Add the advice, and restate the rows needed as rows in all, not only certifying ones."""
    from evenhand.mitigation.certified_path import ROOM, steered

    rules, restated = {rule.text: rule for rule in assembly.settings.rules}, []
    people = assembly.task.sample.people
    for verdict in verdicts:
        rule = rules.get(verdict.rule)
        if rule is None or verdict.verdict == "pass":
            restated.append(verdict)
            continue
        growth = verdict.rows_needed and verdict.rows_needed / (share * people)
        is_aimed = is_steered and steered(rule)
        if growth and is_aimed:
            # The rule is aimed anew with more rows, so only the interval's width matters.
            reach = rule.reach(verdict.value, verdict.low, verdict.high)
            growth = max((ROOM * reach / rule.tolerance) ** 2, 1.5) if rule.tolerance else None
        group_rows = _group_rows(assembly, verdict)
        verdict = replace(
            verdict,
            rows_needed=round_up(growth * people) if growth else None,
            short_group_rows=round_up(growth * group_rows) if growth and group_rows else None,
        )
        restated.append(verdict)
        advice = {
            "rule": verdict.rule,
            "attribute": verdict.attribute,
            "within_reach": _within_reach(rule, verdict, ROOM if is_aimed else 0),
            "more_rows": verdict.rows_needed and round_up(verdict.rows_needed - people + 1),
            "short_group": verdict.short_group,
            "more_group_rows": verdict.short_group_rows
            and round_up(verdict.short_group_rows - group_rows + 1),
        }
        assembly.add({"advice": [advice]})
    return restated


def _group_rows(assembly: Assembly, verdict: Verdict) -> int:
    if verdict.attribute is None or verdict.short_group is None:
        return 0
    grouping = assembly.task.grouping(verdict.attribute)
    return int((grouping.codes == grouping.labels.index(verdict.short_group)).sum())


def _within_reach(rule: Rule, verdict: Verdict, room: float) -> float | None:
    """The tightest bound, to two decimals, that this model would have passed.

    A new fit aims anew, so a steered gap's bound also leaves ``room`` for the interval.
    """
    if math.isnan(verdict.value) or verdict.partial:
        return None
    least = room * rule.reach(verdict.value, verdict.low, verdict.high)
    if rule.at_most:
        return math.ceil(100 * max(verdict.high, -verdict.low, least)) / 100
    return math.floor(100 * min(verdict.low, 1 - least)) / 100
