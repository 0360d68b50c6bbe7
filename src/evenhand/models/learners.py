"""The table of built-in models. Listing it does not import scikit-learn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from math import inf, isqrt
from typing import Any

from evenhand.errors import InputError, unknown_name

Parameters = dict[str, Any]


@dataclass(frozen=True)
class Learner:
    """A built-in model: its class, its input, its defaults and what ``tune=True`` tries."""

    description: str
    #: ``module:class`` of the scikit-learn classifier that does the learning.
    source: str
    #: Keywords of the ``Encoder``.
    encoding: Parameters
    #: Our defaults, given the number of training rows and how many have the rarer outcome.
    defaults: Callable[[int, int], Parameters] = lambda rows, rarer: {}
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    #: The search runs on at most this many rows, and judges on this many of its five folds.
    search_rows: int = 50_000
    search_folds: int = 5
    #: The optional install that provides it, which is also the name of its package.
    extra: str | None = None
    #: Roughly the seconds that a fit takes on a million cells; it tells whether workers pay off.
    effort: float = 0.4

    def load(self) -> Any:
        """The learner's class."""
        if self.extra and find_spec(self.extra) is None:
            raise InputError(
                f"The model {self.extra!r} is not installed: "
                f"run pip install '.[{self.extra}]' in your clone of evenhand."
            )
        module, name = self.source.split(":")
        return getattr(import_module(module), name)


def _between(low: int, value: int, high: int) -> int:
    return max(low, min(value, high))


