"""The protocol of Islam and Moumoulidou, "Towards Profiling Fair Classification Approaches"."""

from dataclasses import replace
from typing import Any

import numpy as np

from evenhand.data.task import Task
from evenhand.recipes import Recipe
from evenhand.studies.results import HeldOut
from evenhand.studies.settings import Settings
from evenhand.studies.training import without

MODELS = ("logistic", "tree(tune=True)", "svm(tune=True)", "mlp(tune=True)")
METHODS = ("feldman", "calmon", "hardt", "pleiss", "zafar", "celis")
COLUMNS = ("accuracy", "precision", "recall", "spd", "tpbr", "fpbr")
DEPARTURES = tuple(
    f"Departure from the study: {departure}."
    for departure in (
        "the network is judged on the same 30% as the other models, and takes its validation rows "
        "from the 70%",
        "above a few thousand rows the SVM's kernel is approximated",
        "a search picks the parameters with the best Brier score, and on large data runs on a "
        "part of the training rows",
        "feldman repairs categories as well as numbers",
        "calmon changes the three attributes that say most about the label and least about the "
        "group, and passes the others through",
        "hardt and pleiss learn from out-of-fold scores of the training rows",
        "pleiss equalizes the first cost that is feasible, where the study names the false "
        "positive rate",
    )
)


def protocol(task: Task, settings: Settings) -> tuple[Task, Settings]:
    """Complete rows only, the sensitive columns among the features, and one 70/30 split."""
    task = replace(task, options=replace(task.options, use_sensitive=True))
    task = task.expanded().with_features()
    task = without(task, task.X.isna().any(axis=1).to_numpy(), "a missing value, as in the study")
    if settings.folds is None and settings.test_size is None and task.is_test is None:
        settings = replace(settings, test_size=0.3)
    # Its signed differences need a reference. The largest group stands in for a missing one.
    groupings = tuple(
        grouping
        if grouping.reference is not None or grouping.name not in task.protect
        else replace(grouping, reference=int(np.bincount(grouping.codes).argmax()))
        for grouping in task.sample.groupings
    )
    return replace(task, sample=replace(task.sample, groupings=groupings)), settings


def as_run(recipe: Recipe) -> Recipe:
    """The study's figures for zafar are those of a model that doesn't see the group."""
    return replace(recipe, is_blind=recipe.method is not None and recipe.method.name == "zafar")


def table(task: Task, held: dict[str, HeldOut]) -> list[dict[str, Any]]:
    """One line per recipe in the study's layout, for the first protected attribute.

    Of several groups, the signed differences are those of the one furthest from the reference in
    selection rate. Each figure has its deviation over splits where there is one.
    """
    rows = []
    for name, held_out in held.items():
        own = [e for e in held_out.estimates if e.attribute in task.protect[:1] and e.compared]
        signed = [e for e in own if e.metric == "spd" and not np.isnan(e.value)]
        group = max(signed, key=lambda e: abs(e.value)).group if signed else None
        shown = [e for e in held_out.estimates if e.attribute is None]
        shown += [e for e in own if e.group == group and e.metric in COLUMNS[3:]]
        row: dict[str, Any] = {"recipe": name, "group": group}
        for e in sorted(
            (e for e in shown if e.metric in COLUMNS), key=lambda e: COLUMNS.index(e.metric)
        ):
            row |= {e.metric: e.value, f"{e.metric}_sd": e.sd}
        rows.append(row)
    return rows
