"""What is measured: each row is one job of evenhand's, beside its peers, on some cases."""

from dataclasses import dataclass, field

from evenhand.models.learners import MODELS

SMALL, MEDIUM, LARGE = "1,000 rows", "50,000 rows", "1,000,000 rows"
GROUPS, WIDE = "100 groups", "200 columns"
EVERY_SHAPE = (SMALL, MEDIUM, LARGE, GROUPS, WIDE)
#: For work that reads no features.
NARROW = EVERY_SHAPE[:-1]
#: The default model's parameters on four fifths of Adult, so that both sides make the same fits.
BOOSTING = {"boosting": MODELS["boosting"].defaults(39_074, 9_350)}


@dataclass(frozen=True)
class Side:
    name: str
    #: ``module.function`` in this folder, or a command that starts with ``evenhand``.
    job: str
    #: The least that the peer's time over evenhand's should be.
    target: float | None = None
    options: dict = field(default_factory=dict)
    two_groups_only: bool = False
    #: The peer does one part in this many of the work, and its time is multiplied by it.
    times: int = 1


@dataclass(frozen=True)
class Row:
    name: str
    ours: str
    #: A function in ``quality``.
    judge: str = "figures"
    peers: tuple[Side, ...] = ()
    cases: tuple[str, ...] = ("adult",)
    #: For both sides, unless a peer has its own.
    options: dict = field(default_factory=dict)

    @property
    def is_command(self):
        return self.ours.startswith("evenhand ")


def aif(job, target=2, name="AIF360", two_groups_only=True):
    return Side(name, f"aif.{job}", target, two_groups_only=two_groups_only)


def bare(job):
    """A floor rather than a rival, so it has no target."""
    return Side("bare scikit-learn", f"plain.{job}")


SKLEARN_API = "AIF360, scikit-learn interface"
GLUED = "scikit-learn and Fairlearn, no intervals"
FDR, SELECTION = {"rate": "false_discovery_rate"}, {"rate": "selection_rate"}
DATA = "{data} --target y -s group --id id"
TRAINING = f"{DATA} --drop score --model logistic"

# fmt: off
TARGETS = [
    Row("group metrics", "ours.metrics", "figures", (
        Side("Fairlearn, 1,000 draws (100 timed)", "peers.metrics", 1000, {"draws": 100}, times=10),
        Side("Fairlearn, no intervals", "peers.metrics", 10),
        aif("metrics", name="AIF360, no intervals"),
        Side("OxonFair, no intervals", "peers.oxonfair_metrics", 2))),
    Row("whole audit", "ours.audit", "figures", (
        Side("scikit-learn, Fairlearn, tab-err, CodeCarbon", "scripts.audit", 2, BOOSTING),),
        options={"model": "boosting"}),
    Row("feldman", "ours.feldman", "repair", (aif("feldman", 10, "AIF360, numbers only"),)),
    Row("pleiss", "ours.pleiss", "misses", (
        aif("pleiss", 10), aif("pleiss_sklearn", 10, SKLEARN_API))),
    Row("reject_option", "ours.reject_option", "parity", (
        aif("reject_option", 10, "AIF360, one threshold"),)),
    Row("reweighing", "ours.reweighing", "weights", (
        aif("reweighing", 5), aif("reweighing_sklearn", 5, SKLEARN_API))),
    Row("calmon, 4 attributes", "ours.calmon", "mapping", (aif("calmon", 25),),
        options={"attributes": 4}),
    Row("zafar", "ours.zafar", "log_odds", (
        Side("SLSQP, no gradient, as its authors", "plain.slsqp", 20, {"gradient": False}),
        Side("SLSQP, exact gradient", "plain.slsqp", 2),
        Side("plain logistic regression", "plain.regression", 1 / 3))),
    Row("celis, false discoveries", "ours.celis", "ratios", (aif("celis", 10),), ("compas",), FDR),
    Row("celis, selection", "ours.celis", "ratios", (aif("celis", 10),), ("compas",), SELECTION),
    Row("hardt", "ours.hardt", "odds", (Side("Fairlearn", "peers.hardt", 10),)),
    Row("cell errors", "ours.errors", "cells", (Side("tab-err", "peers.errors", 10),)),
]

