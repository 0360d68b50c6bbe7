"""Confusion counts per group: one pass over the rows, from which every rate follows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from evenhand.stats.intervals import Z, divide, t_quantile
from evenhand.stats.predictions import Bools, Floats, Ints, Sample

TN, FP, FN, TP = range(4)
Cells = tuple[int, ...]


@dataclass(frozen=True)
class Counts:
    """Arrays of shape (groups, 4), the last axis in the order TN, FP, FN, TP."""

    people: Floats
    mass: Floats
    #: Sums of squared weights.
    squares: Floats
    #: With several rows a person, shape (groups, 4, 4): sums of products of each person's cells.
    products: Floats | None = None

    @classmethod
    def of(
        cls, sample: Sample, decision: Bools | None, codes: Ints | None = None, groups: int = 1
    ) -> Self:
        """Count a sample. An unknown label or decision counts as negative; code -1 is skipped."""
        cell = cell_index(sample, decision, codes)

        def total(weights: np.ndarray | None) -> Floats:
            return np.bincount(cell, weights, 4 * groups + 4)[4:].reshape(-1, 4).astype(float)

        people = total(sample.count)
        mass = squares = people
        if sample.weight is not None:
            mass, squares = total(sample.mass), total(sample.squares)
        if sample.person is None:
            return cls(people, mass, squares)
        return cls(people, mass, squares, _products(sample, cell, groups))

    def effective_size(self, hits: Cells, among: Cells) -> Floats:
        """How many independent, equally weighted rows would measure this rate as well."""
        rate = share(self.mass, hits, among)
        total = self.mass[:, among].sum(axis=1)
        if self.products is None and self.squares is self.people:
            return total
        inside = np.isin(range(4), among)
        residual = np.isin(range(4), hits) - rate[:, None] * inside
        scale = rate * (1 - rate) * total**2
        # Kish's size ignores the outcome, and is too large where heavy rows hold the rare one.
        by_weight = np.fmin(
            divide(total**2, self.squares @ inside),
            divide(scale, (self.squares * residual**2).sum(axis=1)),
        )
        if self.products is None:
            return by_weight
        persons = divide(total**2, self.products @ inside @ inside)
        variance = np.einsum("gi,gij,gj->g", residual, self.products, residual)
        observed = np.fmin(by_weight, divide(scale, np.maximum(variance, 0)))
        # Few persons say little about how alike their rows are (Korn and Graubard 1998).
        trusted = observed * (Z / t_quantile(persons - 1)) ** 2 * (1 - 1 / persons)
        return np.where(scale > 0, np.maximum(trusted, np.minimum(persons, observed)), persons)


def share(cells: Floats, hits: Cells, among: Cells) -> Floats:
    """A rate from cells of shape (..., 4); NaN where nobody is ``among``."""
    return divide(cells[..., hits].sum(axis=-1), cells[..., among].sum(axis=-1))


def cell_index(sample: Sample, decision: Bools | None, codes: Ints | None) -> Ints:
    """Each row's place in a flat (1 + groups, 4) table, whose first line is for code -1."""
    cell = np.full(sample.size, 4, np.intp) if codes is None else 4 * (codes.astype(np.intp) + 1)
    if sample.y is not None:
        cell += sample.y.astype(np.int8) * 2
    if decision is not None:
        cell += decision
    return cell


def _products(sample: Sample, cell: Ints, groups: int) -> Floats:
    assert sample.person is not None
    units, unit = np.unique(
        sample.person.astype(np.int64) * (groups + 1) + cell // 4, return_inverse=True
    )
    totals = np.bincount(4 * unit + cell % 4, sample.mass, 4 * len(units)).reshape(-1, 4).T
    group = units % (groups + 1)
    sums = [np.bincount(group, a * b, groups + 1)[1:] for a in totals for b in totals]
    return np.stack(sums, axis=1).reshape(groups, 4, 4).astype(float)


def variance(sample: Sample, influence: Floats) -> float:
    """The variance of a statistic that moves by ``influence`` per unit of each row's mass."""
    moved = influence if sample.mass is None else influence * sample.mass
    if sample.person is not None:
        moved = np.bincount(sample.person, moved).astype(float)
    elif sample.count is not None:
        moved = moved / np.sqrt(sample.count)
    return float(np.square(moved).sum())


def independent_size(sample: Sample, among: Bools) -> float:
    """Kish's effective size of some rows, with each person's rows taken as one."""
    total = among.sum() if sample.mass is None else sample.mass[among].sum()
    if sample.mass is None and sample.person is None:
        return float(total)
    return float(divide(total**2, variance(sample, among.astype(float))))
