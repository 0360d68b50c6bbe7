"""Audit a binary classifier, compare fairness methods, and deliver a model that meets a rule.

Names load on first use, so that importing evenhand costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evenhand.classifier import Classifier
    from evenhand.data.loading import load
    from evenhand.data.task import Task
    from evenhand.errors import InfeasibleError, InputError
    from evenhand.report.report import Report, load_report
    from evenhand.saving import load_model, save_model
    from evenhand.scoring import scorer
    from evenhand.studies.audit import audit, audit_fitted, audit_predictions
    from evenhand.studies.compare import compare
    from evenhand.studies.fit import fit
    from evenhand.studies.scale import scale

__version__ = "0.1.0"
__all__ = [
    "Classifier",
    "InfeasibleError",
    "InputError",
    "Report",
    "Task",
    "audit",
    "audit_fitted",
    "audit_predictions",
    "compare",
    "fit",
    "load",
    "load_model",
    "load_report",
    "save_model",
    "scale",
    "scorer",
]

_HOMES = {
    "classifier": ["Classifier"],
    "data.loading": ["load"],
    "data.task": ["Task"],
    "errors": ["InfeasibleError", "InputError"],
    "report.report": ["Report", "load_report"],
    "saving": ["load_model", "save_model"],
    "scoring": ["scorer"],
    "studies.audit": ["audit", "audit_fitted", "audit_predictions"],
    "studies.compare": ["compare"],
    "studies.fit": ["fit"],
    "studies.scale": ["scale"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"evenhand.{home}"), name)
    if name == "mitigation":
        return import_module("evenhand.mitigation")
    raise AttributeError(f"module 'evenhand' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
