"""evenhand's side of each job, through its public names."""

import numpy as np
import pandas as pd

import evenhand as eh

RULE = "demographic_parity_difference<=0.1"


def _task(case):
    options = {"target": "y", "sensitive": case.sensitive, "id": "id", "drop": "score"}
    return {"task": case.frame, "jobs": 1, **options}


def _table(case):
    return case.frame[[*case.features, "group", "id"]]


def _method(name, *arguments, **parameters):
    method = getattr(eh.mitigation, name)
    return method(*arguments, sensitive="group", id_column="id", **parameters)


def metrics(case):
    given = {"y_true": case.y, "decision": case.decision, "sensitive": case.frame[["group"]]}
    return lambda: eh.audit_predictions(**given, checks="fairness")


def scores(case):
    given = {"y_true": case.y, "score": case.score, "sensitive": case.frame[["group"]]}
    return lambda: eh.audit_predictions(**given)


def audit(case, model="logistic"):
    return lambda: eh.audit(model=model, **_task(case))


def compare(case):
    methods = ["reweighing", "hardt"]
    return lambda: eh.compare(models="logistic", methods=methods, test_size=0.3, **_task(case))


def fit(case):
    return lambda: eh.fit(model="logistic", **_task(case))[0]


def predict(case):
    model, X = eh.load_model(case.path.with_suffix(".skops")), case.X
    return lambda: model.predict(X)


def errors(case):
    from evenhand.data.cell_errors import corrupt

    X = case.X.fillna("?")
    return lambda: (X, corrupt(X, 0.2, np.random.default_rng(0)))


def reweighing(case):
    X = _table(case)
    return lambda: _method("Reweighing").weights(X, case.y)


def feldman(case):
    X = _table(case)
    return lambda: _method("Feldman").fit_transform(X)[case.features]


def calmon(case, attributes):
    levels = case.binned(2 if case.is_warm_up else attributes)
    X = levels.astype(pd.CategoricalDtype(ordered=True)).join(case.frame[["group", "id"]])

    def distortion(old, new, old_label, new_label):
        steps = sum(abs(old[name].to_numpy(int) - new[name].to_numpy(int)) for name in levels)
        cost = steps + (new_label != old_label)
        return np.where((cost > 1) | (new_label < old_label), np.inf, cost)

    def work():
        method = _method("Calmon", attributes="all", gap="difference", distortion=distortion)
        return method.fit_resample(X, case.y)[1], method.total_variation_

    return work


def zafar(case):
    from scipy.special import logit

    X = _table(case)
    return lambda: logit(_method("Zafar").fit(X, case.y).predict_proba(X)[:, 1].clip(max=1 - 1e-15))


def celis(case, rate):
    """On the encoded columns that AIF360 gets."""
    from sklearn.linear_model import LogisticRegression

    X = case.encoded(drop_first=True).join(case.frame[["group", "id"]])
    method = _method("Celis", LogisticRegression(), rate=rate, tau=0.9)
    return lambda: method.fit(X, case.y).predict(X)


def reduction(case):
    from sklearn.linear_model import LogisticRegression

    X = case.encoded().join(case.frame[["group", "id"]])
    return lambda: _method("Reduction", LogisticRegression()).fit(X, case.y).predict(X)


def certified(case):
    from sklearn.linear_model import LogisticRegression

    X = case.encoded().join(case.frame[["group", "id"]])
    method = _method("Certified", LogisticRegression(), require=RULE, use_sensitive=True)
    return lambda: method.fit(X, case.y).predict(X)


def _on_scores(case, name, output="predict", **parameters):
    from sklearn.frozen import FrozenEstimator

    from speed_jobs.ready import ReadyScores

    X = case.frame[["score", "group", "id"]]
    method = _method(name, FrozenEstimator(ReadyScores().fit()), **parameters)
    return lambda: getattr(method.fit(X, case.y), output)(X)


def hardt(case):
    return _on_scores(case, "Hardt")


def reject_option(case):
    return _on_scores(case, "RejectOption", tolerance=0.05)


def pleiss(case):
    work = _on_scores(case, "Pleiss", "predict_proba", cost="false_negative_rate")
    return lambda: work()[:, 1]
