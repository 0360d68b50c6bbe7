"""Which values of the outcome and of the decision are positive, and which one is good."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evenhand.data.categories import Categories, read_categories
from evenhand.data.cells import Cells
from evenhand.data.options import BLANK, Options, as_saved, from_saved
from evenhand.data.text import TRUTH, key
from evenhand.errors import InputError, listing, unknown_name
from evenhand.stats.predictions import Bools, Ints

_PAIRS = (("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"))
_MAX_VALUES = 1_000

#: For each value of a column, whether it is positive.
Sides = dict[str, bool]


@dataclass(frozen=True)
class Labels:
    """The two classes in the user's own terms."""

    positive: tuple[str, ...]
    negative: tuple[str, ...]
    #: Whether the positive class is the good one for the person; None when not stated.
    favorable: bool | None
    #: What "selected" means, e.g. "income is predicted to be >50K".
    selected: str
    #: A negative and a positive value, in the type that the data has.
    values: tuple[Any, Any] = (0, 1)

    def decode(self, decision: Bools) -> NDArray[Any]:
        """Decisions as the user's own label values."""
        is_text = any(isinstance(value, str) for value in self.values)
        values = ["" if value == BLANK else value for value in self.values]
        return np.array(values, object if is_text else None)[np.asarray(decision, np.intp)]

    def to_dict(self) -> dict[str, Any]:
        return as_saved(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls(**from_saved(saved))


@dataclass(frozen=True)
class Coded:
    """A column of outcomes or decisions as codes, -1 where it has none."""

    column: pd.Series
    codes: Ints
    categories: Categories

    @classmethod
    def read(cls, column: pd.Series) -> Self:
        cells = Cells(column)
        if len(cells.values) > _MAX_VALUES:
            raise InputError(
                f"Column {cells.name!r} has {len(cells.values):,} different values, where two "
                "classes are needed: name another column, or give scores with --score."
            )
        return cls(column, *read_categories(cells, ".", strict=True))

    @property
    def names(self) -> tuple[str, ...]:
        return self.categories.names

    def name_of(self, value: str) -> str | None:
        position = self.categories.find(value)
        return None if position is None else self.names[position]

    def as_bools(self, sides: Sides) -> Bools:
        return np.array([sides[name] for name in self.names])[self.codes]

    def typed(self, name: str) -> Any:
        """A value in the column's own type, where that is a number or a boolean."""
        if name not in self.names:
            like = self.typed(self.names[0])
            return name if isinstance(like, str) or key(name) not in TRUTH else _as(like, name)
        value = self.column.iloc[int((self.codes == self.names.index(name)).argmax())]
        value = value.item() if isinstance(value, np.generic) else value
        return value if isinstance(value, int | float) else name


def _as(like: Any, name: str) -> Any:
    truth = TRUTH[key(name)]
    return truth if isinstance(like, bool) else type(like)(-1 if name == "-1" else truth)


def read_labels(
    target: Coded | None, decision: Coded | None, options: Options
) -> tuple[Labels, Bools | None, Bools | None]:
    """The labels, and which rows have a positive outcome and a positive decision."""
    main = target or decision
    if main is None:
        return _score_labels(options), None, None
    columns = [coded for coded in (target, decision) if coded]
    named = dict.fromkeys(options.positive, True) | dict.fromkeys(options.negative, False)
    for value in {*map(key, options.positive)} & {*map(key, options.negative)}:
        raise InputError(f"{value!r} is named as both --positive and --negative: choose one.")
    favorable = options.favorable
    by_score = bool(favorable and options.score and key(favorable) in ("high", "low"))
    if favorable and by_score and not main.name_of(favorable):
        favorable = None
    if target and len(target.names) == 1:
        raise InputError(
            f"Column {options.target!r} holds only {target.names[0]!r} in the rows used: "
            "add rows of the other class, or name another --target."
        )
    if not target and favorable and not options.positive:
        is_negative = key(favorable) in map(key, options.negative)
        named |= {} if is_negative else {favorable: True}
    if len(main.names) == 1:
        sides = _lone_sides(main, named)
    else:
        for value in named:
            _check_occurs(value, columns)
        sides = _sides(main, named)

    good = key(options.favorable or "") == "high" if by_score else None
    if favorable:
        known = Categories(tuple(sides), main.categories.numeric, strict=True)
        position = known.find(favorable)
        if position is None:
            raise unknown_name("value", favorable, sides, f"in column {main.column.name!r}")
        good = sides[known.names[position]]
    positive, negative = (tuple(n for n in sides if sides[n] == side) for side in (True, False))
    verb = "is predicted to be" if target else "is"
    selected = f"{main.column.name} {verb} {' or '.join(positive)}"
    values = main.typed(negative[0]), main.typed(positive[0])
    labels = Labels(positive, negative, good, selected, values)
    if not target:
        return labels, None, main.as_bools(sides)
    decided = (
        decision.as_bools(_decision_sides(decision, target, sides, named)) if decision else None
    )
    return labels, target.as_bools(sides), decided


def _check_occurs(value: str, columns: list[Coded]) -> None:
    if not any(coded.name_of(value) for coded in columns):
        known = [name for coded in columns for name in coded.names]
        raise unknown_name("value", value, known, f"in column {columns[0].column.name!r}")


def _named_sides(coded: Coded, named: Sides) -> Sides:
    return {name: side for value, side in named.items() if (name := coded.name_of(value))}


def _is_conventional(coded: Coded) -> bool:
    return any({*map(key, coded.names)} <= {*pair} for pair in _PAIRS)


def _sides(coded: Coded, named: Sides) -> Sides:
    sides = _named_sides(coded, named)
    rest = [name for name in coded.names if name not in sides]
    holds = f"Column {coded.column.name!r} holds {listing(coded.names)}"
    if not sides and _is_conventional(coded):
        return {name: TRUTH[key(name)] for name in coded.names}
    if len(coded.names) == 2 and not sides:
        raise InputError(f"{holds}: name the positive one with --positive.")
    if len(coded.names) == 2 and rest:
        sides[rest.pop()] = not any(sides.values())
    if rest:
        remedy = "name each with --positive or --negative"
        if odd := [name for name in rest if key(name) not in TRUTH]:
            remedy += f", or leave its rows out with --exclude {f'{coded.column.name}={odd[-1]}'!r}"
        raise InputError(f"{holds}, more than two values: {remedy}.")
    if len({*sides.values()}) == 1:
        raise InputError(f"{holds}, all named on one side: move one to the other class.")
    return sides


def _lone_sides(coded: Coded, named: Sides) -> Sides:
    """Everyone got the same decision, so the other class may be named without occurring."""
    (only,) = coded.names
    sides = {coded.name_of(value) or value: side for value, side in named.items()}
    pair = next((pair for pair in _PAIRS if {key(only), *map(key, sides)} <= {*pair}), None)
    if only not in sides and sides:
        mistyped = get_close_matches(key(only), [*map(key, sides)], cutoff=0.8)
        if len({*sides.values()}) == 2 or (not pair and (mistyped or key(only) in TRUTH)):
            _check_occurs(next(iter(sides)), [coded])
        sides[only] = not any(sides.values())
    if not sides and pair:
        sides[only] = TRUTH[key(only)]
    if not sides:
        raise InputError(
            f"Column {coded.column.name!r} holds only {only!r}: name the decision that "
            "selects a person with --favorable or --positive."
        )
    if len({*sides.values()}) == 1:
        sides[pair[pair[0] == key(only)] if pair else f"not {only}"] = not sides[only]
    return sides


def _decision_sides(decision: Coded, target: Coded, outcomes: Sides, named: Sides) -> Sides:
    own = _named_sides(decision, {v: side for v, side in named.items() if not target.name_of(v)})
    shared = _named_sides(decision, outcomes)
    sides = shared | own
    if len(sides) == len(decision.names):
        return sides
    if own and not shared:
        return _sides(decision, own)
    # 1 can only mean "yes" when "yes" is also the positive class; otherwise it could mean either.
    usual = _is_conventional(target) and all(TRUTH[key(n)] == s for n, s in outcomes.items())
    if usual and _is_conventional(decision):
        return {name: TRUTH[key(name)] for name in decision.names}
    rest = [name for name in decision.names if name not in sides]
    raise InputError(
        f"Column {decision.column.name!r} holds {listing(rest)}, but the outcomes are "
        f"{listing(target.names)}: code both alike, add each such decision to --positive or "
        "--negative, or give scores with --score."
    )


def _score_labels(options: Options) -> Labels:
    if options.positive or options.negative:
        raise InputError("--positive and --negative need a --target or a --decision: add one.")
    favorable = key(options.favorable or "")
    if favorable not in ("", "high", "low"):
        raise InputError(
            f"With only scores, --favorable takes 'high' or 'low', not {options.favorable!r}."
        )
    threshold = 0.5 if options.threshold is None else options.threshold
    good = favorable == "high" if favorable else None
    return Labels(("1",), ("0",), good, f"{options.score} is at least {threshold:.15g}")
