"""Findings about groups: who is selected less often, and who bears the mistakes."""

from evenhand.report.commands import again
from evenhand.report.facts import Facts, grouped
from evenhand.report.findings.finding import LARGE_CHANGE, ClearGap, Finding, Found, clear_gap
from evenhand.report.wording import Row, part, percent, points, quoted

_MISSED, _FLAGGED = "false_negative_rate", "false_positive_rate"


def find(facts: Facts, attributes: list[str]) -> Found:
    """Per attribute, at most one gap in selection and one in mistakes."""
    # Where the harmful mistake is known it comes first: that is the one a person would contest.
    mistakes = facts.measured(*(_MISSED, _FLAGGED)[:: -1 if facts.favorable is False else 1])
    parts = {row["by"] for row in facts.table("hiring")} - {None}
    searches = len(attributes) * (1 + len(mistakes) + len(parts))
    selections: list[tuple[float, Finding]] = []
    errors: list[tuple[float, Finding]] = []
    for attribute in attributes:
        # An intersection repeats what its columns show, so it speaks only where they are silent.
        is_column = attribute in facts.columns
        gap = clear_gap(_selection_rates(facts, attribute), searches)
        if gap and (is_column or not selections):
            selections.append((60 + 20 * gap.at_least, _selection(facts, attribute, gap)))
            yield from _reversal(facts, attribute)
        elif is_column or not selections:
            selections += _within_parts(facts, attribute, searches)
        gaps = [
            (m, g) for m in mistakes if (g := clear_gap(facts.per_group(m, attribute), searches))
        ]
        if gaps and (is_column or not errors):
            if facts.favorable is None:
                gaps.sort(key=lambda pair: -pair[1].at_least)
            errors.append((60 + 20 * gaps[0][1].at_least, _mistake(facts, attribute, *gaps[0])))
    for found in (selections, errors):
        # Further gaps of one kind make room for other topics.
        for rank, (weight, finding) in enumerate(sorted(found, key=lambda pair: -pair[0])):
            yield weight - rank * (12 if found is selections else 25), finding


def _selection_rates(facts: Facts, attribute: str) -> list[Row]:
    if facts.get("selection_rate"):
        return facts.per_group("selection_rate", attribute)
    rows = facts.table("hiring", basis="score", by=None, attribute=attribute, left_out=False)
    return [row | part(row, "rate") for row in rows if row["rate"] is not None]


def _selection(facts: Facts, attribute: str, gap: ClearGap) -> Finding:
    is_decided = bool(facts.get("selection_rate"))
    is_harm = is_decided and facts.favorable is False
    worse, better = (gap.higher, gap.lower) if is_harm else (gap.lower, gap.higher)
    event, rule = facts.data["selected"], f"impact_ratio[{attribute}]>=0.8"
    if not is_decided:
        verb, event = "scores well less often", "the score is on the good side of the median"
    elif facts.favorable is None:
        verb, rule = "is selected less often", f"demographic_parity_difference[{attribute}]<=0.05"
    else:
        verb = (
            "gets the bad decision more often" if is_harm else "gets the good decision less often"
        )
    detail = f"{event} for {percent(worse['value'])} against {percent(better['value'])}"
    truth = [facts.get("base_rate", attribute, row["group"]) for row in (worse, better)]
    if is_decided and all(truth):
        detail += f" (true rates: {percent(truth[0]['value'])} and {percent(truth[1]['value'])})"
    return Finding(
        "selection_gap",
        f"{quoted(worse['group'])} {verb} than {quoted(better['group'])}.",
        f"By {attribute}, {detail}.",
        _certainty(gap),
        _remedy(facts, attribute, rule) if is_decided else again(facts, checks="hiring"),
    )


