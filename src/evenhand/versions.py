"""The versions of the libraries that can change a result."""

from functools import cache
from importlib.metadata import PackageNotFoundError, version
from platform import python_version

_LIBRARIES = (
    *("evenhand", "numpy", "scipy", "pandas", "scikit-learn", "codecarbon"),
    *("lightgbm", "xgboost", "xgboost-cpu", "autogluon.tabular"),
)


@cache
def versions() -> dict[str, str]:
    found = {"python": python_version()}
    for name in _LIBRARIES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found
