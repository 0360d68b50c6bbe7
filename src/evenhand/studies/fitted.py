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
    if any(model.table_hash(table) in model.trained_on for table in tables):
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


def refuse_other_groups(model: Classifier, task: Task) -> None:
    """A certificate's rules are about the groups that it was issued for."""
    assert model.certificate
    now, then = task.options, Options(**model.options)
    attributes = {verdict["attribute"] or "" for verdict in model.certificate["verdicts"]}
    certified = [c for c in then.sensitive if any(c in (a, *a.split(" & ")) for a in attributes)]
    columns = match_columns(certified, now.sensitive)
    for column in certified:
        is_same = column in columns and now.regroup.get(columns[column]) == then.regroup.get(column)
        if not is_same or now.min_group != then.min_group:
            raise InputError(
                f"The model is certified for groups of {column!r} that this audit lacks: give that "
                "column, with --regroup and --min-group as they were, or your own --require."
            )