COMMANDS = [
    Row("evenhand audit adult", "evenhand audit adult", peers=(
        Side("the same fits and predictions in scikit-learn", "plain.audit", 1 / 1.5, BOOSTING),)),
    Row("evenhand --help", "evenhand --help"),
]

SIZES = [
    Row("audit of scores", "ours.scores", "figures", (Side(GLUED, "scripts.scores", 2),), NARROW),
    Row("audit of a model", "ours.audit", "figures", (bare("audit"),), EVERY_SHAPE),
    Row("compare", "ours.compare", "figures", (Side(GLUED, "scripts.compare", 2),), EVERY_SHAPE),
    Row("fit", "ours.fit", "model", (bare("fit"),), EVERY_SHAPE),
    Row("predict", "ours.predict", "parity", (bare("predict"),), EVERY_SHAPE),
    Row("reweighing", "ours.reweighing", "weights", (
        aif("reweighing_sklearn", 2, SKLEARN_API, two_groups_only=False),), NARROW),
    Row("feldman", "ours.feldman", "repair", (
        aif("feldman", 2, "AIF360, numbers only", two_groups_only=False),), EVERY_SHAPE),
    Row("calmon, 2 attributes", "ours.calmon", "mapping", (
        aif("calmon", two_groups_only=False),), NARROW, {"attributes": 2}),
    Row("zafar", "ours.zafar", "log_odds", (
        Side("SLSQP, exact gradient", "plain.slsqp", 2),), EVERY_SHAPE),
    Row("celis", "ours.celis", "ratios", (aif("celis"),), EVERY_SHAPE, SELECTION),
    Row("reduction", "ours.reduction", "parity", (
        Side("Fairlearn", "peers.reduction", 2),), EVERY_SHAPE),
    Row("hardt", "ours.hardt", "odds", (Side("Fairlearn", "peers.hardt", 2),), NARROW),
    Row("pleiss", "ours.pleiss", "misses", (aif("pleiss_sklearn", 2, SKLEARN_API),), NARROW),
    Row("reject_option", "ours.reject_option", "parity", (
        aif("reject_option", 2, "AIF360, one threshold"),), NARROW),
    Row("certified", "ours.certified", "parity", (
        Side("OxonFair, no certificate", "peers.oxonfair", 2),), EVERY_SHAPE),
    Row("evenhand audit --score", f"evenhand audit {DATA} --score score", "figures", (
        Side(GLUED, "scripts.scores", 2),), EVERY_SHAPE),
    Row("evenhand audit", f"evenhand audit {TRAINING}", "figures", (bare("audit"),), EVERY_SHAPE),
    Row("evenhand compare",
        f"evenhand compare {TRAINING} --method reweighing --method hardt --test-size 0.3",
        "figures", (Side(GLUED, "scripts.compare", 2),), EVERY_SHAPE),
    Row("evenhand compare, every method", f"evenhand compare {TRAINING} --test-size 0.3",
        cases=(MEDIUM,)),
    Row("evenhand fit", f"evenhand fit {TRAINING} --save model.skops", "figures", (
        bare("fit_and_save"),), EVERY_SHAPE),
    Row("evenhand predict", "evenhand predict {model} {data} --out decisions.csv", "figures", (
        bare("predict_to_file"),), EVERY_SHAPE),
]
# fmt: on

#: Each part's title, rows, cap in seconds, and runs of a command.
PARTS = {
    "a": ("The targets, in Python on one thread", TARGETS, 180, 1),
    "b": ("The default audit, from the command line", COMMANDS, 120, 2),
    "c": ("Every feature at every size, with logistic regression", SIZES, 60, 1),
}
