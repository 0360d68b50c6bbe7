"""Bare scikit-learn and SciPy. These run in evenhand's environment, on the same versions."""

import numpy as np
import pandas as pd


def logistic(case):
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), case.texts), (StandardScaler(), case.numbers)
    )
    return make_pipeline(encoder, LogisticRegression(max_iter=1_000))


def figures(case, score):
    selected = pd.Series(score >= 0.5)
    rates = selected.groupby(case.group).mean()
    return {"accuracy": np.mean(selected == case.y), "parity gap": rates.max() - rates.min()}


def _probed_rows(X):
    """How many rows an audit predicts for robustness and importance, over all five folds."""
    rows = min(len(X), 5_000, 50_000_000 // X.shape[1] ** 2)
    # A shuffled row is predicted only if its value changed.
    shares = (X[name].head(rows).value_counts(normalize=True, dropna=False) for name in X)
    return int(rows * (5 * 10 + 6 * 3 + 5 * sum(1 - (share**2).sum() for share in shares)))


def audit(case, boosting=None):
    """The audit's five fits, and as many predicted rows as its checks ask for. No check is made."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import StratifiedKFold

    def work():
        X, model = case.X, logistic(case)
        if boosting:
            X = X.astype(dict.fromkeys(case.texts, "category"))
            model = HistGradientBoostingClassifier(**boosting, random_state=0)
        score, more = np.empty(len(X)), _probed_rows(X) // 5
        for train, test in StratifiedKFold(shuffle=True, random_state=0).split(X, case.y):
            model.fit(X.iloc[train], case.y[train])
            score[test] = model.predict_proba(X.iloc[test])[:, 1]
            for rows in np.array_split(np.resize(test, more), 10):
                model.predict_proba(X.iloc[rows])
        return figures(case, score)

    return work


def fit(case):
    return lambda: logistic(case).fit(case.X, case.y)


def predict(case):
    import joblib

    model, X = joblib.load(case.path.with_suffix(".joblib")), case.X
    return lambda: model.predict(X)


def fit_and_save(case):
    import joblib

    def work():
        joblib.dump(fit(case)(), "model.joblib")
        return {}

    return work


def predict_to_file(case):
    def work():
        decided = case.frame.assign(decision=predict(case)())
        decided.to_csv("decisions.csv", index=False)
        return {}

    return work


def regression(case):
    """Logistic regression without Zafar's constraint, from the same table."""
    return lambda: fit(case)().decision_function(case.X)


def slsqp(case, gradient=True):
    """Zafar's problem, as evenhand encodes and penalizes it. Its authors give no gradient."""
    from scipy.optimize import minimize
    from scipy.special import expit

    from evenhand.mitigation.zafar import group_covariances
    from evenhand.models.encoding import Encoder

    def work():
        encoder = Encoder("onehot", allow_sparse=True)
        X = encoder.fit_transform(case.X)
        # The covariances add up to 0, and SLSQP fails on a redundant constraint.
        M = group_covariances(X, case.group, np.ones(len(case.y)))[1:]
        M = np.column_stack([M, np.zeros(len(M))])

        def loss(theta):
            z, coef = X @ theta[:-1] + theta[-1], theta[:-1]
            value = (np.sum(np.logaddexp(0, z) - case.y * z) + coef @ coef / 2) / len(z)
            if not gradient:
                return value
            residual = expit(z) - case.y
            return value, np.append(X.T @ residual + coef, residual.sum()) / len(z)

        theta = minimize(
            loss,
            np.zeros(M.shape[1]),
            method="SLSQP",
            jac=gradient or None,
            constraints={"type": "eq", "fun": lambda theta: M @ theta, "jac": lambda _: M},
            options={"maxiter": 10_000},
        ).x
        return encoder.transform(case.X) @ theta[:-1] + theta[-1]

    return work
