"""How often does a model that was asked to be fair break its requirement on the population?

    python benchmarks/certified.py acs_income.parquet

The file is the ACS income table of folktables, as Aequitas ships it. Each run draws a sample,
asks each tool for the same bound, and measures the result on the whole file.
"""

import argparse
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from harness import ONE_THREAD, machine, markdown, peer_python, start

CODES = ["COW", "MAR", "RELP", "OCCP"]
SETTINGS = {
    "parity": ("SEX", "demographic_parity_difference", 0.05),
    "odds": ("SEX", "equalized_odds_difference", 0.1),
    "race": ("race", "demographic_parity_difference", 0.05),
    "race-loose": ("race", "demographic_parity_difference", 0.1),
}


def read(path):
    people = pd.read_parquet(path).reset_index(drop=True)
    people["race"] = people.pop("RAC1P").map({0: "White", 1: "Black"}).fillna("other")
    people["OCCP"] //= 200  # about fifty families of occupations
    return people.astype({"race": "category"})


def outcome(people, decision, column, metric):
    """Accuracy and the true gap, computed without any of the tools."""
    rates = pd.Series(decision).groupby(
        [people[column]] + [people.PINCP] * ("odds" in metric), observed=True
    )
    table = rates.mean().unstack() if "odds" in metric else rates.mean().to_frame()
    return {"accuracy": np.mean(decision == people.PINCP), "gap": np.ptp(table, axis=0).max()}


def ours(people, sample, setting, model, seed):
    import evenhand as eh

    column, metric, bound = setting
    options = {"target": "PINCP", "sensitive": ["SEX", "race"], "categorical": CODES}
    began = time.process_time()
    fitted, _ = eh.fit(sample, model, require=f"{metric}[{column}]<={bound}", seed=seed, **options)
    yield "evenhand", time.process_time() - began, fitted and fitted.predict(people)


def peers(people, sample, setting, model, seed):
    """Both learn each group's cutoffs on 30% of the sample, so they need the group to decide."""
    from fairlearn.postprocessing import ThresholdOptimizer
    from oxonfair import FairPredictor
    from oxonfair import group_metrics as gm
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    class Ready(ClassifierMixin, BaseEstimator):
        """Hands on scores that were computed once for both tools."""

        def fit(self, X, y):
            self.classes_ = np.array([0, 1])
            return self

        def predict_proba(self, X):
            return np.asarray(X)

    column, metric, bound = setting
    features = people.columns.drop(["PINCP", "SEX", "race"])
    train, held = np.split(np.arange(len(sample)), [int(0.7 * len(sample))])
    train, held = sample.iloc[train], sample.iloc[held]
    codes = OneHotEncoder(handle_unknown="ignore", sparse_output=False), CODES
    base = {
        "logistic": make_pipeline(
            make_column_transformer(codes, remainder=StandardScaler()), LogisticRegression()
        ),
        "boosting": HistGradientBoostingClassifier(categorical_features=CODES, random_state=seed),
    }[model]
    began = time.process_time()
    scores = base.fit(train[features], train.PINCP).predict_proba(held[features])
    base_seconds, everyone = time.process_time() - began, base.predict_proba(people[features])
    yield "no constraint", base_seconds, everyone[:, 1] >= 0.5
    y, ready = held.PINCP.to_numpy(), Ready().fit(None, None)
    groups, all_groups = (pd.Categorical(table[column]).codes for table in (held, people))

    began = time.process_time()
    how = {"constraints": "equalized_odds"} if "odds" in metric else {"tol": bound}
    fair = ThresholdOptimizer(estimator=ready, prefit=True, predict_method="predict_proba", **how)
    fair.fit(scores, y, sensitive_features=groups)
    seconds = base_seconds + time.process_time() - began
    yield (
        "Fairlearn",
        seconds,
        fair.predict(everyone, sensitive_features=all_groups, random_state=0),
    )

    began = time.process_time()
    fair = FairPredictor(ready, {"data": scores, "target": y, "groups": groups})
    if "odds" in metric:
        also = [(gm.false_pos_rate.max_diff, bound)]
        fair.fit(gm.accuracy, gm.true_pos_rate.max_diff, bound, additional_constraints=also)
    else:
        fair.fit(gm.accuracy, gm.pos_pred_rate.max_diff, bound)
    seconds = base_seconds + time.process_time() - began
    yield (
        "OxonFair",
        seconds,
        fair.predict({"data": everyone, "target": None, "groups": all_groups}),
    )


def run_side(arguments):
    people, side = read(arguments.file), {"ours": ours, "peers": peers}[arguments.side]
    for name in arguments.setting:
        for seed in range(arguments.runs):
            sample = people.sample(arguments.rows, replace=True, random_state=seed)
            for tool, seconds, decision in side(
                people, sample, SETTINGS[name], arguments.model, seed
            ):
                row = {"setting": name, "tool": tool, "seconds": seconds}
                if decision is not None:
                    row |= outcome(people, np.asarray(decision), *SETTINGS[name][:2])
                print(json.dumps(row), flush=True)


def rows_of(side, python, seconds):
    with start([python, *sys.argv, "--side", side], ONE_THREAD, stdout=subprocess.PIPE) as run:
        try:
            output = run.communicate(timeout=seconds)[0]
        finally:
            run.kill()
    if run.returncode:
        sys.exit(f"The side {side!r} ended with status {run.returncode}.")
    return [json.loads(line) for line in output.splitlines()]


def summary(name, tool, runs):
    column, metric, bound = SETTINGS[name]
    return (
        f"`{metric}[{column}]<={bound}`",
        tool,
        f"{(runs.gap > bound).mean():.1%}",
        f"{runs.gap.isna().mean():.1%}",
        *(f"{runs[figure].mean():.3f}" for figure in ("gap", "accuracy")),
        f"{runs.seconds.median():.2f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--rows", type=int, default=15_000)
    parser.add_argument("--model", choices=["logistic", "boosting"], default="boosting")
    parser.add_argument("--setting", choices=SETTINGS, nargs="+", default=list(SETTINGS))
    parser.add_argument("--side", choices=["ours", "peers"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.side:
        return run_side(arguments)
    seconds = 60 * arguments.runs * len(arguments.setting)
    with ThreadPoolExecutor() as pool:
        sides = pool.map(rows_of, ("ours", "peers"), (sys.executable, peer_python()), [seconds] * 2)
        rows = [row for side in sides for row in side]
    table = pd.DataFrame(rows).reindex(columns=["setting", "tool", "seconds", "gap", "accuracy"])
    headers = ("Requirement", "Tool", "Broken", "No model", "Mean gap", "Mean accuracy", "CPU s")
    print(f"{arguments.runs} samples of {arguments.rows:,} rows, {arguments.model}; {machine()}\n")
    lines = [summary(*key, runs) for key, runs in table.groupby(["setting", "tool"], sort=False)]
    return print(markdown(headers, sorted(lines, key=lambda line: line[0])))


if __name__ == "__main__":
    main()
