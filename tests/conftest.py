import json
import sys
from dataclasses import dataclass

import pytest
from builders import applicants

from evenhand.cli.commands import app
from evenhand.report.report import Report


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def report(self):
        assert self.status in (0, 1, 3), self.err
        return Report.from_dict(json.loads(self.out))

    def refuses(self, *words):
        """Bad input gets status 2 and one line that holds these words."""
        last = self.err.strip().splitlines()[-1]
        assert (self.status, self.out) == (2, ""), self.err
        assert last.startswith("Error: "), self.err
        assert "Traceback" not in self.err
        return all(word in last for word in words) or pytest.fail(last)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder. Modules that a test imports from it are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(file.stem, None)


@pytest.fixture
def cli(folder, capsys, monkeypatch):
    """Run a command line in this process. Only with ``views`` is more than the JSON written."""

    def run(line, *more, views=False):
        capsys.readouterr()
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:  # noqa: PT012
            if not views:
                patch.setattr(
                    "evenhand.report.views.files", lambda r: [("report.json", r.to_json())]
                )
            app([*line.split(), *more], prog_name="evenhand")
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def loans(folder):
    """``loans.csv`` in the current folder."""
    table = applicants()
    table.to_csv("loans.csv", index=False)
    return table
