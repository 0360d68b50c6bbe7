"""Deliver a model, and with requirements only one that passes them on rows it never saw."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.classifier import Classifier
from evenhand.data.task import Task
from evenhand.energy import Meter, Stopwatch
from evenhand.errors import InputError
from evenhand.models.learners import is_ours
from evenhand.recipes import Part, Recipe, combine, parse_recipe
from evenhand.report.report import Report, plain
from evenhand.stats.rules import Verdict, judge, overall, useless
from evenhand.studies.advice import advise, tradeoff
from evenhand.studies.assembly import Assembly
from evenhand.studies.fitted import open_fitted, origin, task_for, unfrozen
from evenhand.studies.fitter import Fitter
from evenhand.studies.results import HeldOut, differences
from evenhand.studies.runner import Results, cores_for, run_study
from evenhand.studies.settings import Settings, as_task, rehearse, sort_keywords
from evenhand.studies.splits import Split
from evenhand.studies.study import ASSUMED_UNSEEN, Study
from evenhand.studies.training import gather, plan, trainable
from evenhand.studies.trials import Trial, as_failure, limited, run_trial

CERTIFYING_SHARE = 0.3
SAME_POPULATION = (
    "A pass holds with 95% confidence for new people from the same population as these rows. "
    "If the population shifts, audit the model again."
)


def fit(
    task: Any,
    model: Any = None,
    *,
    method: Any = None,
    fitted: Any = None,
    save: str | Path | None = None,
    **options: Any,
) -> tuple[Classifier | None, Report]:
    """Train a model for use. It is None when the rules in ``require`` did not pass.

    Parameters
    ----------
    task : Task, or anything that ``load`` takes
    model : recipe, classifier or pipeline, default "boosting"
    method : a method, as an alternative to naming it in the recipe
        Without one, rules on gaps are met by ``certified``; with one, the recipe is only checked.
    fitted : a fitted model to correct without retraining it, in place of ``model``
    save : a model file to write if there is a model
    **options
        Those of the command line, such as ``require``, ``seed`` and ``out``.
    """
    common, data = sort_keywords(options, Settings)
    settings = Settings(**common)
    if settings.require and (
        settings.folds or settings.repeats != 1 or settings.judge != "interval"
    ):
        raise InputError(
            "A certificate rests on the intervals from one set of held-out rows: leave --folds, "
            "--repeats and --judge out."
        )
    if fitted is None and (inner := unfrozen(model)) is not None:
        model, fitted = None, inner
    with settings.folder() as folder:
        loaded, recipe, own = _choose(task, data, model, method, fitted, settings)
        task = trainable(loaded, [recipe])
        rehearse(settings.rules, task, with_scores=recipe.trait("gives_scores") is not False)
        if settings.require and settings.test_size is None and task.is_test is None:
            planned = replace(settings, test_size=CERTIFYING_SHARE)
        else:
            planned = settings
        recipes = [Recipe(recipe.model), recipe] if recipe.model else [recipe]
        study = plan(task, recipes, planned, fitted=own)
        if save is not None:
            from evenhand.saving import claim_model_file

            claim_model_file(Path(save))
            _refuse_unsaveable(study, recipe)
        assembly = Assembly("fit", task, planned, origin(fitted))
        try:
            classifier = _deliver(assembly, study, recipe, settings, folder)
        except InputError:
            raise
        except Exception as error:
            raise as_failure(recipe, error) from error
        if classifier is not None:
            classifier = _finished(classifier, assembly, loaded, own)
        assembly.own |= {"model": recipe.name, "delivered": classifier is not None, "save": save}
        if classifier is not None and save is not None:
            from evenhand.saving import save_model

            save_model(classifier, save)
        return classifier, assembly.report()


def _choose(
    data: Any, options: dict[str, Any], model: Any, method: Any, fitted: Any, settings: Settings
) -> tuple[Task, Recipe, Classifier | None]:
    from evenhand.mitigation.certified_path import steered

    own = None
    if fitted is None:
        task, recipe = as_task(data, options), parse_recipe("boosting" if model is None else model)
        if task.options.score or task.options.decision:
            raise InputError("fit trains a model: leave --score and --decision out.")
    elif model is None:
        name, found = open_fitted(fitted)
        task, own = task_for(name, found, data, options)
        recipe = Recipe(Part(name, given=own.estimator))
    else:
        raise InputError("Give --model to train or --fitted to correct, not both.")
    if method is not None:
        if recipe.method:
            raise InputError(f"{recipe.name} has a method already: leave --method out.")
        part = Part.of(method)
        recipe = combine(None if part.brings_model() and model is None else recipe.model, part)
    elif recipe.method is None and any(steered(rule) for rule in settings.rules):
        recipe = Recipe(recipe.model, Part("certified"))
    if own and recipe.trait("stage") != "after":
        raise InputError(
            "A fitted model can only be corrected: add --require with a rule on a gap, or --method "
            "hardt, pleiss or reject_option."
        )
    if recipe.is_certified and recipe.trait("require"):
        raise InputError(
            "A certificate holds the fit's own rules: give them with --require, not to certified."
        )
    if len(recipe.swept()) > 1:
        raise InputError("fit takes one recipe: use compare for a sweep.")
    return task, recipe.swept()[0], own


def _deliver(
    assembly: Assembly, study: Study, recipe: Recipe, settings: Settings, folder: Path | None
) -> Classifier | None:
    name, cores = recipe.name, cores_for(settings)
    everyone = replace(study, splits=[Split(0, np.zeros(study.task.sample.size, bool))])
    assembly.notes += [ASSUMED_UNSEEN] * bool(study.fitted)
    if not settings.require:
        _gather(assembly, study, run_study(study, settings, folder), name)
        assembly.notes.append(
            "The model was fitted on all the rows; the figures are of the same recipe on held-out "
            "ones. It has no certificate: state requirements with --require to get one."
        )
        return run_trial(Fitter(everyone, 0), name, cores)[1]
    attempt = None
    with Meter(settings.country, settings.carbon_intensity) as meter:
        if recipe.is_certified:
            is_chosen = settings.test_size is not None or study.task.is_test is not None
            certifying = study.splits[0].is_test if is_chosen else None
            attempt, trials, classifier = _certify(Fitter(everyone, 0), name, certifying, cores)
            study = replace(study, splits=[Split(0, attempt.certifying)])
            assembly.settings = settings
        else:
            fitter = Fitter(study, 0)
            done = [run_trial(fitter, each, cores) for each in study.recipes]
            trials, classifier = [trial for trial, _ in done], done[-1][1]
    results = Results({trial.recipe: [trial] for trial in trials}, {}, {None: meter.reading})
    found = _gather(assembly, study, results, name).estimates
    is_test = study.splits[0].is_test
    assembly.own |= {"folds": None, "certifying_rows": int(is_test.sum())}
    if attempt:
        verdicts = attempt.verdicts
        assembly.add({"tradeoff": tradeoff(attempt)})
        assembly.tables["cost"] = [row for row in assembly.tables["cost"] if row["recipe"] == name]
    else:
        verdicts = judge(settings.rules, found, study.task.options.sensitive, "interval")
        verdicts += useless(found)
    verdicts = advise(assembly, verdicts, float(is_test.mean()), is_steered=attempt is not None)
    assembly.verdicts = {name: verdicts}
    # The report's verdicts give way when it is judged by other rules. These stay.
    assembly.add({"certification": [asdict(verdict) for verdict in verdicts]})
    if overall(verdict.verdict for verdict in verdicts) != "pass":
        return None
    assembly.notes.append(SAME_POPULATION)
    return classifier


def _certify(
    fitter: Fitter, name: str, certifying: Any, cores: int
) -> tuple[Any, list[Trial], Classifier]:
    """The attempt, the plain and the certified model's trials on its rows, and the latter."""
    study, task = fitter.study, fitter.study.task
    recipe = study.recipes[name]
    inputs, _, method = fitter.prepare(recipe)
    X, y, sample = fitter.training(inputs)
    with limited(cores, len(y)):
        with Stopwatch() as fitting:
            attempt = method.attempt(X, y, sample.weight, sample, certifying)
        classifier = fitter.classifier(name, method, inputs)
        held = X[attempt.certifying]
        with Stopwatch() as predicting:
            decision, _ = classifier.outputs(held)
        score = method.plain_scores(held)
    plain_name = Recipe(recipe.model).name or "logistic"
    trials = [
        Trial(plain_name, 0, score >= task.threshold, score, features=inputs.features),
        Trial(
            name, 0, decision, features=inputs.features, fit=fitting.cost, predict=predicting.cost
        ),
    ]
    return attempt, trials, classifier


