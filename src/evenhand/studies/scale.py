"""How each method's own cost grows with the rows and with the attributes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from evenhand.data.options import several
from evenhand.errors import InputError
from evenhand.recipes import Part, Recipe, combine
from evenhand.report.report import Report
from evenhand.stats.intervals import t_quantile
from evenhand.stats.sampling import deal, hold_out
from evenhand.studies.assembly import Assembly
from evenhand.studies.fitter import Fitter
from evenhand.studies.runner import Progress
from evenhand.studies.settings import Settings, as_task, sort_keywords
from evenhand.studies.splits import Split
from evenhand.studies.training import default_methods, plan, trainable
from evenhand.studies.trials import as_failure, limited

ROWS = (1000, 2000, 5000, 10_000, 20_000, 40_000)
ATTRIBUTES = (2, 4, 6, 8, 10, 12, 14)
#: A timing is the median of up to this many, as far as they fit into so many seconds.
_TIMINGS, _SECONDS = 5, 0.4
_METHOD = (
    "Each time is one method's fit on one thread. A method that comes before training is timed "
    "around a model that does nothing, and one that comes after it on ready scores. For the "
    "others it is the whole fit, less one plain fit where they wrap a model."
)
_RULES = "The rules only steer certified. None is judged here."


def scale(
    task: Any,
    methods: Any = None,
    *,
    rows: int | Iterable[int] | None = None,
    attributes: int | Iterable[int] | None = None,
    **options: Any,
) -> Report:
    """Time each method, without its base model's fit, on growing parts of the data.

    Rows grow at the most attributes, and attributes at the most rows. The protected attribute
    counts as one; the others are taken in the table's order.
    """
    common, data = sort_keywords(options, Settings)
    settings = Settings(**common)
    with settings.folder():
        task = as_task(task, data)
        parts = [Part.of(m) for m in several(methods) or default_methods(settings)]
        recipes = [
            combine(None if each.brings_model() else Part("logistic"), each)
            for part in parts
            for each in part.swept()
        ]
        if settings.require and not any(recipe.is_certified for recipe in recipes):
            raise InputError("scale judges no rules, and only certified takes them: use compare.")
        task = trainable(task, recipes).with_features()
        features = [name for name in task.schema.feature_names if name not in task.protect]
        row_grid = _grid("--rows", rows, ROWS, 20, task.sample.size)
        attribute_grid = _grid("--attributes", attributes, ATTRIBUTES, 2, len(features) + 1)
        points = [(n, attribute_grid[-1]) for n in row_grid]
        points += [(row_grid[-1], k) for k in attribute_grid[:-1]]
        own: dict[str, Any] = {
            "methods": [str(r.method) for r in recipes],
            "rows": row_grid,
            "attributes": attribute_grid,
        }
        assembly = Assembly("scale", task, settings, own, notes=[_METHOD], features=features)
        assembly.notes += [_RULES] * bool(settings.require)
        _time_all(assembly, recipes, points, features)
        timed = assembly.tables.get("scaling", [])
        if not timed:
            raise InputError(assembly.tables["failures"][0]["reason"])
        for method in dict.fromkeys(row["method"] for row in timed):
            for axis, other in (("rows", "attributes"), ("attributes", "rows")):
                line = [r for r in timed if r["method"] == method and r[other] == own[other][-1]]
                assembly.add({"growth": _growth(method, axis, line)})
        return assembly.report()


def _grid(flag: str, asked: Any, usual: tuple[int, ...], least: int, most: int) -> list[int]:
    if asked is None or not np.size(asked):
        sizes = [size for size in usual if size < most] + [most] * (most <= usual[-1])
        return (
            sizes
            if len(sizes) > 2
            else sorted({max(most // k, min(least, most)) for k in (4, 2, 1)})
        )
    sizes = sorted(set(np.atleast_1d(asked).tolist()))
    if sizes[0] < least or sizes[-1] > most:
        raise InputError(f"{flag} must lie between {least} and {most:,} for this data: change it.")
    return sizes


def _time_all(
    assembly: Assembly, recipes: list[Recipe], points: list[tuple[int, int]], features: list[str]
) -> None:
    task, settings = assembly.task, assembly.settings
    place = deal(task.sample, settings.seed)
    progress = Progress(len(points) * len(recipes), bool(settings.progress))
    for done, (rows, attributes) in enumerate(points):
        part = task.with_features(features[: attributes - 1].__contains__)
        part = part.take(hold_out(place, rows / task.sample.size))
        study = plan(part, recipes, settings, splits=[Split(0, np.zeros(part.sample.size, bool))])
        fitter = Fitter(study, 0)
        for index, recipe in enumerate(recipes):
            at = {"rows": rows, "attributes": attributes}
            try:
                times = _time(fitter, recipe)
            except Exception as error:
                reason = (
                    f"At {rows:,} rows and {attributes} attributes: {as_failure(recipe, error)}"
                )
                assembly.add({"failures": [{"recipe": str(recipe.method), "reason": reason} | at]})
            else:
                figures = {"seconds": np.median(times), "low": min(times), "high": max(times)}
                assembly.add({"scaling": [{"method": str(recipe.method)} | at | figures]})
            progress.show(done * len(recipes) + index + 1)


def _time(fitter: Fitter, recipe: Recipe) -> list[float]:
    from sklearn.dummy import DummyClassifier

    inputs, model, method = fitter.prepare(recipe)
    X, y, sample = fitter.training(inputs)
    with limited(1):
        base = fitter.base_for(model, X[inputs.features], y, sample)
        if recipe.trait("stage") == "before":
            method.estimator = DummyClassifier()
        times: list[float] = []
        while len(times) < _TIMINGS and sum(times[1:]) < _SECONDS and sum(times) < 4 * _SECONDS:
            shared, own = fitter.fit_method(method, X, y, sample, base)
            times.append(own.seconds)
        plain_fit = 0.0
        if model is not None and recipe.trait("stage") != "before" and not shared.seconds:
            _, plain_fit = base.model, base.fit_cost.seconds
    # The first run also pays for imports and cold caches.
    return [max(seconds - plain_fit, 1e-6) for seconds in times[1:] or times]


def _growth(method: str, axis: str, line: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The slope on a log-log plot: 1 means that twice the size takes twice the time."""
    if len(line) < 2:
        return []
    x, y = (np.log([row[name] for row in line]) for name in (axis, "seconds"))
    slope, intercept = np.polyfit(x, y, 1)
    half = np.nan
    if len(line) > 2:
        residual = np.square(y - slope * x - intercept).sum() / (len(line) - 2)
        half = t_quantile(len(line) - 2) * np.sqrt(residual / np.square(x - x.mean()).sum())
    bounds = {"low": slope - half, "high": slope + half}
    return [{"method": method, "axis": axis, "exponent": slope} | bounds]
