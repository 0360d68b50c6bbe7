"""How good a job's result is. The same function judges both sides, outside the clock."""

import numpy as np
import pandas as pd


def _means(case, values, among=True):
    weight = np.broadcast_to(among, len(case.y)).astype(float)
    return np.bincount(case.group, weight * values) / np.bincount(case.group, weight)


def figures(case, found):
    """The job's own figures, from a dict or from evenhand's report."""
    return found if isinstance(found, dict) else reported(found.estimates)


def reported(estimates):
    """The figures of the last recipe in a report."""
    rows = estimates[estimates.recipe == estimates.recipe.iloc[-1]]
    rows = rows[rows.group.isna() & (rows.attribute.isna() | rows.attribute.isin(["group", "sex"]))]
    value = dict(zip(rows.metric, rows.value, strict=True))
    names = {
        "accuracy": "accuracy",
        "roc_auc": "AUC",
        "demographic_parity_difference": "parity gap",
    }
    return {short: value[name] for name, short in names.items() if name in value}


def parity(case, decision):
    decision = np.ravel(decision)
    return {"accuracy": np.mean(decision == case.y), "parity gap": np.ptp(_means(case, decision))}


def odds(case, decision):
    gaps = [np.ptp(_means(case, decision, case.y == label)) for label in (0, 1)]
    return {"accuracy": np.mean(decision == case.y), "odds gap": max(gaps)}


def ratios(case, decision):
    decision = np.ravel(decision)
    rates = {"FDR": _means(case, 1 - case.y, decision), "selection": _means(case, decision)}
    found = {f"{name} ratio": rate.min() / rate.max() for name, rate in rates.items()}
    return {"accuracy": np.mean(decision == case.y)} | found


def misses(case, score):
    """What Pleiss equalizes here: the generalized false negative rate."""
    score = np.ravel(score)
    gap = np.ptp(_means(case, 1 - score, case.y))
    return {"accuracy": np.mean((score >= 0.5) == case.y), "cost gap": gap}


def weights(case, weight):
    return {"base rate gap": np.ptp(_means(case, case.y, weight)), "largest weight": max(weight)}


def repair(case, repaired):
    """The largest gap between group means that is left, in standard deviations."""
    table = pd.get_dummies(repaired, dtype=float)
    left = ((table - table.mean()) / table.std()).groupby(case.group).mean()
    spread = left.max() - left.min()
    return {"gap in numbers": spread[case.numbers].max(), "in all columns": spread.max()}


def mapping(case, result):
    labels, optimum = result
    return {"LP optimum": optimum, "base rate gap": np.ptp(_means(case, np.ravel(labels)))}


def log_odds(case, values):
    loss = np.mean(np.logaddexp(0, values) - case.y * values)
    return {"log loss": loss} | parity(case, values >= 0)


def cells(case, result):
    before, after = (table.astype(object) for table in result)
    return {"share of cells changed": np.mean(before.to_numpy() != after.fillna(np.nan).to_numpy())}


def model(case, fitted):
    return parity(case, fitted.predict(case.X))
