"""The user's rules, as ``Certified`` reads them: what to steer, and how safe a result is."""

from collections.abc import Sequence

import numpy as np

from evenhand.mitigation.certified_path import ROOM, steered
from evenhand.stats.estimates import Estimate, estimate
from evenhand.stats.metrics import METRICS, gap_rates, provided
from evenhand.stats.predictions import Bools, Predictions, Sample
from evenhand.stats.rules import Rule, Verdict, judge, judged_range, refuse_unmeasured, useless
from evenhand.stats.sampling import deal, hold_out

_SHARES = (0.3, 0.4, 0.5)


class Requirements:
    """The rules, and the figures that they are about."""

    def __init__(self, rules: list[Rule], sample: Sample, columns: int) -> None:
        assert sample.y is not None
        self.rules, self.sample = rules, sample
        self.columns = [grouping.name for grouping in sample.groupings[:columns]]
        refuse_unmeasured(rules, provided(Predictions(sample, sample.y)))
        names = ["accuracy", "selection_rate", "base_rate", "false_positive_rate", "recall"]
        for metric in (rule.metric for rule in rules):
            names += [metric.name, *(gap_rates(metric) if metric.kind == "gap" else ())]
        self.metrics = [METRICS[name] for name in dict.fromkeys(names)]
        # Decisions at the base rate, alike in all groups: what the group sizes alone can tell.
        self.blind = self.estimates(sample, hold_out(deal(sample, 0), float(sample.y.mean())))
        self.verdicts(self.blind)  # a rule that can't be judged raises now, before any fit

    def estimates(self, sample: Sample, decision: Bools) -> list[Estimate]:
        return estimate(Predictions(sample, decision), self.metrics)

    def verdicts(self, estimates: list[Estimate]) -> list[Verdict]:
        return judge(self.rules, estimates, self.columns, "interval") + useless(estimates)

    def safety(self, estimates: list[Estimate], rules: Sequence[Rule] | None = None) -> float:
        """The smallest margin to a bound, in units of the interval's reach towards it."""
        margins = [1e6]
        for rule in self.rules if rules is None else rules:
            for subjects in rule.subjects(estimates, self.columns).values():
                for value, low, high in (judged_range(rule.metric, e) for e in subjects):
                    margins.append(rule.margin(value) / max(rule.reach(value, low, high), 1e-6))
        return float(np.nan_to_num(margins, nan=-1e6).min())

    def share_needed(self) -> float:
        """The smallest share of the rows that measures each gap well within its tolerance."""
        safety = self.safety(self.blind, [rule for rule in self.rules if steered(rule)])
        return next((share for share in _SHARES if safety * np.sqrt(share) >= ROOM), _SHARES[-1])

    def steering(self) -> dict[int, list[tuple[Rule, bool | None]]]:
        """Per grouping, the rules on it and the label that each one's rate is among."""
        names = [grouping.name for grouping in self.sample.groupings]
        asked: dict[int, list[tuple[Rule, bool | None]]] = {}
        for rule in self.rules:
            for among in steered(rule):
                for attribute in rule.subjects(self.blind, self.columns):
                    asked.setdefault(names.index(str(attribute)), []).append((rule, among))
        return asked
