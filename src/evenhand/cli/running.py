"""What every command shares: the run's folder, the summary, and the exit status."""

import os
import shlex
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenhand.errors import InputError

if TYPE_CHECKING:
    from evenhand.report.report import Report

BAD_INPUT, FAULT, INTERRUPTED = 2, 4, 130


@contextmanager
def guarded() -> Iterator[None]:
    """Turn errors into a sentence and a status. A crash must never look like a failed rule."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        yield
        sys.stdout.flush()
    except InputError as error:
        _stop(BAD_INPUT, f"Error: {error}")
    except KeyboardInterrupt as interrupt:
        _stop(INTERRUPTED, " ".join(["\nInterrupted.", *getattr(interrupt, "__notes__", ())]))
    except BrokenPipeError:  # as in `evenhand list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (Exception, SystemExit):
        traceback.print_exc()
        _stop(FAULT, "This is a fault of evenhand's or of code that it called; please report it.")


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def _stop(status: int, message: str) -> None:
    print(printable(message), file=sys.stderr)
    sys.exit(status)


def run(kind: str, data: str, flags: dict[str, Any], study: Callable[..., "Report"]) -> None:
    """Call ``study`` with the flags that were given, print its report, and exit by its verdicts."""
    with guarded():
        as_json, as_markdown = flags.pop("json"), flags.pop("markdown")
        if as_json and as_markdown:
            raise InputError("--json and --markdown both want standard output: give one.")
        given = {k: v for k, v in flags.items() if v is not None and v is not False and v != []}
        out = Path(given.pop("out", None) or _new_folder(kind, data))
        try:
            with _output_to_stderr():
                report = study(out=out, progress=True, **given)
        except KeyboardInterrupt as interrupt:
            if out.exists():
                interrupt.add_note(
                    f"To go on, repeat the command with --out {shlex.quote(str(out))}"
                )
            raise
        _print(report, out, as_json, as_markdown)
    from evenhand.stats.rules import EXIT_STATUS

    sys.exit(EXIT_STATUS[report.outcome])


def _print(report: "Report", out: Path, as_json: bool, as_markdown: bool) -> None:
    if as_json:
        print(report.to_json())
    elif as_markdown:
        print(report.to_markdown())
    else:
        from evenhand.report.terminal import print_summary

        print_summary(report, out)


def _new_folder(kind: str, data: str) -> Path:
    name = "".join(c if c.isalnum() else "-" for c in Path(data).name.partition(".")[0])[:40]
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{kind}-{name}"
    # The process id keeps apart runs that start in the same second.
    folders = (Path("evenhand-runs", f"{stem}-{os.getpid() + n}") for n in count())
    return next(folder for folder in folders if not folder.exists())


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """Keep what models print, also from C and from workers, out of the report's stream."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
