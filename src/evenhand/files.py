"""Writing files so that a crash or a full disk loses nothing."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evenhand.errors import InputError


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a file to write, which becomes ``path`` only once it is whole."""
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        if draft.exists():
            draft.unlink()


def claim_file(path: Path, overwrite: bool = False) -> None:
    """Fail now, before any work, if ``path`` can't or mustn't be written."""
    if path.is_dir():
        raise InputError(f"{path} is a folder: name a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists: name a new file, or add --overwrite to replace it.")
    prove_writable(path.parent)


def prove_writable(folder: Path) -> None:
    trial = folder / f".draft-{uuid.uuid4().hex[:8]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            trial.write_bytes(b"evenhand")
        finally:
            trial.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(folder, error) from error


def unwritable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"Can't write {path} ({error.strerror or error}): choose another place, or free some space."
    )
