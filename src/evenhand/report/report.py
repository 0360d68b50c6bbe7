"""The result of a study. Every view is drawn from it, and it holds aggregates, never rows."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from evenhand.errors import InputError
from evenhand.stats.estimates import Estimate
from evenhand.stats.metrics import NEEDS
from evenhand.stats.rules import OUTCOMES, Outcome, judge, overall, parse_rules

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from evenhand.report.findings.finding import Finding

FORMAT = 1
ESTIMATE_COLUMNS = ["recipe", *(column.name for column in fields(Estimate))]
#: Present even when empty, so that a script can always look at them.
_ALWAYS = {
    "failures": pd.DataFrame(columns=["recipe", "reason"]),
    "skipped": pd.DataFrame(columns=["check", "reason"]),
}


class Verdicts(list[dict[str, Any]]):
    """One entry per recipe, rule and attribute. True only if the rules are met."""

    @property
    def by_recipe(self) -> dict[str, Outcome]:
        recipes = dict.fromkeys(verdict["recipe"] for verdict in self)
        return {r: overall(v["verdict"] for v in self if v["recipe"] == r) for r in recipes}

    @property
    def outcome(self) -> Outcome:
        """The worst verdict; among several recipes, that of the one that does best."""
        return min(self.by_recipe.values(), key=OUTCOMES.index, default="pass")

    def __bool__(self) -> bool:
        return self.outcome == "pass"


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    #: "audit", "compare", "scale" or "fit".
    kind: str
    #: All that is needed to repeat the run.
    settings: dict[str, Any]
    data: dict[str, Any]
    estimates: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    verdicts: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> Outcome:
        """The verdict on the run's own rules as a whole; a run without any passes."""
        return Verdicts(self.verdicts).outcome

    @property
    def findings(self) -> list["Finding"]:
        """At most five things to know, the most serious first."""
        from evenhand.report.facts import Facts
        from evenhand.report.findings import find

        return find(Facts(self))

    def check(self, *rules: str | Iterable[str], judge: str = "interval") -> Verdicts:
        """Judge rules against the stored figures, without refitting."""
        texts = [text for rule in rules for text in ([rule] if isinstance(rule, str) else rule)]
        return _judge(self, texts, judge)

    def with_rules(self, *rules: str | Iterable[str], judge: str = "interval") -> Self:
        """A copy that holds these rules' verdicts in place of its own."""
        verdicts = list(self.check(*rules, judge=judge))
        require = list(dict.fromkeys(verdict["rule"] for verdict in verdicts))
        settings = self.settings | {"require": require, "judge": judge}
        return replace(self, settings=settings, verdicts=verdicts)

    def plot(self, name: str, **options: Any) -> "Figure":
        """One of the page's plots, as a Matplotlib figure."""
        from evenhand.report.plots import draw

        return draw(self, name, **options)

    def save(self, folder: str | Path) -> Path:
        """Write the page, the JSON and the tables into a new or empty folder."""
        from evenhand.report.folder import write_report

        return write_report(self, Path(folder))

    def export(self, table: str, path: str | Path, *, overwrite: bool = False) -> Path:
        """Write one table as CSV, Markdown, LaTeX or Excel, by the suffix of ``path``."""
        from evenhand.report.exports import export

        return export(self, table, Path(path), overwrite)

    def to_markdown(self) -> str:
        """The summary, for a pull request or a CI job."""
        from evenhand.report.facts import Facts
        from evenhand.report.markdown import summary_markdown
        from evenhand.report.summary import summarize

        return summary_markdown(summarize(Facts(self)))

    def to_dict(self) -> dict[str, Any]:
        """The stored form: plain values only, with None for what is undefined."""
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        findings = [asdict(finding) for finding in self.findings]
        return plain({"format": FORMAT, **parts, "findings": findings})

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Tables are given as lists of rows."""
        parts: dict[str, Any] = {part.name: stored[part.name] for part in fields(cls)}
        columns: dict[str, Any] = {c: [e[c] for e in parts["estimates"]] for c in ESTIMATE_COLUMNS}
        columns |= {c: np.array(columns[c], float) for c in ("value", "low", "high", "sd")}
        tables = {name: pd.DataFrame(rows) for name, rows in parts["tables"].items() if rows}
        tables |= {name: empty.copy() for name, empty in _ALWAYS.items() if name not in tables}
        parts |= {"estimates": pd.DataFrame(columns), "tables": tables}
        return cls(**parts)

    def __str__(self) -> str:
        from evenhand.report.terminal import summary_text

        return summary_text(self)

    def _repr_html_(self) -> str:
        from evenhand.report.page import framed

        return framed(self)

    def __repr__(self) -> str:
        return f"<evenhand {self.kind} report on {self.data['name']}, {self.data['rows']:,} rows>"


def load_report(path: str | Path) -> Report:
    """Open a run's folder, or its ``report.json``."""
    file = Path(path) / "report.json" if Path(path).is_dir() else Path(path)
    remedy = "name a finished run's folder, or its report.json"
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(
                f"{file} has format {stored['format']}, from a newer evenhand: upgrade."
            )
        return Report.from_dict(stored)
    except OSError as error:
        raise InputError(f"Can't read {file} ({error.strerror}): {remedy}.") from error
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{file} is damaged or no evenhand report: {remedy}.") from error


def plain(value: Any) -> Any:
    """Nested values as strict JSON can hold them."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    return plain(value.item()) if isinstance(value, np.generic) else str(value)


def _judge(report: Report, texts: list[str], by: str) -> Verdicts:
    rules = parse_rules(texts)
    by_recipe: dict[str, list[Estimate]] = {}
    for rule in rules:
        if not (report.estimates.metric == rule.metric.name).any() and rule.metric.kind != "signed":
            needs = [NEEDS[need] for need in rule.metric.needs.split()]
            needs += [NEEDS["groups"]] * (rule.metric.kind == "gap")
            raise InputError(
                f"This report has no {rule.metric.name}, which needs {' and '.join(needs)}."
            )
    for row in plain(report.estimates) if rules else ():
        recipe = row.pop("recipe")
        if report.kind == "fit" and recipe != report.settings["model"]:
            continue  # the plain model is only there to be compared with
        row |= {name: math.nan for name in ("value", "low", "high") if row[name] is None}
        by_recipe.setdefault(recipe, []).append(Estimate(**row))
    return Verdicts(
        {"recipe": recipe} | plain(asdict(verdict))
        for recipe, estimates in by_recipe.items()
        for verdict in judge(rules, estimates, report.data["sensitive"], by)
    )
