"""Pleiss et al. (2017), "On Fairness and Calibration"."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from evenhand.data.hashing import draws
from evenhand.errors import InfeasibleError, InputError
from evenhand.mitigation import constraints
from evenhand.mitigation.constraints import CONSTRAINTS, SLACK, label_mass
from evenhand.mitigation.inputs import Columns, check_choice
from evenhand.mitigation.method import Training
from evenhand.mitigation.postprocessor import PostProcessor
from evenhand.mitigation.scoring import Scoring
from evenhand.stats.predictions import Floats

#: Each cost, with the rates whose rows it is taken over. The default tries them in this order.
COSTS = {
    "false_positive_rate": CONSTRAINTS["predictive_equality"],
    "false_negative_rate": CONSTRAINTS["equal_opportunity"],
    "weighted": CONSTRAINTS["demographic_parity"],
}


def generalized_costs(errors: Floats, mass: Floats, cost: str, threshold: float = 0.5) -> Floats:
    """Each group's cost, from its summed ``|label - score|`` and its weight, both by label."""
    prices = np.array([threshold, 1 - threshold]) if cost == "weighted" else COSTS[cost][0]
    return errors @ prices / (mass @ COSTS[cost][0])


def withheld_shares(costs: Floats, trivial: Floats) -> Floats:
    """The share of each group that must get its base rate, of cost ``trivial``, as score.

    That raises every cost to the highest. Above 1, no share does.
    """
    shortfall = costs.max() - costs
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(shortfall > 1e-12, shortfall / np.maximum(trivial - costs, 0), 0)


class Pleiss(PostProcessor, Scoring):
    """Equalize one cost of errors and keep the scores calibrated, by withholding some.

    A random share of each better-served group gets the group's base rate as its score.

    Parameters
    ----------
    cost : str, default "auto"
        "false_positive_rate", the mean score of the negatives; "false_negative_rate", the mean
        of 1 - score over the positives; "weighted", both errors at the prices that ``threshold``
        sets; or "auto", the first of these that can be equalized.

    The other parameters are those of :class:`~evenhand.mitigation.method.Method`.

    Attributes
    ----------
    cost_ : str, the cost that was equalized
    shares_, base_rates_ : arrays with an entry for each of ``groups_``
    """

    cost: str

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: Columns,
        cost: str = "auto",
        use_sensitive: bool = False,
        pos_label: Any = None,
        id_column: str | int | None = None,
        threshold: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self._store(locals())

    def _check_parameters(self) -> None:
        check_choice("cost", self.cost, ["auto", *COSTS])
        if self._score_kind() != "probability":
            raise InputError("Pleiss needs probabilities: use a model with predict_proba.")

    def _is_symmetric(self) -> bool:
        return self.cost == "weighted"

    def _adjust(self, rows: Training, scores: Floats) -> None:
        n_groups = len(self.groups_)
        mass = label_mass(rows.group, rows.y, rows.weight, n_groups)
        errors = label_mass(rows.group, rows.y, rows.weight * np.abs(rows.y - scores), n_groups)
        self.base_rates_ = mass[:, 1] / mass.sum(axis=1)
        refusals = []
        for cost in COSTS if self.cost == "auto" else [self.cost]:
            try:
                self.shares_ = self._shares(errors, mass, cost)
            except InfeasibleError as refusal:
                refusals.append(str(refusal).removesuffix("."))
            else:
                self.cost_ = cost
                break
        else:
            others = " No other cost can be equalized either." * (len(refusals) > 1)
            raise InfeasibleError(f"{refusals[0]}.{others} Use Hardt, or pool small groups.")
        if self.cost == "auto":
            self.notes_.append(
                f"Pleiss equalized the cost {self.cost_!r}, the first that is feasible; "
                f"{self.shares_.max():.0%} of group {self.groups_[self.shares_.argmax()]!r} "
                "get the group's base rate as their score."
            )
        self._note_shared_draws(rows, self.shares_[rows.group])

    def _shares(self, errors: Floats, mass: Floats, cost: str) -> Floats:
        aim = f"equalize the cost {cost!r}"
        constraints.require_labels(mass, COSTS[cost], self.groups_, aim)
        trivial_errors = mass * np.column_stack([self.base_rates_, 1 - self.base_rates_])
        costs, trivial = (
            generalized_costs(each, mass, cost, self.threshold) for each in (errors, trivial_errors)
        )
        shares = withheld_shares(costs, trivial)
        if shares.max() > 1 + SLACK:
            best, worst = shares.argmax(), costs.argmax()
            needed = f"of {shares[best]:.3g}" if np.isfinite(shares[best]) else "above 1"
            raise InfeasibleError(
                f"Cannot {aim}: raising group {self.groups_[best]!r} from {costs[best]:.3g} to "
                f"the {costs[worst]:.3g} of {self.groups_[worst]!r} would take withholding a "
                f"share {needed} of its scores."
            )
        return np.minimum(shares, 1)

    def _score(self, table: pd.DataFrame) -> Floats:
        check_is_fitted(self, "shares_")
        group = self._groups(table)
        scores = self._model_scores(table)
        withheld = draws(self._keys(table), self.random_state, "withhold") < self.shares_[group]
        return np.where(withheld, self.base_rates_[group], scores)
