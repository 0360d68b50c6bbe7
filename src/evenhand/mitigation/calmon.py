"""Calmon et al. (2017), "Optimized Pre-Processing for Discrimination Prevention"."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from evenhand.data.hashing import Keys, draws
from evenhand.errors import InfeasibleError, InputError, listing, unknown_name
from evenhand.mitigation import calmon_cells as cells
from evenhand.mitigation import inputs, values
from evenhand.mitigation.calmon_program import Moves, Plan, pick_moves, solve_plan
from evenhand.mitigation.constraints import SLACK, label_mass
from evenhand.mitigation.inputs import Columns, check_choice, check_number
from evenhand.mitigation.method import Training
from evenhand.mitigation.notes import shared_draws_note
from evenhand.mitigation.scoring import Repairer
from evenhand.stats.predictions import Bools, Floats, Ints

Distortion = Mapping[Any, float] | Callable[[pd.DataFrame, pd.DataFrame, Any, Any], Any] | None

#: A function is asked about every pair of cells, so their number must be small.
_MOST_CELLS = 1_000


class Calmon(Repairer):
    """Randomly change labels and a few attributes so that the groups' base rates nearly agree.

    The joint distribution of attributes and label stays as close as it can. New rows are mapped
    in the same way, averaged over the label that they might have.

    Parameters
    ----------
    attributes : int, "all" or list of columns, default 3
        What the cells are made of; other features pass through. A number picks those that tell
        most about the label and least about the group.
    bins : int, default 4
        How many quantile bins a number is cut into.
    epsilon : float, default 0.05
        Each label's rates in any two groups end up within a ratio of ``1 + epsilon``.
    gap : "ratio" or "difference", default "ratio"
        With "difference", they end up within ``epsilon`` of each other.
    distortion : dict or function, optional
        By default the label may flip, or one attribute move one level at cost 1. A dict gives
        some attributes another cost. A function ``(old, new, old_label, new_label)`` of two
        DataFrames and two arrays gives the whole cost of any change, or ``inf`` to forbid it.
    flip_cost : float, default 1
        The cost of changing the label, unless ``distortion`` is a function.
    max_distortion : float, default 1
        The bound on anyone's expected cost.

    The other parameters are those of :class:`~evenhand.mitigation.method.Method`.

    Attributes
    ----------
    attributes_ : list of the columns that make the cells
    total_variation_ : float, how far the joint distribution moved
    """

    attributes: int | str | Sequence[str | int]
    bins: int
    epsilon: float
    gap: str
    distortion: Distortion
    flip_cost: float
    max_distortion: float

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: Columns,
        attributes: int | str | Sequence[str | int] = 3,
        bins: int = 4,
        epsilon: float = 0.05,
        gap: str = "ratio",
        distortion: Distortion = None,
        flip_cost: float = 1.0,
        max_distortion: float = 1.0,
        use_sensitive: bool = False,
        pos_label: Any = None,
        id_column: str | int | None = None,
        threshold: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self._store(locals())

    def fit_resample(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Any, Any]:
        """Learn the map and give X and y mapped, without the rows of weight 0.

        This fits no model, and discards one fitted before.
        """
        table, is_positive, _ = self._prepare(self._read(X, y, sample_weight))
        labels = self._labels(is_positive)
        if isinstance(y, pd.Series):
            labels = pd.Series(labels, table.index, y.dtype, y.name)
        return self._like(X, table), labels

    def _check_parameters(self) -> None:
        check_number("bins", self.bins, 2, 100, whole=True)
        check_choice("gap", self.gap, ["ratio", "difference"])
        check_number("epsilon", self.epsilon, 0, 100)
        check_number("flip_cost", self.flip_cost, 0)
        check_number("max_distortion", self.max_distortion, 0, 1e6)
        if isinstance(self.attributes, Integral):
            check_number("attributes", self.attributes, 1, whole=True)
        if isinstance(self.distortion, Mapping):
            for name, cost in self.distortion.items():
                check_number(f"The distortion of {name!r}", cost, 0)
        elif not (self.distortion is None or callable(self.distortion)):
            raise InputError("distortion must be a dict of costs by attribute, or a function.")

    def _prepare(self, rows: Training) -> tuple[pd.DataFrame, Bools, Floats | None]:
        # The program has many optima. Posing it for the rarer label keeps the coding out of it.
        label = rows.y == self.positive_is_rarer_
        levels = self._choose_attributes(rows, label)
        _, first, cell = np.unique(cells.cell_keys(levels), return_index=True, return_inverse=True)
        n_groups = len(self.groups_)
        sources, row_source = np.unique(
            (2 * cell + label) * n_groups + rows.group, return_inverse=True
        )
        state, group = np.divmod(sources, n_groups)
        mass = np.bincount(row_source, rows.weight).astype(float)
        plan = self._solve(state, group, mass, self._moves(rows.table, levels[first], first))
        self._keep_feature_moves(plan, levels[first], state // 2, group, mass)

        keys = self._keys(rows.table)
        draw = draws(keys, self.random_state, "training map")
        move = pick_moves(plan.source, plan.chance, row_source, draw)
        moved = np.flatnonzero(move >= 0)
        end = plan.end[move[moved]]
        is_positive = rows.y.copy()
        is_positive[moved] = (end % 2 == 1) == self.positive_is_rarer_
        if is_positive.all() or not is_positive.any():
            raise InfeasibleError("The map leaves every row with one label: give Calmon more rows.")
        chance = np.bincount(plan.source, plan.chance, len(mass))[row_source].astype(float).round(9)
        self.notes_ += [
            f"Calmon made its cells from {listing(self.attributes_, 30)}, and changed "
            f"{np.average(is_positive != rows.y, weights=rows.weight):.1%} of the training labels.",
            *shared_draws_note(keys, chance, rows.group, rows.weight, self.groups_),
        ]
        table = self._moved(rows.table, levels, moved, levels[first][end // 2])
        return table, is_positive, rows.sample_weight

    def _choose_attributes(self, rows: Training, label: Bools) -> Ints:
        """Set ``attributes_`` and ``scales_``, and give the rows' levels."""
        names = self._changeable()
        count = self.attributes if isinstance(self.attributes, int | np.integer) else None
        if count is None and not (isinstance(self.attributes, str) and self.attributes == "all"):
            named = inputs.find_columns(rows.table, self.attributes)
            if hidden := [name for name in named if name not in names]:
                raise unknown_name("feature", hidden[0], names, "for Calmon to change")
            names = named
        if not names:
            raise InputError(
                "Calmon has 0 feature(s) to make its cells from: give it at least one."
            )
        scales = {
            n: cells.learn_scale(rows.table[n], label, rows.sample_weight, self.bins) for n in names
        }
        levels = {name: cells.to_levels(rows.table[name], scales[name]) for name in names}

        def merit(name: Any) -> tuple[float, str]:
            about_label, about_group = (
                cells.information(levels[name], other, rows.weight) for other in (label, rows.group)
            )
            return round(about_group - about_label, 12), str(name)

        self.attributes_ = sorted(names, key=merit)[:count]
        self.scales_ = [scales[name] for name in self.attributes_]
        return np.column_stack([levels[name] for name in self.attributes_])

    def _moves(self, table: pd.DataFrame, levels: Ints, examples: Ints) -> Moves:
        """The allowed moves between the cells, each given by its levels and one of its rows."""
        if not callable(self.distortion):
            costs = self.distortion or {}
            if strangers := [name for name in costs if name not in self._changeable()]:
                raise unknown_name("feature", strangers[0], self._changeable(), "for distortion")
            steps = [costs.get(name, 1.0) for name in self.attributes_]
            return cells.neighbor_moves(levels, steps, self.flip_cost)
        if len(levels) > _MOST_CELLS:
            raise InputError(
                f"A distortion function can price up to {_MOST_CELLS:,} cells, and there are "
                f"{len(levels):,}: use fewer attributes or bins, or give a dict of costs."
            )
        typical = table[self.attributes_].take(examples)
        typical = self._moved(typical, np.full_like(levels, -1), np.arange(len(levels)), levels)
        start, end = np.divmod(np.arange(4 * len(levels) ** 2), 2 * len(levels))
        # Missing values stay missing, and no others become so.
        pattern = cells.cell_keys((levels < 0).astype(int))
        possible = pattern[start // 2] == pattern[end // 2]
        states = start[possible], end[possible]
        frames = (typical.take(state // 2).reset_index(drop=True) for state in states)
        labels = (self._labels((state % 2 == 1) == self.positive_is_rarer_) for state in states)
        cost = np.asarray(self.distortion(*frames, *labels), np.float64)
        if cost.shape != states[0].shape or not (cost >= 0).all():
            raise InputError("distortion must give one cost of 0 or more for each pair of rows.")
        return cells.allowed(*states, cost)

    def _solve(self, state: Ints, group: Ints, mass: Floats, moves: Moves) -> Plan:
        bounds = {"epsilon": self.epsilon, "max_distortion": self.max_distortion}
        plan = solve_plan(state, group, mass, moves, gap=self.gap, **bounds)
        by_label = label_mass(group, state % 2 == 1, mass, len(self.groups_))
        if plan is not None:
            raised = plan.chance * mass[plan.source] * (plan.end % 2 - state[plan.source] % 2)
            by_label += np.outer(np.bincount(group[plan.source], raised, len(by_label)), [-1, 1])
        rates = by_label / by_label.sum(axis=1, keepdims=True)
        room = self.epsilon * (rates.min(axis=0) if self.gap == "ratio" else 1)
        if plan is None or (np.ptp(rates, axis=0) > room + SLACK).any():
            rate = rates[:, int(self.positive_is_rarer_)]
            raise InfeasibleError(
                f"No map within the distortion bound evens out the base rates of groups "
                f"{self.groups_[rate.argmin()]!r} ({rate.min():.3f}) and "
                f"{self.groups_[rate.argmax()]!r} ({rate.max():.3f}): raise max_distortion or "
                "epsilon, or allow more label changes."
            )
        self.total_variation_ = plan.total_variation
        return plan

    def _keep_feature_moves(
        self, plan: Plan, levels: Ints, cell: Ints, group: Ints, mass: Floats
    ) -> None:
        """The map for new rows: the plan's moves between cells, averaged over the label."""
        keys = _origin_keys(levels[cell], group)
        origin = np.unique(keys, return_inverse=True)[1]
        chance = plan.chance * (mass / np.bincount(origin, mass)[origin])[plan.source]
        leaving = np.flatnonzero(plan.end // 2 != cell[plan.source])
        leaving = leaving[np.argsort(keys[plan.source[leaving]], kind="stable")]
        self.origins_ = keys[plan.source[leaving]]
        self.chances_ = chance[leaving]
        self.destinations_ = levels[plan.end[leaving] // 2]

    def _repaired(self, table: pd.DataFrame) -> pd.DataFrame:
        check_is_fitted(self, "origins_")
        inputs.require_columns(table, self.attributes_, "by the map")
        group, scaled = self._groups(table), zip(self.attributes_, self.scales_, strict=True)
        if not len(self.origins_):
            return table
        levels = np.column_stack([cells.to_levels(table[name], scale) for name, scale in scaled])
        draw = draws(self._keys(table), self.random_state, "map")
        move = pick_moves(self.origins_, self.chances_, _origin_keys(levels, group), draw)
        moved = np.flatnonzero(move >= 0)
        return self._moved(table, levels, moved, self.destinations_[move[moved]])

    def _moved(self, table: pd.DataFrame, levels: Ints, rows: Ints, new: Ints) -> pd.DataFrame:
        """The table with these rows at their ``new`` levels. Other cells keep their values."""
        columns = {}
        for j, (name, scale) in enumerate(zip(self.attributes_, self.scales_, strict=True)):
            if (changed := new[:, j] != levels[rows, j]).any():
                columns[name] = cells.with_levels(
                    table[name], scale, rows[changed], new[changed, j]
                )
        return values.replaced(table, columns)


def _origin_keys(levels: Ints, group: Ints) -> Keys:
    return cells.cell_keys(np.column_stack([levels, group]))
