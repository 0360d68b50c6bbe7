"""A built-in model: the encoder, the search, the learner and the calibration as one classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils._param_validation import InvalidParameterError
from sklearn.utils.validation import check_is_fitted

from evenhand.errors import InputError, listing, unknown_name
from evenhand.models.calibration import CALIBRATIONS, calibrated, fit_calibration
from evenhand.models.encoding import Encoder, as_frame
from evenhand.models.folds import inner_folds
from evenhand.models.learners import Parameters, learner_named
from evenhand.models.tuning import Rows, fit_learner, held_out_probabilities, search
from evenhand.models.weights import checked_weights
from evenhand.stats.predictions import Floats


class Model(ClassifierMixin, BaseEstimator):
    """One of the built-in models, on a table of numbers, categories, text and missing values.

    Parameters
    ----------
    name : str
        A key of ``MODELS``.
    tune : bool
        Search the model's grid on the training rows. Parameters that are given stay as given.
    calibrate : {"isotonic", "sigmoid"}, optional
        Correct the probabilities with a map that is fitted on out-of-fold ones.
    random_state : int
    **parameters
        The learner's own; ``get_params`` and ``set_params`` treat them like the others.
    """

    def __init__(
        self,
        name: str = "boosting",
        *,
        tune: bool = False,
        calibrate: str | None = None,
        random_state: int | None = 0,
        **parameters: Any,
    ) -> None:
        self.name = name
        self.tune = tune
        self.calibrate = calibrate
        self.random_state = random_state
        self.parameters = parameters

    def get_params(self, deep: bool = True) -> Parameters:
        return super().get_params(deep=False) | self.parameters

    def set_params(self, **parameters: Any) -> Self:
        own = {key: parameters.pop(key) for key in self._get_param_names() if key in parameters}
        self.parameters = self.parameters | parameters
        return super().set_params(**own)

    def check_parameters(self) -> None:
        """Refuse a wrong name or value before any time is spent on fitting."""
        learner = learner_named(self.name)
        learner_class = learner.load()
        known = [*learner_class().get_params(), *learner.defaults(1, 1), "tune", "calibrate"]
        for parameter in self.parameters:
            if parameter not in known:
                raise unknown_name("parameter", parameter, known, f"of {self.name}")
        if self.tune not in (True, False):
            raise InputError(f"tune is {self.tune!r}: give True or False.")
        if self.calibrate not in (None, *CALIBRATIONS):
            raise unknown_name("calibration", self.calibrate, CALIBRATIONS)
        if hasattr(learner_class, "_parameter_constraints"):
            try:
                learner_class(**self.parameters)._validate_params()
            except InvalidParameterError as error:
                message = str(error).replace(learner_class.__name__, self.name)
                raise InputError(message) from None

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self.check_parameters()
        rows = self._encode_training(as_frame(X), np.ravel(y), sample_weight)
        try:
            self._learn(rows)
        except Exception as error:
            # Only fitting reveals parameters that clash, and each library has its own exception.
            if not self.parameters or isinstance(error, InputError | MemoryError):
                raise
            given = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise InputError(
                f"{self.name}({given}) can't be fitted ({cause}): change its parameters."
            ) from error
        return self

    def _learn(self, rows: Rows) -> None:
        learner = learner_named(self.name)
        parameters = {"random_state": self.random_state, **self.parameters}
        if isinstance(weights := parameters.get("class_weight"), dict):
            place = {label: i for i, label in enumerate(self.classes_.tolist())}
            parameters["class_weight"] = {place.get(k, k): v for k, v in weights.items()}
        self.best_params_: Parameters = {}
        self.model_notes_: list[str] = []
        if self.tune:
            self.best_params_, note = search(learner, parameters, rows)
            self.model_notes_.append(f"{self.name} {note}")
        parameters |= self.best_params_
        self.estimator_ = fit_learner(learner, parameters, rows)
        if self.calibrate:
            folds = inner_folds(rows.y, self.random_state)
            scores, held = held_out_probabilities(learner, parameters, rows, folds)
            self.calibration_ = fit_calibration(self.calibrate, scores, held.y, held.weight)

    def _encode_training(self, X: Any, y: NDArray[Any], sample_weight: ArrayLike | None) -> Rows:
        if len(X) != len(y):
            raise InputError(f"There are {len(y):,} labels for {len(X):,} rows: give one a row.")
        if as_frame(y).isna().to_numpy().any():
            raise InputError("Some labels are missing: leave those rows out.")
        weight = None
        if sample_weight is not None:
            weight = checked_weights(sample_weight, len(y))
            if not weight.all():
                X, y, weight = _safe_indexing(X, weight > 0), y[weight > 0], weight[weight > 0]
            # The weights' unit must not change how strongly the learner is regularized.
            weight = weight / weight.mean()
        self.classes_, label = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise InputError(
                f"A model needs exactly two outcomes, but the training rows have "
                f"{listing(self.classes_) or 'none'}: check the target."
            )
        self.encoder_ = Encoder(**learner_named(self.name).encoding).fit(X, label)
        self.n_features_in_ = X.shape[1]
        self.named_columns_ = all(isinstance(name, str) for name in X.columns)
        return Rows(self.encoder_.transform(X), label, weight)

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        if not self.named_columns_:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(self.encoder_.columns_, object)

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        encoded = self.encoder_.transform(X)
        if not encoded.shape[0]:
            return np.empty((0, 2))
        probability = self.estimator_.predict_proba(encoded)[:, 1].astype(np.float64)
        if self.calibrate:
            probability = calibrated(self.calibrate, self.calibration_, probability)
        return np.column_stack([1 - probability, probability])

    def predict(self, X: Any) -> NDArray[Any]:
        is_second = self.predict_proba(X)[:, 1] >= 0.5
        return self.classes_[is_second.astype(np.intp)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.classifier_tags.multi_class = False
        return tags
