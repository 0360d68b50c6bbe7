"""AutoGluon as a scikit-learn classifier that lives in memory."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils._param_validation import Interval, StrOptions
from threadpoolctl import threadpool_info

from evenhand.errors import InputError
from evenhand.models.learners import Parameters
from evenhand.stats.predictions import Floats, Ints

#: AutoGluon's other presets download pretrained models.
PRESETS = {"medium_quality", "good_quality", "high_quality", "best_quality"}
LABEL, WEIGHT = "label", "weight"


class AutoGluon(ClassifierMixin, BaseEstimator):
    """A ``TabularPredictor`` on encoded rows with labels 0 and 1.

    Parameters
    ----------
    time_limit : float
        Seconds on the clock for one fit.
    preset : {"medium_quality", "good_quality", "high_quality", "best_quality"}
    num_bag_folds, num_stack_levels : int, optional
        Bagging and stacking, where they should differ from the preset's. Stacking needs bagging,
        and gets five folds unless told otherwise.
    """

    _parameter_constraints: ClassVar[Parameters] = {
        "time_limit": [Interval(Real, 0, None, closed="neither")],
        "preset": [StrOptions(PRESETS)],
        "num_bag_folds": [Interval(Integral, 0, None, closed="left"), None],
        "num_stack_levels": [Interval(Integral, 0, None, closed="left"), None],
    }

    def __init__(
        self,
        time_limit: float = 20,
        preset: str = "medium_quality",
        num_bag_folds: int | None = None,
        num_stack_levels: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.time_limit = time_limit
        self.preset = preset
        self.num_bag_folds = num_bag_folds
        self.num_stack_levels = num_stack_levels
        self.random_state = random_state

    def fit(self, X: Floats, y: Ints, sample_weight: Floats | None = None) -> Self:
        from autogluon.tabular import TabularPredictor

        self.classes_ = np.array([0, 1])
        options = self._fit_options()
        table = _table(X).assign(**{LABEL: y})
        if sample_weight is not None:
            table[WEIGHT] = sample_weight
        # AutoGluon can only train through a folder, and it writes the rows there.
        with _quiet(), TemporaryDirectory(prefix="evenhand-autogluon-") as folder:
            predictor = TabularPredictor(
                LABEL,
                problem_type="binary",
                eval_metric="log_loss",
                path=f"{folder}/predictor",
                verbosity=0,
                sample_weight=None if sample_weight is None else WEIGHT,
                weight_evaluation=sample_weight is not None,
                learner_kwargs={"random_state": self.random_state or 0, "label_count_threshold": 1},
            ).fit(table, **options)
            if not predictor.model_names():
                raise InputError(
                    f"AutoGluon fitted no model to {len(y):,} rows in {self.time_limit} s: "
                    "raise its time_limit, or give it more rows."
                )
            self.leaderboard_ = _leaderboard(predictor)
            predictor.persist(models="best", with_ancestors=True, max_memory=None)
        self.predictor_ = predictor
        self.model_notes_ = [
            f"autogluon trained for at most {self.time_limit} s, so its result depends on the "
            "machine's speed as well as on the seed."
        ]
        return self

    def _fit_options(self) -> Parameters:
        folds, levels = self.num_bag_folds, self.num_stack_levels
        if levels and folds is None:
            folds = 5
        if folds == 1 or (levels and not folds):
            raise InputError(
                f"autogluon can't bag or stack with num_bag_folds={folds}: give 2 or more."
            )
        given = {"num_bag_folds": folds, "num_stack_levels": levels}
        pools = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "openmp"]
        return {name: value for name, value in given.items() if value is not None} | {
            "time_limit": self.time_limit,
            "presets": self.preset,
            "num_cpus": min(pools, default=1),
            "num_gpus": 0,
            "calibrate_decision_threshold": False,
            "raise_on_no_models_fitted": False,
            # Parallel folds and dynamic stacking would each start Ray.
            "ag_args_ensemble": {"fold_fitting_strategy": "sequential_local"},
            "dynamic_stacking": False,
        }

    def predict_proba(self, X: Floats) -> Floats:
        return self.predictor_.predict_proba(_table(X), as_pandas=False, as_multiclass=True)

    def predict(self, X: Floats) -> Ints:
        return (self.predict_proba(X)[:, 1] >= 0.5).astype(np.intp)


@contextmanager
def _quiet() -> Iterator[None]:
    """Even at verbosity 0, AutoGluon logs an error for each optional library that is absent."""
    logger = logging.getLogger("autogluon")
    handlers, propagate, level = logger.handlers, logger.propagate, logger.level
    logger.handlers, logger.propagate = [logging.NullHandler()], False
    try:
        yield
    finally:
        logger.handlers, logger.propagate = handlers, propagate
        logger.setLevel(level)


def _table(X: Floats) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x")


def _leaderboard(predictor: Any) -> list[dict[str, object]]:
    return [
        {
            "model": row.model,
            "validation_log_loss": None if pd.isna(row.score_val) else -float(row.score_val),
            "fit_seconds": float(row.fit_time),
            "stack_level": int(row.stack_level),
            "chosen": row.model == predictor.model_best,
        }
        for row in predictor.leaderboard().itertuples()
    ]
