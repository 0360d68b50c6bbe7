"""A fitted recipe with all that it needs to decide about new rows."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from evenhand.data.columns import UNNAMED, find_columns, roles
from evenhand.data.hashing import row_keys
from evenhand.data.inputs import as_pandas
from evenhand.data.labels import Labels
from evenhand.data.schema import Schema
from evenhand.data.task import Task
from evenhand.data.text import TRUTH, key, text_of
from evenhand.errors import InputError, listing
from evenhand.models.learners import is_ours
from evenhand.stats.predictions import Bools, Floats, Ints, Rows


@dataclass(frozen=True)
class Inputs:
    """How a table becomes an estimator's X: features, then any groups and the key to its draws."""

    schema: Schema
    #: For the user's own model, the columns that it gets, untouched. Ours get them cleaned.
    given: tuple[str, ...] | None = None
    #: For each attribute that a method reads, the name of its column of groups.
    groups: dict[str, str] = field(default_factory=dict)
    keyed: bool = False

    @property
    def features(self) -> list[str]:
        return list(self.schema.feature_names if self.given is None else self.given)

    @property
    def key(self) -> str:
        name = self.schema.id or "(row key)"
        return f"{name} (key)" if name in self.features else name

    def with_groups(self, attributes: Sequence[str]) -> Self:
        names = {name: f"{name} (group)" if name in self.features else name for name in attributes}
        return replace(self, groups=names)

    def of_task(self, task: Task, rows: Ints) -> pd.DataFrame:
        is_typed = self.given is None and task.schema is self.schema
        return self.of_frame(task.frame.take(rows), task.X.take(rows) if is_typed else None)

    def of_frame(self, frame: pd.DataFrame, typed: pd.DataFrame | None = None) -> pd.DataFrame:
        if self.given is not None:
            found = find_columns(self.given, frame.columns, "the data, which the model needs")
            X = frame[[found[name] for name in self.given]].set_axis(self.given, axis="columns")
        else:
            X = self.schema.features(frame) if typed is None else typed
        extra = {name: self.schema.groups(frame, column) for column, name in self.groups.items()}
        if self.keyed and self.schema.id is None:
            extra[self.key] = row_keys(X)
        elif self.keyed:
            with suppress(InputError):  # a method that draws at random will ask for the id itself
                extra[self.key] = self.schema.keys(frame)
        return pd.concat([X, pd.DataFrame(extra, X.index)], axis=1).reset_index(drop=True)

    def unknown_cells(self, X: pd.DataFrame) -> Counter[str]:
        """Per feature of what ``of_frame`` made, the cells that are blank or a new category."""
        counts: Counter[str] = Counter()
        for feature in self.schema.feature_set.features if self.given is None else ():
            column = X[feature.name]
            is_new = feature.kind == "category" and column.cat.codes >= len(feature.categories)
            counts[feature.name] = int((column.isna() | is_new).sum())
        return counts

    def remarks(self, unknown_cells: Counter[str], rows: int) -> list[str]:
        """Name the features that the model knows much less of than it did in training."""
        return [
            f"Column {feature.name!r} is blank or holds a new category in {unknown:,} of {rows:,} "
            f"rows, against {feature.missing:.0%} in training, so decisions rest on less."
            for feature in self.schema.feature_set.features
            if (unknown := unknown_cells[feature.name]) > (feature.missing + 0.1) * rows
        ]


