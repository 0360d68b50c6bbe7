"""The table of metrics. A new metric is one row here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from evenhand.errors import unknown_name
from evenhand.stats import calibration, ranking
from evenhand.stats.counts import FN, FP, TN, TP
from evenhand.stats.formulas import (
    F1,
    FALSE_POSITIVES,
    RECALL,
    SELECTION,
    Balanced,
    Gap,
    Impact,
    Rate,
    Signed,
    favorable_rate,
)
from evenhand.stats.intervals import Interval
from evenhand.stats.predictions import Predictions


@dataclass(frozen=True)
class Ranked:
    compute: Callable[[ranking.Ranking], ranking.Smooth | None]
    empty: str = "no rows"


@dataclass(frozen=True)
class Binned:
    compute: Callable[[calibration.Reliability], Interval]


class Favorable:
    """The selection rate, or its complement where being selected is the bad outcome."""


Formula = Rate | Favorable | Ranked | Binned | Gap | Signed | Impact

#: What a metric can need, and how a user provides it.
NEEDS = {
    "labels": "true outcomes (--target)",
    "decisions": "decisions (--decision, or --score with --threshold)",
    "scores": "scores, not only decisions",
    "probabilities": "scores that are probabilities, between 0 and 1",
    "favorable": "the outcome that is good for the person (--favorable)",
    "groups": "a sensitive column (-s)",
    "model": "the model itself, not only its predictions",
}


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    formula: Formula
    #: Keys of ``NEEDS``, separated by spaces.
    needs: str
    #: None where neither direction is better. Signed metrics are better when small in size.
    better: Literal["high", "low"] | None
    meaning: str

    @property
    def kind(self) -> Literal["level", "gap", "signed"]:
        """A level is given overall and per group, a gap per attribute, a signed one per group."""
        if isinstance(self.formula, Gap | Impact):
            return "gap"
        return "signed" if isinstance(self.formula, Signed) else "level"

    def formula_for(self, favorable: bool | None) -> Formula:
        if isinstance(self.formula, Favorable):
            return favorable_rate(bool(favorable))
        return self.formula


_PRECISION = Rate((TP,), (TP, FP), "nobody selected")
_FALSE_DISCOVERIES = Rate((FP,), (TP, FP), "nobody selected")
_JUDGED = "labels decisions"

# fmt: off
METRICS = {metric.name: metric for metric in (
    Metric("accuracy", "Accuracy", Rate((TP, TN)), _JUDGED, "high",
           "The share of decisions that are right."),
    Metric("balanced_accuracy", "Balanced accuracy", Balanced((), empty="only one outcome"),
           _JUDGED, "high", "Accuracy if both outcomes were equally common."),
    Metric("precision", "Precision", _PRECISION, _JUDGED, "high",
           "Of those selected, the share who are truly positive."),
    Metric("recall", "Recall", RECALL, _JUDGED, "high",
           "Of those truly positive, the share who are selected."),
    Metric("f1", "F1", F1((TP,), (TP, FP, FN), "nobody positive or selected"), _JUDGED, "high",
           "The harmonic mean of precision and recall."),
    Metric("false_positive_rate", "False positive rate", FALSE_POSITIVES, _JUDGED, "low",
           "Of those truly negative, the share who are selected."),
    Metric("false_negative_rate", "False negative rate", Rate((FN,), RECALL.among, RECALL.empty),
           _JUDGED, "low", "Of those truly positive, the share who are missed."),
    Metric("false_discovery_rate", "False discovery rate", _FALSE_DISCOVERIES, _JUDGED, "low",
           "Of those selected, the share who are truly negative."),
    Metric("false_omission_rate", "False omission rate", Rate((FN,), (FN, TN), "everyone selected"),
           _JUDGED, "low", "Of those not selected, the share who are truly positive."),
    Metric("selection_rate", "Selection rate", SELECTION, "decisions", None,
           "The share who are selected."),
    Metric("favorable_rate", "Favorable rate", Favorable(), "decisions favorable", None,
           "The share who get the decision that is good for them."),
    Metric("base_rate", "Base rate", Rate((TP, FN)), "labels", None,
           "The share who are truly positive."),
    Metric("roc_auc", "ROC AUC", Ranked(ranking.roc_auc, "only one outcome"), "labels scores",
           "high", "The chance that a positive scores above a negative; 0.5 is a coin toss."),
    Metric("average_precision", "Average precision",
           Ranked(ranking.average_precision, RECALL.empty), "labels scores", "high",
           "Precision averaged over all levels of recall; guessing gives the base rate."),
    Metric("brier", "Brier score", Ranked(ranking.brier), "labels probabilities", "low",
           "The mean squared distance between score and outcome."),
    Metric("ece", "Calibration error (ECE)", Binned(calibration.ece), "labels probabilities", "low",
           "How far scores are from the true rate, on average over ten bins."),
    Metric("mce", "Worst calibration error (MCE)", Binned(calibration.mce), "labels probabilities",
           "low", "How far scores are from the true rate in the worst of ten bins."),
    Metric("demographic_parity_difference", "Parity difference", Gap((SELECTION,)), "decisions",
           "low", "The highest group's selection rate minus the lowest's."),
    Metric("demographic_parity_ratio", "Parity ratio", Gap((SELECTION,), as_ratio=True),
           "decisions", "high", "The lowest group's selection rate over the highest's."),
    Metric("equal_opportunity_difference", "Equal opportunity difference", Gap((RECALL,)), _JUDGED,
           "low", "The highest group's recall minus the lowest's."),
    Metric("predictive_equality_difference", "Predictive equality difference",
           Gap((FALSE_POSITIVES,)), _JUDGED, "low",
           "The highest group's false positive rate minus the lowest's."),
    Metric("equalized_odds_difference", "Equalized odds difference", Gap((RECALL, FALSE_POSITIVES)),
           _JUDGED, "low", "The larger of the gaps in recall and in false positive rate."),
    Metric("predictive_parity_difference", "Predictive parity difference", Gap((_PRECISION,)),
           _JUDGED, "low", "The highest group's precision minus the lowest's."),
    Metric("false_discovery_rate_ratio", "False discovery rate ratio",
           Gap((_FALSE_DISCOVERIES,), as_ratio=True), _JUDGED, "high",
           "The lowest group's false discovery rate over the highest's."),
    Metric("impact_ratio", "Impact ratio", Impact(), "decisions favorable", "high",
           "A group's rate of favorable decisions over the best rate among groups with at least "
           "2% of the rows. As a gap, the lowest of these."),
    Metric("spd", "Statistical parity difference (SPD)", Signed(SELECTION), "decisions", "low",
           "The reference group's selection rate minus this group's."),
    Metric("tpbr", "True positive balance (TPBR)", Signed(RECALL), _JUDGED, "low",
           "The reference group's recall minus this group's."),
    Metric("fpbr", "False positive balance (FPBR)", Signed(FALSE_POSITIVES), _JUDGED, "low",
           "The reference group's false positive rate minus this group's."),
)}
# fmt: on


def metric_named(name: str) -> Metric:
    if name not in METRICS:
        raise unknown_name("metric", name, METRICS)
    return METRICS[name]


def provided(predictions: Predictions) -> set[str]:
    """The keys of ``NEEDS`` that these predictions meet."""
    present = {
        "labels": predictions.sample.y is not None,
        "decisions": predictions.decision is not None,
        "scores": predictions.score is not None,
        "probabilities": predictions.score is not None and predictions.is_probability,
        "favorable": predictions.sample.favorable is not None,
        "groups": bool(predictions.sample.groupings),
    }
    return {need for need, is_met in present.items() if is_met}


def lacking(needs: str, has: set[str]) -> str:
    """In words, what ``needs`` asks for beyond ``has``; empty when nothing."""
    return " and ".join(NEEDS[need] for need in needs.split() if need not in has)


def allowed(predictions: Predictions) -> list[Metric]:
    has = provided(predictions)
    return [metric for metric in METRICS.values() if not lacking(metric.needs, has)]


def gap_rates(metric: Metric) -> list[str]:
    """The names of the per-group rates that a gap compares."""
    if not isinstance(metric.formula, Gap):
        return ["favorable_rate"]
    names = {level.formula: name for name, level in METRICS.items() if level.kind == "level"}
    return [names[rate] for rate in metric.formula.rates]
