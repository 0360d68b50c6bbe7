"""Feldman et al. (2015), "Certifying and Removing Disparate Impact"."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from evenhand.data.hashing import Keys, draws
from evenhand.mitigation import repair, values
from evenhand.mitigation.constraints import label_mass
from evenhand.mitigation.cutoffs import members
from evenhand.mitigation.inputs import Columns, check_number, require_columns
from evenhand.mitigation.method import Training
from evenhand.mitigation.notes import shared_draws_note
from evenhand.mitigation.scoring import Repairer
from evenhand.models.encoding import as_amounts, holds_amounts
from evenhand.stats.predictions import Bools, Floats, Ints


class Feldman(Repairer):
    """Repair every feature so that it has the same distribution in every group.

    Numbers keep their rank within the group. Ties and categories are spread by each row's draw.

    Parameters
    ----------
    repair : float, default 1
        From 0, no change, to 1, the same distributions.

    The other parameters are those of :class:`~evenhand.mitigation.method.Method`.
    """

    repair: float

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: Columns,
        repair: float = 1.0,
        use_sensitive: bool = False,
        pos_label: Any = None,
        id_column: str | int | None = None,
        threshold: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self._store(locals())

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Learn the repair and give X repaired. This fits no model, and discards an earlier one."""
        self._learn(self._read(X, None, sample_weight, labeled=False))
        return self.transform(X)

    def transform(self, X: Any) -> Any:
        """X with its features repaired, and its sensitive columns and id as they are.

        Columns keep their dtypes, except that a partial repair turns integers into floats.
        The estimator gets those rounded.
        """
        table = self._table(X)
        if 0 < self.repair < 1:
            whole = [n for n in self._changeable() if n in table and table[n].dtype.kind in "iu"]
            table = table.astype(dict.fromkeys(whole, float))
        return self._like(X, self._repaired(table))

    def _check_parameters(self) -> None:
        check_number("repair", self.repair, 0, 1)

    def _prepare(self, rows: Training) -> tuple[pd.DataFrame, Bools, Floats | None]:
        keys = self._learn(rows)
        return self._apply(rows.table, rows.group, keys), rows.y, rows.sample_weight

    def _learn(self, rows: Training) -> Keys:
        """Learn each column's map, and give the rows' keys."""
        groups, self.maps_ = members(rows.group), []
        for name in self._changeable():
            column, categories = rows.table[name], None
            if holds_amounts(column):
                numbers = as_amounts(column)
                if not np.isfinite(numbers).any():
                    continue
                own, target = repair.learn_numbers(numbers, groups, rows.sample_weight)
                self._note_missing(name, numbers, rows)
            else:
                categories = values.find_categories(column, rows.weight)
                codes, n_codes = values.to_codes(column, categories), len(categories) + 1
                own, target = repair.learn_categories(codes, rows.group, rows.weight, n_codes)
            self.maps_.append(
                {"column": name, "categories": categories, "own": own, "target": target}
            )
        keys = self._keys(rows.table)
        chance = np.full(len(keys), self.repair / 2)  # a draw can matter to any row
        self.notes_ += shared_draws_note(keys, chance, rows.group, rows.weight, self.groups_)
        return keys

    def _note_missing(self, name: Any, numbers: Floats, rows: Training) -> None:
        """The one difference that the repair leaves: how often a number is missing."""
        if (missing := np.isnan(numbers)).any():
            mass = label_mass(rows.group, missing, rows.weight, len(self.groups_))
            shares = mass[:, 1] / mass.sum(axis=1)
            if np.ptp(shares) > 0.1:
                self.notes_.append(
                    f"{str(name)!r} is missing for {shares.max():.0%} of group "
                    f"{self.groups_[shares.argmax()]!r} and {shares.min():.0%} of "
                    f"{self.groups_[shares.argmin()]!r}. The repair leaves missing numbers "
                    "missing, so the model can still tell those groups apart."
                )

    def _repaired(self, table: pd.DataFrame) -> pd.DataFrame:
        check_is_fitted(self, "maps_")
        require_columns(table, self._changeable(), "by the repair")
        return self._apply(table, self._groups(table), self._keys(table))

    def _apply(self, table: pd.DataFrame, group: Ints, keys: Keys) -> pd.DataFrame:
        groups, repaired = members(group), {}
        for fitted in self.maps_:
            name, categories = fitted["column"], fitted["categories"]
            column = table[name]
            draw = draws(keys, self.random_state, f"repair {name}")
            move = groups, draw, fitted["own"], fitted["target"], self.repair
            if categories is None:
                numbers = repair.repair_numbers(as_amounts(column), *move)
                repaired[name] = values.with_numbers(column, numbers)
            else:
                old = values.to_codes(column, categories)
                new = repair.repair_categories(old, *move)
                moved = np.flatnonzero(new != old)
                repaired[name] = values.with_codes(column, categories, moved, new[moved])
        return values.replaced(table, repaired)
