"""Requirements such as ``recall[sex]>=0.7``, and their verdicts."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from evenhand.errors import InputError, unknown_name
from evenhand.stats.estimates import NAN, Estimate
from evenhand.stats.metrics import METRICS, Metric, gap_rates, lacking, metric_named

Outcome = Literal["pass", "inconclusive", "fail"]
OUTCOMES: tuple[Outcome, ...] = ("pass", "inconclusive", "fail")
EXIT_STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}
#: The rule that every delivered model must meet, besides the user's.
USEFUL = "a useful model"

_FORM = re.compile(r"(\w+)\s*(?:\[(.+)\])?\s*(<=|>=)\s*(\d*\.?\d+(?:e-?\d+)?)\s*(%?)", re.DOTALL)
# So that 4/5 meets a bound of 0.8.
_ROUNDING = 1e-12
# A study with this many times the rows that would just settle a rule does so four times in five.
_POWER = ((1.96 + 0.84) / 1.96) ** 2
# A useful model gives its rarer answer at least this often, relative to the rarer outcome.
_RARE_ANSWER = 0.1


@dataclass(frozen=True)
class Rule:
    text: str
    metric: Metric
    attribute: str | None
    group: str | None
    at_most: bool
    bound: float

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _FORM.fullmatch(text.strip())
        if not match:
            raise InputError(
                f"The rule {text!r} can't be read: write METRIC[ATTRIBUTE]<=X or >=X, in quotes, "
                "such as 'demographic_parity_difference[sex]<=0.05'."
            )
        name, scope, sign, number, percent = match.groups()
        metric, bound = metric_named(name), float(number) / (100 if percent else 1)
        attribute, _, group = (part.strip() or None for part in (scope or "").partition("="))
        if bound > 1:
            raise InputError(f"The bound in {text!r} is above 1: write a share, as 0.8 or 80%.")
        if group and metric.kind == "gap" and name != "impact_ratio":
            raise InputError(f"{name} compares all groups: write {name}[{attribute}].")
        return cls(text.strip(), metric, attribute, group, sign == "<=", bound)

    def margin(self, value: float) -> float:
        """How far a value is on the permitted side of the bound."""
        return self.bound - value if self.at_most else value - self.bound

    @property
    def tolerance(self) -> float:
        """For a gap, how far the bound is from equality."""
        return self.bound if self.at_most else 1 - self.bound

    def reach(self, value: float, low: float, high: float) -> float:
        """How far an interval reaches from its value towards the forbidden side."""
        return high - value if self.at_most else value - low

    def subjects(
        self, estimates: Sequence[Estimate], columns: Sequence[str]
    ) -> dict[str | None, list[Estimate]]:
        """Per attribute, the figures that must all satisfy the rule."""
        own = [e for e in estimates if e.metric == self.metric.name]
        if self.attribute is None and self.metric.kind == "level":
            return {None: [e for e in own if e.attribute is None]}
        if not columns:
            raise InputError(f"The rule {self.text!r} is about groups: name a column with -s.")
        attributes = list(columns)
        if self.attribute is not None:
            known = [e.attribute for e in estimates if e.attribute]
            attributes = [_spelled("sensitive attribute", self.attribute, [*columns, *known])]
        elif self.metric.kind == "signed":
            attributes = [a for a in columns if any(e.attribute == a for e in own)] or attributes
        found: dict[str | None, list[Estimate]] = {}
        for attribute in attributes:
            rows = [e for e in own if e.attribute == attribute]
            if self.group is not None and rows:
                groups = [e.group for e in rows if e.group is not None]
                group = _spelled("group", self.group, groups, f"with {self.metric.name}")
                found[attribute] = [e for e in rows if e.group == group]
            else:
                is_gap = self.metric.kind == "gap"
                found[attribute] = [e for e in rows if e.compared and (e.group is None) == is_gap]
        return found


@dataclass(frozen=True)
class Verdict:
    """One rule on one attribute. Of several groups, it quotes the one that does worst."""

    rule: str
    metric: str
    attribute: str | None
    verdict: Outcome
    group: str | None = None
    value: float = NAN
    low: float = NAN
    high: float = NAN
    #: When inconclusive: the rows, in all and in today's mix, that would likely settle it.
    rows_needed: int | None = None
    #: The group that is short of rows, and how many it would then have.
    short_group: str | None = None
    short_group_rows: int | None = None
    #: True for a gap that lacks a group, whose rate is undefined.
    partial: bool = False
    reason: str | None = None


def parse_rules(require: str | Iterable[str] | None) -> list[Rule]:
    texts = [require] if isinstance(require, str) else require or ()
    return [Rule.parse(text) for text in dict.fromkeys(texts)]


def overall(outcomes: Iterable[Outcome]) -> Outcome:
    return max(outcomes, key=OUTCOMES.index, default="pass")


def refuse_unmeasured(rules: Iterable[Rule], has: set[str]) -> None:
    for rule in rules:
        if needs := lacking(rule.metric.needs, has):
            raise InputError(f"The rule {rule.text!r} can't be judged: it needs {needs}.")


def check_way_to_judge(by: str) -> None:
    if by not in ("interval", "value"):
        raise unknown_name("way to judge", by, ("interval", "value"))


def judge(
    rules: Iterable[Rule], estimates: Sequence[Estimate], columns: Sequence[str], by: str
) -> list[Verdict]:
    """The verdicts on one recipe's estimates; ``columns`` are the sensitive columns."""
    check_way_to_judge(by)
    verdicts = []
    for rule in rules:
        for attribute, subjects in rule.subjects(estimates, columns).items():
            if subjects:
                each = [_verdict(rule, subject, estimates, by) for subject in subjects]
                verdicts.append(max(each, key=lambda v: _severity(rule, v)))
            elif rule.metric.kind == "signed":
                raise InputError(
                    f"The rule {rule.text!r} needs a reference group: "
                    f"add --reference {attribute}=GROUP."
                )
            else:
                # More rows can bring a group, but no scores to a recipe that gives none.
                is_given = any(e.metric == rule.metric.name for e in estimates)
                outcome: Outcome = "inconclusive" if is_given else "fail"
                verdict = Verdict(rule.text, rule.metric.name, attribute, outcome)
                verdicts.append(replace(verdict, reason="this figure was not measured"))
    return verdicts


