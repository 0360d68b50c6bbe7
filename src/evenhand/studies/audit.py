"""Can this classifier be trusted? Three ways in, and the same checks for each."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.checks import Check, checks_named
from evenhand.checks.evidence import CheckOptions, Evidence, Probed, Skipped
from evenhand.classifier import Classifier
from evenhand.data.loading import load_arrays
from evenhand.data.task import Task
from evenhand.errors import InputError
from evenhand.recipes import Part, Recipe, parse_recipe
from evenhand.report.report import Report
from evenhand.stats.estimates import estimate
from evenhand.stats.metrics import lacking, provided
from evenhand.stats.predictions import Ints, Predictions
from evenhand.stats.rules import refuse_unmeasured
from evenhand.studies.assembly import Assembly
from evenhand.studies.fitted import open_fitted, origin, refuse_other_groups, task_for, unfrozen
from evenhand.studies.results import HeldOut
from evenhand.studies.runner import run_study
from evenhand.studies.settings import Settings, as_task, rehearse, sort_keywords
from evenhand.studies.splits import Split
from evenhand.studies.study import ASSUMED_UNSEEN, Study
from evenhand.studies.training import gather, plan, trainable

Checks = str | Iterable[str] | None
PROBE_ROWS = 5000
# Shuffling costs rows times the square of the columns, so wide tables are probed on fewer rows.
_PROBE_CELLS, _FEWEST_PROBE_ROWS = 50_000_000, 200


def audit(task: Any, model: Any = None, *, checks: Checks = None, **options: Any) -> Report:
    """Cross-validate a model and check it; or, if the task holds predictions, check those.

    Parameters
    ----------
    task : Task, or anything that ``load`` takes
    model : recipe, classifier or pipeline, default "boosting"
    checks : names of checks, default all that the input allows
    **options
        Those of the command line, such as ``folds``, ``require``, ``target_precision`` and ``out``.
    """
    if (fitted := unfrozen(model)) is not None:
        return audit_fitted(task, fitted, checks=checks, **options)
    common, checking, data = sort_keywords(options, Settings, CheckOptions)
    settings, check_options = Settings(**common), CheckOptions(**checking)
    wanted = checks_named(checks, check_options.by)
    recipe = parse_recipe("boosting" if model is None else model)
    if len(recipe.swept()) > 1:
        raise InputError("An audit takes one recipe: use compare for a sweep.")
    with settings.folder() as folder:
        task = as_task(task, data)
        _check_options(task, check_options)
        if task.options.score or task.options.decision:
            if model is not None:
                raise InputError("Give existing predictions or a model, not both: leave one out.")
            return _audit_given(task, settings, check_options, wanted)
        recipe = recipe.swept()[0]
        task = trainable(task, [recipe])
        rehearse(settings.rules, task, with_scores=recipe.trait("gives_scores") is not False)
        study = plan(task, [recipe], settings, options=check_options)
        return _audit_model(study, settings, wanted, folder, origin(None))


def audit_fitted(task: Any, model: Any, *, checks: Checks = None, **options: Any) -> Report:
    """Check a fitted model on rows that it has not seen.

    ``model`` is a classifier, ``module:name`` or a model file. One that evenhand delivered brings
    its own data options, and is judged against its certificate unless ``require`` is given.
    """
    common, checking, data = sort_keywords(options, Settings, CheckOptions)
    own, (name, model) = origin(model), open_fitted(model)
    is_recheck = isinstance(model, Classifier) and model.certificate and not common.get("require")
    if is_recheck:
        common["require"] = model.certificate["rules"]
    settings, check_options = Settings(**common), CheckOptions(**checking)
    _refuse_splitting(settings)
    with settings.folder():
        task, classifier = task_for(name, model, task, data)
        if is_recheck:
            refuse_other_groups(model, task)
        task = task if task.is_test is None else replace(task.take(task.is_test), is_test=None)
        _check_options(task, check_options)
        rehearse(settings.rules, task)
        everyone = [Split(0, np.ones(task.sample.size, bool))]
        recipe = Recipe(Part(name, given=classifier.estimator))
        study = plan(
            task, [recipe], settings, splits=everyone, fitted=classifier, options=check_options
        )
        return _audit_model(study, settings, checks_named(checks, check_options.by), None, own)


def audit_predictions(
    *,
    y_true: Any = None,
    score: Any = None,
    decision: Any = None,
    sensitive: Any = None,
    **options: Any,
) -> Report:
    """Check existing scores or decisions, given as lists, arrays or Series; labels are optional.

    ``sensitive`` may also be a DataFrame or a dict. ``weight``, ``count`` and ``id`` are arrays
    too; the other options are those of ``audit`` and ``load``.
    """
    if score is None and decision is None:
        raise InputError("There are no predictions to audit: pass score= or decision=.")
    checks = options.pop("checks", None)
    common, checking, data = sort_keywords(options, Settings, CheckOptions)
    task = load_arrays(y_true=y_true, score=score, decision=decision, sensitive=sensitive, **data)
    return audit(task, checks=checks, **common, **checking)


def _check_options(task: Task, options: CheckOptions) -> None:
    for column in filter(None, (options.by, options.error_column)):
        task.grouping(column)
    if options.by and (task.sample.favorable is None or not task.sample.groupings):
        raise InputError("--by repeats the hiring tables, which need -s and --favorable: add them.")
    if "column" in options.error_placements and not (options.error_column or task.sample.groupings):
        raise InputError("Errors that depend on a column need one: name it with --error-column.")


def _refuse_splitting(settings: Settings) -> None:
    if settings.folds or settings.test_size or settings.repeats != 1:
        raise InputError(
            "Nothing is trained here, so leave --folds, --test-size and --repeats out."
        )


def _audit_given(
    task: Task, settings: Settings, options: CheckOptions, checks: list[Check]
) -> Report:
    _refuse_splitting(settings)
    if task.is_test is not None:
        raise InputError("Nothing is trained here: audit the test file itself, without --test.")
    predictions = Predictions(task.sample, task.decision, task.score, task.is_probability)
    refuse_unmeasured(settings.rules, provided(predictions))
    if task.decision is None and task.sample.y is None and task.sample.favorable is None:
        raise InputError(
            f"The scores in {task.options.score!r} only rank people: add --threshold, --target, "
            "or --favorable high or low."
        )
    evidence = Evidence(task, predictions, slice(None), options, settings.seed)
    assembly = Assembly("audit", task, settings, {"source": "predictions"})
    is_ranked = task.score is not None and task.sample.y is not None
    found = estimate(predictions, ranking=evidence.ranking if is_ranked else None)
    assembly.estimates["predictions"] = found
    if task.sample.y is not None:
        assembly.notes.append(ASSUMED_UNSEEN)
    if task.decision is None:
        assembly.notes.append(
            f"{task.options.score!r} lies outside 0 to 1, so it is read as a ranking: add "
            "--threshold for the figures that need decisions."
        )
    _run_checks(assembly, evidence, checks)
    return assembly.report()


def _audit_model(
    study: Study, settings: Settings, checks: list[Check], folder: Path | None, own: dict[str, Any]
) -> Report:
    features = study.fitted.inputs.features if study.fitted else study.task.schema.feature_names
    study = replace(study, probe_rows=_probe_rows(study, len(features)))
    study = replace(study, probes=tuple(check.name for check in checks if check.has_probe))
    metered = any(check.name == "cost" for check in checks)
    results = run_study(study, settings, folder, metered=metered, when_idle=_warm_up)
    assembly = Assembly("audit", study.task, settings, own)
    ((name, held),) = gather(assembly, study, results).items()
    assembly.own["model"] = name
    rows, predictions = held.repeats[0]
    refuse_unmeasured(settings.rules, provided(predictions))
    if study.fitted:
        assembly.notes.append(ASSUMED_UNSEEN)
    if len(held.repeats) > 1:
        assembly.notes.append("Estimates are means over the repeats; the checks use the first.")
    evidence = Evidence(study.task, predictions, rows, study.options, study.seed, assembly.features)
    if study.probes and len(study.probe_rows):
        probe_rows, probed = _probed(held)
        probe = predictions.take(np.searchsorted(rows, probe_rows))
        evidence = replace(evidence, probe=probe, probed=probed)
    _run_checks(assembly, evidence, checks)
    return assembly.report()


def _warm_up() -> None:
    """Load what the checks will need, while a core is free."""
    import sklearn.ensemble  # noqa: F401


def _probe_rows(study: Study, features: int) -> Ints:
    held = np.any([split.is_test for split in study.splits if split.repeat == 0], axis=0)
    most = min(PROBE_ROWS, _PROBE_CELLS // max(features, 1) ** 2)
    rows = np.random.default_rng(study.seed).permutation(np.flatnonzero(held))
    return np.sort(rows[: most if most >= _FEWEST_PROBE_ROWS else 0])


def _probed(held: HeldOut) -> tuple[Ints, Probed]:
    """The probed rows, split after split, and each result that every split has."""
    study, trials = held.study, [trial for trial in held.trials if trial.probed]
    rows = [study.probe_rows[study.splits[t.split].is_test[study.probe_rows]] for t in trials]
    joined: Probed = {}
    for name in trials[0].probed if trials else ():
        if all(name in trial.probed for trial in trials):
            parts = [trial.probed[name] for trial in trials]
            errors = [part for part in parts if isinstance(part, str)]
            joined[name] = errors[0] if errors else np.concatenate(parts, axis=-1)
    return np.concatenate(rows or [study.probe_rows]), joined


def _run_checks(assembly: Assembly, evidence: Evidence, checks: list[Check]) -> None:
    has = provided(evidence.predictions) | ({"model"} if evidence.features is not None else set())
    for check in checks:
        try:
            if needs := lacking(check.needs, has):
                raise Skipped(f"it needs {needs}")
            if check.has_probe and evidence.probe is None:
                raise Skipped("the model has over 500 features, too many to change one by one")
            if check.has_module:
                assembly.add(check.module().run(evidence))
        except Skipped as reason:
            assembly.add({"skipped": [{"check": check.name, "reason": str(reason)}]})
    options = vars(evidence.options).copy()
    if generator := options["error_generator"]:
        options["error_generator"] = f"{generator.__module__}:{Part.of(generator).name}"
    assembly.own |= {"checks": [check.name for check in checks]} | options
