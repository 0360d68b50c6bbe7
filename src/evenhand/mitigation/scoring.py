"""The bases of the methods that give scores."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.metaestimators import available_if

from evenhand.errors import InputError
from evenhand.mitigation.method import Method, Training
from evenhand.models.base import score_kind
from evenhand.stats.predictions import Bools, Floats


class Scoring(Method):
    """A method that decides by ``score >= threshold``. A subclass writes ``_score``."""

    def _score(self, table: pd.DataFrame) -> Floats:
        """Higher where the positive label is likelier."""
        raise NotImplementedError

    def _score_kind(self) -> str:
        model = getattr(self, "estimator_", self.estimator)
        return "probability" if model is None else score_kind(model)

    @available_if(lambda self: self._score_kind() == "probability")
    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of ``classes_``."""
        score = self._score(self._table(X))
        return np.column_stack([1 - score, score] if self.positive_ else [score, 1 - score])

    @available_if(lambda self: self._score_kind() == "ranking")
    def decision_function(self, X: Any) -> Floats:
        """For an estimator without probabilities: above 0 where ``classes_[1]`` is predicted."""
        score = self._score(self._table(X))
        return score if self.positive_ else -score

    def _decide(self, table: pd.DataFrame) -> Bools:
        return self._score(table) >= (0 if self._score_kind() == "ranking" else self.threshold)


class PreProcessor(Scoring):
    """A method that changes the training rows, and fits the estimator on those."""

    stage = "before"

    def _fit(self, rows: Training) -> None:
        if self.threshold != 0.5 and self._score_kind() != "probability":
            raise InputError(
                f"A threshold of {self.threshold:g} needs probabilities, and this model gives "
                "none: use one with predict_proba, or leave the threshold at 0.5."
            )
        table, y, weight = self._prepare(rows)
        self._adopt(self._train(table, y, weight), table)

    def _prepare(self, rows: Training) -> tuple[pd.DataFrame, Bools, Floats | None]:
        """Learn the change, and give the table, labels and weights to train on."""
        raise NotImplementedError

    def _score(self, table: pd.DataFrame) -> Floats:
        return self._model_scores(table)


class Repairer(PreProcessor):
    """A pre-processor that changes new rows too. A subclass writes ``_repaired``."""

    needs_sensitive = True

    def transform(self, X: Any) -> Any:
        """X as the estimator would get it, with its sensitive columns and id as they are."""
        return self._like(X, self._repaired(self._table(X)))

    def _repaired(self, table: pd.DataFrame) -> pd.DataFrame:
        raise NotImplementedError

    def _score(self, table: pd.DataFrame) -> Floats:
        return self._model_scores(self._repaired(table))

    def _changeable(self) -> list[Any]:
        return [name for name in self.features_ if name not in self.sensitive_]

    def _like(self, X: Any, table: pd.DataFrame) -> Any:
        """The table as a DataFrame if X was one, else as an array."""
        return table.set_axis(X.columns, axis=1) if hasattr(X, "columns") else table.to_numpy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags()
        return tags
