"""What the studies that train models do before and after the runner."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from evenhand.checks.associations import leaks
from evenhand.data.task import Task
from evenhand.errors import InputError
from evenhand.mitigation import METHODS
from evenhand.recipes import Recipe
from evenhand.stats.predictions import MISSING, Bools
from evenhand.studies.assembly import Assembly
from evenhand.studies.fitter import Fitter, protected
from evenhand.studies.results import HeldOut
from evenhand.studies.runner import Results
from evenhand.studies.settings import Settings
from evenhand.studies.splits import FOLDS, Split, make_splits, overlap
from evenhand.studies.study import Study


def trainable(task: Task, recipes: Iterable[Recipe], *, is_ranking: bool = False) -> Task:
    """The task with counts as rows, and without those whose group a recipe needs and lacks."""
    if task.sample.y is None:
        raise InputError("A model needs true outcomes: name their column with --target.")
    if not is_ranking and not 0 < task.threshold < 1:
        raise InputError(f"--threshold is {task.threshold:g}: give a probability, such as 0.5.")
    task = task.expanded()
    task = replace(task, notes=(*task.notes, *overlap(task)))
    needed: dict[str, None] = {}
    for recipe in recipes:
        if recipe.method:
            attributes = protected(task, recipe)
            needed |= dict.fromkeys(attributes if decides_by_group(task, recipe) else ())
    for attribute in needed:
        grouping = task.grouping(attribute)
        is_missing = np.array([label == MISSING for label in grouping.labels])[grouping.codes]
        task = without(task, is_missing, f"no value in {attribute!r}, which a method needs")
    return task


def without(task: Task, is_out: Bools, reason: str) -> Task:
    if not is_out.any():
        return task
    if is_out.all():
        raise InputError(f"Every row is left out ({reason}): fill them in.")
    return replace(task.take(~is_out), left_out=task.left_out | {reason: int(is_out.sum())})


def decides_by_group(task: Task, recipe: Recipe) -> bool:
    return bool(
        recipe.trait("needs_sensitive") or (recipe.is_certified and task.options.use_sensitive)
    )


def default_methods(settings: Settings) -> list[str]:
    return [name for name in METHODS if name != "certified" or settings.require]


def plan(task: Task, recipes: Iterable[Recipe], settings: Settings, **more: Any) -> Study:
    """A study whose recipes are known to be well formed."""
    named: dict[str, Recipe] = {}
    for recipe in recipes:
        if recipe not in named.values():
            namesakes = sum(other.name == recipe.name for other in named.values())
            named[recipe.name + (f" #{namesakes + 1}" if namesakes else "")] = recipe
    splits: list[Split] = more.pop("splits", None) or make_splits(
        task, settings.folds, settings.test_size, settings.repeats, settings.seed
    )
    study = Study(task, named, splits, int(settings.seed), tuple(settings.require or ()), **more)
    for recipe in named.values():
        if recipe.is_certified and not (settings.require or recipe.trait("require")):
            raise InputError("certified has no requirement to meet: give one with --require.")
        if not study.fitted and not task.X.shape[1]:
            raise InputError("No column is left as a feature: add some, or drop fewer.")
        # Building a recipe imports scikit-learn, so the plain ones wait for their workers.
        if not recipe.is_plain and not study.fitted:
            Fitter(study, 0).prepare(recipe)
    return study


def gather(assembly: Assembly, study: Study, results: Results) -> dict[str, HeldOut]:
    """Put each recipe's estimates, tables and notes into the assembly."""
    task, settings = study.task, assembly.settings
    held = {name: HeldOut(study, trials) for name, trials in results.trials.items()}
    for name, held_out in held.items():
        assembly.estimates[name] = held_out.estimates
        assembly.add(held_out.tables(results.readings))
        assembly.notes += [f"{name}: {note}" for note in held_out.notes()]
        assembly.features = assembly.features or held_out.trials[0].features
    assembly.add(
        {
            "recipes": [describe(task, name, recipe) for name, recipe in study.recipes.items()],
            "failures": [{"recipe": n, "reason": t.failure} for n, t in results.failures.items()],
            "leaks": leaks(task, [f for f in assembly.features or () if f in task.frame.columns]),
        }
    )
    assembly.notes += [
        f"{leak['feature']!r} alone predicts the outcome almost perfectly (ROC AUC "
        f"{leak['value']:.3f}), so it is a likely leak: if it isn't known beforehand, --drop it."
        for leak in assembly.tables["leaks"]
    ]
    assembly.notes += [
        f"Energy is unknown: {r.reason}." for r in results.readings.values() if r.reason
    ]
    is_folded = settings.test_size is None and task.is_test is None and not study.fitted
    assembly.own |= {"folds": (settings.folds or FOLDS) if is_folded else None}
    return held


def describe(task: Task, name: str, recipe: Recipe) -> dict[str, Any]:
    return {
        "recipe": name,
        "model": recipe.model and str(recipe.model),
        "method": recipe.method and str(recipe.method),
        "given_as": " + ".join(
            repr(p.given) for p in recipe.parts if hasattr(p.given, "get_params")
        )
        or None,
        "stage": recipe.trait("stage"),
        "needs_sensitive": decides_by_group(task, recipe)
        or (task.options.use_sensitive and not recipe.is_blind),
    }
