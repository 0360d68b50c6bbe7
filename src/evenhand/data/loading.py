"""From a file, a bundled name, a DataFrame or arrays to a `Task`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from evenhand.data.bundled import BUNDLED, ROW_ID
from evenhand.data.columns import check_distinct, match_columns, resolve
from evenhand.data.features import check_shared, choose_features
from evenhand.data.groups import (
    MAX_COMBINATIONS,
    GroupRule,
    find_group,
    intersect,
    make_grouping,
    read_groups,
)
from evenhand.data.inherited import applicable, inherit
from evenhand.data.inputs import as_columns, side_by_side
from evenhand.data.labels import read_labels
from evenhand.data.numbers import marks_in
from evenhand.data.options import Options
from evenhand.data.reading import retyped
from evenhand.data.rows import Selection
from evenhand.data.schema import Schema
from evenhand.data.source import Source, read_source, with_test
from evenhand.data.task import Task
from evenhand.errors import InputError, listing, unknown_name
from evenhand.stats.predictions import MISSING, Bools, Floats, Grouping, Ints, Sample


def load(data: Any, **options: Any) -> Task:
    """Read a table and settle what its columns mean.

    Parameters
    ----------
    data : path, bundled name, or pandas or polars DataFrame
        A bundled name ("adult", "compas", "german") brings defaults, which options replace.
    **options
        The data options of the command line, such as ``target``, ``positive`` and ``sensitive``.
    """
    given = Options.from_dict(options)
    source = read_source(data, given)
    if not source.is_bundled:
        return _build(source, given)
    filled = BUNDLED[data].fill(resolve(replace(given, reference={}), source.frame.columns, data))
    named = match_columns(given.reference, source.frame.columns).values()
    defaults = {column: group for column, group in filled.reference.items() if column not in named}
    return _build(source, replace(filled, reference=defaults | given.reference), defaults)


def load_like(data: Any, options: dict[str, Any], saved: dict[str, Any], schema: Schema) -> Task:
    """Load later rows as a model's training rows were, with these ``saved`` options and schema."""
    asked, own = Options.from_dict(options), Options.from_dict(saved)
    merged = inherit(asked, own)
    source = read_source(data, merged)
    given, notes = applicable(merged, asked, source.frame)
    # Groups that were cut or pooled stay as they were, whichever values these rows hold.
    rules = {
        name: schema.group_rules[column]
        for column, name in match_columns(own.sensitive, source.frame.columns).items()
        if column in own.regroup
        and given.regroup[column] == own.regroup[column]
        and column not in asked.unknown
    }
    defaults = match_columns(own.reference.keys() - asked.reference, source.frame.columns)
    source = replace(source, notes=[*source.notes, *notes])
    return _build(source, given, defaults.values(), rules)


def load_arrays(
    *,
    y_true: Any = None,
    score: Any = None,
    decision: Any = None,
    sensitive: Any = None,
    weight: Any = None,
    count: Any = None,
    id: Any = None,
    **options: Any,
) -> Task:
    """A task from one list, array or Series per role; ``sensitive`` may also be a frame or dict.

    Rows are matched by position, so lengths must agree, and so must the indexes of Series.
    """
    groups = [] if sensitive is None else as_columns(sensitive, "group")
    check_distinct([name for name, _ in groups], "sensitive")
    columns = dict(groups)
    roles: dict[str, Any] = {"sensitive": list(columns)}
    single = {"y_true": y_true, "score": score, "decision": decision}
    for role, given in (single | {"weight": weight, "count": count, "id": id}).items():
        if given is None:
            continue
        found = as_columns(given, role)
        if len(found) != 1:
            raise InputError(
                f"{role} has {len(found)} columns: pass one value per row"
                + (", such as predict_proba(X)[:, 1]." if role == "score" else ".")
            )
        name = next(name for name in (found[0][0], role, f"{role} (given)") if name not in columns)
        columns[name] = found[0][1]
        roles["target" if role == "y_true" else role] = name
    if not any(given is not None for given in single.values()):
        raise InputError("There is nothing to audit: pass y_true, score or decision.")
    return load(side_by_side(columns), **(options | roles))


