"""What earlier releases stored still opens, whole. The files in formats/ never change."""

import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

import evenhand as eh

FORMATS = Path(__file__).parent / "formats"


def stored(pattern):
    paths = sorted(FORMATS.glob(f"*/{pattern}"))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}/{p.name}")


@stored("*.json.gz")
def test_a_report_opens_whole_and_is_drawn_again(path, tmp_path):
    text = gzip.decompress(path.read_bytes())
    (tmp_path / "report.json").write_bytes(text)
    report, then = eh.load_report(tmp_path), json.loads(text)
    now = report.to_dict()
    for part in ("kind", "settings", "data", "estimates", "tables", "verdicts", "notes"):
        assert now[part] == then[part]
    assert "<svg" in (report.save(tmp_path / "again") / "report.html").read_text(encoding="utf-8")


@stored("*.skops")
def test_a_model_decides_as_it_did(path):
    expected = json.loads((path.parent / "decisions.json").read_text())[path.name]
    model = eh.load_model(path)
    assert model.predict(pd.read_csv(path.parent / "new.csv")).tolist() == expected
    assert model.certificate["rules"]
