"""What the methods share: the parameters, the reading of rows, and the stable random draws."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from evenhand.data.groups import MAX_GROUPS
from evenhand.data.hashing import Keys, draws, row_keys
from evenhand.data.inputs import check_indexes
from evenhand.errors import InputError, listing
from evenhand.mitigation import Stage, inputs
from evenhand.mitigation.inputs import Columns, check_number
from evenhand.mitigation.notes import shared_draws_note
from evenhand.models.base import Base, positive_score, score_kind
from evenhand.models.learners import is_ours, make_model
from evenhand.models.weights import checked_weights, fit_weighted
from evenhand.models.wrapping import seeded
from evenhand.stats.predictions import Bools, Floats, Ints

#: A model has a cutoff of its own if it departs from ``score >= 0.5`` for this share of the rows.
_OWN_CUTOFF = 0.04


@dataclass(frozen=True)
class Training:
    """The rows that a method learns from. Those of weight 0 are already left out."""

    table: pd.DataFrame
    #: True where the label is positive. Empty for a repair that is learned without labels.
    y: Bools
    #: Index into ``groups_``; -1 for a missing group, where the method allows one.
    group: Ints
    #: All ones when the caller gave none.
    weight: Floats
    #: ``weight`` as a model should get it: None when the caller gave none.
    sample_weight: Floats | None
    #: Which of the caller's rows these are.
    kept: Bools


class Method(ClassifierMixin, BaseEstimator):
    """A classifier that wraps another and treats groups alike in some respect.

    A subclass writes ``_fit`` and ``_decide``. If it adds parameters, its ``__init__`` lists
    these too, because scikit-learn reads the signature.

    Parameters
    ----------
    estimator : classifier or pipeline, default: evenhand's ``logistic``
        Gets the columns of X, in their own dtypes, without the id and the sensitive ones.
        A ``FrozenEstimator`` gets the columns that it was trained on.
    sensitive : name or position, or a list of them
        The columns of X that hold the groups. Several mean their intersection.
    use_sensitive : bool, default False
        Whether the estimator sees the sensitive columns too.
    pos_label : label, optional
        Inferred for 0/1, -1/1, booleans and no/yes. Otherwise needed only where it matters.
    id_column : name or position, optional
        A person. Their rows share a fold, and random draws come from it instead of the features.
    threshold : float, default 0.5
        A false positive costs ``threshold``, and a false negative ``1 - threshold``.
    random_state : int, default 0
        Seeds the draws, the folds and any part of the estimator that has no seed.

    Attributes
    ----------
    classes_, pos_label_ : the two labels, and the one taken as positive
    groups_ : list of str, the largest group first
    features_ : list of the columns that the estimator gets
    notes_ : list of str, what a reader of the results should know
    """

    stage: ClassVar[Stage]
    #: Whether a decision needs the person's group.
    needs_sensitive: ClassVar[bool] = False

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: Columns,
        use_sensitive: bool = False,
        pos_label: Any = None,
        id_column: str | int | None = None,
        threshold: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self._store(locals())

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep every argument of ``__init__`` under its own name."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    # Set by _store.
    estimator: Any
    sensitive: Columns
    use_sensitive: bool
    pos_label: Any
    id_column: str | int | None
    threshold: float
    random_state: int

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from X, which holds the sensitive columns. Whole weights act as repeated rows."""
        self._fit(self._read(X, y, sample_weight))
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The decisions, in the labels of ``y``. A row gets the same one in any batch."""
        table = self._table(X)
        return self._labels(self._decide(table))

    def _fit(self, rows: Training) -> None:
        raise NotImplementedError

    def _decide(self, table: pd.DataFrame) -> Bools:
        raise NotImplementedError

    def _check_parameters(self) -> None:
        """Refuse bad values of the method's own parameters."""

    def _is_symmetric(self) -> bool:
        """Whether the method's aim stays the same when the two labels swap roles."""
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = True  # a constraint can cost any amount of accuracy
        tags.input_tags.string = True
        tags.input_tags.allow_nan = self.estimator is None or (
            isinstance(self.estimator, BaseEstimator)
            and get_tags(self.estimator).input_tags.allow_nan
        )
        return tags

    # Reading the training rows

    def _read(self, X: Any, y: Any, sample_weight: Any, *, labeled: bool = True) -> Training:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)  # a failed or partial fit must not leave the last one's model
        check_number("threshold", self.threshold, 0, 1)
        check_number("random_state", self.random_state, 0, whole=True)
        self._check_parameters()
        self.notes_: list[str] = []
        table = inputs.as_table(X)
        check_indexes({"X": X, "y": y, "sample_weight": sample_weight})
        self._read_columns(table, is_frame=hasattr(X, "columns"))
        weight = np.ones(len(table))
        if sample_weight is not None:
            if not np.asarray(sample_weight).any():
                raise InputError("Every weight is zero: give some rows a weight.")
            weight = checked_weights(sample_weight, len(table))
        kept = weight > 0
        is_positive = self._read_labels(y, weight) if labeled else np.zeros(0, bool)
        if not kept.all():
            table, weight = table[kept], weight[kept]
            is_positive = is_positive[kept] if labeled else is_positive
        group = self._read_groups(table, weight)
        given = None if sample_weight is None else weight
        return Training(table, is_positive, group, weight, given, kept)

    def _read_columns(self, table: pd.DataFrame, is_frame: bool) -> None:
        self.columns_ = table.columns.tolist()
        self.n_features_in_ = len(self.columns_)
        self.is_frame_ = self.model_takes_frame_ = is_frame
        if all(isinstance(name, str) for name in self.columns_):
            self.feature_names_in_ = np.array(self.columns_, object)
        self.sensitive_ = inputs.find_columns(table, self.sensitive)
        self.id_ = inputs.find_columns(table, self.id_column)
        if not self.sensitive_:
            raise InputError("No sensitive column is given: name one or more in sensitive=.")
        hidden = self.id_ if self.use_sensitive else self.id_ + self.sensitive_
        self.features_ = [name for name in self.columns_ if name not in hidden]
        if isinstance(self.estimator, FrozenEstimator):
            without_id = [name for name in self.columns_ if name not in self.id_]
            self.features_, self.model_takes_frame_ = inputs.frozen_columns(
                self.estimator, table, is_frame, [self.features_, without_id, self.columns_]
            )
        if not self.features_:
            raise InputError(
                f"X has {self.n_features_in_} feature(s), all of them sensitive or the id: "
                "add columns for the model to learn from."
            )

    def _read_labels(self, y: Any, weight: Floats) -> Bools:
        codes, self.classes_ = inputs.read_labels(y, len(weight))
        mass = np.bincount(codes, weight)
        if not mass.all():
            raise InputError("Only one class has any weight: give both some in sample_weight.")
        rarer = int(codes[0] if mass[0] == mass[1] else mass.argmin())
        positive = inputs.find_positive(self.classes_, self.pos_label)
        if positive is None and not (self._is_symmetric() and self.threshold == 0.5):
            raise InputError(
                f"{type(self).__name__} must know which of {listing(self.classes_)} is the "
                "positive label: name it in pos_label=."
            )
        self.positive_ = rarer if positive is None else positive
        self.pos_label_ = self.classes_.tolist()[self.positive_]
        self.positive_is_rarer_ = self.positive_ == rarer
        return codes == self.positive_

    def _read_groups(self, table: pd.DataFrame, weight: Floats) -> Ints:
        codes, names = inputs.intersect(table, self.sensitive_)
        self.groups_ = inputs.commonest_first(codes, names, weight)
        if len(self.groups_) < 2:
            raise InputError(
                f"The rows hold fewer than two groups of {listing(self.sensitive_)}: "
                "add rows of another group, or name another sensitive column."
            )
        if len(self.groups_) > MAX_GROUPS:
            raise InputError(
                f"{listing(self.sensitive_)} makes {len(self.groups_):,} groups: "
                "cut it into a few bands or pool its rare values (--regroup)."
            )
        if self.needs_sensitive:
            self._refuse_missing_groups(codes)
        return inputs.recode(codes, names, self.groups_)

    def _refuse_missing_groups(self, codes: Ints) -> None:
        if missing := np.count_nonzero(codes < 0):
            raise InputError(
                f"{type(self).__name__} needs everyone's group, but {listing(self.sensitive_)} is "
                f"missing in {missing:,} of the rows: fill it in or leave those rows out."
            )

    # Reading new rows

    def _table(self, X: Any) -> pd.DataFrame:
        """New rows, with their columns named as in training."""
        check_is_fitted(self, "groups_")
        table = inputs.as_table(X)
        if self.is_frame_ and hasattr(X, "columns"):
            return table
        if table.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input: give the columns that it was fitted on."
            )
        return table.set_axis(self.columns_, axis="columns")

    def _features(self, table: pd.DataFrame) -> Any:
        """What the estimator gets."""
        inputs.require_columns(table, self.features_, "by the model")
        features = table[self.features_]
        return features if self.model_takes_frame_ else features.to_numpy()

    def _groups(self, table: pd.DataFrame) -> Ints:
        """Each row's index into ``groups_``. A missing or unseen group is an error."""
        inputs.require_columns(table, self.sensitive_, f"by {type(self).__name__} to decide")
        codes, names = inputs.intersect(table, self.sensitive_)
        self._refuse_missing_groups(codes)
        if unseen := set(names).difference(self.groups_):
            raise InputError(
                f"{type(self).__name__} has no rule for group {listing(sorted(unseen))}, since it "
                f"was fitted on {listing(self.groups_)}: fit it on rows of every group."
            )
        return inputs.recode(codes, names, self.groups_)

    def _labels(self, is_positive: Bools) -> NDArray[Any]:
        return self.classes_[(is_positive == bool(self.positive_)).astype(np.intp)]

    # The wrapped model

    def _model(self) -> Any:
        """An unfitted, seeded copy of the estimator, or the frozen one."""
        if self.estimator is None:
            return make_model("logistic", seed=self.random_state)
        return seeded(clone(self.estimator), self.random_state)

    def _refuse_frozen(self) -> None:
        if isinstance(self.estimator, FrozenEstimator):
            raise InputError(
                f"{type(self).__name__} must retrain the model, and this one is frozen: give it "
                "unfitted, or use Hardt, Pleiss or RejectOption."
            )

    def _train(self, table: pd.DataFrame, y: Bools, sample_weight: Floats | None) -> Any:
        """A copy of the estimator, fitted on these rows."""
        self._refuse_frozen()
        X, labels = self._features(table), self._labels(y)
        return fit_weighted(self._model(), X, labels, sample_weight, random_state=self.random_state)

    def _base(self, rows: Training) -> Base:
        """The estimator with its out-of-fold scores, both computed on demand."""
        has_folds = not isinstance(self.estimator, FrozenEstimator)
        return Base(
            self._model(),
            self._features(rows.table),
            self._labels(rows.y),
            sample_weight=rows.sample_weight,
            ids=self._keys(rows.table) if self.id_ and has_folds else None,
            pos_label=self.pos_label_,
            random_state=self.random_state,
        )

    def _adopt(self, model: Any, table: pd.DataFrame) -> None:
        """Keep the fitted model, unless working from ``threshold`` would undo its own cutoff."""
        if self.threshold == 0.5 and not is_ours(model) and score_kind(model) == "probability":
            some = self._features(table.iloc[:: len(table) // 300 + 1])
            score = positive_score(model, some, self.pos_label_)
            selected = np.ravel(model.predict(some)) == self.pos_label_
            if np.mean((selected != (score >= 0.5)) & (score != 0.5)) > _OWN_CUTOFF:
                raise InputError(
                    f"The model decides by a cutoff of its own, and {type(self).__name__} would "
                    "start from 0.5: give that cutoff as --threshold (threshold= in Python)."
                )
        self.estimator_ = model

    def _model_scores(self, table: pd.DataFrame) -> Floats:
        check_is_fitted(self, "estimator_")
        return positive_score(self.estimator_, self._features(table), self.pos_label_)

    # Random decisions

    def _keys(self, table: pd.DataFrame) -> Keys:
        # Without the sensitive columns, so that renaming a group changes no one's draw.
        columns = self.id_ or [name for name in self.features_ if name not in self.sensitive_]
        inputs.require_columns(table, columns, "to give each person their own random draw")
        return row_keys(table[columns])

    def _lottery(self, table: pd.DataFrame, chance: Floats) -> Bools:
        """Positive decisions, each with its chance."""
        if not np.any((chance > 0) & (chance < 1)):
            return chance >= 1
        draw = draws(self._keys(table), self.random_state, "decision")
        # Low draws go to the rarer label, however the labels are coded.
        return draw < chance if self.positive_is_rarer_ else draw >= 1 - chance

    def _note_shared_draws(self, rows: Training, chance: Floats) -> None:
        """Say so if the training rows, drawn with these chances, share too few draws."""
        are_apart = self.id_ and pd.Index(rows.table[self.id_[0]]).is_unique
        if not are_apart and np.any((chance > 0) & (chance < 1)):
            keys = self._keys(rows.table)
            self.notes_ += shared_draws_note(keys, chance, rows.group, rows.weight, self.groups_)
