"""Agarwal et al. (2018), "A Reductions Approach to Fair Classification"."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from evenhand.data.hashing import draws
from evenhand.mitigation import constraints
from evenhand.mitigation.constraints import CONSTRAINTS, SYMMETRIC, group_rates, label_mass
from evenhand.mitigation.inputs import Columns, check_choice, check_number
from evenhand.mitigation.method import Method, Training
from evenhand.mitigation.notes import same_answer_note
from evenhand.stats.predictions import Bools, Floats, Ints

#: The search stops once no further model could save this much; errors cost about 0.5 each.
_CLOSE_ENOUGH = 5e-4
#: How much worse a model may do on new rows than on its own before those mislead.
_MEMORIZING = 0.03


def generate_mixture(
    respond: Callable[[Floats], Bools],
    y: Bools,
    group: Ints,
    weight: Floats,
    *,
    counted: Floats,
    tolerance: float,
    threshold: float = 0.5,
    max_fits: int = 50,
) -> tuple[Floats, bool]:
    """Find the cheapest lottery among a learner's models that meets a constraint.

    This is column generation: the prices of the best lottery so far set the next model's costs.

    Parameters
    ----------
    respond : function
        Takes the gain from selecting a row, of shape (n_groups + 1, 2) by group and label with
        the last line for a missing group. Trains a model on it, and gives its decisions on ``y``'s
        rows.

    Returns
    -------
    shares : array
        Of selecting no one, of selecting everyone, and then of each response.
    converged : bool
    """
    n_groups = int(group.max()) + 1
    among = counted @ label_mass(group, y, weight, n_groups).T / weight.sum()
    row_costs = weight * (threshold - y) / weight.sum()
    costs = [0.0, row_costs.sum()]
    rates = [np.zeros(among.shape), np.ones(among.shape)]
    prices, floor = np.zeros(among.shape), -np.inf
    for _ in range(max_fits):
        charges = np.vstack([(prices / among).T @ counted, [0, 0]])
        decisions = respond(np.array([-threshold, 1 - threshold]) - charges)
        costs.append(row_costs @ decisions)
        rates.append(group_rates(decisions, group, y, weight, counted))
        cost, stacked = np.array(costs), np.stack(rates, axis=-1)
        # At any prices, the best model's priced cost is a floor under every fair lottery's cost.
        priced = cost + np.tensordot(prices, stacked)
        floor = max(floor, priced.min() - tolerance * np.abs(prices).sum() / 2)
        one_pool = np.zeros(len(cost), int)
        shares, prices = constraints.cheapest_mixture(cost, stacked, one_pool, tolerance)
        if shares @ cost - floor < _CLOSE_ENOUGH:
            return shares, True
    return shares, False


class Reduction(Method):
    """A lottery among a few copies of the estimator, each trained with other costs per group.

    An estimator that memorizes its training rows would only seem to meet the constraint on them.
    It is trained on two thirds of the rows, and the constraint is met on the rest.

    Parameters
    ----------
    constraint : str, default "demographic_parity"
        Or "equalized_odds", "equal_opportunity" or "predictive_equality".
    tolerance : float, default 0.02
        The largest gap allowed between two groups.
    max_fits : int, default 50
        The most times that the estimator is trained. Too few cost accuracy, not fairness.

    The other parameters are those of :class:`~evenhand.mitigation.method.Method`.

    Attributes
    ----------
    estimators_, shares_ : the models, and the probability with which each decides
    always_ : float, the probability of a positive decision that consults no model
    n_fits_ : int
    """

    stage = "during"
    constraint: str
    tolerance: float
    max_fits: int

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: Columns,
        constraint: str = "demographic_parity",
        tolerance: float = 0.02,
        max_fits: int = 50,
        use_sensitive: bool = False,
        pos_label: Any = None,
        id_column: str | int | None = None,
        threshold: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self._store(locals())

    def selection_chance(self, X: Any) -> Floats:
        """Each row's probability of the decision ``pos_label_``. It is not a risk score."""
        return self._chance(self._table(X))

    def _check_parameters(self) -> None:
        check_choice("constraint", self.constraint, CONSTRAINTS)
        check_number("tolerance", self.tolerance, 0, 1)
        check_number("max_fits", self.max_fits, 1, whole=True)
        self._refuse_frozen()

    def _is_symmetric(self) -> bool:
        return self.constraint in SYMMETRIC

    def _fit(self, rows: Training) -> None:
        counted = CONSTRAINTS[self.constraint]
        mass = label_mass(rows.group, rows.y, rows.weight, len(self.groups_))
        constraints.require_labels(mass, counted, self.groups_, f"reach {self.constraint}")
        held = self._hold_out(rows)
        training = ~held
        models: list[Any] = []
        decisions: list[Bools] = []

        def train(gain: Floats) -> None:
            models.append(self._best_response(rows, training, gain))
            decisions.append(self._selects(models[-1], rows.table))

        train(np.tile([-self.threshold, 1 - self.threshold], (len(mass) + 1, 1)))
        judged = held
        if _memorizes(decisions[0] != rows.y, held, rows.weight):
            self.notes_.append(
                "The model does much better on its training rows than on others, so Reduction "
                f"met its constraint on {held.sum():,} rows that it kept from the model."
            )
        else:
            training = judged = np.ones(len(held), bool)
        asked = count()

        def respond(gain: Floats) -> Bools:
            if next(asked):  # the first model, at no prices, is there already
                train(gain)
            return decisions[-1][judged]

        truth = rows.y[judged], rows.group[judged], rows.weight[judged]
        shares, converged = generate_mixture(
            respond,
            *truth,
            counted=counted,
            tolerance=self.tolerance,
            threshold=self.threshold,
            max_fits=self.max_fits,
        )
        chance = np.round(shares[1] + sum(map(np.multiply, shares[2:], decisions)), 12)
        rates = group_rates(chance[judged], truth[1], truth[0], truth[2], counted)
        constraints.require_gap(rates, self.tolerance, self.groups_, "raise the tolerance")
        self._keep([False, True, *models], shares)
        if not converged:
            self.notes_.append(
                f"Reduction met its constraint but stopped after {self.max_fits} fits, and more "
                "might be more accurate: raise max_fits."
            )
        self.notes_ += same_answer_note(chance, rows.weight)
        self._note_shared_draws(rows, chance)

    def _hold_out(self, rows: Training) -> Bools:
        """A third of each group's rows of each label, and at least one, by their draws."""
        draw = pd.Series(draws(self._keys(rows.table), self.random_state, "hold out"))
        cells = draw.groupby(2 * rows.group + rows.y)
        return (cells.rank(method="min") - 1 < cells.transform("size") / 3).to_numpy()

    def _best_response(self, rows: Training, training: Bools, gain: Floats) -> Any:
        """A model trained to select the rows that gain; True or False where all or none do."""
        gains = gain[rows.group, rows.y.astype(int)]
        used = training & (gains != 0)
        wanted, weight = gains[used] > 0, (rows.weight * np.abs(gains))[used]
        if wanted.all() or not wanted.any():
            return bool(wanted.any())
        weight *= rows.weight[used].sum() / weight.sum()
        return self._train(rows.table[used], wanted, weight)

    def _selects(self, model: Any, table: pd.DataFrame) -> Bools:
        if isinstance(model, bool):
            return np.full(len(table), model)
        return np.ravel(model.predict(self._features(table))) == self.pos_label_

    def _keep(self, models: list[Any], shares: Floats) -> None:
        by_share = np.argsort(-shares, kind="stable").tolist()
        used = [i for i in by_share if shares[i] and not isinstance(models[i], bool)]
        self.estimators_, self.shares_ = [models[i] for i in used], shares[used]
        self.always_ = float(shares @ [model is True for model in models])
        self.n_fits_ = len(models) - 2
        if used:
            self.estimator_ = self.estimators_[0]

    def _chance(self, table: pd.DataFrame) -> Floats:
        check_is_fitted(self, "shares_")
        chance = np.full(len(table), self.always_)
        for model, share in zip(self.estimators_, self.shares_, strict=True):
            chance += share * self._selects(model, table)
        return chance.round(12)

    def _decide(self, table: pd.DataFrame) -> Bools:
        return self._lottery(table, self._chance(table))


def _memorizes(wrong: Bools, held: Bools, weight: Floats) -> bool:
    """Whether a model errs clearly more often on the rows held out than on its own."""
    if held.all():
        return False
    new, own = (np.average(wrong[part], weights=weight[part]) for part in (held, ~held))
    return bool(new - own > max(_MEMORIZING, 2 * np.sqrt(new * (1 - new) / held.sum())))