def _tree(rows: int, rarer: int) -> Parameters:
    # Leaves grow with the data, but stay small enough to hold mostly the rarer outcome.
    return {"min_samples_leaf": _between(1, max(isqrt(rows) // 2, min(rows // 20, 40)), rarer // 4)}


def _forest(rows: int, rarer: int) -> Parameters:
    return {"min_samples_leaf": _between(1, max(isqrt(rows) // 12, 3), rarer // 20)}


def _extra_trees(rows: int, rarer: int) -> Parameters:
    # A least leaf would veto most random cuts, so it is the nodes that must be large to split.
    return {"min_samples_split": _between(2, isqrt(rows) // 2, rarer // 4), "max_features": 0.5}


def _boosting(rows: int, rarer: int) -> Parameters:
    # Few rows can't spare any to stop on, so they get small trees and short steps instead.
    plenty = rows >= 5_000 and rarer >= 200
    return {
        "learning_rate": 0.2 if plenty else 0.08,
        "max_iter": 300 if plenty else 100,
        "max_leaf_nodes": _between(4, isqrt(rows) // 8, 63),
        "min_samples_leaf": _between(1, rows // 10, 20),
        "l2_regularization": 1.0,
        "early_stopping": plenty,
        "n_iter_no_change": 5,
        "tol": 1e-4,
    }


def _lightgbm(rows: int, rarer: int) -> Parameters:
    return {
        "num_leaves": _between(4, isqrt(rows) // 8, 63),
        "min_child_samples": _between(1, rows // 10, 20),
        "min_data_in_bin": _between(1, rows // 100, 3),
        "reg_lambda": 1.0,
        "n_jobs": 0,  # OpenMP's limit; its own default is every core
        "deterministic": True,
        "force_col_wise": True,
        "verbose": -1,
    }


def _xgboost(rows: int, rarer: int) -> Parameters:
    return {
        "learning_rate": 0.15 if rows >= 5_000 else 0.08,
        "max_depth": _between(2, rows.bit_length() // 2 - 2, 8),
        "min_child_weight": min(1.0, rows / 100),
    }


_WIDE = {"style": "onehot", "dtype": "float32", "allow_sparse": True}
_ORDINAL = {"style": "ordinal", "dtype": "float32"}
_NATIVE = {"style": "native"}

# Each grid starts with its simplest model, which wins a tie.
MODELS: dict[str, Learner] = {
    "logistic": Learner(
        "Logistic regression with an L2 penalty",
        "sklearn.linear_model:LogisticRegression",
        _WIDE | {"dtype": "float64"},
        lambda rows, rarer: {"solver": "newton-cg", "max_iter": 1_000},
        {"C": (0.01, 0.1, 1.0, 10.0)},
        effort=0.15,
    ),
    "tree": Learner(
        "One decision tree",
        "sklearn.tree:DecisionTreeClassifier",
        _ORDINAL,
        _tree,
        {"max_depth": (3, 5, 10, 15, 20, 25, 30, 40)},
    ),
    "svm": Learner(
        "Support vector machine with an RBF kernel, approximated on large data",
        "evenhand.models.svm:KernelSVM",
        _WIDE,
        grid={"gamma": (0.001, 0.01, 0.1, 1.0), "C": (0.0001, 0.001, 0.01, 0.1, 1.0, 10.0)},
        effort=2,
    ),
    "mlp": Learner(
        "Neural network with ReLU units and early stopping",
        "evenhand.models.network:Network",
        _WIDE,
        grid={"hidden_layer_sizes": ((32,), (64,), (64, 32)), "batch_size": (512, 256)},
        search_folds=1,
        effort=4,
    ),
    "forest": Learner(
        "Random forest",
        "sklearn.ensemble:RandomForestClassifier",
        _ORDINAL,
        _forest,
        {"min_samples_leaf": (25, 10, 3), "max_features": ("sqrt", 0.5)},
        search_rows=10_000,
        effort=6,
    ),
    "extra_trees": Learner(
        "Extremely randomized trees",
        "sklearn.ensemble:ExtraTreesClassifier",
        _ORDINAL,
        _extra_trees,
        {"min_samples_split": (100, 30, 10), "max_features": ("sqrt", 0.5)},
        search_rows=10_000,
        effort=6,
    ),
    "boosting": Learner(
        "Gradient-boosted trees (the default)",
        "sklearn.ensemble:HistGradientBoostingClassifier",
        _NATIVE,
        _boosting,
        {"max_leaf_nodes": (4, 12, 31), "learning_rate": (0.05, 0.15)},
    ),
    "lightgbm": Learner(
        "LightGBM's gradient-boosted trees",
        "lightgbm:LGBMClassifier",
        _NATIVE,
        _lightgbm,
        {"num_leaves": (4, 12, 31), "learning_rate": (0.05, 0.15)},
        extra="lightgbm",
    ),
    "xgboost": Learner(
        "XGBoost's gradient-boosted trees",
        "xgboost:XGBClassifier",
        _NATIVE,
        _xgboost,
        {"max_depth": (2, 4, 6), "learning_rate": (0.05, 0.15)},
        extra="xgboost",
    ),
    "autogluon": Learner(
        "AutoGluon's ensemble of models, under a time limit",
        "evenhand.models.automl:AutoGluon",
        _NATIVE,
        extra="autogluon",
        effort=inf,
    ),
}


def learner_named(name: str) -> Learner:
    if name not in MODELS:
        raise unknown_name("model", name, MODELS)
    return MODELS[name]


def make_model(name: str, *, seed: int = 0, **parameters: Any) -> Any:
    """An unfitted scikit-learn classifier that takes a mixed table and gives probabilities.

    ``parameters`` are the learner's own, plus ``tune=True`` and ``calibrate="isotonic"`` or
    ``"sigmoid"``.
    """
    from evenhand.models.model import Model

    model = Model(name, **{"random_state": seed, **parameters})
    model.check_parameters()
    return model


def is_ours(estimator: Any) -> bool:
    """Whether its class is evenhand's, and not the user's or a library's."""
    return type(estimator).__module__.startswith("evenhand.")


def parameters_of(estimator: Any) -> Parameters:
    """Those of all its parts; none for an object that isn't scikit-learn's kind."""
    return estimator.get_params() if hasattr(estimator, "get_params") else {}
