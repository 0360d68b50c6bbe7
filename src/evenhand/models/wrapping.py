"""Working with any classifier: the encoder that it needs, its input, and what it holds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pandas.api.types import is_numeric_dtype
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from evenhand.models.encoding import Encoder, as_frame
from evenhand.models.learners import parameters_of
from evenhand.models.model import Model


def with_encoder(estimator: Any, X: Any) -> Any:
    """Put our encoder before a user's estimator, if ``X`` needs one and it has none of its own."""
    parts = [estimator, *parameters_of(estimator).values()]
    if any(isinstance(p, Pipeline | ColumnTransformer | FrozenEstimator | Model) for p in parts):
        return estimator
    frame = as_frame(X).infer_objects()
    is_numeric = all(map(is_numeric_dtype, frame.dtypes))
    if is_numeric and np.isfinite(frame.to_numpy(np.float64, na_value=np.nan)).all():
        return estimator
    return Pipeline([("encoder", Encoder()), ("model", estimator)])


@dataclass
class Description:
    """What a report says of a fitted model."""

    notes: list[str] = field(default_factory=list)
    tuning: dict[str, object] = field(default_factory=dict)
    leaderboard: list[dict[str, object]] = field(default_factory=list)


def describe(fitted: Any) -> Description:
    """Gather the notes, chosen parameters and leaderboard from a model and those inside it."""
    description = Description()
    for layer in layers(fitted):
        state = getattr(layer, "__dict__", {})
        if state.get("resampled_by_weight_"):
            description.notes.append(
                "The model takes no weights, so it was fitted on rows resampled by weight."
            )
        description.notes += state.get("model_notes_", [])
        description.tuning |= state.get("best_params_", {})
        description.leaderboard += state.get("leaderboard_", [])
    return description


def layers(model: Any) -> Iterator[Any]:
    """The model, then each fitted model that it wraps."""
    while model is not None:
        yield model
        if isinstance(model, FrozenEstimator):
            model = model.estimator
        elif isinstance(model, Pipeline):
            model = model.steps[-1][1]
        else:
            model = getattr(model, "best_estimator_", getattr(model, "estimator_", None))


def trained_columns(model: Any) -> list[str] | None:
    """The names of the columns that a fitted model was trained on, if they had any."""
    names = getattr(model, "feature_names_in_", getattr(model, "feature_names_", None))
    # LightGBM makes up such names for the columns of an array.
    if names is None or list(names) == [f"Column_{i}" for i in range(len(names))]:
        return None
    return list(map(str, names))


def seeded(model: Any, seed: int) -> Any:
    """The model, with this seed in each of its parts that has none."""
    unset = (name for name, value in parameters_of(model).items() if value is None)
    seeds = {name: seed for name in unset if name.split("__")[-1] == "random_state"}
    return model.set_params(**seeds) if seeds else model