def _gather(assembly: Assembly, study: Study, results: Results, name: str) -> HeldOut:
    held = gather(assembly, study, results)
    baseline = next((other for other in held if other != name), None)
    if baseline:
        assembly.add({"differences": differences(held[name], held[baseline])})
    for row in assembly.tables["recipes"]:
        row["baseline"] = baseline if row["recipe"] == name else None
    return held[name]


def _finished(
    classifier: Classifier, assembly: Assembly, loaded: Task, base: Classifier | None
) -> Classifier:
    from evenhand.saving import made_up_rows

    certificate = None
    verdicts: list[Verdict] = next(iter((assembly.verdicts or {}).values()), [])
    if verdicts:
        certificate = {
            "rules": list(assembly.settings.require or ()),
            "confidence": 0.95,
            "rows": assembly.own["certifying_rows"],
            "verdicts": plain([asdict(verdict) for verdict in verdicts]),
        }
    task = assembly.task
    X = classifier.inputs.of_task(
        task, np.arange(0, task.sample.size, task.sample.size // 5000 + 1)
    )
    if not is_ours(classifier.estimator):
        classifier = classifier.heeding_own_decisions(X, task)
    training = slice(None) if loaded.is_test is None else ~loaded.is_test
    return replace(
        classifier,
        options=task.options.to_dict(),
        certificate=certificate,
        trained_on=[*(base.trained_on if base else ()), classifier.table_hash(loaded, training)],
        examples=made_up_rows(X),
    )


def _refuse_unsaveable(study: Study, recipe: Recipe) -> None:
    from evenhand.saving import refuse_unsaveable

    fitter = Fitter(study, 0)
    inputs, model, method = fitter.prepare(recipe)
    refuse_unsaveable(method or model)
    if recipe.model and recipe.model.is_users and not study.fitted:
        # What a model holds shows only once it is fitted, so fit one on a few rows.
        X, y, _ = fitter.training(inputs)
        few = np.concatenate([np.flatnonzero(y == label)[:100] for label in (0, 1)])
        try:
            model.fit(X[inputs.features].take(few), y[few])
        except Exception:  # too few for this model; saving checks again
            return
        refuse_unsaveable(model)
