import numpy as np
import pandas as pd
import pytest
from scipy.special import expit


@pytest.fixture(scope="session")
def simulate():
    """Mixed rows from a known truth: (table, labels, each row's true probability)."""

    def draw(n_rows, seed=0, offset=0.0):
        rng = np.random.default_rng(seed)
        age, job = rng.normal(size=n_rows), rng.integers(4, size=n_rows)
        truth = expit(1.5 * age + np.array([1.5, -1.5, 1.0, -1.0])[job] + offset)
        table = pd.DataFrame(
            {
                "age": 40 + 10 * age,
                "job": pd.Categorical.from_codes(job, ["clerk", "cook", "nurse", "smith"]),
                "town": rng.choice(np.array(["Ely", "Rye", None]), n_rows),
                "debt": np.where(rng.random(n_rows) < 0.2, np.nan, rng.exponential(size=n_rows)),
            }
        )
        return table, (rng.random(n_rows) < truth).astype(int), truth

    return draw
