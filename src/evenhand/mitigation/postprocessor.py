"""The base of the methods that come after training."""

from typing import Any, Self

import numpy as np

from evenhand.errors import InputError
from evenhand.mitigation.method import Method, Training
from evenhand.models.base import Base
from evenhand.stats.predictions import Floats


class PostProcessor(Method):
    """A method that adjusts a model's output. A subclass writes ``_adjust`` and ``_decide``."""

    stage = "after"
    needs_sensitive = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None, base: Base | None = None) -> Self:
        """Fit the estimator, then learn the adjustment from its out-of-fold scores.

        A frozen estimator is not refitted, so give it rows that it was not trained on.
        ``base`` is the estimator's ``Base`` on these same rows, to share among methods.
        """
        rows = self._read(X, y, sample_weight)
        if base is None:
            base = self._base(rows)
            scores = base.scores
        elif len(base.scores) == len(rows.kept):
            scores = base.scores[rows.kept]
        else:
            raise InputError("The base has other rows than X: build it on the same rows.")
        if not np.isfinite(scores).all():
            raise InputError("The model gives missing or infinite scores: fix it or its input.")
        self._adopt(base.model, rows.table)
        self._adjust(rows, scores)
        return self

    def _adjust(self, rows: Training, scores: Floats) -> None:
        raise NotImplementedError
