"""Finished trials on disk, so that an interrupted run goes on where it stopped.

A trial's file is named by a hash of all that could change it. So a stale one is never found.
"""

import hashlib
import json
import sys
import sysconfig
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from evenhand.data.hashing import row_keys
from evenhand.energy import Cost
from evenhand.files import atomic
from evenhand.studies.study import Study
from evenhand.studies.trials import Trial
from evenhand.versions import versions

FORMAT = 1


class Store:
    def __init__(self, folder: Path, study: Study) -> None:
        self.folder = folder
        task, options = study.task, study.options
        run = _digest(
            FORMAT,
            versions(),
            _code_digest(Path(__file__).parents[1].rglob("*.py")),
            list(task.frame.columns),
            task.options.to_dict(),
            row_keys(task.frame).tobytes(),
            task.frame.dtypes.astype(str).tolist(),
            [study.seed, study.require, study.probes, study.probe_rows.tobytes()],
            [getattr(options, f.name) for f in fields(options) if f.name != "error_generator"],
            options.error_generator and _users_digest(options.error_generator),
        )
        self.recipes = {
            name: _digest(
                run,
                name,
                recipe.is_blind,
                [_users_digest(p.source()) for p in recipe.parts if p.is_users],
            )
            for name, recipe in study.recipes.items()
        }
        self.splits = [
            _digest(i, s.repeat, s.is_test.tobytes()) for i, s in enumerate(study.splits)
        ]

    def _path(self, recipe: str, split: int) -> Path:
        return self.folder / f"{_digest(self.recipes[recipe], self.splits[split])[:32]}.npz"

    def save(self, trial: Trial) -> None:
        facts = asdict(trial)
        arrays: dict[str, Any] = {
            f"output {name}": array for name in ("decision", "score")
            if (array := facts.pop(name)) is not None
        }  # fmt: skip
        for name, result in trial.probed.items():
            if not isinstance(result, str):
                arrays[f"probed {name}"], facts["probed"][name] = result, None
        with atomic(self._path(trial.recipe, trial.split)) as draft:
            np.savez(draft, facts=json.dumps(facts), **arrays)

    def load(self, recipe: str, split: int) -> Trial | None:
        try:
            with np.load(self._path(recipe, split)) as stored:
                facts = json.loads(str(stored["facts"]))
                facts |= {name: stored.get(f"output {name}") for name in ("decision", "score")}
                facts["probed"] = {
                    k: v or stored[f"probed {k}"] for k, v in facts["probed"].items()
                }
        except (OSError, ValueError, KeyError, EOFError, BadZipFile):
            return None  # not finished, or damaged since
        return Trial(**facts | {name: Cost(**facts[name]) for name in ("fit", "predict")})


def _digest(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()


def _code_digest(paths: Any) -> str:
    return _digest(*(path.read_bytes() for path in sorted(paths) if path.is_file()))


def _users_digest(source: Any) -> str:
    """The user's object, with every source file of theirs that it could reach."""
    from joblib.externals.loky.backend.reduction import dumps

    installed = tuple({*sysconfig.get_paths().values(), sys.prefix, sys.base_prefix})
    files, packages = set(Path.cwd().glob("*.py")), []
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if file and not file.startswith(installed) and not name.startswith("evenhand"):
            files.update(Path(file).parent.glob("*.py"))
    maker = source if hasattr(source, "__qualname__") else type(source)
    if home := sys.modules.get(maker.__module__.partition(".")[0]):
        packages.append(getattr(home, "__version__", None))
    return _digest(bytes(dumps(source)), _code_digest(files), packages)
