"""From text such as ``logistic+hardt(tolerance=0.02)`` to a model and a method."""

import ast
import inspect
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from importlib import import_module, invalidate_caches
from typing import Any, Self

from evenhand.errors import InputError, unknown_name
from evenhand.mitigation import METHODS, method_class
from evenhand.models.learners import MODELS, make_model, parameters_of

_PART = re.compile(r"\s*([\w.]+(?::[\w.]+)?)\s*(\(.*\))?\s*", re.DOTALL)
#: A study sets these parameters of a method from the data's options, so that the two agree.
_FLAGS = {
    "sensitive": "--protect",
    "use_sensitive": "--use-sensitive",
    "pos_label": "--positive",
    "id_column": "--id",
    "favorable": "--favorable",
    "threshold": "--threshold",
    "estimator": "MODEL+METHOD",
}


class Sweep(tuple):
    """The values of ``sweep(0, 0.02, 0.05)``: one recipe each."""


@dataclass(frozen=True, eq=False)
class Part:
    """A model or a method: built in, named as ``module:name``, or handed over as an object."""

    name: str
    parameters: dict[str, Any] = field(default_factory=dict)
    given: Any = None
    #: Where ``module:name`` is looked for first. Workers may have another current folder.
    folder: str = field(default_factory=os.getcwd)

    @classmethod
    def of(cls, source: Any) -> Self:
        if not isinstance(source, str):
            return cls(getattr(source, "__name__", type(source).__name__), given=source)
        if (part := _parse_part(source)) is None:
            raise _unreadable(source)
        return cls(*part)

    def __str__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{self.name}({shown})" if shown else self.name

    @property
    def is_users(self) -> bool:
        return self.given is not None or ":" in self.name

    def source(self) -> Any:
        """The user's object: an estimator, or a class or function that makes one."""
        return import_object(self.name, self.folder) if self.given is None else self.given

    def is_method(self) -> bool:
        return hasattr(self.source(), "stage") if self.is_users else self.name in METHODS

    def brings_model(self) -> bool:
        """Whether this method is a whole recipe."""
        if not self.is_users:
            return self.name in METHODS and METHODS[self.name].own_model
        source = self.source()
        if hasattr(source, "fit") and not inspect.isclass(source):
            return parameters_of(source).get("estimator", "its own") is not None
        return "estimator" not in inspect.signature(source).parameters

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Part) and str(self) == str(other) and self.given is other.given

    def swept(self) -> Iterator[Self]:
        names = [name for name, value in self.parameters.items() if isinstance(value, Sweep)]
        if len(names) > 1:
            raise InputError(f"{self.name} sweeps several parameters: sweep one at a time.")
        for value in self.parameters[names[0]] if names else [None]:
            yield replace(self, parameters=self.parameters | dict.fromkeys(names, value))


@dataclass(frozen=True)
class Recipe:
    """A model, a model with a method, or a method that brings its own model."""

    model: Part | None
    method: Part | None = None
    #: Keeps the protected columns from the model, even where the task's features hold them.
    is_blind: bool = False

    @property
    def name(self) -> str:
        return "+".join(str(part) for part in self.parts)

    @property
    def parts(self) -> list[Part]:
        return [part for part in (self.model, self.method) if part]

    @property
    def has_users_code(self) -> bool:
        return any(part.is_users for part in self.parts)

    @property
    def is_plain(self) -> bool:
        """Whether it holds nothing of the user's choosing that could be at fault."""
        has_extra = self.model and self.model.name in MODELS and MODELS[self.model.name].extra
        return not (has_extra or any(part.is_users or part.parameters for part in self.parts))

    @property
    def is_certified(self) -> bool:
        return self.method is not None and self.method.name in ("certified", "Certified")

    def trait(self, name: str) -> Any:
        """What the method declares, such as its ``stage``; None if it doesn't, or there is none."""
        if self.method is None:
            return None
        info = self.method.source() if self.method.is_users else METHODS[self.method.name]
        return self.method.parameters.get(name, getattr(info, name, None))

    def swept(self) -> list["Recipe"]:
        models, methods = (list(p.swept()) if p else [None] for p in (self.model, self.method))
        return [Recipe(model, method) for model in models for method in methods]

    def make_model(self, seed: int) -> Any:
        """The unfitted model; None where the method brings its own."""
        from evenhand.models.wrapping import seeded

        if self.model is None:
            return None
        if not self.model.is_users:
            return make_model(self.model.name, seed=seed, **self.model.parameters)
        model = _instance(self.model, self.model.parameters)
        if not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise InputError(f"{self.model.name} is no classifier: it needs fit and predict.")
        return seeded(model, seed)

    def make_method(self, model: Any, **study: Any) -> Any:
        """The unfitted method around ``model``, given as much of ``study`` as it takes."""
        assert self.method is not None
        part = self.method
        source = part.source() if part.is_users else method_class(part.name)
        is_made = not inspect.isclass(source) and hasattr(source, "fit")
        takes = parameters_of(source) if is_made else inspect.signature(source).parameters
        for name in part.parameters:
            if name not in takes and "kwargs" not in takes:
                raise unknown_name("parameter", name, takes, f"in {part.name}")
            if name in _FLAGS:
                raise InputError(f"A recipe can't set {name} in {part.name}: use {_FLAGS[name]}.")
        if study["threshold"] != 0.5 and "threshold" not in takes:
            raise InputError(f"{part.name} takes no threshold: leave --threshold out.")
        if is_made:
            if takes.get("threshold", 0.5) not in (0.5, study["threshold"]):
                raise InputError(f"{part.name} has a threshold of its own: give it as --threshold.")
            # What else the caller has set on their own object stands.
            unset = {name for name in study if name in takes and not takes[name]}
            study = {name: value for name, value in study.items() if name in {*_FLAGS, *unset}}
        arguments = {name: value for name, value in study.items() if name in takes}
        if model is not None:
            arguments["estimator"] = model
        return _instance(replace(part, given=source), arguments | part.parameters)


