"""All that a model file may hold, beyond the plain values and estimators that skops itself trusts.

Files name evenhand's classes as ``evenhand.saved.NAME``, so the classes are free to move. A name,
once here, must stay.
"""

from importlib import import_module
from typing import Any

from evenhand.mitigation import METHODS

OWN_TYPES = {info.class_name: info.module for info in METHODS.values()} | {
    "Membership": "evenhand.mitigation.membership",
    "Encoder": "evenhand.models.encoding",
    "Model": "evenhand.models.model",
    "KernelSVM": "evenhand.models.svm",
    "Network": "evenhand.models.network",
}

LIBRARY_TYPES = (
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
)


def __getattr__(name: str) -> Any:
    if name not in OWN_TYPES:
        raise AttributeError(name)
    return getattr(import_module(OWN_TYPES[name]), name)
