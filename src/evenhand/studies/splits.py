"""Which rows judge a model. Splits are stratified by label and group, and keep a person whole."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evenhand.data.hashing import row_keys
from evenhand.data.task import Task
from evenhand.errors import InputError
from evenhand.stats.intervals import wilson
from evenhand.stats.predictions import Bools
from evenhand.stats.sampling import deal, hold_out

FOLDS = 5
#: A test set may repeat training rows by this share more than chance explains, with a note.
_MOST_OVERLAP, _SURELY = 0.05, 1e-4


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


def overlap(task: Task) -> list[str]:
    """Refuse a test set that repeats training rows. Coarse data has many twins by chance alone."""
    sample, is_test = task.sample, task.is_test
    if is_test is None:
        return []
    groups = {f"(group {i})": grouping.codes for i, grouping in enumerate(sample.groupings)}
    keys = row_keys(task.X.assign(**groups, **{"(outcome)": sample.y}))
    people = pd.DataFrame({"key": keys, "is_test": is_test, "person": sample.person})
    people = people if sample.person is None else people.drop_duplicates()
    train, test = people.key[~people.is_test], people.key[people.is_test]
    # A new row finds a twin in the training rows about as often as they do among themselves.
    chance = wilson(train.duplicated(keep=False).mean(), len(train), _SURELY)
    repeated = int(test.isin(train).sum())
    excess = wilson(repeated / len(test), len(test), _SURELY).low - chance.high
    told = f"{repeated:,} of the {len(test):,} test rows are training rows too"
    if excess > _MOST_OVERLAP or np.array_equal(np.sort(train), np.sort(test)):
        raise InputError(f"{told}, which would flatter any model: give --test other people.")
    return [f"{told}, more than chance explains."] * bool(excess > 0)
