"""Fairness methods as scikit-learn classifiers. Listing them imports none of them."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from evenhand.errors import unknown_name

Stage = Literal["before", "during", "after"]


@dataclass(frozen=True)
class MethodInfo:
    """What can be said of a method without loading it."""

    class_name: str
    module: str
    stage: Stage
    description: str
    #: Whether a decision needs the person's group.
    needs_sensitive: bool = False
    gives_scores: bool = False
    #: Whether it is a whole recipe, with no model named before it.
    own_model: bool = False


METHODS: dict[str, MethodInfo] = {
    "reweighing": MethodInfo(
        "Reweighing",
        "evenhand.mitigation.reweighing",
        "before",
        "Weights the rows so that label and group are independent.",
        gives_scores=True,
    ),
    "feldman": MethodInfo(
        "Feldman",
        "evenhand.mitigation.feldman",
        "before",
        "Repairs every feature so that it no longer tells the groups apart.",
        needs_sensitive=True,
        gives_scores=True,
    ),
    "calmon": MethodInfo(
        "Calmon",
        "evenhand.mitigation.calmon",
        "before",
        "Changes as few labels and features as it takes to even out the base rates.",
        needs_sensitive=True,
        gives_scores=True,
    ),
    "zafar": MethodInfo(
        "Zafar",
        "evenhand.mitigation.zafar",
        "during",
        "Logistic regression whose log-odds don't covary with the group.",
        gives_scores=True,
        own_model=True,
    ),
    "celis": MethodInfo(
        "Celis",
        "evenhand.mitigation.celis",
        "during",
        "The most accurate rule that keeps a rate's ratio between groups above a floor.",
        own_model=True,
    ),
    "reduction": MethodInfo(
        "Reduction",
        "evenhand.mitigation.reduction",
        "during",
        "Retrains the model under changing costs and mixes the results.",
    ),
    "hardt": MethodInfo(
        "Hardt",
        "evenhand.mitigation.hardt",
        "after",
        "Gives each group its own cutoffs, with a lottery between them.",
        needs_sensitive=True,
    ),
    "pleiss": MethodInfo(
        "Pleiss",
        "evenhand.mitigation.pleiss",
        "after",
        "Replaces some scores in the better-served groups by the group's base rate.",
        needs_sensitive=True,
        gives_scores=True,
    ),
    "reject_option": MethodInfo(
        "RejectOption",
        "evenhand.mitigation.reject_option",
        "after",
        "Settles the cases near the threshold in favor of the groups that are behind.",
        needs_sensitive=True,
    ),
    "certified": MethodInfo(
        "Certified",
        "evenhand.mitigation.certified",
        "after",
        "The most accurate rule that passes your requirements on rows set aside.",
    ),
}

__all__ = [info.class_name for info in METHODS.values()]


def method_class(name: str) -> Any:
    """The class of the method with this name in a recipe."""
    if name not in METHODS:
        raise unknown_name("method", name, METHODS)
    return getattr(import_module(METHODS[name].module), METHODS[name].class_name)


def __getattr__(class_name: str) -> Any:
    for name, info in METHODS.items():
        if info.class_name == class_name:
            return method_class(name)
    raise AttributeError(f"module {__name__!r} has no attribute {class_name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]
