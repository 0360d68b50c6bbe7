"""AIF360's side. Where it has two interfaces for a method, both are here."""

import numpy as np
import pandas as pd

SIDES = {"unprivileged_groups": [{"group": 0}], "privileged_groups": [{"group": 1}]}


def _dataset(case, features=None, **options):
    from aif360.datasets import BinaryLabelDataset

    table = case.frame[["group", "y"]]
    table = table if features is None else features.join(table)
    return BinaryLabelDataset(
        df=table, label_names=["y"], protected_attribute_names=["group"], **options
    )


def _scored(case):
    """The true and the predicted data set, without features, which AIF360 would only copy."""
    truth = _dataset(case)
    scored = truth.copy(deepcopy=True)
    scored.scores, scored.labels = case.score[:, None].copy(), case.decision[:, None].astype(float)
    return truth, scored


def _indexed(case):
    """Probabilities and labels with the group as their index, for ``aif360.sklearn``."""
    index = pd.Index(case.group, name="group")
    return pd.DataFrame({0: 1 - case.score, 1: case.score}, index), pd.Series(case.y, index)


def metrics(case):
    from aif360.metrics import ClassificationMetric

    truth, scored = _scored(case)

    def work():
        found = ClassificationMetric(truth, scored, **SIDES)
        for privileged in (None, True, False):
            found.performance_measures(privileged), found.selection_rate(privileged)
        gap = abs(found.statistical_parity_difference())
        return {"accuracy": found.accuracy(), "parity gap": gap}

    return work


def reweighing(case):
    from aif360.algorithms.preprocessing import Reweighing

    data = _dataset(case)
    return lambda: Reweighing(**SIDES).fit_transform(data).instance_weights


def reweighing_sklearn(case):
    from aif360.sklearn.preprocessing import Reweighing

    X, y = _indexed(case)
    return lambda: Reweighing("group").fit_transform(X, y)[1]


def feldman(case):
    """AIF360 repairs numbers only, so it gets only those; evenhand repairs the text too."""
    from aif360.algorithms.preprocessing import DisparateImpactRemover

    data = _dataset(case, case.X[case.numbers])

    def work():
        repaired = DisparateImpactRemover().fit_transform(data).features[:, :-1]
        return case.X.assign(**dict(zip(case.numbers, repaired.T, strict=True)))

    return work


def calmon(case, attributes):
    """One attribute may move one level, or the label may rise; all else is forbidden."""
    from aif360.algorithms.preprocessing import OptimPreproc
    from aif360.algorithms.preprocessing.optim_preproc_helpers.opt_tools import OptTools

    levels = case.binned(2 if case.is_warm_up else attributes)
    names = {
        "label_maps": [{0.0: "0", 1.0: "1"}],
        "protected_attribute_maps": [{float(g): str(g) for g in np.unique(case.group)}],
    }
    dummies = pd.get_dummies(levels.astype(str), prefix_sep="=", dtype=float)
    data, columns = _dataset(case, dummies, metadata=names), list(levels)

    def distortion(old, new):
        rise = int(new["y"]) - int(old["y"])
        return 2 if rise < 0 else rise + sum(abs(int(old[c]) - int(new[c])) for c in columns)

    def work():
        options = {"distortion_fun": distortion, "epsilon": 0.05, "clist": [1.5], "dlist": [0]}
        method = OptimPreproc(OptTools, options, seed=0)
        return method.fit_transform(data).labels, method.OpT.optimum

    return work


def celis(case, rate):
    from aif360.algorithms.inprocessing import MetaFairClassifier

    data = _dataset(case, case.encoded(drop_first=True))  # it fits a normal law to the columns
    # With the group among the features that law is singular, and the fit crashes on today's SciPy.
    data.features = data.features[:, :-1]
    kind = {"false_discovery_rate": "fdr", "selection_rate": "sr"}[rate]
    tau = 0.05 if case.is_warm_up else 0.9
    return lambda: MetaFairClassifier(tau, "group", kind, seed=0).fit(data).predict(data).labels


def pleiss(case):
    from aif360.algorithms.postprocessing import CalibratedEqOddsPostprocessing

    truth, scored = _scored(case)
    method = CalibratedEqOddsPostprocessing(**SIDES, cost_constraint="fnr", seed=0)
    return lambda: method.fit_predict(truth, scored).scores


def pleiss_sklearn(case):
    from aif360.sklearn.postprocessing import CalibratedEqualizedOdds

    X, y = _indexed(case)
    method = CalibratedEqualizedOdds("group", cost_constraint="fnr", random_state=0)
    return lambda: method.fit(X, y).predict_proba(X)[:, 1]


def reject_option(case):
    """Only the band is searched, as in evenhand. By default AIF360 tries 100 thresholds too."""
    from aif360.algorithms.postprocessing import RejectOptionClassification

    truth, scored = _scored(case)
    method = RejectOptionClassification(**SIDES, low_class_thresh=0.5, num_class_thresh=1)
    return lambda: method.fit_predict(truth, scored).labels
