"""evenhand's studies as a user would glue them together from the peers, without intervals."""

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict, train_test_split

from speed_jobs.peers import metric_frame, threshold_optimizer, with_errors
from speed_jobs.plain import logistic


def _score_figures(y, score):
    calibration_curve(y, score, n_bins=10)
    metrics.average_precision_score(y, score), metrics.brier_score_loss(y, score)
    return {"AUC": metrics.roc_auc_score(y, score)}


def _check_scores(case, score):
    """Performance, fairness, calibration, recalibration and the threshold."""
    y, decision = case.y, (score >= 0.5).astype(int)
    found = [metric_frame(y, decision, case.frame[name]) for name in case.sensitive]
    for name in case.sensitive:
        for rows in case.frame.groupby(name).indices.values():
            _score_figures(y[rows], score[rows])
    metrics.precision_recall_fscore_support(y, decision), metrics.roc_curve(y, score)
    cross_val_predict(IsotonicRegression(out_of_bounds="clip"), score, y)
    cross_val_predict(LogisticRegression(), score[:, None], y, method="predict_proba")
    precision, _, thresholds = metrics.precision_recall_curve(y[::2], score[::2])
    metrics.recall_score(y[1::2], score[1::2] >= thresholds[np.argmax(precision[:-1] >= 0.8)])
    return found[0] | _score_figures(y, score)


def scores(case):
    return lambda: _check_scores(case, case.score)


def compare(case):
    """A plain, a reweighed and a post-processed model; the cutoffs from out-of-fold scores."""

    def work():
        train, test = train_test_split(case.frame, test_size=0.3, stratify=case.y, random_state=0)
        X, y, new = train[case.features], train.y, test[case.features]
        sizes = [train.groupby(by).y.transform("size") for by in ("group", "y", ["group", "y"])]
        weight = sizes[0] * sizes[1] / sizes[2] / len(train)
        reweighed = logistic(case).fit(X, y, logisticregression__sample_weight=weight)
        score = logistic(case).fit(X, y).predict_proba(new)[:, 1]
        held_out = cross_val_predict(logistic(case), X, y, method="predict_proba")[:, 1]
        decide = threshold_optimizer(held_out, y, train.group)
        decisions = (score >= 0.5).astype(int), reweighed.predict(new), decide(score, test.group)
        return [metric_frame(test.y, each, test.group) for each in decisions][-1]

    return work


def audit(case, boosting):
    """Every check of the default audit, on as many rows and with as many repeats."""
    from codecarbon import OfflineEmissionsTracker
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.inspection import permutation_importance
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OrdinalEncoder

    X, y = case.X.fillna("?"), case.y  # tab-err crashes on missing text

    def encoder():
        codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
        return make_column_transformer((codes, case.texts), remainder="passthrough")

    def work():
        tracker = OfflineEmissionsTracker(
            country_iso_code="USA",
            output_methods=[],
            emissions_endpoint="",
            electricitymaps_api_token="",
            use_national_grid_eso_api=False,
            allow_multiple_runs=True,
            log_level="error",
        )
        tracker.start()
        score, probes = np.empty(len(y)), []
        for train, test in StratifiedKFold(shuffle=True, random_state=0).split(X, y):
            learner = HistGradientBoostingClassifier(
                **boosting, categorical_features=range(len(case.texts)), random_state=0
            )
            model = make_pipeline(encoder(), learner).fit(X.iloc[train], y[train])
            score[test] = model.predict_proba(X.iloc[test])[:, 1]
            probes.append((model, np.random.default_rng(0).permutation(test)[:1_000]))
        tracker.stop()
        for model, rows in probes[: 1 if case.is_warm_up else None]:
            permutation_importance(model, X.iloc[rows], y[rows], n_repeats=5, random_state=0)
        some = encoder().fit_transform(X.head(8_000))
        for name in case.sensitive:
            fitting, judging, groups, _ = train_test_split(
                some, case.frame[name].head(8_000), test_size=0.4, random_state=0
            )
            forest = RandomForestClassifier(30, min_samples_leaf=5, random_state=0)
            forest.fit(fitting, groups).predict_proba(judging)
        _robustness(case, X, probes)
        return _check_scores(case, score)

    return work


def _robustness(case, X, probes):
    from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference

    alone = ("MissingValue", "Typo", "AddDelta", "Outlier", "WrongUnit")
    scenarios = [(alone, rate / 10, 10) for rate in range(1, 6)] + [([k], 0.2, 3) for k in alone]
    rows = np.concatenate([own for _, own in probes])
    parts = np.split(np.arange(len(rows)), np.cumsum([len(own) for _, own in probes[:-1]]))
    clean, y = X.iloc[rows].reset_index(drop=True), case.y[rows]
    clean = clean.astype(dict.fromkeys(case.numbers, float))
    for kinds, rate, repeats in scenarios[: 1 if case.is_warm_up else None]:
        copies = [with_errors(clean, rate, seed, kinds) for seed in range(repeats)]
        # One call a fold, as in evenhand.
        by_fold = [
            model.predict_proba(pd.concat([copy.iloc[part] for copy in copies]))[:, 1]
            for (model, _), part in zip(probes, parts, strict=True)
        ]
        for score in np.hstack([each.reshape(repeats, -1) for each in by_fold]):
            decision = (score >= 0.5).astype(int)
            metrics.precision_recall_fscore_support(y, decision, average="binary")
            calibration_curve(y, score, n_bins=10)
            for name in case.sensitive:
                groups = case.frame[name].to_numpy()[rows]
                demographic_parity_difference(y, decision, sensitive_features=groups)
                equalized_odds_difference(y, decision, sensitive_features=groups)