def _build(
    source: Source,
    options: Options,
    default_references: Collection[str] = (),
    group_rules: Mapping[str, GroupRule] = {},
) -> Task:
    options = resolve(options, source.frame.columns, source.name)
    if not (options.target or options.score or options.decision):
        raise InputError(
            "Name the true outcome with --target, or existing predictions with --score or "
            f"--decision: {source.name} has the columns {listing(source.frame.columns, 30)}."
        )
    rows_read = len(source.frame)
    if not rows_read:
        raise InputError(f"{source.name} has no rows: add some under its header.")
    source, is_test, options = with_test(source, options)
    numeric = [*filter(None, (options.score, options.weight, options.count)), *options.regroup]
    marks = marks_in(source.frame, numeric, source.marks, options.decimal)
    rows = Selection(source.frame, is_test, options, marks)
    rows.apply_options()
    rows.leave_out_incomplete()
    frame, is_test, notes = rows.frame, rows.is_test, source.notes + rows.notes
    if source.is_inferred and (rows.left_out or options.unknown):
        rows.frame = frame = retyped(frame, source.marks, options.id)

    labels, y, decision = read_labels(
        rows.coded(options.target), rows.coded(options.decision), options
    )
    _check_split(y, is_test)
    score = rows.numbers(options.score) if options.score else None
    is_probability = score is None or bool(score.min() >= 0 and score.max() <= 1)
    if score is not None:
        by_score = _decide(frame[options.score], score, is_probability, options.threshold)
        decision = by_score if decision is None else decision
    if options.decision and options.threshold is not None:
        notes.append(
            f"The decisions in {options.decision!r} stand as they are, whatever --threshold."
        )

    count = rows.amounts("count").astype(np.int64) if options.count else None
    weight = rows.amounts("weight") if options.weight else None
    rules, groupings = _groupings(rows, count, default_references, group_rules, notes)
    found = {
        g.name: g.labels[g.reference] for g in groupings[: len(rules)] if g.reference is not None
    }
    options = replace(options, reference=found)
    features = partial(choose_features, frame, options, marks, is_test, rows_read)
    optional = source.is_bundled and options.id == ROW_ID
    return Task(
        name=source.name,
        options=options,
        frame=frame,
        schema=Schema(features, rules, options.id, optional, options.decimal),
        sample=Sample(
            len(frame), y, groupings, weight, count, rows.persons(count), labels.favorable
        ),
        labels=labels,
        score=score,
        decision=decision,
        is_probability=is_probability,
        threshold=0.5 if options.threshold is None else options.threshold,
        protect=options.protect or options.sensitive[:1],
        is_test=is_test,
        left_out=rows.left_out,
        notes=tuple(notes),
        marks=marks,
        path=source.path,
    )


def _check_split(y: Bools | None, is_test: Bools | None) -> None:
    if is_test is None:
        return
    if is_test.all() or not is_test.any():
        part = "training" if is_test.all() else "test"
        raise InputError(f"All the {part} rows were left out: check their outcomes and --exclude.")
    if y is not None and len(np.unique(y[~is_test])) == 1:
        raise InputError("The training rows hold one class only: add rows of the other.")


def _decide(
    column: pd.Series, score: Floats, is_probability: bool, threshold: float | None
) -> Bools | None:
    if np.isinf(score).any():
        raise InputError(f"Column {column.name!r} holds an infinite score: clip it, or blank it.")
    if threshold is None:
        return score >= 0.5 if is_probability else None
    if is_probability and not 0 <= threshold <= 1:
        raise InputError(
            f"The scores in {column.name!r} lie between 0 and 1, but --threshold is "
            f"{threshold:g}: give it on their scale."
        )
    # A score of 0.7 in single precision lies just under the double 0.7, yet means the same.
    is_single = getattr(column.dtype, "numpy_dtype", column.dtype) == np.float32
    return score >= (np.float32(threshold) if is_single else threshold)


def _groupings(
    rows: Selection,
    count: Ints | None,
    default_references: Collection[str],
    known: Mapping[str, GroupRule],
    notes: list[str],
) -> tuple[dict[str, GroupRule], tuple[Grouping, ...]]:
    """Each sensitive column's rule and groups, then their intersection. Adds to ``notes``."""
    options, rules, groupings = rows.options, {}, []
    for column in options.sensitive:
        cells, mark = rows.frame[column], rows.marks.get(column)
        if column in known:
            rule, (codes, names) = known[column], known[column].encode(cells, mark)
        else:
            rule, codes, names = read_groups(cells, options, mark)
        grouping = make_grouping(column, codes, names, count, options)
        if grouping.labels == (MISSING,):
            raise InputError(f"Column {column!r} is empty in the rows used: name another with -s.")
        if rows.is_test is not None:
            train, test = (
                [names[i] for i in np.unique(codes[part]) if i >= 0]
                for part in (~rows.is_test, rows.is_test)
            )
            check_shared(column, tuple(train), test)
            if unseen := [name for name in test if name not in train]:
                notes.append(f"Only the test rows have {listing(unseen)} in {column!r}.")
        if column in options.reference:
            value = options.reference[column]
            grouping = replace(grouping, reference=find_group(grouping, rule, value))
            if grouping.reference is None and column not in default_references:
                labels = [label for label in grouping.labels if label != MISSING]
                raise unknown_name("group", value, labels, f"in column {column!r}")
        rules[column] = rule
        groupings.append(grouping)
    for column in [column for column in options.regroup if column not in rules]:
        notes.append(f"--regroup changes groups, not features, and {column!r} is not sensitive.")
    if len(groupings) > 1:
        both = intersect(groupings, count, options)
        if both is not None and both.labels:
            groupings.append(both)
        else:
            why = "no row has all of them" if both else f"it has over {MAX_COMBINATIONS:,} groups"
            notes.append(f"The intersection of {listing(options.sensitive)} is left out: {why}.")
    return rules, tuple(groupings)
