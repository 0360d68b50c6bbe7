"""A model that the user brings already fitted, and the task that goes with it."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from evenhand.classifier import Classifier
from evenhand.data.columns import match_columns
from evenhand.data.loading import load_like
from evenhand.data.options import Options
from evenhand.data.task import Task
from evenhand.errors import InputError
from evenhand.recipes import Part, import_object
from evenhand.studies.settings import as_task
from evenhand.studies.training import trainable, without


def unfrozen(model: Any) -> Any:
    """The fitted model that was given in place of one to train, if it is one."""
    if type(model).__name__ == "FrozenEstimator":  # by name, to keep scikit-learn unloaded
        return model.estimator
    return model if isinstance(model, Classifier) else None


def open_fitted(model: Any) -> tuple[str, Any]:
    """A name for the report, and the model behind a path or ``module:name``."""
    if isinstance(model, str) and ":" in model and not Path(model).exists() and "/" not in model:
        return model, import_object(model, os.getcwd())
    if isinstance(model, str | os.PathLike):
        from evenhand.saving import load_model

        return Path(model).name, load_model(Path(model))
    return model.recipe if isinstance(model, Classifier) else Part.of(model).name, model


def origin(fitted: Any) -> dict[str, Any]:
    """The settings that say where a model came from, with its file or name if it has one."""
    if fitted is None:
        return {"source": "trained"}
    named = os.fspath(fitted) if isinstance(fitted, str | os.PathLike) else None
    return {"source": "fitted", "fitted": named}


def task_for(name: str, model: Any, data: Any, options: dict[str, Any]) -> tuple[Task, Classifier]:
    is_ours = isinstance(model, Classifier)
    is_read = is_ours and not isinstance(data, Task)
    loaded = (
        load_like(data, options, model.options, model.inputs.schema)
        if is_read
        else as_task(data, options)
    )
    if loaded.options.score or loaded.options.decision:
        raise InputError("Give existing predictions or a model, not both: leave one out.")
    task = trainable(loaded, [], is_ranking=not hasattr(model, "predict_proba"))
    if not is_ours:
        return task, Classifier.around(name, model, task)
    tables = [loaded]
    if is_read and options.get("exclude"):  # leaving rows out doesn't make the others new
        with suppress(InputError):
            whole = options | {"exclude": None}
            tables.append(load_like(data, whole, model.options, model.inputs.schema))
    if any(model.table_hash(table.frame) in model.trained_on for table in tables):
        raise InputError(
            f"{name} was trained on this very data, which would flatter it: audit it on later rows."
        )
    if {*model.labels.positive} & {*task.labels.negative}:
        raise InputError(f"{name} takes {model.labels.positive[0]!r} as --positive: do the same.")
    if task.options.threshold not in (None, model.options.get("threshold", 0.5)):
        raise InputError(
            f"{name} keeps the threshold that it was fitted for: leave --threshold out."
        )
    for attribute in model.inputs.groups:
        is_missing = model.inputs.schema.groups(task.frame, attribute).isna().to_numpy()
        task = without(task, is_missing, f"no value in {attribute!r}, which the model needs")
    unknown = model.inputs.unknown_cells(model.inputs.of_frame(task.frame))
    remarks = model.inputs.remarks(unknown, len(task.frame))
    return replace(task, notes=(*task.notes, *remarks)), model


def refuse_other_groups(model: Classifier, options: dict[str, Any]) -> None:
    """A certificate's rules are about the groups that it was issued for."""
    asked, saved = Options(**options), Options(**model.options)
    regrouped = match_columns(asked.regroup, saved.sensitive).items()
    changed = ["--regroup"] * any(asked.regroup[a] != saved.regroup.get(s) for a, s in regrouped)
    changed += ["--min-group"] * (asked.min_group not in (None, saved.min_group))
    if changed:
        raise InputError(
            f"{changed[0]} changes the groups that the model is certified for: leave it out, or "
            "state rules of your own with --require."
        )