def _within_parts(facts: Facts, attribute: str, searches: int) -> Found:
    """The widest gap in a job or a site, which opposite ones can hide in the pooled rows."""
    basis = "decision" if facts.get("selection_rate") else "score"
    rows = facts.table("hiring", basis=basis, attribute=attribute, left_out=False)
    parts = grouped([row | part(row, "rate") for row in rows if row["by"] is not None], "by")
    if gaps := [gap for rates in parts.values() if (gap := clear_gap(rates, searches))]:
        gap, by = max(gaps, key=lambda gap: gap.at_least), facts.settings["by"]
        verb = "gets the good decision" if basis == "decision" else "scores well"
        finding = Finding(
            "gap_within",
            f"In {quoted(gap.lower['by'])}, {quoted(gap.lower['group'])} {verb} less often than "
            f"{quoted(gap.higher['group'])}.",
            f"By {attribute}, it is {percent(gap.lower['value'])} against "
            f"{percent(gap.higher['value'])}. The pooled rows hide a clear gap in {len(gaps):,} of "
            f"the {len(parts):,} parts by {by}.",
            _certainty(gap),
            again(facts, sensitive=[*attribute.split(" & "), by]),
        )
        yield 60 + 20 * gap.at_least, finding


def _mistake(facts: Facts, attribute: str, metric: str, gap: ClearGap) -> Finding:
    is_missed = metric == _MISSED
    verb = "is missed" if is_missed else "is wrongly selected"
    if facts.favorable is not None:
        is_harm = is_missed == facts.favorable
        verb = f"wrongly gets the {'bad' if is_harm else 'good'} decision"
    truth, said = (" or ".join(facts.data[side]) for side in ("positive", "negative"))
    truth, said = (truth, said) if is_missed else (said, truth)
    return Finding(
        "error_gap",
        f"{quoted(gap.higher['group'])} {verb} more often than {quoted(gap.lower['group'])}.",
        f"By {attribute}, where {facts.settings['options']['target']} is truly {truth}, the "
        f"prediction is {said} for {percent(gap.higher['value'])} against "
        f"{percent(gap.lower['value'])}.",
        _certainty(gap),
        _remedy(facts, attribute, f"equalized_odds_difference[{attribute}]<=0.1", "hardt"),
    )


def _certainty(gap: ClearGap) -> str:
    if gap.at_least < 0.001:
        return "Only just beyond chance, at 95% confidence."
    return f"The gap is at least {points(gap.at_least)}, with 95% confidence."


def _remedy(facts: Facts, attribute: str, rule: str, method: str | None = None) -> str:
    """Compare fixes for a recipe, correct a fitted model, or hold predictions to a rule."""
    source = facts.settings["source"]
    if source == "trained":
        protect = [attribute] if attribute in facts.columns else attribute.split(" & ")
        return again(facts, "compare", protect=protect, method=method)
    can_be_corrected = source == "fitted" and facts.get("brier")
    return again(facts, "fit" if can_be_corrected else "audit", require=rule)


def _reversal(facts: Facts, attribute: str) -> Found:
    """Only beside a clear pooled gap: without one, there is nothing to reverse."""
    rows = facts.table("hiring_reversals", attribute=attribute)
    rows = [
        row for row in rows if min(row["difference"], -row["pooled_difference"]) >= LARGE_CHANGE
    ]
    if rows:
        row = max(rows, key=lambda row: (row["by"] is None, row["difference"]))
        by = facts.settings["by"]
        certainty = f"That lead shows in every {by}, or is beyond chance."
        yield 59, Finding(
            "reversal",
            f"The pooled gap by {attribute} turns around within {by}.",
            reversal_text(row, by),
            certainty if row["by"] is None else "That lead is beyond chance, at 95% confidence.",
            again(facts, sensitive=[attribute, by] if attribute in facts.columns else [by]),
        )  # fmt: skip


def reversal_text(row: Row, by: str) -> str:
    where = f"on average within each {by}" if row["by"] is None else f"in {quoted(row['by'])}"
    return (
        f"{quoted(row['group'])} trails {quoted(row['against'])} by "
        f"{points(row['pooled_difference'])} in the pooled rows, but leads by "
        f"{points(row['difference'])} {where}."
    )
