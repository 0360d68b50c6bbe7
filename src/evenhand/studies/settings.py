"""The options that every study takes, and how keywords find their way to them."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.data.loading import load
from evenhand.data.options import Options
from evenhand.data.task import Task
from evenhand.errors import InputError, unknown_name
from evenhand.report.folder import claimed
from evenhand.stats.estimates import estimate
from evenhand.stats.metrics import provided
from evenhand.stats.predictions import Predictions
from evenhand.stats.rules import Rule, check_way_to_judge, judge, parse_rules, refuse_unmeasured


@dataclass(frozen=True)
class Settings:
    #: Five folds, unless ``test_size`` or the task's own test set is given.
    folds: int | None = None
    test_size: float | None = None
    repeats: int = 1
    seed: int = 0
    require: str | Iterable[str] | None = None
    #: What a verdict reads: "interval" or "value".
    judge: str = "interval"
    #: Worker processes; default: one a core.
    jobs: int | None = None
    scheduler: str | None = None
    #: Write the report into this folder, and keep finished trials there until then.
    out: str | Path | None = None
    #: Count the finished fits on standard error; default: only on a terminal.
    progress: bool | None = None
    country: str | None = None
    carbon_intensity: float | None = None
    #: For the model card, which never invents them.
    intended_use: str | None = None
    limitations: str | None = None

    def __post_init__(self) -> None:
        vars(self)["require"] = tuple(rule.text for rule in parse_rules(self.require))
        if self.progress is None:
            vars(self)["progress"] = sys.stderr.isatty()
        if not isinstance(self.seed, int | np.integer) or not 0 <= self.seed < 2**31:
            raise InputError(f"--seed is {self.seed}: give a whole number from 0 to 2,147,483,647.")
        if self.jobs is not None and self.jobs < 1 and self.jobs != -1:
            raise InputError(f"--jobs is {self.jobs}: give 1 or more.")
        check_way_to_judge(self.judge)

    @property
    def rules(self) -> list[Rule]:
        return parse_rules(self.require)

    def recorded(self) -> dict[str, Any]:
        """Those that can change a report."""
        unrecorded = ("jobs", "scheduler", "out", "progress")
        return {name: value for name, value in vars(self).items() if name not in unrecorded}

    @contextmanager
    def folder(self) -> Iterator[Path | None]:
        """Claim ``out`` before any work, and yield the place for trials."""
        if self.out is None:
            yield None
        else:
            with claimed(Path(self.out)) as trials:
                yield trials


def sort_keywords(keywords: dict[str, Any], *kinds: type) -> list[dict[str, Any]]:
    """The keywords that belong to each dataclass, then those that describe the data."""
    names = [[field.name for field in fields(kind)] for kind in (*kinds, Options)]
    for keyword in keywords:
        if not any(keyword in own for own in names):
            raise unknown_name("option", keyword, [name for own in names for name in own])
    return [{k: v for k, v in keywords.items() if k in own and v is not None} for own in names]


def as_task(data: Any, options: dict[str, Any]) -> Task:
    if not isinstance(data, Task):
        return load(data, **options)
    if options:
        raise InputError(f"The task is already loaded: give {', '.join(options)} to load instead.")
    return data


def rehearse(rules: list[Rule], task: Task, with_scores: bool = True) -> None:
    """Judge a stand-in, so that a rule that can't be judged fails before any model is fitted."""
    if rules:
        assert task.sample.y is not None
        score = task.sample.y.astype(float) if with_scores else None
        stand_in = Predictions(task.sample, task.sample.y, score)
        refuse_unmeasured(rules, provided(stand_in))
        judge(rules, estimate(stand_in), task.options.sensitive, "value")
