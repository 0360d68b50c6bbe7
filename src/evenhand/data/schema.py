"""All that is needed to read new rows as the training rows were read."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import pandas as pd

from evenhand.data.columns import check_distinct, find_columns, match_columns
from evenhand.data.features import Feature, FeatureSet
from evenhand.data.groups import GroupRule
from evenhand.data.hashing import Keys, row_keys
from evenhand.data.inputs import as_pandas
from evenhand.data.numbers import UNCLEAR, Mark
from evenhand.data.options import as_saved, from_saved
from evenhand.errors import unknown_name

_SOURCE = "the new data"


class Schema:
    """Turns rows, typed or as raw text, into features, groups and keys.

    A row gives the same result in any batch. Columns may come in any order, their headers may
    differ in case and spaces, and extra ones are ignored.
    """

    def __init__(
        self,
        features: FeatureSet | Callable[[], FeatureSet],
        group_rules: Mapping[str, GroupRule],
        id: str | None = None,
        id_is_optional: bool = False,
        decimal: str | None = None,
    ) -> None:
        self._features = features
        self.group_rules = dict(group_rules)
        self.id = id
        self.id_is_optional = id_is_optional
        self.decimal = decimal

    @property
    def feature_set(self) -> FeatureSet:
        """Typed on first use, since an audit of existing predictions needs no features."""
        if not isinstance(self._features, FeatureSet):
            self._features = self._features()
        return self._features

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.feature_set.features)

    @property
    def notes(self) -> tuple[str, ...]:
        dropped = self.feature_set.dropped
        return tuple(f"Column {name!r} is not a feature: {why}." for name, why in dropped.items())

    def features(self, frame: Any) -> pd.DataFrame:
        """What a built-in model gets: floats and categories, with the frame's own index."""
        frame = as_pandas(frame)
        found = _find(self.feature_names, frame)
        columns = {
            feature.name: feature.read(frame[name], self._mark(frame, name))
            for feature in self.feature_set.features
            for name in [found[feature.name]]
        }
        return pd.DataFrame(columns, index=frame.index, copy=False)

    def groups(self, frame: Any, column: str) -> pd.Series:
        """Each row's group, spelled as in training. An unseen value keeps its own name."""
        if column not in self.group_rules:
            raise unknown_name("sensitive column", column, self.group_rules)
        frame = as_pandas(frame)
        name = _find([column], frame)[column]
        codes, names = self.group_rules[column].encode(frame[name], self._mark(frame, name))
        return pd.Series(pd.Categorical.from_codes(codes, names), frame.index, name=column)

    def keys(self, frame: Any) -> Keys:
        """What each row's random draws follow: its id, or else its features."""
        frame = as_pandas(frame)
        if self.id is None or (self.id_is_optional and not match_columns([self.id], frame)):
            return row_keys(self.features(frame))
        ids = frame[_find([self.id], frame)[self.id]]
        return row_keys(ids.to_frame(self.id))

    def _mark(self, frame: pd.DataFrame, column: str) -> Mark:
        mark = frame.attrs.get("marks", {}).get(column)
        return (self.decimal or mark) if mark == UNCLEAR else mark

    def to_dict(self) -> dict[str, Any]:
        return {
            "features": [as_saved(feature) for feature in self.feature_set.features],
            "dropped": dict(self.feature_set.dropped),
            "groups": {column: as_saved(rule) for column, rule in self.group_rules.items()},
            "id": self.id,
            "id_is_optional": self.id_is_optional,
            "decimal": self.decimal,
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        features = tuple(Feature(**from_saved(feature)) for feature in saved["features"])
        rules = {column: GroupRule(**from_saved(rule)) for column, rule in saved["groups"].items()}
        feature_set = FeatureSet(features, dict(saved["dropped"]))
        return cls(feature_set, rules, saved["id"], saved["id_is_optional"], saved["decimal"])


def _find(names: Sequence[str], frame: pd.DataFrame) -> dict[str, Any]:
    found = find_columns(names, frame.columns, _SOURCE)
    if frame.columns.has_duplicates:
        check_distinct([name for name in frame.columns if name in found.values()], _SOURCE)
    return found