def useless(estimates: Sequence[Estimate]) -> list[Verdict]:
    """A failing verdict if nearly everyone gets the same answer, which is fair and of no use."""
    value = {e.metric: e.value for e in estimates if e.attribute is None}
    selected, positive = value["selection_rate"], value["base_rate"]
    if min(selected, 1 - selected) >= _RARE_ANSWER * min(positive, 1 - positive):
        return []
    reason = f"it gives {max(selected, 1 - selected):.1%} of the people the same answer"
    verdict = Verdict(USEFUL, "selection_rate", None, "fail", reason=reason)
    return [replace(verdict, value=selected)]


def judged_range(metric: Metric, found: Estimate) -> tuple[float, float, float]:
    """Value, low and high as a rule reads them: a signed metric by its size."""
    if metric.kind != "signed":
        return found.value, found.low, found.high
    return abs(found.value), max(found.low, -found.high, 0), max(-found.low, found.high)


def _verdict(rule: Rule, found: Estimate, estimates: Sequence[Estimate], by: str) -> Verdict:
    base = Verdict(
        rule.text, found.metric, found.attribute, "inconclusive", found.group,
        found.value, found.low, found.high, partial=found.partial, reason=found.note,
    )  # fmt: skip
    if math.isnan(found.value):
        return base
    value, low, high = judged_range(rule.metric, found)
    worst, best = sorted(
        rule.margin(end) for end in ((value,) * 2 if by == "value" else (low, high))
    )
    if best < -_ROUNDING:
        return replace(base, verdict="fail")
    if found.partial:
        return base
    if worst >= -_ROUNDING:
        return replace(base, verdict="pass")
    distance = rule.margin(value)
    if abs(distance) < 1e-6:
        return replace(base, reason="the value is on the bound, so more rows may never settle it")
    # The end that straddles the bound closes in on the value with the square root of the rows.
    reach = distance - worst if distance > 0 else best - distance
    growth = _POWER * (reach / distance) ** 2
    short = found.group if found.group is not None else _widest_group(found, estimates)
    base = replace(base, rows_needed=round_up(growth * _rows(estimates, None, None)))
    if short is None:
        return base
    its_rows = round_up(growth * _rows(estimates, found.attribute, short))
    return replace(base, short_group=short, short_group_rows=its_rows)


def _severity(rule: Rule, verdict: Verdict) -> tuple[int, float]:
    rank = OUTCOMES.index(verdict.verdict)
    if verdict.verdict == "inconclusive":
        return rank, verdict.rows_needed or math.inf
    return rank, -rule.margin(abs(verdict.value))


def _widest_group(gap: Estimate, estimates: Sequence[Estimate]) -> str | None:
    if gap.attribute is None:
        return None
    rates = gap_rates(METRICS[gap.metric])
    own = (
        e for e in estimates if e.attribute == gap.attribute and e.metric in rates and e.compared
    )
    return max(own, key=lambda e: e.high - e.low).group


def _rows(estimates: Sequence[Estimate], attribute: str | None, group: str | None) -> int:
    return max(e.n for e in estimates if e.attribute == attribute and e.group == group)


def round_up(number: float) -> int:
    """To two significant digits: it is a forecast."""
    unit = 10 ** max(int(math.log10(number)) - 1, 0)
    return math.ceil(number / unit) * unit


def _spelled(kind: str, name: str, known: Sequence[str], where: str = "") -> str:
    def folded(text: str) -> str:
        return "".join(text.casefold().split())

    matches = [option for option in known if folded(option) == folded(name)]
    if not matches:
        raise unknown_name(kind, name, known, where)
    return name if name in matches else matches[0]
