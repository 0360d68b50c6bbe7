import errno
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import evenhand as eh

LOANS = "loans.csv --target repaid -s sex"
QUICK = f"audit {LOANS} --model logistic --check fairness"


@pytest.mark.parametrize(
    ("rules", "status"),
    [
        (["accuracy>=0.7"], 0),
        (["accuracy>=0.7", "demographic_parity_difference<=0.05"], 1),
        (["accuracy>=0.7", "accuracy>=0.8"], 3),
    ],
)
def test_the_status_follows_the_verdicts(cli, loans, rules, status):
    required = [word for rule in rules for word in ("--require", rule)]
    outcome = cli(f"{QUICK} --json --out run", *required)
    assert outcome.status == status
    assert json.loads(outcome.out) == json.loads(Path("run/report.json").read_text())
    assert cli("report run").status == status
    assert cli("report run --require accuracy>=0.99").status == 1
    assert cli("report run --require accuracy>=0.5 --judge value").status == 0


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("audit nowhere.csv --target y", ["nowhere.csv"]),
        ("audit loans.csv", ["--target"]),
        ("audit loans.csv --target repayed", ["did you mean 'repaid'"]),
        ("audit loans.csv --target job", ["--positive"]),
        (f"audit {LOANS} --exclude repaid=no", ["only 'yes'"]),
        (f"audit {LOANS} --folds 5000", ["too few for 5000 folds"]),
        (f"audit {LOANS} --folds 3 --test-size 0.2", ["give one"]),
        (f"audit {LOANS} --model bosting", ["did you mean 'boosting'"]),
        (f"audit {LOANS} --model tree+hart", ["did you mean 'hardt'"]),
        (f"audit {LOANS} --model tree(maxdepth=2)", ["did you mean 'max_depth'"]),
        (f"audit {LOANS} --model tree+hardt(tolerence=1)", ["did you mean 'tolerance'"]),
        (f"audit {LOANS} --model tree(max_depth=print(1))", ["can't be read"]),
        (f"audit {LOANS} --model absent:model", ["'absent'"]),
        (f"audit {LOANS} --model tree+hardt --require roc_auc>=0.5", ["needs scores"]),
        (f"audit {LOANS} --require impact_ratio>=0.8", ["--favorable"]),
        (f"audit {LOANS} --require recall[sex=Femal]>=0.8", ["did you mean 'Female'"]),
        (f"audit {LOANS} --require spd<=0.1", ["--reference"]),
        (f"audit {LOANS} --check robustnes", ["did you mean 'robustness'"]),
        (f"audit {LOANS} --score income --model tree", ["not both"]),
        (f"audit {LOANS} --country Atlantis", ["Atlantis"]),
        (f"audit {LOANS} --out loans.csv/run", ["Can't write"]),
        ("audit loans.csv --target repaid --model tree+hardt", ["-s"]),
        (f"compare {LOANS} --method certified", ["--require"]),
        (f"scale {LOANS} --rows 9999", ["--rows", "2,000"]),
        ("report loans.csv", ["no evenhand report"]),
    ],
)
def test_bad_input_gets_one_sentence_and_leaves_nothing(cli, loans, folder, line, words):
    assert cli(line).refuses(*words)
    assert [path.name for path in folder.rglob("*")] == ["loans.csv"]


def test_a_folder_of_the_users_is_never_overwritten(cli, loans):
    Path("mine").mkdir()
    Path("mine/report.json").write_text("mine")
    outcome = cli(f"{QUICK} --out mine")
    assert outcome.refuses("mine", "new")
    assert "Fitting" not in outcome.err
    assert [(p.name, p.read_text()) for p in Path("mine").iterdir()] == [("report.json", "mine")]


def test_a_full_disk_loses_no_finished_work(cli, loans, monkeypatch):
    def half_written(path, content):
        with path.open("wb") as file:
            file.write(content[:8])
        if len(content) > 8:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", half_written)
        assert cli(f"{QUICK} --out run").refuses("No space left")
    assert [path.name for path in Path("run").iterdir()] == [".evenhand-unfinished"]
    assert "5 of 5 fits are done" in cli(f"{QUICK} --out run").err
    assert [path.name for path in Path("run").iterdir()] == ["report.json"]


def test_a_crash_is_never_a_failed_rule(cli, loans, monkeypatch):
    monkeypatch.setattr("evenhand.studies.results.estimate", lambda *_, **__: 1 / 0)
    outcome = cli(QUICK)
    assert (outcome.status, "ZeroDivisionError" in outcome.err) == (4, True)


def test_list_shows_every_name_and_who_needs_the_group(cli):
    lines = {line.split()[0]: line.split() for line in cli("list").out.splitlines() if line.strip()}
    assert {"adult", "boosting", "robustness", "equalized_odds_difference"} <= set(lines)
    assert (lines["hardt"][2], lines["zafar"][2]) == ("yes", "no")


def modules_after(*arguments):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
    script += "from evenhand.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_heavy_libraries_load_only_when_used(folder):
    assert not modules_after("--help") & {"numpy", "pandas", "sklearn", "matplotlib"}
    pd.DataFrame({"y": [0, 1] * 9, "p": [0.2, 0.7, 0.6] * 6, "g": list("aab") * 6}).to_csv("s.csv")
    loaded = modules_after("audit", "s.csv", "--target=y", "--score=p", "-s", "g", "--favorable=1")
    assert "sklearn" not in loaded
    (run,) = Path("evenhand-runs").iterdir()
    assert eh.load_report(run).data["rows"] == 18


def test_a_chatty_model_does_not_spoil_the_json(loans):
    Path("chatty.py").write_text(
        "import os\n"
        "from sklearn.naive_bayes import GaussianNB\nprint('hello')\n"
        "class Chatty(GaussianNB):\n"
        "    def fit(self, X, y):\n"
        "        os.write(1, b'noise')\n        return super().fit(X, y)\n"
    )
    command = f"audit {LOANS} --model chatty:Chatty --check fairness --json --jobs 2".split()
    done = subprocess.run([sys.executable, "-m", "evenhand", *command], capture_output=True)
    assert json.loads(done.stdout)["estimates"][0]["value"] > 0.75
    assert done.stderr.count(b"noise") == 5
