"""Kamiran, Karim and Zhang (2012), "Decision Theory for Discrimination-Aware Classification"."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from evenhand.errors import InputError
from evenhand.mitigation import constraints
from evenhand.mitigation.constraints import CONSTRAINTS, SYMMETRIC
from evenhand.mitigation.cutoffs import Curve, group_curves
from evenhand.mitigation.inputs import Columns, check_choice, check_number
from evenhand.mitigation.method import Training
from evenhand.mitigation.notes import same_answer_note
from evenhand.mitigation.postprocessor import PostProcessor
from evenhand.models.base import score_kind
from evenhand.stats.predictions import Bools, Floats

_ONE_RATE = [name for name, counted in CONSTRAINTS.items() if len(counted) == 1]
#: A group with more cutoffs than this proposes only this many windows.
_MOST_WINDOWS = 2_000


def search_cutoffs(
    curves: list[Curve], counted: Floats, tolerance: float, center: float, threshold: float
) -> Floats:
    """Each group's cutoff, moved from ``center`` just far enough to bring its rate into a window.

    The window is ``tolerance`` wide and the cheapest that overlaps the unadjusted rates. Where
    tied scores rule out every window, the result has the smallest gap that was found.
    """
    rates = [curve.rates(counted)[0] for curve in curves]
    starts = [curve.step_at(center) for curve in curves]
    unadjusted = np.array([rate[start] for rate, start in zip(rates, starts, strict=True)])
    if np.ptp(unadjusted) <= tolerance:
        return np.full(len(curves), float(center))
    # The best window has some group's rate on one of its edges.
    reachable = [r[(r >= unadjusted.min()) & (r <= unadjusted.max())] for r in rates]
    edges = np.concatenate([_evenly_spaced(r) for r in reachable])
    floors = np.unique(np.r_[edges, edges - tolerance])
    steps = [
        np.minimum(
            np.maximum(start, np.searchsorted(rate, floors - 1e-12)),
            np.searchsorted(rate, floors + tolerance + 1e-12) - 1,
        )
        for rate, start in zip(rates, starts, strict=True)
    ]
    gaps = np.ptp([rate[step] for rate, step in zip(rates, steps, strict=True)], axis=0)
    costs = sum(curve.costs(threshold)[step] for curve, step in zip(curves, steps, strict=True))
    cutoffs = np.array(
        [
            np.where(step == start, center, curve.cutoffs[step])
            for curve, step, start in zip(curves, steps, starts, strict=True)
        ]
    )
    widths = np.abs(cutoffs - center).sum(axis=0)
    return cutoffs[
        :, np.lexsort([widths, np.round(costs, 6), np.maximum(gaps, tolerance + 1e-9)])[0]
    ]


def _evenly_spaced(rates: Floats) -> Floats:
    positions = np.linspace(0, len(rates) - 1, min(len(rates), _MOST_WINDOWS))
    return rates[positions.round().astype(int)]


class RejectOption(PostProcessor):
    """In a band around the threshold, select the groups that are behind and not those ahead.

    Nothing is random, and the result is the same whichever outcome is the favorable one.

    Parameters
    ----------
    constraint : str, default "demographic_parity"
        Or "equal_opportunity" or "predictive_equality".
    tolerance : float, default 0.02
        The largest gap allowed between two groups. Each group's band is as wide as that takes.
    band : float, optional
        Instead of searching, use ``threshold - band`` to ``threshold + band`` for all, whatever
        gap that leaves. A group is behind if its rate is below the overall one.

    The other parameters are those of :class:`~evenhand.mitigation.method.Method`.

    Attributes
    ----------
    cutoffs_ : array with an entry for each of ``groups_``
    """

    constraint: str
    tolerance: float
    band: float | None

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: Columns,
        constraint: str = "demographic_parity",
        tolerance: float = 0.02,
        band: float | None = None,
        use_sensitive: bool = False,
        pos_label: Any = None,
        id_column: str | int | None = None,
        threshold: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self._store(locals())

    def _check_parameters(self) -> None:
        check_choice("constraint", self.constraint, _ONE_RATE)
        check_number("tolerance", self.tolerance, 0, 1)
        if self.band is not None:
            check_number("band", self.band, 0)

    def _is_symmetric(self) -> bool:
        return self.constraint in SYMMETRIC

    def _adjust(self, rows: Training, scores: Floats) -> None:
        kind, counted = score_kind(self.estimator_), CONSTRAINTS[self.constraint]
        if kind == "decision":
            raise InputError("RejectOption needs scores, and this model gives none: use Hardt.")
        center = self.threshold if kind == "probability" else 0.0
        mass = constraints.label_mass(rows.group, rows.y, rows.weight, len(self.groups_))
        constraints.require_labels(mass, counted, self.groups_, f"reach {self.constraint}")

        def rates(cutoffs: Floats) -> Floats:
            selected = scores >= cutoffs[rows.group]
            return constraints.group_rates(selected, rows.group, rows.y, rows.weight, counted)

        if self.band is None:
            curves = group_curves(scores, rows.y, rows.group, rows.weight)
            cutoffs = search_cutoffs(curves, counted, self.tolerance, center, self.threshold)
            remedy = "too few rows or too many tied scores, so raise the tolerance or use Hardt"
            constraints.require_gap(rates(cutoffs), self.tolerance, self.groups_, remedy)
        else:
            before = rates(np.full(len(mass), center))[0]
            lead = before - np.average(before, weights=mass @ counted[0])
            # Both ends belong to the band, so a score on its upper end must not be selected.
            widths = np.sign(lead.round(12)) * (self.band + 1e-12)
            cutoffs = center + widths
            self.notes_.append(
                f"The fixed band leaves a gap of {np.ptp(rates(cutoffs)):.3f} in {self.constraint} "
                "on the training rows. Without band=, RejectOption meets its tolerance."
            )
        self.cutoffs_ = cutoffs
        self.notes_ += same_answer_note(scores >= cutoffs[rows.group], rows.weight)

    def _decide(self, table: pd.DataFrame) -> Bools:
        check_is_fitted(self, "cutoffs_")
        cutoffs = self.cutoffs_[self._groups(table)]
        return self._model_scores(table) >= cutoffs
