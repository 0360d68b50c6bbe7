"""The manual's commands and code run as written, and its links lead somewhere."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pytest
from builders import applicants

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULE = """
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

numbers = make_column_transformer(("passthrough", ["income", "debt"]))
pipeline = make_pipeline(numbers, LogisticRegression())
loans = pd.read_csv("loans.csv")
model = LogisticRegression().fit(loans[["income", "debt"]], loans.repaid)
"""


@pytest.fixture
def readers_files(folder):
    """The files that the manual supposes its reader to have."""
    applicants(6000).to_csv("loans.csv", index=False)
    later = applicants(3000, seed=1)
    later.to_csv("later.csv", index=False)
    later[:20].drop(columns=["repaid", "sex"]).to_csv("applicants.csv", index=False)
    later.assign(p=1 / (1 + np.exp(later.debt + 0.8 - 2 * later.income))).to_csv("scored.csv")
    later[:400].rename(columns={"repaid": "hired", "region": "race"}).to_excel("hires.xlsx")
    Path("mymodule.py").write_text(MODULE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs(page, readers_files, cli):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.DOTALL | re.M):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
            continue
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("evenhand "):
                outcome = cli("", *shlex.split(line, comments=True)[1:])
                expected = re.search(r"# status (\d)", line)
                assert outcome.status == int(expected[1] if expected else 0), line + outcome.err
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda e: e.name)
def test_an_example_runs(example, folder):
    runpy.run_path(str(example), run_name="__main__")
    assert list(folder.glob("*/report.html"))