def parse_recipe(source: Any) -> Recipe:
    """A recipe from its text, or from the user's estimator or method."""
    if isinstance(source, Recipe):
        return source
    parts = (
        [Part(*found) for found in _split(source)] if isinstance(source, str) else [Part.of(source)]
    )
    if len(parts) == 2:
        return combine(*parts)
    return combine(None, parts[0]) if parts[0].is_method() else combine(parts[0], None)


def combine(model: Part | None, method: Part | None) -> Recipe:
    if model and not model.is_users and model.name not in MODELS:
        if model.name in METHODS:
            raise InputError(f"{model.name} is a method: write MODEL+{model.name}.")
        raise unknown_name("model", model.name, MODELS if method else [*MODELS, *METHODS])
    if method and not method.is_users:
        if method.name not in METHODS:
            raise unknown_name("method", method.name, METHODS)
        if model and method.name == "zafar":
            raise InputError("zafar is a logistic regression of its own: write it alone.")
        if not model and not METHODS[method.name].own_model:
            raise InputError(f"{method.name} needs a model: write boosting+{method}.")
    if method and not model and (inner := getattr(method.given, "estimator", None)) is not None:
        model = Part.of(inner)
    return Recipe(model, method)


def import_object(path: str, folder: str) -> Any:
    """The object that ``module:name`` names."""
    module_name, _, name = path.partition(":")
    if not (module_name and name):
        raise InputError(f"{path!r} names no object: write module:name.")
    if folder not in sys.path:
        sys.path.insert(0, folder)
    invalidate_caches()
    try:
        found: Any = import_module(module_name.removesuffix(".py"))
    except Exception as error:
        raise InputError(
            f"Importing {module_name!r} raised {type(error).__name__}: {error}. "
            "It must be installed or in the current folder, and run without error."
        ) from error
    for attribute in name.split("."):
        if not hasattr(found, attribute):
            public = [known for known in dir(found) if not known.startswith("_")]
            raise unknown_name("object", attribute, public, f"in {module_name}")
        found = getattr(found, attribute)
    return found


def _instance(part: Part, arguments: dict[str, Any]) -> Any:
    from sklearn.base import clone

    source = part.source()
    try:
        if inspect.isclass(source) or not hasattr(source, "fit"):
            return source(**arguments)
        made = clone(source, safe=False)
        return made.set_params(**arguments) if arguments else made
    except (TypeError, ValueError) as error:
        raise InputError(f"{part.name} can't be made into an estimator: {error}") from error


def _split(text: str) -> list[tuple[str, dict[str, Any]]]:
    """One part or two. A plus sign inside the parameters doesn't split."""
    cuts = [(text[:i], text[i + 1 :]) for i, letter in enumerate(text) if letter == "+"]
    for pieces in (*cuts, (text,)):
        parts = [part for part in map(_parse_part, pieces) if part]
        if len(parts) == len(pieces):
            return parts
    raise _unreadable(text)


def _parse_part(text: str) -> tuple[str, dict[str, Any]] | None:
    if not (match := _PART.fullmatch(text)):
        return None
    try:
        call = ast.parse(f"f{match[2] or '()'}", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name) or call.args:
            return None
        if any(keyword.arg is None for keyword in call.keywords):
            return None
        return match[1], {str(keyword.arg): _literal(keyword.value) for keyword in call.keywords}
    except (SyntaxError, ValueError, TypeError):
        return None


def _literal(node: ast.expr) -> Any:
    match node:
        case ast.Name(id=word):  # a shell has eaten the quotes
            return {"true": True, "false": False, "none": None}.get(word, word)
        case ast.Call(func=ast.Name(id="sweep"), args=[_, *_] as values, keywords=[]):
            return Sweep(map(_literal, values))
    return ast.literal_eval(node)


def _unreadable(text: str) -> InputError:
    return InputError(
        f"The recipe {text!r} can't be read: write MODEL or MODEL+METHOD, with plain values as "
        "named parameters, such as 'tree(max_depth=5)+hardt(tolerance=0.02)'."
    )
