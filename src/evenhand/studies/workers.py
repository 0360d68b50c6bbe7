"""Where jobs run: in this process, in local worker processes, or on a Dask cluster."""

import gc
import os
import platform
import shutil
import signal
import sys
import tempfile
import threading
import time
import uuid
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from evenhand.energy import Meter, Reading
from evenhand.errors import InputError
from evenhand.studies.trials import Job, Study, Trial, run_job

# A worker process receives each study once, and keeps it here.
_studies: dict[str, Study] = {}
_meters: dict[str, Meter] = {}


def _run(key: str, job: Job, threads: int) -> list[Trial]:
    return run_job(_studies[key], job, threads)


class InProcess:
    """``slots`` jobs may run at once. A job whose worker dies raises one of ``deaths``."""

    slots = 1
    deaths: tuple[type[BaseException], ...] = ()

    def __init__(self, study: Study, threads: int) -> None:
        self.study, self.threads = study, threads
        self.key = uuid.uuid4().hex
        #: Energy by host, for machines other than this one; filled in by ``close``.
        self.readings: dict[str | None, Reading] = {}

    def submit(self, slot: int, job: Job) -> Future:
        future: Future = Future()
        future.set_result(run_job(self.study, job, self.threads))
        return future

    def replace(self, slot: int) -> None:
        """Called after the worker of this slot has died."""

    def close(self) -> None:
        pass


class Processes(InProcess):
    """One process a slot, each in a pool of its own, so that a death names its job."""

    def __init__(self, study: Study, slots: int, threads: int) -> None:
        from joblib.externals.loky import BrokenProcessPool

        super().__init__(study, threads)
        self.slots, self.deaths = slots, (BrokenProcessPool,)
        self.pools: dict[int, Any] = {}
        # A worker that is killed can't remove its temporary files, which may hold rows.
        self.scratch = tempfile.TemporaryDirectory(prefix="evenhand-", ignore_cleanup_errors=True)

    def submit(self, slot: int, job: Job) -> Future:
        from joblib.externals.loky import ProcessPoolExecutor

        if slot not in self.pools:
            env = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
            env |= {"OMP_NUM_THREADS": str(self.threads), "OMP_WAIT_POLICY": "PASSIVE"}
            self.pools[slot] = ProcessPoolExecutor(1, env=env)
            # As a task rather than at start-up, where this process would wait for each in turn.
            self.pools[slot].submit(
                _start_worker, self.key, self.study, os.getpid(), self.scratch.name
            )
        return self.pools[slot].submit(_run, self.key, job, self.threads)

    def replace(self, slot: int) -> None:
        self.pools.pop(slot).shutdown(kill_workers=True)

    def close(self) -> None:
        for slot in list(self.pools):
            self.replace(slot)
        self.scratch.cleanup()


def _start_worker(key: str, study: Study, parent: int, scratch: str) -> None:
    import psutil

    def end_with_parent() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    gc.set_threshold(100_000)  # imports make many objects and no garbage
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=end_with_parent, daemon=True).start()
    tempfile.tempdir, _studies[key] = scratch, study


class Cluster(InProcess):
    """A Dask cluster. The scheduler hands the study to each worker, also to one that restarts."""

    def __init__(self, study: Study, address: str, carbon_intensity: float | None) -> None:
        try:
            from distributed import Client, KilledWorker
        except ImportError as error:
            raise InputError("--scheduler needs Dask: run pip install distributed.") from error
        from evenhand.studies.dask_plugin import StudyPlugin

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
        return self.client.get_executor(pure=False).submit(_run, self.key, job, self.threads)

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
