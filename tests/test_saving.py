import json
import pickle
import subprocess
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
import skops.io
from builders import applicants
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import evenhand as eh
from evenhand.mitigation import METHODS
from evenhand.models.learners import MODELS

ROLES = {"target": "repaid", "sensitive": "sex"}
RECIPES = [
    *(name for name, m in MODELS.items() if name != "autogluon" and find_spec(m.extra or "json")),
    *(name if m.own_model else f"logistic+{name}" for name, m in METHODS.items()),
    "tree(tune=True, calibrate='isotonic')+hardt",
]
DECIDE = """
import json, sys, pandas as pd, evenhand as eh
new, found = pd.read_csv("new.csv"), {}
for path in sys.argv[1:]:
    model = eh.load_model(path)
    backwards = model.predict(new[::-1][new.columns[::-1]]).tolist()[::-1]
    found[path] = [backwards, [model.predict(new[i : i + 1])[0] for i in range(12)]]
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def model():
    return eh.fit(applicants(), "logistic+hardt", folds=2, **ROLES)[0]


def test_every_recipe_decides_alike_in_a_new_process_in_any_order_and_batch(folder):
    new, expected = applicants(300, seed=1).drop(columns="repaid"), {}
    new.to_csv("new.csv", index=False)
    for index, recipe in enumerate(RECIPES):
        rule = "equalized_odds_difference<=0.4" if "certified" in recipe else "accuracy>=0.5"
        fitted, _ = eh.fit(applicants(800), recipe, require=rule, save=f"{index}.skops", **ROLES)
        decisions = fitted.predict(new).tolist()
        expected[f"{index}.skops"] = [decisions, decisions[:12]]
    done = subprocess.run([sys.executable, "-c", DECIDE, *expected], capture_output=True, text=True)
    assert json.loads(done.stdout or "null") == expected, done.stderr


def rewritten(member, change):
    with zipfile.ZipFile("m.skops") as old, zipfile.ZipFile("other.skops", "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return "other.skops"


class Marks:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_damaged_foreign_and_newer_files_are_refused(folder, model):
    eh.save_model(model, "m.skops")
    Path("cut.skops").write_bytes(Path("m.skops").read_bytes()[:-200])
    Path("pickle.skops").write_bytes(pickle.dumps(Marks()))
    Path("plugin.py").write_text("open('ran', 'w')\nclass Hardt: pass\n")
    sys.path.insert(0, str(folder))
    skops.io.dump(LogisticRegression(), "plain.skops")
    for path, message in (
        (lambda: "absent.skops", "Can't read"),
        (lambda: "cut.skops", "damaged"),
        (lambda: "pickle.skops", "pickles are never opened"),
        (lambda: "plain.skops", "no evenhand model"),
        (
            lambda: rewritten("evenhand.json", lambda b: b.replace(b'"format": 1', b'"format": 2')),
            "newer",
        ),
        (
            lambda: rewritten("evenhand.json", lambda b: b.replace(b"true, false", b"false, true")),
            "no longer",
        ),
        (
            lambda: rewritten("schema.json", lambda b: b.replace(b"evenhand.saved", b"plugin")),
            "won't run",
        ),
    ):
        with pytest.raises(eh.InputError, match=message):
            eh.load_model(path())
    assert not Path("ran").exists()


def test_a_file_names_no_module_that_could_move(folder, model):
    eh.save_model(model, "m.skops")
    index = zipfile.Path("m.skops", "schema.json").read_text()
    assert index.count('"evenhand.') == index.count('"evenhand.saved"') > 0


def test_only_an_earlier_model_is_replaced(loans, model):
    eh.save_model(model, "m.skops")
    eh.save_model(model, "m.skops")
    with pytest.raises(eh.InputError, match="no evenhand model"):
        eh.save_model(model, "loans.csv")
    assert pd.read_csv("loans.csv").shape == loans.shape


def test_what_cannot_be_saved_is_refused_before_training(loans, monkeypatch):
    monkeypatch.setattr("evenhand.studies.fit._deliver", pytest.fail)
    with_lambda = make_pipeline(FunctionTransformer(lambda X: X[["debt"]]), LogisticRegression())
    for recipe in [with_lambda] + ["autogluon"] * bool(find_spec("autogluon")):
        with pytest.raises(eh.InputError, match=r"joblib\.dump"):
            eh.fit(loans, recipe, save="m.skops", **ROLES)


def test_predict_keeps_the_input_as_typed(cli, model, monkeypatch):
    eh.save_model(model, "m.skops")
    new = applicants(250, seed=2).drop(columns="repaid")
    typed = new.assign(zip="007", debt=new.debt.map("{:.3f}".format), sex=new.sex.str.upper())
    typed = typed[typed.columns[::-1]].astype(str)
    typed.to_csv("new.csv", index=False)
    monkeypatch.setattr("evenhand.studies.predict.CHUNK_ROWS", 60)
    expected = typed.assign(decision=model.predict(new)).to_numpy().tolist()
    readers = {"csv": pd.read_csv, "xlsx": pd.read_excel}
    for suffix, read in readers.items():
        assert cli(f"predict m.skops new.csv --out out.{suffix}").status == 0
        engine = {"engine": "calamine"} if suffix == "xlsx" else {}
        assert read(f"out.{suffix}", dtype=str, **engine).to_numpy().tolist() == expected
    cli("predict m.skops new.csv --out out.parquet")
    assert pd.read_parquet("out.parquet").to_numpy().tolist() == expected
    assert cli("predict m.skops new.csv").out == Path("out.csv").read_text()


def test_predict_refuses_and_loses_nothing(cli, loans, folder, model):
    eh.save_model(model, "m.skops")
    loans.drop(columns=["debt", "job"]).to_csv("short.csv", index=False)
    loans.assign(sex=["Male"] * 1999 + ["X"]).to_csv("unseen.csv", index=False)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert cli("predict m.skops loans.csv --out ./loans.csv --overwrite").refuses("input itself")
    assert cli("predict m.skops loans.csv --out short.csv").refuses("--overwrite")
    assert cli("predict m.skops short.csv --out new.csv").refuses("'debt'", "'job'")
    assert cli("predict m.skops unseen.csv --out short.csv --overwrite").refuses("'X'")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
