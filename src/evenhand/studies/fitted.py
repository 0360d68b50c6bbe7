"""A model that the user brings already fitted, and the task that goes with it."""

import os
from pathlib import Path
from typing import Any

from evenhand.classifier import Classifier
from evenhand.data.options import Options
from evenhand.data.task import Task
from evenhand.errors import InputError
from evenhand.recipes import Part, import_object
from evenhand.studies.settings import as_task
from evenhand.studies.training import trainable, without

ASSUMED_UNSEEN = "The figures assume that the model never saw these rows; evenhand can't know."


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
    if is_ours and not isinstance(data, Task):
        options = _with_defaults(options, model.options)
    loaded = as_task(data, options)
    if loaded.options.score or loaded.options.decision:
        raise InputError("Give existing predictions or a model, not both: leave one out.")
    task = trainable(loaded, [], is_ranking=not hasattr(model, "predict_proba"))
    if not is_ours:
        return task, Classifier.around(name, model, task)
    if model.table_hash(loaded.frame) == model.trained_on:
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
    return task, model


def _with_defaults(given: dict[str, Any], saved: dict[str, Any]) -> dict[str, Any]:
    """The model's own way to read outcomes and groups, wherever the user doesn't say another."""
    asked = Options(**given).given()
    kept = ["target", "favorable", "min_group", "threshold", "decimal"]
    kept += [] if {"positive", "negative"} & set(asked) else ["positive", "negative"]
    defaults = {name: saved[name] for name in kept if name in saved}
    # The certificate is about the saved attributes, so the user's come beside them.
    sensitive = [*asked.get("sensitive", ()), *saved.get("sensitive", ())]
    merged = {name: saved.get(name, {}) | asked.get(name, {}) for name in ("regroup", "unknown")}
    merged["reference"] = saved.get("reference", {}) | asked.get("reference", {})
    return defaults | asked | merged | {"sensitive": sensitive}
