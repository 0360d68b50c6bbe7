"""A run's folder. Nothing that a user or an earlier run left there is ever overwritten."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evenhand.errors import InputError
from evenhand.files import atomic, prove_writable
from evenhand.report.report import Report

#: Holds the finished trials, and marks the folder as a run that may be resumed.
UNFINISHED = ".evenhand-unfinished"


@contextmanager
def claimed(folder: Path) -> Iterator[Path]:
    """Reserve ``folder`` for a run, and yield the place for its trials."""
    trials, made = folder / UNFINISHED, [p for p in (folder, *folder.parents) if not p.exists()]
    is_resumed = trials.is_dir()
    if not made and not is_resumed and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder: give --out a new one.")
    prove_writable(trials)
    try:
        yield trials
    except BaseException as error:
        # Bad input must change, which outdates its trials. A crash or a full disk doesn't.
        is_outdated = isinstance(error, InputError) and not isinstance(error.__cause__, OSError)
        if not is_resumed and (is_outdated or not any(trials.iterdir())):
            shutil.rmtree(trials, ignore_errors=True)
            with suppress(OSError):
                for empty in made:
                    empty.rmdir()
        raise


def write_report(report: Report, folder: Path) -> Path:
    from evenhand.report.views import files

    with claimed(folder) as trials:
        for name, content in files(report):
            with atomic(folder / name) as draft:
                draft.write_bytes(content if isinstance(content, bytes) else content.encode())
    shutil.rmtree(trials)
    return folder
