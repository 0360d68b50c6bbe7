"""Fairlearn's, OxonFair's and tab-err's side."""

import numpy as np


def metric_frame(y, decision, group, **options):
    from fairlearn import metrics as fair
    from sklearn.metrics import accuracy_score, precision_score

    rates = {
        "accuracy": accuracy_score,
        "precision": precision_score,
        "recall": fair.true_positive_rate,
        "false_positive_rate": fair.false_positive_rate,
        "selection_rate": fair.selection_rate,
    }
    found = fair.MetricFrame(
        metrics=rates, y_true=y, y_pred=decision, sensitive_features=group, **options
    )
    return {"accuracy": found.overall.accuracy, "parity gap": found.difference().selection_rate}


def metrics(case, draws=None):
    """Five rates, where evenhand gives eleven."""
    decision, options = case.decision, {}
    if draws:
        draws = 2 if case.is_warm_up else draws
        options = {"n_boot": draws, "ci_quantiles": [0.025, 0.975], "random_state": 0}
    return lambda: metric_frame(case.y, decision, case.group, **options)


def oxonfair_metrics(case):
    from oxonfair import group_metrics as gm
    from oxonfair.utils.performance import evaluate_per_group

    rates = {"accuracy": gm.accuracy, "precision": gm.precision, "recall": gm.recall}
    rates |= {"false_positive_rate": gm.false_pos_rate, "selection_rate": gm.pos_pred_rate}

    def work():
        found = evaluate_per_group(case.y, case.score, case.group, metrics=rates, verbose=False)
        gap = found.selection_rate["Maximum difference"]
        return {"accuracy": found.accuracy["Overall"], "parity gap": gap}

    return work


def threshold_optimizer(score, y, group, constraint="equalized_odds", **options):
    """Fit on ready scores, and give the function that decides."""
    from fairlearn.postprocessing import ThresholdOptimizer

    from speed_jobs.ready import ReadyScores

    method = ThresholdOptimizer(
        estimator=ReadyScores().fit(),
        constraints=constraint,
        prefit=True,
        predict_method="predict_proba",
        **options,
    ).fit(score[:, None], y, sensitive_features=group)
    return lambda new, groups: method.predict(
        new[:, None], sensitive_features=groups, random_state=0
    )


def hardt(case):
    return lambda: threshold_optimizer(case.score, case.y, case.group)(case.score, case.group)


def reduction(case):
    from fairlearn.reductions import DemographicParity, ExponentiatedGradient
    from sklearn.linear_model import LogisticRegression

    X = case.encoded().to_numpy()
    # Fairlearn bounds the distance from the overall rate. This bound allows a gap of 0.02.
    bound = 0.02 * max(0.5, np.bincount(case.group).max() / len(X))

    def work():
        parity = DemographicParity(difference_bound=bound)
        method = ExponentiatedGradient(LogisticRegression(), parity)
        return method.fit(X, case.y, sensitive_features=case.group).predict(X, random_state=0)

    return work


def oxonfair(case):
    """A model on 70% of the rows and cutoffs on the rest, with no certificate."""
    from oxonfair import DataDict, FairPredictor
    from oxonfair import group_metrics as gm
    from sklearn.linear_model import LogisticRegression

    X, cut = case.encoded().to_numpy(), int(0.7 * len(case.y))

    def work():
        model = LogisticRegression().fit(X[:cut], case.y[:cut])
        method = FairPredictor(model, DataDict(case.y[cut:], X[cut:], case.group[cut:]))
        method.fit(gm.accuracy, gm.demographic_parity, 0.1)
        return method.predict(DataDict(case.y, X, case.group))

    return work


def with_errors(X, rate, seed, kinds=("MissingValue", "Typo", "AddDelta", "Outlier", "WrongUnit")):
    """tab-err's counterparts of evenhand's kinds of error, placed completely at random."""
    from tab_err import error_mechanism, error_type
    from tab_err.api.high_level import create_errors

    return create_errors(
        X,
        rate,
        error_types_to_include=[getattr(error_type, kind)(seed=seed) for kind in kinds],
        error_mechanisms_to_include=[error_mechanism.ECAR(seed=seed)],
        seed=seed,
    )[0]


def errors(case):
    X = case.X.fillna("?")  # tab-err crashes on missing text
    return lambda: (X, with_errors(X, 0.2, 0))
