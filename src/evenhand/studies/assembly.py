"""Gathers what a study has found into a ``Report``."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from typing import Any

import numpy as np

from evenhand.checks.evidence import Tables
from evenhand.data.task import Task
from evenhand.report.report import Report, plain
from evenhand.stats.estimates import Estimate
from evenhand.stats.rules import Verdict, judge
from evenhand.studies.settings import Settings
from evenhand.versions import versions

_COLUMNS = [column.name for column in fields(Estimate)]


@dataclass
class Assembly:
    kind: str
    task: Task
    settings: Settings
    #: The study's own settings, beside the common ones.
    own: dict[str, Any] = field(default_factory=dict)
    estimates: dict[str, list[Estimate]] = field(default_factory=dict)
    tables: Tables = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    #: The columns that a model reads; None without a model.
    features: list[str] | None = None
    #: Stand in for those that the rules would give.
    verdicts: dict[str, list[Verdict]] | None = None

    def add(self, tables: Tables) -> None:
        for name, rows in tables.items():
            self.tables.setdefault(name, []).extend(rows)

    def report(self) -> Report:
        """The report, saved as well if the settings name a folder."""
        task, settings = self.task, self.settings
        verdicts = self.verdicts or {
            recipe: judge(settings.rules, found, task.options.sensitive, settings.judge)
            for recipe, found in self.estimates.items()
        }
        is_typed = self.features is not None and self.own.get("source") != "fitted"
        columns = task.columns(features=is_typed)
        for column in columns:
            if column["column"] in (self.features or ()) and column["role"] == "not used":
                column |= {"role": "feature", "read_as": "as given"}
        tables = self.tables | {"groups": list(self._groups()), "columns": columns}
        notes = [*task.notes, *(task.schema.notes if is_typed else ()), *self.notes, *self._notes()]
        stored: dict[str, Any] = {
            "kind": self.kind,
            "settings": {"options": task.options.to_dict()} | settings.recorded() | self.own,
            "data": self._data(),
            "estimates": [
                {"recipe": recipe} | {name: getattr(e, name) for name in _COLUMNS}
                for recipe, found in self.estimates.items()
                for e in found
            ],
            "tables": {name: rows for name, rows in tables.items() if rows},
            "verdicts": [{"recipe": r} | asdict(v) for r, found in verdicts.items() for v in found],
            "notes": list(dict.fromkeys(notes)),
        }
        stored["settings"] |= {
            "data": task.path or task.name,
            "data_hash": task.fingerprint,
            "versions": versions(),
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        report = Report.from_dict(plain(stored))
        if settings.out is not None:
            report.save(settings.out)
        return report

    def _data(self) -> dict[str, Any]:
        task, sample = self.task, self.task.sample
        judged = next(
            (e for found in self.estimates.values() for e in found if e.metric == "base_rate"), None
        )
        return {
            "name": task.name,
            "rows": sample.people,
            "persons": None if sample.person is None else len(np.unique(sample.person)),
            "left_out": task.left_out,
            "positive": task.labels.positive,
            "negative": task.labels.negative,
            "positive_is_favorable": sample.favorable,
            "selected": None
            if task.score is not None and task.decision is None
            else task.labels.selected,
            "threshold": task.threshold,
            "majority_accuracy": judged and max(judged.value, 1 - judged.value),
            "sensitive": task.options.sensitive,
            "protect": task.protect,
            "features": self.features,
        }

    def _groups(self) -> Iterable[dict[str, Any]]:
        sample = self.task.sample
        for grouping in sample.groupings:
            sizes = np.bincount(grouping.codes + 1, sample.count, len(grouping.labels) + 1)[1:]
            for code, label in enumerate(grouping.labels):
                yield {
                    "attribute": grouping.name,
                    "group": label,
                    "rows": int(sizes[code]),
                    "share": sizes[code] / sample.people,
                    "compared": grouping.compared[code],
                    "reference": code == grouping.reference,
                }

    def _notes(self) -> Iterable[str]:
        sample = self.task.sample
        for reason, rows in self.task.left_out.items():
            yield f"Left out {rows:,} row{'s' * (rows != 1)}: {reason}."
        if sample.groupings and sample.favorable is None and self.estimates:
            yield (
                "Impact ratios and hiring tables are left out: name the outcome that is good for "
                "the person with --favorable to get them."
            )
        for recipe, found in self.estimates.items():
            reasons: dict[tuple[str | None, str], list[str]] = {}
            for e in found:
                if e.attribute and e.group is None and e.note:
                    reasons.setdefault((e.attribute, e.note), []).append(e.metric)
            for (attribute, note), metrics in reasons.items():
                of = f" of {recipe}" if len(self.estimates) > 1 else ""
                verb = "is" if len(metrics) == 1 else "are"
                yield f"By {attribute}, {' and '.join(metrics)}{of} {verb} {note}."
