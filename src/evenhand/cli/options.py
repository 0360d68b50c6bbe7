"""Every flag, declared once. A command names the sets of flags that it takes."""
# ruff: noqa: E501

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

Flags = dict[str, inspect.Parameter]


def _flags(panel: str, *rows: tuple[str, Any, str, str]) -> Flags:
    """Each row is the keyword of the Python API, its type, the flags and their value, and help."""
    flags = {}
    for keyword, kind, usage, text in rows:
        names = [word for word in usage.split() if word.startswith("-")]
        metavar = None if kind is bool else usage.split()[-1]
        option = typer.Option(
            *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
        )
        flags[keyword] = inspect.Parameter(
            keyword,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if kind is bool else None,
            annotation=Annotated[kind if kind is bool else kind | None, option],
        )
    return flags


def taking(*sets: Flags) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Declare these flags in place of a command's ``**flags``."""

    def declare(command: Callable[..., None]) -> Callable[..., None]:
        own = list(inspect.signature(command).parameters.values())[:-1]
        parameters = own + [flag for flags in sets for flag in flags.values()]
        vars(command)["__signature__"] = inspect.Signature(parameters)
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return declare


def only(flags: Flags, *keywords: str) -> Flags:
    return {keyword: flags[keyword] for keyword in keywords}


many = list[str]
# fmt: off
DATA = _flags(
    "Data",
    ("target", str, "--target COL", "The true outcome."),
    ("positive", many, "--positive V", "A positive value; inferred for 0/1, true/false, yes/no."),
    ("negative", many, "--negative V", "A negative value, where there are more than two; '' for blank cells."),
    ("favorable", many, "--favorable V", "The outcome that is good for the person; high or low for bare scores."),
    ("sensitive", many, "-s --sensitive COL", "A column of groups. Repeat for several and their intersection."),
    ("regroup", many, "--regroup COL=SPEC", "age=25,60 cuts bands; race=White pools the rest as other."),
    ("exclude", many, "--exclude COL=V", "Leave these rows out."),
    ("unknown", many, "--unknown COL=V", "Treat this value as missing."),
    ("reference", many, "--reference COL=V", "The group that signed differences start from."),
    ("min_group", str, "--min-group N", "Show smaller groups, but leave them out of gaps: 30, or 2%."),
    ("protect", many, "--protect COL", "What methods equalize over. Default: the first sensitive column."),
    ("use_sensitive", bool, "--use-sensitive", "Let the model see the sensitive columns."),
    ("threshold", float, "--threshold T", "Positive when the score is at least T. Default: 0.5."),
    ("id", str, "--id COL", "A person, whose rows stay together."),
    ("weight", str, "--weight COL", "Sampling weights."),
    ("count", str, "--count COL", "How many people each row stands for."),
    ("drop", many, "--drop COL", "Not a feature."),
    ("categorical", many, "--categorical COL", "Codes that are categories."),
    ("sheet", str, "--sheet NAME", "A workbook's sheet."),
    ("decimal", str, "--decimal MARK", "'.' or ',', where numbers such as 1.234 could mean either."),
    ("test", str, "--test FILE", "Your own test set, in place of folds."),
)
MODEL = _flags(
    "Model",
    ("model", str, "--model RECIPE", "Such as forest, logistic+hardt or mymodule:pipeline. Default: boosting."),
    ("fitted", str, "--fitted MODEL", "A trained model: a model file, or module:name."),
)
PREDICTIONS = _flags(
    "Model",
    ("score", str, "--score COL", "Existing scores, in place of a model."),
    ("decision", str, "--decision COL", "Existing decisions, in place of a model."),
)
DELIVERY = _flags(
    "Model",
    ("method", str, "--method METHOD", "Use this method, and only check it against the rules."),
    ("save", str, "--save FILE", "The model file to write."),
)
RECIPES = _flags(
    "Recipes",
    ("models", many, "--model MODEL", "Repeatable. Default: logistic and boosting."),
    ("methods", many, "--method METHOD", "Repeatable; tried on each model. Default: all. none: only the models."),
    ("recipes", many, "--recipe RECIPE", "Repeatable, such as 'tree+hardt(tolerance=sweep(0, 0.05))'."),
    ("preset", str, "--preset paper", "The protocol and the 22 rows of Islam and Moumoulidou."),
)
SIZES = _flags(
    "Sizes",
    ("methods", many, "--method METHOD", "Repeatable. Default: all."),
    ("rows", list[int], "--rows N", "Repeatable. Default: 1,000 to 40,000."),
    ("attributes", list[int], "--attributes N", "Repeatable. Default: 2 to 14."),
)
CHECKS = _flags(
    "Checks",
    ("checks", many, "--check NAME", "Repeatable. Default: all that the input allows."),
    ("target_precision", float, "--target-precision P", "For the threshold check. Default: 0.8."),
    ("by", str, "--by COL", "Repeat the hiring tables per job or site."),
    ("error_kinds", many, "--error-kind KIND", "missing, typo, swap, noise, outlier or unit. Default: all."),
    ("error_rates", list[float], "--error-rate R", "Repeatable. Default: 0 to 0.5."),
    ("error_placements", many, "--error-placement WHERE", "random (default), column or value."),
    ("error_column", str, "--error-column COL", "What errors depend on under placement column."),
    ("error_generator", str, "--error-generator MODULE:NAME", "Your own function (frame, rate, rng)."),
)
RULES = _flags(
    "Rules",
    ("require", many, "--require RULE", "Repeatable, such as 'demographic_parity_difference<=0.05'."),
    ("judge", str, "--judge HOW", "interval (default), or value when your rows are everyone."),
)
RUNNING = _flags(
    "Running",
    ("folds", int, "--folds K", "Cross-validation folds. Default: 5."),
    ("test_size", float, "--test-size SHARE", "Hold out this share, in place of folds."),
    ("repeats", int, "--repeats N", "Repeat with other splits. Default: 1."),
    ("seed", int, "--seed N", "Default: 0."),
    ("jobs", int, "--jobs N", "Default: all cores."),
    ("scheduler", str, "--scheduler ADDRESS", "Run on this Dask cluster."),
    ("country", str, "--country CODE", "Whose grid prices the energy. Default: the world's average."),
    ("carbon_intensity", float, "--carbon-intensity G", "Grams of CO2e per kWh."),
)
OUTPUT = _flags(
    "Output",
    ("out", str, "--out DIR", "A new folder for the report. Default: one under evenhand-runs/."),
    ("json", bool, "--json", "Print the report as JSON, and nothing else."),
    ("markdown", bool, "--markdown", "Print a summary for a pull request or a CI job."),
)
CARD = _flags(
    "Output",
    ("intended_use", str, "--intended-use TEXT", "For the model card."),
    ("limitations", str, "--limitations TEXT", "For the model card."),
)
# fmt: on
