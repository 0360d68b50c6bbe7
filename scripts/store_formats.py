"""Store a report of each kind and a model of each class, for the tests of later releases.

    python scripts/store_formats.py tests/formats/2

Run it once when a format number rises, on the oldest libraries that CI uses.
"""

import gzip
import json
import sys
from pathlib import Path

import evenhand as eh

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from builders import applicants

OPTIONS = {"target": "repaid", "favorable": "yes", "sensitive": "sex"}
RULE = "equalized_odds_difference<=0.4"
RECIPES = [
    *("boosting(max_iter=5)+hardt", "forest(n_estimators=3)+reweighing", "tree+feldman"),
    *("svm(n_components=20, exact_rows=100)+pleiss", "mlp(hidden_layer_sizes=(4,))+calmon"),
    *("logistic(calibrate=isotonic)+reject_option", "logistic+reduction", "logistic+certified"),
    *("zafar", "celis(rate=selection_rate)"),
]


def main(folder):
    folder.mkdir()
    table, new = applicants(800), applicants(40, seed=1)
    new.to_csv(folder / "new.csv", index=False)
    decisions, reports = {}, {}
    for index, recipe in enumerate(RECIPES):
        rule = "demographic_parity_difference<=0.25" if "certified" in recipe else "accuracy>=0.4"
        path = folder / f"{index}.skops"
        model, report = eh.fit(table, recipe, require=rule, **OPTIONS)
        eh.save_model(model, path)
        decisions[path.name] = model.predict(new).tolist()
        reports |= {"fit": report} if "certified" in recipe else {}
    (folder / "decisions.json").write_text(json.dumps(decisions))
    reports["audit"] = eh.audit(table, "logistic", by="job", require=RULE, **OPTIONS)
    reports["compare"] = eh.compare(table, "logistic", "hardt", require=RULE, **OPTIONS)
    reports["scale"] = eh.scale(table, "feldman", **OPTIONS)
    for kind, report in reports.items():
        (folder / f"{kind}.json.gz").write_bytes(gzip.compress(report.to_json().encode()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
