"""All that a model file may hold, beyond the plain values and estimators that skops itself trusts.

Files name evenhand's classes as ``evenhand.saved.NAME``, so the classes are free to move. A name,
once here, must stay.
"""

from importlib import import_module
from typing import Any

from evenhand.mitigation import METHODS

OWN_TYPES = {info.class_name: info.module for info in METHODS.values()} | {
    "Membership": "evenhand.mitigation.membership",
    "Encoder": "evenhand.models.encoding",
    "Model": "evenhand.models.model",
    "KernelSVM": "evenhand.models.svm",
    "Network": "evenhand.models.network",
}

LIBRARY_TYPES = ("numpy.dtype",)


def __getattr__(name: str) -> Any:
    if name not in OWN_TYPES:
        raise AttributeError(name)
    return getattr(import_module(OWN_TYPES[name]), name)
