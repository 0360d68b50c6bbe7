"""Which fix is best here, and at what price? Every recipe is judged on the same splits."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from evenhand.data.options import several
from evenhand.data.task import Task
from evenhand.errors import InputError, unknown_name
from evenhand.recipes import Part, Recipe, combine, parse_recipe
from evenhand.report.report import Report
from evenhand.stats.metrics import METRICS
from evenhand.studies import paper
from evenhand.studies.assembly import Assembly
from evenhand.studies.results import HeldOut, differences
from evenhand.studies.runner import failure_error, run_study
from evenhand.studies.settings import Settings, as_task, rehearse, sort_keywords
from evenhand.studies.training import default_methods, gather, plan, trainable

DEFAULT_MODELS = ("logistic", "boosting")


def compare(
    task: Any,
    models: Any = None,
    methods: Any = None,
    *,
    recipes: Any = None,
    preset: str | None = None,
    **options: Any,
) -> Report:
    """Run models with and without fairness methods, and compare each with its plain model.

    Parameters
    ----------
    task : Task, or anything that ``load`` takes
    models : names, recipes or estimators, default logistic and boosting
    methods : names, classes or method objects
        Each is tried on each model. Default: all that apply; ``[]`` is none.
    recipes : whole recipes, such as "forest+hardt(tolerance=sweep(0, 0.05))"
        Given alone, they replace the defaults.
    preset : "paper"
        The protocol of Islam and Moumoulidou. Models, methods and recipes add to it.
    **options
        Those of the command line, such as ``folds``, ``require``, ``jobs`` and ``out``.
    """
    common, data = sort_keywords(options, Settings)
    if preset not in (None, "paper"):
        raise unknown_name("preset", preset, ["paper"])
    settings = Settings(**common)
    with settings.folder() as folder:
        task = as_task(task, data)
        if task.options.score or task.options.decision:
            raise InputError("compare trains its own models: leave --score and --decision out.")
        models, named = several(models), several(recipes)
        asked = {"models": _names(models), "methods": _names(methods), "recipes": _names(named)}
        if preset:
            task, settings = paper.protocol(task, settings)
            models, methods = [*paper.MODELS, *models], [*paper.METHODS, *several(methods)]
        chosen = _recipes(task, settings, models, methods, named)
        chosen = [paper.as_run(recipe) for recipe in chosen] if preset else chosen
        task = trainable(task, chosen)
        rehearse(settings.rules, task)
        study = plan(task, chosen, settings)
        results = run_study(study, settings, folder, go_on=True)
        if not results.trials:
            raise failure_error(next(iter(results.failures.values())))
        own: dict[str, Any] = {
            "source": "trained",
            "preset": preset,
            "recipes": list(study.recipes),
        }
        own["asked"] = asked
        assembly = Assembly(
            "compare", task, settings, own, notes=list(paper.DEPARTURES) * bool(preset)
        )
        held = gather(assembly, study, results)
        for row in assembly.tables["recipes"]:
            row["baseline"] = baseline = _baseline(row["recipe"], study.recipes, held)
            if baseline and row["recipe"] in held:
                assembly.add({"differences": differences(held[row["recipe"]], held[baseline])})
        assembly.add({"comparison": paper.table(task, held), "frontier": _frontier(held)})
        if settings.require and len(held) > 1:
            assembly.notes.append(
                "Among many recipes, one may pass by luck: evenhand fit certifies a single model "
                "on rows that did not choose it."
            )
        return assembly.report()


def _names(given: Any) -> list[str] | None:
    if given is None:
        return None
    return [each if isinstance(each, str) else str(Part.of(each)) for each in several(given)]


def _recipes(
    task: Task, settings: Settings, models: list[Any], methods: Any, named: list[Any]
) -> list[Recipe]:
    """Each plain model, followed by the recipes that build on it; then those with their own."""
    asked = [each for source in models for each in parse_recipe(source).swept()]
    whole = [each for source in named for each in parse_recipe(source).swept()]
    plain = [recipe.model for recipe in asked if recipe.method is None]
    whole += [recipe for recipe in asked if recipe.method is not None]
    if methods is None:
        methods = default_methods(settings) if task.protect and not whole else []
    parts = [each for source in several(methods) for each in Part.of(source).swept()]
    if not plain and (parts or not whole):
        plain = [Part(name) for name in DEFAULT_MODELS]
    alone = [part for part in parts if part.brings_model()]
    whole += [combine(m, part) for m in plain for part in parts if part not in alone]
    whole += [combine(None, part) for part in alone]
    ordered: list[Recipe] = []
    for model in [*plain, *(recipe.model for recipe in whole if recipe.model)]:
        ordered += [Recipe(model), *(recipe for recipe in whole if recipe.model == model)]
    # A method with its own model still needs something to be compared with.
    return (ordered or [Recipe(Part("logistic"))]) + [r for r in whole if r.model is None]


def _baseline(name: str, recipes: dict[str, Recipe], held: dict[str, HeldOut]) -> str | None:
    """A recipe's own plain model; for one without, logistic regression or the first model."""
    recipe = recipes[name]
    choices = [other for other in held if recipes[other].method is None]
    if recipe.method and recipe.model:
        choices = [other for other in choices if recipes[other].model == recipe.model]
    elif recipe.method and "logistic" in choices:
        return "logistic"
    return choices[0] if choices and choices[0] != name else None


def _frontier(held: dict[str, HeldOut]) -> list[dict[str, Any]]:
    """Per attribute and gap, each recipe, and whether no other beats it on both counts."""
    points: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for name, held_out in held.items():
        accuracy = next(e for e in held_out.estimates if e.metric == "accuracy")
        for e in held_out.estimates:
            if e.attribute and e.group is None and not np.isnan(e.value):
                points.setdefault((e.attribute, e.metric), []).append(
                    {"recipe": name, "attribute": e.attribute, "metric": e.metric}
                    | {"value": e.value, "low": e.low, "high": e.high, "accuracy": accuracy.value}
                    | {"accuracy_low": accuracy.low, "accuracy_high": accuracy.high}
                )
    return [row for (_, metric), rows in points.items() for row in _mark_frontier(rows, metric)]


def _mark_frontier(rows: list[dict[str, Any]], metric: str) -> Iterable[dict[str, Any]]:
    sign = 1 if METRICS[metric].better == "high" else -1
    merits = np.array([(row["accuracy"], sign * row["value"]) for row in rows])
    for row, own in zip(rows, merits, strict=True):
        is_beaten = ((merits >= own).all(axis=1) & (merits > own).any(axis=1)).any()
        yield row | {"on_frontier": not is_beaten}
