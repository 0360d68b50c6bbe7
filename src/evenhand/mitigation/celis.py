"""Celis et al. (2019), "Classification with Fairness Constraints: A Meta-Algorithm with Provable
Guarantees"."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted

from evenhand.errors import InfeasibleError, InputError, listing
from evenhand.mitigation.celis_search import Candidate, Search, thinned
from evenhand.mitigation.inputs import Columns, check_choice, check_number
from evenhand.mitigation.method import Method, Training
from evenhand.mitigation.notes import same_answer_note
from evenhand.models.base import score_kind
from evenhand.models.encoding import Encoder
from evenhand.stats.formulas import Rate
from evenhand.stats.metrics import METRICS
from evenhand.stats.predictions import Bools, Floats, Ints

RATES = {
    name: metric.formula
    for name, metric in METRICS.items()
    if type(metric.formula) is Rate and name != "base_rate"
}

_MOST_ROWS = 10_000


def fit_group_model(X: Any, y: Bools, group: Ints, weight: Floats) -> tuple[Floats, Floats]:
    """A multinomial logistic model of the group, given the encoded row and its label.

    Gives coefficients of shape (n_columns, n_classes) and intercepts of shape (2, n_classes),
    one line a label. A missing group is the last class.
    """
    classes = np.where(group < 0, group.max() + 1, group)
    stack = sparse.hstack if sparse.issparse(X) else np.hstack
    model = LogisticRegression(solver="newton-cg", tol=1e-3, max_iter=1_000)
    model.fit(stack([X, y[:, None] - 0.5]), classes, weight)
    coef = np.column_stack([model.coef_, model.intercept_]).T
    if coef.shape[1] == 1:
        coef = np.column_stack([0 * coef, coef])
    return coef[:-2], coef[-1] + np.outer([-0.5, 0.5], coef[-2])


class Celis(Method):
    """The most accurate rule that keeps a rate's ratio between any two groups at ``tau`` or more.

    The rule uses the estimated chance of each group, not the group itself, and nothing is random.
    The estimator gives the label's probability, and may be frozen.

    Parameters
    ----------
    rate : str, default "false_discovery_rate"
        Or "selection_rate", "recall", "precision", "accuracy", "false_positive_rate",
        "false_negative_rate" or "false_omission_rate".
    tau : float, default 0.9
        The floor under the smallest group's rate over the largest's.

    The other parameters are those of :class:`~evenhand.mitigation.method.Method`.

    Attributes
    ----------
    ratio_ : float, the ratio attained on the training rows, from out-of-fold scores
    """

    stage = "during"
    rate: str
    tau: float

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: Columns,
        rate: str = "false_discovery_rate",
        tau: float = 0.9,
        use_sensitive: bool = False,
        pos_label: Any = None,
        id_column: str | int | None = None,
        threshold: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self._store(locals())

    def _check_parameters(self) -> None:
        check_choice("rate", self.rate, RATES)
        check_number("tau", self.tau, 0, 1)
        if self.estimator is not None and score_kind(self.estimator) != "probability":
            raise InputError("Celis needs probabilities: use a model with predict_proba.")

    def _is_symmetric(self) -> bool:
        return self.rate == "accuracy"

    def _fit(self, rows: Training) -> None:
        base, width = self._base(rows), 2 * len(self.groups_)
        self._adopt(base.model, rows.table)
        score = base.scores
        truth = rows.y, rows.group, rows.weight, RATES[self.rate], self.threshold
        unaware = np.broadcast_to(0.0, (len(score), width))
        best = Search(score, unaware, *truth).judge(np.zeros(width))[0]
        if best.ratio >= self.tau:
            self.notes_.append(
                f"The model's {self.rate} ratio is {best.ratio:.2f} on the training rows, which "
                f"meets tau={self.tau:g}, so Celis left its decisions as they are."
            )
        else:
            sample, weight = thinned(2 * (rows.group + 1) + rows.y, rows.weight, _MOST_ROWS)
            features = self._features(rows.table.take(sample))
            self.encoder_ = Encoder("onehot", allow_sparse=True).fit(features)
            self.group_coef_, self.group_intercepts_ = fit_group_model(
                self.encoder_.transform(features),
                rows.y[sample],
                rows.group[sample],
                weight / rows.weight.mean(),
            )
            joint = self._joint(rows.table, score)
            best = Search(score, joint, *truth).best(self.tau, sample, weight)
            self._require_tau(best)
            score = score - joint @ best.prices
        self.notes_ += same_answer_note(score >= self.threshold, rows.weight)
        self.prices_, self.ratio_ = best.prices, best.ratio

    def _require_tau(self, best: Candidate) -> None:
        if best.ratio >= self.tau:
            return
        rates = best.rates
        if undefined := [name for name, r in zip(self.groups_, rates, strict=True) if np.isnan(r)]:
            found = f"it is undefined in group {listing(undefined)} ({RATES[self.rate].empty})"
        else:
            found = (
                f"the nearest has {rates.min():.3f} in group {self.groups_[rates.argmin()]!r} and "
                f"{rates.max():.3f} in {self.groups_[rates.argmax()]!r}"
            )
        raise InfeasibleError(
            f"No rule was found that beats a fixed answer and has a {self.rate} ratio of "
            f"{self.tau:g}: {found}. Lower tau, or pool small groups (--regroup)."
        )

    def _joint(self, table: pd.DataFrame, score: Floats) -> Floats:
        """P(group, label | x), as ``Search`` takes it."""
        logits = self.encoder_.transform(self._features(table)) @ self.group_coef_
        n_groups = len(self.groups_)
        joint = np.empty((len(score), 2 * n_groups))
        for label, chance in enumerate([1 - score, score]):
            given_label = softmax(logits + self.group_intercepts_[label], axis=1)
            joint[:, label::2] = given_label[:, :n_groups] * chance[:, None]
        return joint

    def _decide(self, table: pd.DataFrame) -> Bools:
        check_is_fitted(self, "prices_")
        score = self._model_scores(table)
        charge = self._joint(table, score) @ self.prices_ if self.prices_.any() else 0
        return score - self.threshold - charge >= 0
