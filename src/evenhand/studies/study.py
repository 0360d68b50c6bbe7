"""What a study asks for: its rows, recipes and splits."""

from dataclasses import dataclass, field

import numpy as np

from evenhand.checks.evidence import CheckOptions
from evenhand.classifier import Classifier
from evenhand.data.task import Task
from evenhand.recipes import Recipe
from evenhand.stats.predictions import Ints
from evenhand.studies.splits import Split

ASSUMED_UNSEEN = "The figures assume that the model never saw these rows; evenhand can't know."


@dataclass(frozen=True)
class Study:
    """All that a worker needs. It is sent to each worker once."""

    task: Task
    recipes: dict[str, Recipe]
    splits: list[Split]
    seed: int = 0
    require: tuple[str, ...] = ()
    #: The checks that question each model of the first repeat, on ``probe_rows``.
    probes: tuple[str, ...] = ()
    probe_rows: Ints = field(default_factory=lambda: np.zeros(0, int))
    options: CheckOptions = field(default_factory=CheckOptions)
    #: Stands in for fitting: the user's own fitted model.
    fitted: Classifier | None = None
