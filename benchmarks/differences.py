"""Does `compare` call equal recipes different, and does it find a real difference?

python benchmarks/differences.py
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit

import evenhand as eh


def differences(models, rows, runs):
    """The second model's overall figures and gaps against the first's, on fresh data each run."""
    found = []
    for run in range(runs):
        rng = np.random.default_rng(run)
        table = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
        table["g"] = np.where(rng.random(rows) < expit(table.a), "x", "y")
        table["y"] = rng.random(rows) < expit(1.5 * table.a + table.b - 0.5 * table.c)
        report = eh.compare(table, models, [], target="y", sensitive="g", seed=run, jobs=1)
        found.append(report.tables["differences"].query("group.isna()"))
    return pd.concat(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    real = differences(["logistic", "tree(max_depth=3)"], 5000, runs).query("metric == 'accuracy'")
    print(
        f"A mean accuracy difference of {-real.value.mean():.3f} on 5,000 rows is found in "
        f"{(real.verdict == 'worse').mean():.1%} of {runs} runs."
    )
    none = differences([f"forest(random_state={seed})" for seed in (1, 2)], 1000, runs)
    called = (none.verdict != "no clear difference").groupby(none.metric).mean()
    print(f"Two seeds of forest on 1,000 rows, called different in {runs} runs:")
    print(called.map("{:.1%}".format).to_string())


if __name__ == "__main__":
    main()
