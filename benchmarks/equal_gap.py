"""Accuracy at an equal parity gap on new rows: evenhand beside Fairlearn and OxonFair.

On each 70/30 split every tool gets the same logistic regression's out-of-fold scores on the
training rows, and may use the group. Each tool's tolerance is swept, and its results are read at
the tolerance where its mean gap on the test rows equals the common one. Differences are paired by
split, with 95% corrected resampled t intervals (Nadeau and Bengio).
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import ONE_THREAD, machine, markdown, peer_python, start
from speed_jobs import cases, peers, plain
from speed_jobs.ready import ReadyScores

#: The number of splits and the common gaps. Fewer test rows raise the least gap that can be seen.
DATA = {
    "adult": (10, (0.02, 0.05, 0.1)),
    "compas": (20, (0.05, 0.1, 0.15)),
    "german": (20, (0.1, 0.125, 0.15)),
}
TOLERANCES = (0.001, 0.02, 0.04, 0.06, 0.09, 0.12, 0.16, 0.2, 0.25, 0.3)
TEST_SIZE = 0.3


def _evenhand(name, train, test, **parameters):
    from sklearn.frozen import FrozenEstimator

    import evenhand as eh

    model, columns = FrozenEstimator(ReadyScores().fit()), ["score", "group", "id"]
    method = getattr(eh.mitigation, name)(model, sensitive="group", id_column="id", **parameters)
    try:
        return method.fit(train[columns], train.y).predict(test[columns])
    except eh.InfeasibleError:
        return None


def hardt(train, test, tolerance):
    return _evenhand("Hardt", train, test, constraint="demographic_parity", tolerance=tolerance)


def certified(train, test, tolerance):
    rule = f"demographic_parity_difference<={tolerance}"
    return _evenhand("Certified", train, test, require=rule, use_sensitive=True)


def fairlearn(train, test, tolerance):
    given = train.score.to_numpy(), train.y, train.group
    decide = peers.threshold_optimizer(*given, "demographic_parity", tol=tolerance)
    return decide(test.score.to_numpy(), test.group)


def oxonfair(train, test, tolerance):
    from oxonfair import DataDict, FairPredictor
    from oxonfair import group_metrics as gm

    fitting, new = (
        DataDict(rows.y.to_numpy(), rows[["score"]].to_numpy(), rows.group.to_numpy())
        for rows in (train, test)
    )
    method = FairPredictor(ReadyScores().fit(), fitting)
    return method.fit(gm.accuracy, gm.demographic_parity, tolerance).predict(new)


OURS = {"hardt": hardt, "certified": certified}
PEERS = {"Fairlearn": fairlearn, "OxonFair": oxonfair}


def score_splits(folder):
    from sklearn.model_selection import cross_val_predict, train_test_split

    parts = []
    for name, (splits, _) in DATA.items():
        case = cases.Case(cases.bundled(name).assign(score=0.0))
        X, y, model = case.encoded().to_numpy(), case.y, plain.logistic(case)[-1]
        model.set_params(solver="newton-cholesky")
        for split in range(splits):
            train, test = train_test_split(
                range(len(y)), test_size=TEST_SIZE, stratify=2 * case.group + y, random_state=split
            )
            score = model.fit(X[train], y[train]).predict_proba(X)[:, 1]
            score[train] = cross_val_predict(model, X[train], y[train], method="predict_proba")[
                :, 1
            ]
            rows = case.frame[["y", "group"]].assign(score=score, id=np.arange(len(y)))
            parts.append(rows.assign(data=name, split=split, is_test=rows.id.isin(test)))
    pd.concat(parts).to_parquet(folder / "scores.parquet", index=False)


def sweep(folder, side):
    found = []
    for (name, split), rows in pd.read_parquet(folder / "scores.parquet").groupby(
        ["data", "split"]
    ):
        train, test = rows[~rows.is_test], rows[rows.is_test]
        for tool, decide in (OURS if side == "ours" else PEERS).items():
            for tolerance in TOLERANCES:
                began = time.process_time()
                decision = decide(train, test, tolerance)
                line = {"data": name, "split": split, "tool": tool, "tolerance": tolerance}
                line["seconds"] = time.process_time() - began
                if decision is not None:
                    rates = pd.Series(decision).groupby(test.group.to_numpy()).mean()
                    line |= {"accuracy": np.mean(decision == test.y), "gap": np.ptp(rates)}
                found.append(line)
    pd.DataFrame(found).to_csv(folder / f"{side}.csv", index=False)


def accuracy_at(runs, gap):
    """Each split's accuracy where the tool's mean gap is ``gap``; empty if it never is."""
    accuracy, gaps = (
        runs.pivot(index="split", columns="tolerance")[c] for c in ("accuracy", "gap")
    )
    means = gaps.mean()[gaps.notna().mean() >= 0.5]
    for below, above in zip(means.index, means.index[1:], strict=False):
        if means[below] <= gap < means[above]:
            share = (gap - means[below]) / (means[above] - means[below])
            return ((1 - share) * accuracy[below] + share * accuracy[above]).dropna()
    return pd.Series([], dtype=float)


def difference(ours, theirs):
    """In points of accuracy."""
    from scipy.stats import t

    paired = 100 * (ours - theirs).dropna()
    if (n := len(paired)) < 2:
        return ""
    half = t.ppf(0.975, n - 1) * paired.std() * np.sqrt(1 / n + TEST_SIZE / (1 - TEST_SIZE))
    return f"{paired.mean():+.2f} ± {half:.2f}"


def report(runs):
    tools, pairs = [*OURS, *PEERS], [(a, b) for a in OURS for b in PEERS]
    accuracies, times = [], []
    for name, (splits, gaps) in DATA.items():
        own = {tool: runs[(runs.data == name) & (runs.tool == tool)] for tool in tools}
        times.append([name, *(f"{1000 * own[tool].seconds.median():.1f} ms" for tool in tools)])
        for gap in gaps:
            at = {tool: accuracy_at(own[tool], gap) for tool in tools}
            means = [
                f"{a.mean():.4f}" + f" ({len(a)} of {splits} splits)" * (len(a) < splits)
                if len(a)
                else "not reached"
                for a in at.values()
            ]
            accuracies.append([name, gap, *means, *(difference(at[a], at[b]) for a, b in pairs)])
    print("## Accuracy at an equal parity gap, and differences in points\n")
    print(markdown(["Data", "Gap", *tools, *(f"{a} − {b}" for a, b in pairs)], accuracies))
    print(
        "\nWhere certified can't certify a tolerance it gives no model, so that split is left out."
    )
    print("\n## Median CPU time to fit on ready scores and decide\n")
    print(markdown(["Data", *tools], times), f"\n\n{machine()}")


def main():
    with tempfile.TemporaryDirectory() as name:
        for python, step in (
            (sys.executable, "score"),
            (sys.executable, "ours"),
            (peer_python(), "peers"),
        ):
            with start([python, __file__, name, step], ONE_THREAD) as process:
                try:
                    if process.wait(600):
                        sys.exit(f"The step {step!r} failed.")
                except subprocess.TimeoutExpired:
                    process.kill()
                    raise
        report(pd.concat(pd.read_csv(Path(name) / f"{side}.csv") for side in ("ours", "peers")))


if __name__ == "__main__":
    match sys.argv[1:]:
        case [folder, "score"]:
            score_splits(Path(folder))
        case [folder, side]:
            sweep(Path(folder), side)
        case _:
            main()
