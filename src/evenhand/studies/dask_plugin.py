"""Carries a study, and the user's modules, to every worker of a Dask cluster."""

import pickle
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
from distributed import WorkerPlugin

from evenhand.recipes import Part, Recipe
from evenhand.studies import workers
from evenhand.studies.trials import Study


def _resolved(part: Part | None) -> Part | None:
    return replace(part, given=part.source()) if part and part.is_users else part


class StudyPlugin(WorkerPlugin):
    def __init__(self, key: str, study: Study, modules: dict[str, bytes]) -> None:
        self.name, self.modules = key, modules
        # The objects travel themselves, since the folder that they were named in stays here.
        recipes = {
            name: Recipe(_resolved(recipe.model), _resolved(recipe.method))
            for name, recipe in study.recipes.items()
        }
        # Opened only once the modules are in place.
        self.study = cloudpickle.dumps(replace(study, recipes=recipes))

    def setup(self, worker: Any) -> None:
        self.folder = tempfile.TemporaryDirectory(dir=worker.local_directory)
        for path, source in self.modules.items():
            file = Path(self.folder.name, path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(source)
        self._forget_modules()
        sys.path.insert(0, self.folder.name)
        workers._studies[self.name] = pickle.loads(self.study)

    def teardown(self, worker: Any) -> None:
        workers._studies.pop(self.name, None)
        sys.path.remove(self.folder.name)
        self._forget_modules()
        self.folder.cleanup()

    def _forget_modules(self) -> None:
        """A worker outlives a run, and must not keep an earlier version of the user's code."""
        for path in self.modules:
            name = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            sys.modules.pop(name, None)
