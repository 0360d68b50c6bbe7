"""Command lines that repeat a run or follow it up, built from the report's settings."""

import re
import shlex
from typing import Any

from evenhand.checks import CHECKS
from evenhand.checks.evidence import CheckOptions
from evenhand.data.bundled import BUNDLED
from evenhand.data.options import IN_MEMORY, Options, several
from evenhand.mitigation import METHODS
from evenhand.models.learners import MODELS
from evenhand.report.facts import Facts
from evenhand.report.wording import joined

_FLAGS = {"sensitive": "-s"} | {f"{n}s": f"--{n}" for n in ("check", "model", "method", "recipe")}
_FLAGS |= {f"error_{name}s": f"--error-{name}" for name in ("kind", "rate", "placement")}
_SPLITS = ("folds", "test_size", "repeats", "seed")
_CHECKS = ("checks", "target_precision", "by", "error_kinds", "error_rates", "error_placements")
_CHECKS_AND_CARD = (*_CHECKS, "error_column", "error_generator", "intended_use", "limitations")
_REPEATED = {
    "audit": (*_SPLITS, "require", "judge", "country", "carbon_intensity", *_CHECKS_AND_CARD),
    "compare": (*_SPLITS, "require", "judge", "country", "carbon_intensity", "preset"),
    "fit": (*_SPLITS, "require", "country", "carbon_intensity", "intended_use", "limitations"),
    "scale": ("methods", "rows", "attributes", "require", "seed"),
}


def command(facts: Facts, verb: str, **flags: Any) -> str:
    """A command on the run's data, read the same way. ``flags`` add to or replace its options."""
    source, options = facts.settings["data"], dict(facts.settings["options"])
    if options.get("test") == IN_MEMORY:
        options["test"] = "test.csv"
    if source in BUNDLED:
        defaults = Options.from_dict(BUNDLED[source].defaults).to_dict()
        if options.get("target") == defaults["target"]:
            options = {k: v for k, v in options.items() if v != defaults.get(k)}
    data = "data.csv" if source == IN_MEMORY else re.sub("^-", "./-", source)
    return line(verb, data, **(options | flags))


def line(*words: str, **flags: Any) -> str:
    parts = ["evenhand", *words]
    for name, given in flags.items():
        flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
        if isinstance(given, dict):
            given = [f"{column}={v}" for column, values in given.items() for v in several(values)]
        for value in several(given):
            parts += [flag] if value is True else [flag, str(value)]
    return shlex.join(parts)


def again(facts: Facts, verb: str | None = None, **flags: Any) -> str:
    """A command on the run's data and its model."""
    return command(facts, verb or facts.kind, **(_subject(facts, verb or facts.kind) | flags))


def repeat(facts: Facts, **flags: Any) -> str:
    """The command that gives this report again, but for ``flags``."""
    usual = vars(CheckOptions()) | {"folds": 5, "repeats": 1, "seed": 0, "judge": "interval"}
    usual["checks"] = tuple(CHECKS)
    given = {name: facts.settings.get(name) for name in _REPEATED[facts.kind]}
    own = {k: v for k, v in given.items() if several(v) != several(usual.get(k))}
    if facts.kind == "compare":
        asked = facts.settings["asked"]
        own |= {what: [nameable(name) for name in names or ()] for what, names in asked.items()}
        own |= {"methods": "none"} if asked.get("methods") == [] else {}
    return again(facts, **(own | flags))


def stand_ins(facts: Facts) -> str:
    """What to put in place of the things that came from Python, which no command can name."""
    told = ["save the table as data.csv"] * (facts.settings["data"] == IN_MEMORY)
    told += ["save the test rows as test.csv"] * (
        facts.settings["options"].get("test") == IN_MEMORY
    )
    told += ["put your own objects in mymodule.py"] * ("mymodule:" in repeat(facts))
    return f"This run came from Python: to use its commands, {joined(told)}." if told else ""


def nameable(recipe: str) -> str:
    """A recipe as a command takes it: an object from Python needs a module."""

    def name(match: re.Match[str]) -> str:
        is_known = match[0] in MODELS or match[0] in METHODS or ":" in match[0]
        return match[0] if is_known else f"mymodule:{match[0]}"

    return re.sub(r"(?:^|(?<=\+))[A-Za-z_][\w.:]*", name, re.sub(r" #\d+$", "", recipe))


def _subject(facts: Facts, verb: str) -> dict[str, Any]:
    described = facts.first("recipes", recipe=facts.recipe)
    if facts.kind not in ("audit", "fit") or not described:
        return {}
    if facts.settings["source"] == "fitted":
        method = described["method"] if described["method"] != "certified" else None
        fitted = facts.settings.get("fitted") or "mymodule:model"
        return {"fitted": fitted, "method": method if verb == "fit" else None}
    is_plain = verb == "compare" or (verb == "fit" and described["method"] == "certified")
    model = (is_plain and described["model"]) or facts.recipe
    return {} if model == "boosting" and verb != "compare" else {"model": nameable(model)}
