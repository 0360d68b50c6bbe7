"""Runs every (recipe, split) of a study: in parallel, losing nothing, and past any failure."""

import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, nullcontext
from dataclasses import dataclass
from importlib.util import find_spec
from math import inf
from pathlib import Path

from evenhand.energy import Meter, Reading
from evenhand.errors import InputError
from evenhand.models.learners import MODELS
from evenhand.recipes import Part
from evenhand.studies.settings import Settings
from evenhand.studies.store import Store
from evenhand.studies.study import Study
from evenhand.studies.trials import Job, Trial
from evenhand.studies.workers import InProcess, Processes, StudyLost

#: The seconds that a worker takes to start, most of them to import the libraries.
_START = 1.5


@dataclass(frozen=True)
class Results:
    #: Per recipe that ran on every split, its trials in the order of the splits.
    trials: dict[str, list[Trial]]
    #: Per other recipe, its first failure.
    failures: dict[str, Trial]
    #: Energy by host; None stands for this machine.
    readings: dict[str | None, Reading]


def run_study(
    study: Study,
    settings: Settings,
    folder: Path | None,
    *,
    metered: bool = True,
    go_on: bool = False,
    when_idle: Callable[[], object] | None = None,
) -> Results:
    """Run the trials that ``folder`` doesn't hold yet, and keep each there once it is done.

    With ``go_on``, a recipe that fails is set aside instead of ending the run. ``when_idle`` is
    called once a core has no more jobs to start, if that happens at all.
    """
    store = Store(folder, study) if folder and not study.fitted else None
    cells = [(name, split) for name in study.recipes for split in range(len(study.splits))]
    done = {cell: trial for cell in cells if store and (trial := store.load(*cell))}
    progress = Progress(len(cells), bool(settings.progress), resumed=len(done))
    queue = deque(_jobs(study, [cell for cell in cells if cell not in done]))
    failures: dict[str, Trial] = {}
    meter = Meter(settings.country, settings.carbon_intensity) if metered else None
    workers = _workers(study, settings, list(queue), meter, go_on)
    with meter or nullcontext(), closing(workers):
        busy: dict[Future, tuple[int, Job]] = {}
        while queue or busy:
            free = set(range(workers.slots)).difference(slot for slot, _ in busy.values())
            if queue and free:
                job, slot = queue.popleft(), min(free)
                # A recipe's earliest failure is the one reported, whatever order they come in.
                names = (
                    n for n in job.recipes if n not in failures or failures[n].split > job.split
                )
                if (job := Job(job.split, tuple(names))).recipes:
                    busy[workers.submit(slot, job)] = slot, job
                if not any(future.done() for future in busy):
                    continue
            elif free and when_idle:
                when_idle()
                when_idle = None
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                for trial in _collect(future, *busy.pop(future), workers, queue):
                    if trial.failure is None:
                        done[trial.recipe, trial.split] = trial
                        if store:
                            store.save(trial)
                    elif not go_on:
                        raise failure_error(trial)
                    elif trial.split <= failures.get(trial.recipe, trial).split:
                        failures[trial.recipe] = trial
                progress.show(sum(cell in done or cell[0] in failures for cell in cells))
    splits = range(len(study.splits))
    trials = {
        name: [done[name, i] for i in splits] for name in study.recipes if name not in failures
    }
    readings: dict[str | None, Reading] = {None: meter.reading, **workers.readings} if meter else {}
    return Results(trials, {n: failures[n] for n in study.recipes if n in failures}, readings)


def failure_error(trial: Trial) -> Exception:
    return RuntimeError(trial.fault) if trial.fault else InputError(trial.failure)


def _collect(
    future: Future, slot: int, job: Job, workers: InProcess, queue: deque[Job]
) -> list[Trial]:
    try:
        return future.result()
    except StudyLost:
        workers.brief_again(slot)
        queue.appendleft(job)
        return []
    except workers.deaths:
        workers.replace(slot)
    if len(job.recipes) > 1:  # try each alone, to find the one to blame
        queue.extendleft(Job(job.split, (name,)) for name in job.recipes)
        return []
    why = "it crashed or ran out of memory, so try fewer --jobs or a smaller model"
    return [
        Trial(job.recipes[0], job.split, failure=f"The worker for {job.recipes[0]} died: {why}.")
    ]


def _jobs(study: Study, cells: list[tuple[str, int]]) -> list[Job]:
    """A model and its post-processors are one job. Those and refitting methods start first."""
    grouped: dict[tuple[int, object], list[str]] = {}
    for name, split in cells:
        recipe = study.recipes[name]
        shares = recipe.model and recipe.trait("stage") in (None, "after")
        owner = (str(recipe.model), id(recipe.model.given)) if shares and recipe.model else name
        grouped.setdefault((split, owner), []).append(name)
    jobs = [Job(split, tuple(names)) for (split, _), names in grouped.items()]
    return sorted(jobs, key=lambda job: len(job.recipes) == 1 and "reduction" not in job.recipes[0])


def cores_for(settings: Settings) -> int:
    from joblib import cpu_count

    return cpu_count() if settings.jobs in (None, -1) else int(settings.jobs or 1)


def _workers(
    study: Study, settings: Settings, jobs: list[Job], meter: Meter | None, go_on: bool
) -> InProcess:
    cores = cores_for(settings)
    if settings.scheduler and jobs:
        if find_spec("distributed") is None:
            raise InputError("--scheduler needs Dask: run pip install distributed.")
        from evenhand.studies.cluster import Cluster

        return Cluster(study, settings.scheduler, meter.carbon_intensity if meter else None)
    slots, seconds = min(cores, len(jobs)), sum(_seconds(study, job) for job in jobs)
    is_faster = slots > 1 and seconds * (1 - 1 / slots) > _START
    # In a worker, a crash costs a comparison only one recipe.
    is_safer = go_on and seconds > 10 * _START
    return (
        Processes(study, slots, cores // slots)
        if is_faster or is_safer
        else InProcess(study, cores)
    )


def _seconds(study: Study, job: Job) -> float:
    """A rough guess of a job's time; infinite for the user's own code, which may do anything."""
    recipes = [study.recipes[name] for name in job.recipes]
    if any(recipe.has_users_code for recipe in recipes):
        return inf
    model = recipes[0].model or Part("logistic")
    fits: float = (
        6 if any(recipe.trait("stage") in ("during", "after") for recipe in recipes) else 1
    )
    fits *= 6 if model.parameters.get("calibrate") else 1
    fits += 40 * bool(model.parameters.get("tune")) + 1.5 * bool(study.probes)
    return fits * MODELS[model.name].effort * (study.task.frame.size + 20_000) / 1e6


class Progress:
    """A count of finished fits on standard error: one line on a terminal, else about ten."""

    def __init__(self, total: int, wanted: bool, resumed: int = 0) -> None:
        self.total, self.wanted, self.shown = total, wanted, -1
        if wanted and resumed:
            print(f"Resuming: {resumed} of {total} fits are done.", file=sys.stderr)
        self.show(resumed)

    def show(self, done: int) -> None:
        if not self.wanted:
            return
        line, tenth = f"Fitting: {done} of {self.total}", 10 * done // self.total
        if sys.stderr.isatty():
            print(
                f"\r{line}" if done < self.total else "\r\033[K",
                end="",
                file=sys.stderr,
                flush=True,
            )
        elif tenth > self.shown:
            print(line, file=sys.stderr, flush=True)
        self.shown = tenth