@dataclass(frozen=True, repr=False, eq=False)
class Classifier:
    """What ``evenhand.fit`` delivers. It takes a table like the one it was fitted on."""

    recipe: str
    estimator: Any
    inputs: Inputs
    labels: Labels
    #: Positive when the score is at least this; None leaves it to the estimator's ``predict``.
    threshold: float | None
    #: The estimator's own label for the positive class.
    positive: Any = 1
    takes_array: bool = False
    #: The labels that evenhand trained it on, for an estimator that doesn't keep them.
    classes: tuple[Any, ...] = ()
    #: The data options of the training run, which a later audit starts from.
    options: dict[str, Any] = field(default_factory=dict)
    #: The rules that it passed, on how many rows, and their verdicts; None without rules.
    certificate: dict[str, Any] | None = None
    #: Hashes of the training tables' features, by which an audit knows those tables again.
    trained_on: Sequence[str] = ()
    #: Made-up input for the estimator, on which a loaded model must repeat what it did when saved.
    examples: pd.DataFrame | None = None

    @classmethod
    def trained(
        cls, recipe: str, estimator: Any, inputs: Inputs, task: Task, classes: tuple[Any, Any]
    ) -> Self:
        """Around an estimator that a study has fitted on ``inputs`` and these two labels."""
        is_method = bool(inputs.groups)
        has_probabilities = hasattr(estimator, "predict_proba")
        threshold = task.threshold if has_probabilities else None
        if not (is_method or has_probabilities):
            threshold = _own_threshold(estimator, task)
        if is_method and not is_ours(estimator):
            threshold = None  # a user's method may do all its work in predict
        if is_method and not needs_group(estimator) and hasattr(estimator, "sensitive_"):
            inputs = replace(inputs, groups={})
        return cls(recipe, estimator, inputs, task.labels, threshold, classes[1], classes=classes)

    @classmethod
    def around(cls, name: str, model: Any, task: Task) -> Self:
        """Around a model that the user has fitted, on columns and labels of their choice."""
        if isinstance(model, cls):
            return model
        if not hasattr(model, "predict") or isinstance(model, type):
            raise InputError(f"{name} is no fitted classifier: give an object that has predict.")
        given, takes_array = _columns_for(model, task)
        threshold = (
            task.threshold if hasattr(model, "predict_proba") else _own_threshold(model, task)
        )
        inputs, positive = (
            Inputs(task.schema, tuple(given)),
            _positive_for(name, model, task.labels),
        )
        return cls(name, model, inputs, task.labels, threshold, positive, takes_array)

    def heeding_own_decisions(self, X: pd.DataFrame, task: Task) -> Self:
        """A user's model may have a cutoff of its own, which stands unless they name another."""
        if self.threshold is None or task.options.threshold is not None or self.trained_on:
            return self
        own = replace(self, threshold=None)
        decision, score = own.outputs(X)
        differs = (decision != (np.asarray(score) >= self.threshold)) & (score != self.threshold)
        return own if differs.any() else self

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    def outputs(self, X: pd.DataFrame) -> tuple[Bools, Floats | None]:
        """Decisions, and scores if there are any, for rows that ``inputs`` has made."""
        from evenhand.models.base import positive_score, score_kind
        from evenhand.models.weights import lent

        given, score = X.to_numpy() if self.takes_array else X, None
        if score_kind(self.estimator) != "decision":
            score = positive_score(self.estimator, given, self.positive)
            bounds = (0, 1) if self.gives_probabilities else (-1e300, 1e300)
            if not np.all((score >= bounds[0] - 1e-6) & (score <= bounds[1] + 1e-6)):
                raise InputError(f"{self.recipe} gives missing or impossible scores: correct it.")
            score = np.clip(score, *bounds)
        if self.threshold is not None and score is not None:
            return score >= self.threshold, score
        predicted = self.estimator.predict(lent(self.estimator, given))
        return self._is_positive(np.ravel(predicted)), score

    def _is_positive(self, predicted: np.ndarray) -> Bools:
        codes, values = pd.factorize(predicted, use_na_sentinel=False)
        classes = np.asarray(getattr(self.estimator, "classes_", self.classes)).tolist()
        if not classes:
            return _sides(self.recipe, values.tolist(), self.labels)[codes]
        if strays := [value for value in values.tolist() if value not in classes]:
            raise InputError(
                f"{self.recipe} predicts {listing(strays)}, but its labels are {listing(classes)}: "
                "make it return those."
            )
        return predicted == self.positive

    def predict(self, frame: Any) -> np.ndarray:
        """Each row's decision, in the labels of the training data."""
        return self.decide(self.inputs.of_frame(as_pandas(frame)))

    def decide(self, X: pd.DataFrame) -> np.ndarray:
        """The same, for rows that ``inputs`` has made."""
        return self.labels.decode(self.outputs(X)[0] if len(X) else np.zeros(0, bool))

    @property
    def classes_(self) -> np.ndarray:
        """The negative label, then the positive one."""
        return self.labels.decode(np.array([False, True]))

    @property
    def predict_proba(self) -> Any:
        """Probabilities in the order of ``classes_``, if the recipe gives scores."""
        if not self.gives_probabilities:
            raise AttributeError(f"{self.recipe} gives decisions, not probabilities: use predict.")
        return self._probabilities

    def _probabilities(self, frame: Any) -> Floats:
        score = np.asarray(self.outputs(self.inputs.of_frame(as_pandas(frame)))[1])
        return np.column_stack([1 - score, score])

    def table_hash(self, task: Task, rows: Rows = slice(None)) -> str:
        """The same for the same people's features, in any order of rows and columns."""
        features = Inputs(self.inputs.schema, self.inputs.given).of_frame(task.frame.iloc[rows])
        count = np.ones(task.sample.size) if task.sample.count is None else task.sample.count
        count = count[rows].astype(np.uint64)
        return f"{count.sum()}-{int((row_keys(features) * count).sum()):016x}"

    # So that a FrozenEstimator can hold it.

    def fit(self, X: Any, y: Any) -> Self:
        raise InputError(f"{self.recipe} is fitted already: give it as a fitted or frozen model.")

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([*dict.fromkeys([*self.inputs.features, *self.inputs.groups])], object)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from evenhand.models.model import Model

        return Model().__sklearn_tags__()

    def __repr__(self) -> str:
        rules = ", ".join(self.certificate["rules"]) if self.certificate else ""
        return f"<evenhand model {self.recipe}{rules and ', certified for ' + rules}>"


