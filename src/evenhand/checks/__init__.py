"""The table of checks. A new check is one module and one row here.

A module has ``run(evidence)``, which returns tables. If it must question the model itself, it also
has ``probe(subject)``, which runs beside each fitted model.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from evenhand.errors import unknown_name


@dataclass(frozen=True)
class Check:
    name: str
    #: Keys of ``stats.metrics.NEEDS``, separated by spaces.
    needs: str
    description: str
    #: False where the estimates and the runner's own records are the whole result.
    has_module: bool = True
    has_probe: bool = False

    def module(self) -> ModuleType:
        return import_module(f"{__name__}.{self.name}")


CHECKS = {
    check.name: check
    for check in (
        Check("performance", "labels", "Both classes, and the ROC and precision-recall curves"),
        Check("fairness", "groups", "Every metric per group, and the gaps", has_module=False),
        Check("hiring", "groups favorable", "Impact ratios as a hiring audit lays them out"),
        Check("calibration", "labels probabilities", "Reliability, and what recalibration gains"),
        Check("threshold", "labels scores", "The threshold for a target precision"),
        Check(
            "importance",
            "model labels",
            "What the model relies on, and proxies for groups",
            has_probe=True,
        ),
        Check(
            "robustness",
            "model labels",
            "Accuracy and fairness under errors in the cells",
            has_probe=True,
        ),
        Check("cost", "model", "Time, energy and CO2e", has_module=False),
    )
}


def checks_named(names: str | Iterable[str] | None, by: str | None) -> list[Check]:
    """The named checks in the table's order, or all of them. ``by`` asks for the hiring tables."""
    wanted = [names] if isinstance(names, str) else list(names or CHECKS)
    wanted += ["hiring"] * bool(by)
    for name in wanted:
        if name not in CHECKS:
            raise unknown_name("check", name, CHECKS)
    return [check for check in CHECKS.values() if check.name in wanted]
