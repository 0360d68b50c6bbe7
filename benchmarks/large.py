"""Audit one and ten million scored rows in 20 groups, from Parquet, through the command line."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import machine, markdown
from speed_jobs.running import watch

FLAGS = "--target y --score score -s group --favorable 1"


def main():
    rng, lines = np.random.default_rng(0), []
    for rows in (1_000_000, 10_000_000):
        score, names = rng.random(rows), [f"group {i}" for i in range(20)]
        group = np.array(names, object)[rng.integers(20, size=rows)]
        table = pd.DataFrame({"score": score, "y": (rng.random(rows) < score) * 1, "group": group})
        with tempfile.TemporaryDirectory() as folder, open(Path(folder, "out"), "w") as out:
            table.to_parquet(Path(folder, "scored.parquet"))
            command = [sys.executable, "-m", "evenhand", "audit", "scored.parquet", *FLAGS.split()]
            found = watch(command, 300, cwd=folder, stdout=out)
        assert found["status"] == 0
        lines.append([f"{rows:,}", f"{found['seconds']:.1f} s", f"{found['bytes'] / 1e6:,.0f} MB"])
    print(markdown(["Rows", "Time", "Memory"], lines), f"\n\n{machine()}")


if __name__ == "__main__":
    main()