def needs_group(method: Any) -> bool:
    """Whether a fitted method reads the group in order to decide."""
    return bool(getattr(method, "needs_sensitive", True) or getattr(method, "use_sensitive", False))


def _own_threshold(model: Any, task: Task) -> float | None:
    if task.options.threshold is not None and not hasattr(model, "decision_function"):
        raise InputError("The model gives decisions, not scores: leave --threshold out.")
    return task.options.threshold


def _columns_for(model: Any, task: Task) -> tuple[list[str], bool]:
    """The columns that the model was trained on, and whether it had them without names."""
    from evenhand.models.wrapping import trained_columns

    if names := trained_columns(model):
        if task.options.target in names:
            raise InputError(f"The model reads {task.options.target!r}, which is the target.")
        return names, False
    role = roles(task.options)
    columns = [
        name
        for name in task.frame.columns
        if role.get(name, "sensitive") == "sensitive"
        and name not in task.options.drop
        and not name.startswith(UNNAMED)
    ]
    blind = [name for name in columns if name not in task.options.sensitive]
    choices = [columns] if task.options.use_sensitive else [blind, columns]
    if (width := getattr(model, "n_features_in_", None)) is None:
        return choices[0], False
    for choice in choices:
        if len(choice) == width:
            return choice, True
    raise InputError(
        f"The model was trained on {width} unnamed columns, and the data has "
        f"{listing(choices[0])}: give those columns in their order, and --drop any others."
    )


def _positive_for(name: str, model: Any, labels: Labels) -> Any:
    if not hasattr(model, "classes_"):
        if hasattr(model, "get_params") and not any(a.endswith("_") for a in vars(model)):
            raise InputError(f"{name} has not been fitted: fit it first, or give it as the model.")
        return 1
    classes = np.asarray(model.classes_).tolist()
    sides = _sides(name, classes, labels)
    if len(classes) != 2 or sides.sum() != 1:
        raise InputError(f"{name} predicts {listing(classes)}: it must have exactly two classes.")
    return classes[int(sides.argmax())]


def _sides(name: str, values: list[Any], labels: Labels) -> Bools:
    """Which of a model's labels are positive: by name, or else as 0 and 1 where that is safe."""
    known = {key(v): True for v in labels.positive} | {key(v): False for v in labels.negative}
    keys = [key(text_of(value)) for value in values]
    # 1 can stand for the positive label, unless that label itself reads as "no".
    is_safe = all(TRUTH.get(label, side) == side for label, side in known.items())
    for meaning in (known, TRUTH if is_safe else {}):
        if set(keys) <= set(meaning):
            return np.array([meaning[each] for each in keys], bool)
    raise InputError(
        f"{name} predicts {listing(values)}, but the outcomes are "
        f"{listing([*labels.positive, *labels.negative])}: code the target as the model does."
    )
