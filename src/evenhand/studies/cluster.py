"""Runs jobs on a Dask cluster, whose workers each get the study and the user's modules once."""

import pickle
import platform
import sys
import tempfile
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker, WorkerPlugin

from evenhand.energy import Meter, Reading
from evenhand.errors import InputError
from evenhand.recipes import Part
from evenhand.studies.study import Study
from evenhand.studies.trials import Job
from evenhand.studies.workers import InProcess, run_stored, studies

_meters: dict[str, Meter] = {}


def _resolved(part: Part | None) -> Part | None:
    return replace(part, given=part.source()) if part and part.is_users else part


class StudyPlugin(WorkerPlugin):
    def __init__(self, key: str, study: Study, modules: dict[str, bytes]) -> None:
        self.name, self.modules = key, modules
        # The objects travel themselves, since the folder that they were named in stays here.
        recipes = {
            name: replace(recipe, model=_resolved(recipe.model), method=_resolved(recipe.method))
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
        studies[self.name] = pickle.loads(self.study)

    def teardown(self, worker: Any) -> None:
        studies.pop(self.name, None)
        sys.path.remove(self.folder.name)
        self._forget_modules()
        self.folder.cleanup()

    def _forget_modules(self) -> None:
        """A worker outlives a run, and must not keep an earlier version of the user's code."""
        for path in self.modules:
            name = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            sys.modules.pop(name, None)


class Cluster(InProcess):
    """A Dask cluster. The scheduler hands the study to each worker, also to one that restarts."""

    def __init__(self, study: Study, address: str, carbon_intensity: float | None) -> None:
        super().__init__(study, threads=1)
        try:
            self.client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address!r}: start one, or correct the address."
            ) from error
        workers = self.client.nthreads()
        if not workers:
            self.client.close()
            raise InputError(f"The Dask scheduler at {address!r} has no workers: start some.")
        self.slots, self.deaths = sum(workers.values()), (KilledWorker,)
        self.client.register_plugin(StudyPlugin(self.key, study, _users_modules(study)))
        hosts = {host: worker for worker, host in self.client.run(platform.node).items()}
        hosts.pop(platform.node(), None)
        self.metered = list(hosts.values()) if carbon_intensity is not None else []
        if self.metered:
            self.client.run(_start_meter, self.key, carbon_intensity, workers=self.metered)

    def submit(self, slot: int, job: Job) -> Future:
        return self.client.get_executor(pure=False).submit(run_stored, self.key, job, self.threads)

    def close(self) -> None:
        with self.client:
            if alive := [worker for worker in self.metered if worker in self.client.nthreads()]:
                stopped = self.client.run(_stop_meter, self.key, workers=alive, on_error="ignore")
                self.readings = dict(stopped.values())
            self.client.unregister_worker_plugin(self.key)


def _users_modules(study: Study) -> dict[str, bytes]:
    """The source of the loaded modules from the current folder, which other machines lack."""
    if not any(recipe.has_users_code for recipe in study.recipes.values()):
        return {}
    sources, here = {}, Path.cwd()
    for name, module in list(sys.modules.items()):
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        stem = here.joinpath(*name.split("."))
        if file in (stem.with_suffix(".py"), stem / "__init__.py"):
            sources[file.relative_to(here).as_posix()] = file.read_bytes()
    return sources


def _start_meter(key: str, carbon_intensity: float) -> None:
    _meters[key] = Meter(carbon_intensity=carbon_intensity).__enter__()


def _stop_meter(key: str) -> tuple[str, Reading]:
    meter = _meters.pop(key)
    meter.__exit__(None, None, None)
    return platform.node(), meter.reading
