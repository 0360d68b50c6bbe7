"""The tables that both sides work on, made once and passed on as files."""

from functools import cached_property

import numpy as np
import pandas as pd

#: Rows, groups and feature columns.
SHAPES = {
    "1,000 rows": (1_000, 2, 10),
    "50,000 rows": (50_000, 2, 10),
    "1,000,000 rows": (1_000_000, 2, 10),
    "100 groups": (50_000, 100, 10),
    "200 columns": (10_000, 2, 200),
    "warm-up": (400, 2, 10),
}
#: The column that makes a bundled set's ``group``, and who is privileged.
BUNDLED = {
    "adult": ("sex", lambda sex: sex == "Male"),
    "compas": ("race", lambda race: race == "Caucasian"),
    "german": ("age", lambda age: age >= 25),
}


class Case:
    """Features, ``group`` (a code; 1 is privileged), the label ``y``, a ``score`` and an ``id``."""

    def __init__(self, frame, path=None):
        self.frame, self.path = frame, path
        self.sensitive = [name for name in ("group", "race") if name in frame]
        self.features = [c for c in frame if c not in ("y", "score", "id", *self.sensitive)]
        self.y, self.group, self.score = (frame[c].to_numpy() for c in ("y", "group", "score"))
        #: Slow peers do less of the same work to warm up.
        self.is_warm_up = len(frame) == SHAPES["warm-up"][0]

    @classmethod
    def read(cls, path):
        if path.suffix == ".csv":
            return cls(pd.read_csv(path), path)
        import pyarrow.parquet as pq

        with path.open("rb") as file:  # without threads, because the worker forks
            table = pq.ParquetFile(file).read(use_threads=False)
        return cls(table.to_pandas(use_threads=False), path)

    @cached_property
    def X(self):
        return self.frame[self.features]

    @cached_property
    def numbers(self):
        return list(self.X.select_dtypes("number"))

    @cached_property
    def texts(self):
        return [name for name in self.features if name not in self.numbers]

    @property
    def decision(self):
        return (self.score >= 0.5).astype(int)

    def encoded(self, **options):
        """All numbers: one-hot text, and standardized numbers."""
        numbers = self.X[self.numbers]
        scaled = self.X.assign(**((numbers - numbers.mean()) / numbers.std()))
        return pd.get_dummies(scaled, dtype=float, **options)

    def binned(self, count):
        """The first ``count`` numbers that can be cut into about four levels, as level codes."""
        levels = {
            name: pd.qcut(self.X[name], 4, labels=False, duplicates="drop") for name in self.numbers
        }
        return pd.DataFrame({k: v for k, v in levels.items() if v.max() > 0}).iloc[:, :count]


def bundled(name):
    import evenhand as eh

    task, (column, is_privileged) = eh.load(name), BUNDLED[name]
    group = is_privileged(task.frame[column])
    frame = task.frame.drop(columns=[column, task.options.target, "row_id"])
    return frame.assign(group=group.astype(int), y=task.sample.y.astype(int))


def synthetic(rows, groups, columns):
    """Numbers and some text, which lean with the group, and a label that follows from them."""
    rng = np.random.default_rng(0)
    group = rng.integers(groups, size=rows)
    lean = group / (groups - 1) - 0.5
    values = rng.normal(size=(rows, columns))
    values[:, :3] += 0.4 * lean[:, None]
    log_odds = values @ (1.2 * 0.75 ** np.arange(columns)) + 0.3 * lean - 0.8
    frame = pd.DataFrame(values.round(3), columns=[f"x{i}" for i in range(columns)])
    words = np.array(["alder", "birch", "cedar", "elm", "fir", "hazel", "larch", "oak"], object)
    for name in frame.columns[2::3]:
        frame[name] = words[np.digitize(frame[name], np.linspace(-1.5, 1.5, len(words) - 1))]
    return frame.assign(group=group, y=(rng.logistic(size=rows) < log_odds).astype(int))


def write(name, path):
    """Write a case as Parquet and CSV, scored by a logistic regression that is saved beside it."""
    import joblib
    import pyarrow as pa
    from pyarrow import csv

    import evenhand as eh
    from speed_jobs.plain import logistic

    frame = bundled(name) if name in BUNDLED else synthetic(*SHAPES[name])
    frame = frame.assign(score=0.0, id=np.arange(len(frame)))
    first = Case(frame.head(50_000))
    model = logistic(first).fit(first.X, first.y)
    frame["score"] = model.predict_proba(frame[first.features])[:, 1]
    frame.to_parquet(path)
    csv.write_csv(pa.Table.from_pandas(frame), path.with_suffix(".csv"))
    if name in SHAPES:
        joblib.dump(model, path.with_suffix(".joblib"))
        options = {"target": "y", "sensitive": "group", "id": "id", "drop": "score", "jobs": 1}
        eh.fit(first.frame, "logistic", save=path.with_suffix(".skops"), **options)
