"""Real worker processes, a real kill, and a real Dask cluster on loopback."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import evenhand as eh

MODELS = """
import os, time
from pathlib import Path
from sklearn.ensemble import RandomForestClassifier

class Logged(RandomForestClassifier):
    def fit(self, X, y):
        with open(os.environ["FITS"], "a") as log:
            log.write("x")
        while Path(os.environ["FITS"]).stat().st_size > int(os.environ.get("HANG_AFTER", 10**6)):
            time.sleep(0.1)
        return super().fit(X, y)

class Dying(RandomForestClassifier):
    def fit(self, X, y):
        os._exit(9)

class Growing(RandomForestClassifier):
    kept = []

    def fit(self, X, y):
        self.kept.append(b"x" * 350_000_000)
        time.sleep(1.1)
        return super().fit(X, y)

model = Logged(3)
"""
OPTIONS = {"target": "repaid", "sensitive": "sex", "folds": 3}
RECIPES = ["mine:model", "boosting+hardt", "logistic+feldman"]


@pytest.fixture
def fits(loans, folder, monkeypatch):
    """How often the user's model has been fitted."""
    Path("mine.py").write_text(MODELS)
    monkeypatch.setenv("FITS", str(folder / "fits"))
    return lambda: (folder / "fits").stat().st_size if (folder / "fits").exists() else 0


def command(*more):
    flags = [word for recipe in RECIPES for word in ("--recipe", recipe)]
    data = ["loans.csv", "--target", "repaid", "-s", "sex", "--folds", "3", "--out", "run"]
    return [sys.executable, "-m", "evenhand", "compare", *data, *flags, *more]


def stop_midway(fits, how):
    """Run until the user's model is in its third fit, with two of its trials on disk."""
    env = os.environ | {"HANG_AFTER": "2"}
    with subprocess.Popen(
        command("--jobs", "1"), env=env, stderr=subprocess.PIPE, text=True
    ) as run:
        while fits() < 3 and run.poll() is None:
            time.sleep(0.05)
        run.send_signal(how)
        return run.communicate(timeout=60)[1], run.returncode


def test_workers_dask_and_a_resumed_run_agree(fits):
    distributed = pytest.importorskip("distributed")
    stop_midway(fits, signal.SIGKILL)
    subprocess.run(command("--jobs", "1"), check=True, capture_output=True)
    assert fits() == 4  # only the fit that was cut short is made again
    assert not Path("run/.evenhand-unfinished").exists()
    reports = [eh.compare("loans.csv", recipes=RECIPES, jobs=2, **OPTIONS)]
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, processes=True, **options
    ) as cluster:
        reports.append(
            eh.compare("loans.csv", recipes=RECIPES, scheduler=cluster.scheduler_address, **OPTIONS)
        )
    resumed = eh.load_report("run").to_dict()
    for report in map(eh.Report.to_dict, reports):
        assert report["estimates"] == resumed["estimates"]
        assert report["tables"]["differences"] == resumed["tables"]["differences"]


def test_after_ctrl_c_changed_code_is_fitted_again(fits):
    message, status = stop_midway(fits, signal.SIGINT)
    assert (status, "--out run" in message, "Traceback" in message) == (130, True, False)
    Path("mine.py").write_text(MODELS.replace('log.write("x")', 'log.write("y")'))
    subprocess.run(command(), check=True, capture_output=True)
    assert fits() == 3 + 3


@pytest.mark.parametrize("change", ["nothing", "data", "row order", "option", "version", "damage"])
def test_a_stale_trial_is_never_reused(cli, loans, monkeypatch, change):
    line = "audit loans.csv --target repaid -s sex --model tree --check importance --json --out run"
    with monkeypatch.context() as patch:
        patch.setattr("evenhand.studies.audit.gather", lambda *_: 1 / 0)
        assert cli(line).status == 4
    if change in ("data", "row order"):
        edited = loans[::-1] if change == "row order" else loans.assign(debt=loans.debt.round(1))
        edited.to_csv("loans.csv", index=False)
    elif change == "option":
        line += " --threshold 0.3"
    elif change == "version":
        monkeypatch.setattr("evenhand.studies.store.versions", lambda: {"numpy": "9"})
    elif change == "damage":
        for trial in Path("run").rglob("*.npz"):
            trial.write_bytes(trial.read_bytes()[:500])
    outcome = cli(line)
    assert ("Resuming: 5 of 5" in outcome.err) == (change == "nothing")
    fresh = cli(line + " --out fresh").report
    assert outcome.report.estimates.equals(fresh.estimates)
    assert outcome.report.tables["importance"].equals(fresh.tables["importance"])


def test_a_worker_that_dies_is_a_failure_row(fits):
    report = eh.compare("loans.csv", ["mine:Dying", "logistic"], [], jobs=1, **OPTIONS)
    assert report.tables["failures"].recipe.tolist() == ["mine:Dying"]
    assert "died" in report.tables["failures"].reason[0]
    assert set(report.estimates.recipe) == {"logistic"}


def test_a_worker_that_the_pool_replaces_for_its_memory_gets_the_study_again(fits):
    line = "compare loans.csv --target repaid --model mine:Growing --folds 3 --jobs 1 --json"
    done = subprocess.run(
        [sys.executable, "-m", "evenhand", *line.split()], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    assert "failures" not in done.stdout.replace('"failures": []', "")
