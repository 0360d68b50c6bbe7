"""The most accurate rule that passes the user's requirements on rows set aside for that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from evenhand.errors import InfeasibleError, InputError, listing
from evenhand.mitigation import inputs
from evenhand.mitigation.certified_path import Limit, run_sequences, starting_points, trace
from evenhand.mitigation.inputs import Columns, check_number
from evenhand.mitigation.membership import Membership
from evenhand.mitigation.method import Method, Training
from evenhand.mitigation.requirements import Requirements
from evenhand.models.base import score_kind
from evenhand.stats.estimates import Estimate
from evenhand.stats.formulas import Impact
from evenhand.stats.intervals import divide
from evenhand.stats.predictions import Bools, Floats, Grouping, Sample
from evenhand.stats.rules import (
    Rule,
    Verdict,
    overall,
    parse_rules,
    useless,
)
from evenhand.stats.sampling import deal, hold_out

#: A rule may fall this far short of the best fixed answer: a point of accuracy at threshold 0.5.
_SLACK = 0.005


@dataclass(frozen=True)
class Attempt:
    """What happened on the certifying rows. Lists have one entry for each rule of the path."""

    certifying: Bools
    #: The share of the tolerances that each rule aims at. The last is the unconstrained model.
    shares: Floats
    decisions: list[Bools]
    estimates: list[list[Estimate]]
    #: Whether each rule that was tested passed.
    tested: dict[int, bool]
    #: The rule that was kept, or else the one that came closest.
    step: int
    verdicts: list[Verdict]

    @property
    def passed(self) -> bool:
        return self.tested.get(self.step, False)


class Certified(Method):
    """Decisions that meet ``require`` on new people, with 95% confidence, or an error.

    The promise holds for people from the same population as the training rows. The method is
    "Learn then Test" (Angelopoulos et al. 2021) on a path of rules from strict to loose.

    Parameters
    ----------
    require : rule or list of rules
        Such as ``"demographic_parity_difference[sex]<=0.05"``. Each sensitive column is an
        attribute of its own here, and ``[sex & race]`` is their intersection.
    certify_size : float, optional
        The share of the rows set aside. Default: 0.3, and up to 0.5 where a group is too small.
    favorable : label, optional
        The outcome that is good for the person; ``impact_ratio`` needs it.
    use_sensitive : bool, default False
        Lets the rule, too, use the group. Without it no decision needs the sensitive columns.

    The other parameters are those of every method.
    """

    stage = "after"
    require: str | Sequence[str]
    certify_size: float | None
    favorable: Any

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: Columns,
        require: str | Sequence[str] = (),
        certify_size: float | None = None,
        favorable: Any = None,
        use_sensitive: bool = False,
        pos_label: Any = None,
        id_column: str | int | None = None,
        threshold: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sample: Sample | None = None) -> Self:
        """Raises ``InfeasibleError`` when no rule passes. For ``sample``, see ``attempt``."""
        attempt = self.attempt(X, y, sample_weight, sample)
        if not attempt.passed:
            del self.groups_  # a rule that didn't pass must not decide
            worst = next(v for v in attempt.verdicts if v.verdict != "pass")
            remedy = "loosen the rule"
            if worst.rows_needed:
                remedy = f"about {worst.rows_needed:,} certifying rows would settle it, or {remedy}"
            found = worst.reason or f"it is between {worst.low:.3f} and {worst.high:.3f}"
            found += f"; group {worst.short_group!r} is short of rows" * bool(worst.short_group)
            raise InfeasibleError(
                f"{worst.rule} can't be certified on {attempt.certifying.sum():,} rows "
                f"({found}): {remedy}."
            )
        return self

    def attempt(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sample: Sample | None = None,
        certifying: Bools | None = None,
    ) -> Attempt:
        """Fit, and report on the tests instead of raising.

        A study passes its own ``sample`` of these rows, whose first groupings are the sensitive
        columns, so that the rules are judged exactly as its report will judge them.
        """
        rows = self._read(X, y, sample_weight)
        sample = sample or self._sample(rows)
        judged = Requirements(parse_rules(self.require), sample, len(self.sensitive_))
        if certifying is None:
            share = self.certify_size or judged.share_needed()
            certifying = hold_out(deal(sample, self.random_state), share)
        fitting = np.flatnonzero(~certifying)
        shares, path, on_fitting = self._learn(_some(rows, fitting), sample.take(fitting), judged)
        own_rows = [judged.estimates(sample.take(fitting), each) for each in on_fitting]
        widening = np.sqrt(len(fitting) / certifying.sum())
        usable = np.array([not useless(found) for found in own_rows])
        # Far enough along, a rule is as fair as a coin toss, and no more accurate.
        merit = np.array([_accuracy(found, self.threshold) for found in own_rows])
        constant = max(
            np.average(rows.y[fitting], weights=rows.weight[fitting]) - self.threshold, 0
        )
        usable &= merit >= min(constant, merit[-1]) - _SLACK
        safety = np.array([judged.safety(found) / widening for found in own_rows])

        held, (gain, basis) = sample.take(certifying), self._terms(rows.table[certifying])
        decisions = [_select(gain, basis, coefficients) for coefficients in path]
        estimates = [judged.estimates(held, decision) for decision in decisions]
        verdicts = [judged.verdicts(found) for found in estimates]
        starts = starting_points(np.where(usable, safety, -np.inf)) if usable.any() else [0]
        tested = run_sequences(
            starts, usable, lambda i: overall(v.verdict for v in verdicts[i]) == "pass"
        )
        if passing := [step for step, passed in tested.items() if passed]:
            step = max(passing, key=merit.__getitem__)
        else:
            step = max(starts, key=lambda i: judged.safety(estimates[i]))
            verdicts[step] += [] if usable[step] else useless(own_rows[step])
        self.coefficients_ = path[step]
        return Attempt(certifying, shares, decisions, estimates, tested, step, verdicts[step])

    def plain_scores(self, X: Any) -> Floats:
        """The model's own probabilities, before the rule."""
        return self._model_scores(self._table(X))

    def _check_parameters(self) -> None:
        if not parse_rules(self.require):
            raise InputError("certified has no requirement to meet: give one with --require.")
        if self.certify_size is not None:
            check_number("certify_size", self.certify_size, 0.05, 0.95)

    def _is_symmetric(self) -> bool:
        return all("demographic_parity_difference" in r.text for r in parse_rules(self.require))

    def _sample(self, rows: Training) -> Sample:
        parts = [[name] for name in self.sensitive_]
        groupings = []
        for columns in parts + [self.sensitive_] * (len(parts) > 1):
            codes, names = inputs.intersect(rows.table, columns)
            name = " & ".join(map(str, columns))
            groupings.append(Grouping(name, tuple(names), codes, np.ones(len(names), bool)))
        person = pd.factorize(self._keys(rows.table))[0] if self.id_ else None
        if person is not None and person.max() + 1 == len(person):
            person = None
        favorable = None
        if self.favorable is not None:
            favorable = inputs.find_positive(self.classes_, self.favorable) == self.positive_
        size, weight = len(rows.y), rows.sample_weight
        return Sample(size, rows.y, tuple(groupings), weight, person=person, favorable=favorable)

    def _learn(
        self, rows: Training, sample: Sample, judged: Requirements
    ) -> tuple[Floats, Floats, list[Bools]]:
        """Fit the models and trace the path; also give its decisions on these rows, out of fold."""
        base = self._base(rows)
        if score_kind(base.estimator) != "probability":
            raise InputError("certified needs probabilities: use a model with predict_proba.")
        base.ids = sample.person
        self._adopt(base.model, rows.table)
        score = base.scores
        self.attributes_: list[dict[str, Any]] = []
        chances, members, limits = [], [], []
        for index, asked in judged.steering().items():
            grouping = sample.groupings[index]
            order = [
                code
                for code in pd.Series(grouping.codes).value_counts(sort=True).index
                if code >= 0 and grouping.compared[code]
            ]
            if len(order) < 2:
                continue
            member = grouping.codes[:, None] == order
            amongs = list(dict.fromkeys(among for _, among in asked))
            attribute: dict[str, Any] = {
                "columns": self.sensitive_[index : index + 1] or self.sensitive_,
                "groups": [grouping.labels[code] for code in order],
                "known": list(grouping.labels),
                "amongs": amongs,
            }
            if self.use_sensitive:
                chances.append(np.stack([member, member]).astype(float))
            else:
                attribute["model"] = Membership(amongs != [None], self.random_state)
                place = deal(sample, self.random_state)
                features = rows.table[self.features_]
                chances.append(
                    attribute["model"].fit_chances(features, rows.y, member, sample.weight, place)
                )
            start = sum(len(a["groups"]) * len(a["amongs"]) for a in self.attributes_)
            for rule, among in asked:
                columns = start + amongs.index(among) * len(order) + np.arange(len(order))
                seen = (member if among is None else member[rows.y == among]).any(axis=0)
                limits.append(_limit(rule, columns[seen], sample))
            self.attributes_.append(attribute)
            members.append(np.stack([member, member]))
        gain, limits = score - self.threshold, [x for x in limits if len(x.columns) > 1]
        basis, actual = self._basis(score, chances), self._basis(rows.y.astype(float), members)
        self.scale_ = np.nan_to_num(divide(1, np.average(basis, 0, rows.weight))) if limits else 0.0
        if not limits:
            return np.ones(1), np.zeros((1, basis.shape[1])), [gain >= 0]
        actual *= np.nan_to_num(divide(1, np.average(actual, 0, rows.weight)))
        basis *= self.scale_
        shares, path = trace(gain, basis, actual, rows.weight, limits)
        return shares, path, [_select(gain, basis, coefficients) for coefficients in path]

    def _basis(self, score: Floats, chances: Sequence[np.ndarray]) -> Floats:
        """Per attribute, rate and group: the chance that a row is among those the rate is over."""
        columns = [np.zeros((len(score), 0))]
        for attribute, (if_negative, if_positive) in zip(self.attributes_, chances, strict=True):
            joint = {True: if_positive * score[:, None], False: if_negative * (1 - score)[:, None]}
            columns += [
                joint[True] + joint[False] if among is None else joint[among]
                for among in attribute["amongs"]
            ]
        return np.hstack(columns)

    def _terms(self, table: pd.DataFrame) -> tuple[Floats, Floats]:
        score = self._model_scores(table)
        chances = [
            a["model"].chances(table[self.features_]) if "model" in a else self._known(table, a)
            for a in self.attributes_
        ]
        return score - self.threshold, self._basis(score, chances) * self.scale_

    def _known(self, table: pd.DataFrame, attribute: dict[str, Any]) -> Floats:
        inputs.require_columns(table, attribute["columns"], "by Certified to decide")
        codes, names = inputs.intersect(table, attribute["columns"])
        if unseen := set(names).difference(attribute["known"]):
            raise InputError(
                f"Certified has no rule for group {listing(sorted(unseen))}: fit it on rows of "
                "every group, or without the sensitive columns."
            )
        member = inputs.recode(codes, names, attribute["groups"])[:, None]
        return np.stack([member == np.arange(len(attribute["groups"]))] * 2).astype(float)

    def _decide(self, table: pd.DataFrame) -> Bools:
        return _select(*self._terms(table), self.coefficients_)


def _limit(rule: Rule, columns: np.ndarray, sample: Sample) -> Limit:
    tolerance = max(rule.tolerance, 0.001)
    of_rejections = isinstance(rule.metric.formula, Impact) and not sample.favorable
    return Limit(tuple(columns.tolist()), tolerance, not rule.at_most, of_rejections)


def _some(rows: Training, index: np.ndarray) -> Training:
    weight = None if rows.sample_weight is None else rows.sample_weight[index]
    parts = {name: getattr(rows, name)[index] for name in ("y", "group", "weight")}
    return replace(rows, table=rows.table.take(index), sample_weight=weight, **parts)


def _select(gain: Floats, basis: Floats, coefficients: Floats) -> Bools:
    # Not a matrix product, whose rounding can depend on the batch.
    return gain - (basis * coefficients).sum(axis=1) >= 0


def _accuracy(estimates: list[Estimate], threshold: float) -> float:
    """Accuracy up to a constant, with each kind of error at its price."""
    value = {e.metric: e.value for e in estimates if e.attribute is None}
    hits = value["base_rate"] * value["recall"]
    false_alarms = (1 - value["base_rate"]) * value["false_positive_rate"]
    return (1 - threshold) * hits - threshold * false_alarms
