"""evenhand's metrics as scikit-learn scorers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhand.data.loading import load_arrays
from evenhand.errors import InputError, listing
from evenhand.stats.estimates import estimate
from evenhand.stats.metrics import metric_named
from evenhand.stats.predictions import Predictions


def scorer(
    metric: str,
    *,
    sensitive: str | int | Sequence[str | int] | None = None,
    pos_label: Any = None,
    favorable: Any = None,
    reference: Any = None,
) -> "Scorer":
    """A scorer for ``cross_validate`` and ``GridSearchCV``. Greater is better: losses are negated.

    Parameters
    ----------
    sensitive : names or positions of columns of X
        Several mean their intersection. With a metric such as recall, the worst group counts.
    pos_label, favorable : labels
        The positive one where it isn't plain, and the good one for ``impact_ratio``.
    reference : group
        For the signed metrics, which count by their largest size.
    """
    found = metric_named(metric)
    if found.better is None:
        raise InputError(f"Neither more nor less {metric} is better: score a gap in it instead.")
    for is_needed, value, name in (
        (found.kind != "level", sensitive, "sensitive"),
        (found.kind == "signed", reference, "reference"),
        ("favorable" in found.needs, favorable, "favorable"),
    ):
        if is_needed and value is None:
            raise InputError(f"{metric} needs {name}=: add it.")
    return Scorer(metric, sensitive, pos_label, favorable, reference)


@dataclass(frozen=True)
class Scorer:
    metric: str
    sensitive: Any
    pos_label: Any
    favorable: Any
    reference: Any

    def _accept_sample_weight(self) -> bool:
        """Asked by scikit-learn's searches when they have several scorers."""
        return True

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        from evenhand.mitigation import inputs
        from evenhand.models.base import positive_score, score_kind
        from evenhand.models.wrapping import layers

        metric, groups = metric_named(self.metric), None
        if self.sensitive is not None:
            table = inputs.as_table(X)
            codes, names = inputs.intersect(table, inputs.find_columns(table, self.sensitive))
            groups = np.array([*names, None], object)[codes]
        named = (getattr(layer, "pos_label", None) for layer in (self, *layers(estimator)))
        positive = next((label for label in named if label is not None), None)
        classes = np.unique(np.asarray(y))
        if positive is None and len(classes) == 2 and inputs.find_positive(classes, None) is None:
            raise InputError(f"Name the positive one of {listing(classes)} in pos_label=.")
        task = load_arrays(
            y_true=np.asarray(y),
            decision=np.asarray(estimator.predict(X)),
            sensitive=groups,
            weight=None if sample_weight is None else np.asarray(sample_weight),
            positive=positive,
            favorable=self.favorable,
            reference=None if self.reference is None else {"group": self.reference},
        )
        score = None
        if "decisions" not in metric.needs:
            kind = score_kind(estimator)
            if kind == "decision" or (kind == "ranking" and "probabilities" in metric.needs):
                raise InputError(f"The model gives no scores fit for {metric.name}: use another.")
            score = positive_score(estimator, X, task.labels.values[1])
            score = score if sample_weight is None else score[np.asarray(sample_weight) > 0]
        found = estimate(Predictions(task.sample, task.decision, score), [metric])
        is_per_group = groups is not None and metric.kind != "gap"
        counted = [e for e in found if e.compared and (e.group is not None) == is_per_group]
        values = np.abs([np.nan if e.partial else e.value for e in counted])
        return float(np.min(values if metric.better == "high" else -values))
