"""Where jobs run: in this process, in local worker processes, or on a Dask cluster."""

import gc
import os
import shutil
import signal
import tempfile
import threading
import time
import uuid
import warnings
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from evenhand.energy import Reading
from evenhand.studies.study import Study
from evenhand.studies.trials import Job, Trial, run_job

# A worker process receives each study once, and keeps it here.
studies: dict[str, Study] = {}


class StudyLost(Exception):
    """The pool has replaced a worker whose memory grew, and the new one lacks the study."""


def run_stored(key: str, job: Job, threads: int, study: Study | None = None) -> list[Trial]:
    if study is not None:
        studies[key] = study
    if key not in studies:
        raise StudyLost
    return run_job(studies[key], job, threads)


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

    def brief_again(self, slot: int) -> None:
        """Called after the worker of this slot has lost the study."""
        raise StudyLost

    def close(self) -> None:
        pass


class Processes(InProcess):
    """One process a slot, each in a pool of its own, so that a death names its job."""

    def __init__(self, study: Study, slots: int, threads: int) -> None:
        from joblib.externals.loky import BrokenProcessPool

        super().__init__(study, threads)
        self.slots, self.deaths = slots, (BrokenProcessPool,)
        self.pools: dict[int, Any] = {}
        self.briefed: set[int] = set()
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")  # see StudyLost
        # A worker that is killed can't remove its temporary files, which may hold rows.
        self.scratch = tempfile.TemporaryDirectory(prefix="evenhand-", ignore_cleanup_errors=True)

    def submit(self, slot: int, job: Job) -> Future:
        from joblib.externals.loky import ProcessPoolExecutor

        if slot not in self.pools:
            env = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
            env |= {"OMP_NUM_THREADS": str(self.threads), "OMP_WAIT_POLICY": "PASSIVE"}
            start = {"initializer": _start_worker, "initargs": (os.getpid(), self.scratch.name)}
            self.pools[slot] = ProcessPoolExecutor(1, env=env, **start)
        # With a job rather than at start-up, where this process would wait for each in turn.
        study = None if slot in self.briefed else self.study
        self.briefed.add(slot)
        return self.pools[slot].submit(run_stored, self.key, job, self.threads, study)

    def replace(self, slot: int) -> None:
        self.brief_again(slot)
        self.pools.pop(slot).shutdown(kill_workers=True)

    def brief_again(self, slot: int) -> None:
        self.briefed.discard(slot)

    def close(self) -> None:
        for slot in list(self.pools):
            self.replace(slot)
        self.scratch.cleanup()


def _start_worker(parent: int, scratch: str) -> None:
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
    tempfile.tempdir = scratch
