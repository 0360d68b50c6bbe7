"""Runs every (recipe, split) of a study: in parallel, losing nothing, and past any failure."""

import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path

from evenhand.energy import Meter, Reading
from evenhand.errors import InputError
from evenhand.studies.settings import Settings
from evenhand.studies.store import Store
from evenhand.studies.trials import Job, Study, Trial
from evenhand.studies.workers import Cluster, InProcess, Processes

#: Under this many cells over all trials, starting workers takes longer than the work.
_SMALL = 400_000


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
    workers = _workers(study, settings, len(queue), meter, go_on)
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
    study: Study, settings: Settings, jobs: int, meter: Meter | None, go_on: bool
) -> InProcess:
    cores, recipes = cores_for(settings), study.recipes.values()
    if settings.scheduler and jobs:
        return Cluster(study, settings.scheduler, meter.carbon_intensity if meter else None)
    slots = max(min(cores, jobs), 1)
    is_plain = not any(
        part.is_users or part.parameters.get("tune") or part.name == "autogluon"
        for recipe in recipes
        for part in recipe.parts
    )
    is_small = is_plain and study.task.frame.size * len(study.splits) * len(recipes) < _SMALL
    # Only a comparison has anything to save from a crash.
    if not jobs or is_small or (slots == 1 and not go_on):
        return InProcess(study, cores)
    return Processes(study, slots, cores // slots)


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
