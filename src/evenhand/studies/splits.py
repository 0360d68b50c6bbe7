"""Which rows judge a model. Splits are stratified by label and group, and keep a person whole."""

from dataclasses import dataclass

import numpy as np

from evenhand.data.task import Task
from evenhand.errors import InputError
from evenhand.stats.predictions import Bools
from evenhand.stats.sampling import deal, hold_out

FOLDS = 5


@dataclass(frozen=True)
class Split:
    repeat: int
    is_test: Bools


def make_splits(
    task: Task, folds: int | None, test_size: float | None, repeats: int, seed: int
) -> list[Split]:
    if repeats < 1:
        raise InputError(f"--repeats is {repeats}: give 1 or more.")
    if sum(given is not None for given in (folds, test_size, task.is_test)) > 1:
        raise InputError("--folds, --test-size and --test each choose the judging rows: give one.")
    if task.is_test is not None:
        return [Split(repeat, task.is_test) for repeat in range(repeats)]
    if test_size is not None and not 0 < test_size < 1:
        raise InputError(f"--test-size is {test_size}: give a share between 0 and 1, such as 0.3.")
    folds = FOLDS if folds is None else folds
    if folds < 2:
        raise InputError(f"--folds is {folds}: give 2 or more, or use --test-size.")
    _require_rows(task, folds, test_size)
    splits = []
    for repeat in range(repeats):
        place = deal(task.sample, [seed, repeat])
        if test_size is None:
            splits += [Split(repeat, place % folds == fold) for fold in range(folds)]
        else:
            splits.append(Split(repeat, hold_out(place, test_size)))
    return splits


def _require_rows(task: Task, folds: int, test_size: float | None) -> None:
    sample = task.sample
    unit = "rows" if sample.person is None else "persons"
    person = np.arange(sample.size) if sample.person is None else sample.person
    for is_positive, names in ((True, task.labels.positive), (False, task.labels.negative)):
        count = np.count_nonzero(np.bincount(person[sample.y == is_positive]))
        few = f"The outcome {' or '.join(names)!r} has {count} {unit}, too few"
        if test_size is None and count < folds:
            remedy = f"use --folds {count}, or add rows" if count >= 2 else "add rows"
            raise InputError(f"{few} for {folds} folds: {remedy}.")
        if test_size is not None and count * min(test_size, 1 - test_size) < 1:
            raise InputError(f"{few} to hold out {test_size:.0%} of them: add rows.")
