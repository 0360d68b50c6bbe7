"""The commands. Each passes its flags on to one function of the Python API."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import evenhand as eh
from evenhand.cli import options as o
from evenhand.cli.options import only, taking
from evenhand.cli.running import guarded, printable, run
from evenhand.errors import InputError

if TYPE_CHECKING:
    from evenhand.report.report import Report

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit status: 0 done, 1 a rule failed, 2 bad input, 3 inconclusive, 4 a fault.",
)
Data = Annotated[
    str, typer.Argument(help="A CSV, TSV, Parquet or Excel file; or adult, compas or german.")
]


def _version(wanted: bool) -> None:
    if wanted:
        print(f"evenhand {eh.__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Can this classifier be trusted? Start with: evenhand audit adult"""


@app.command()
@taking(o.DATA, o.MODEL, o.PREDICTIONS, o.CHECKS, o.RULES, o.RUNNING, o.OUTPUT, o.CARD)
def audit(data: Data, **flags: Any) -> None:
    """Check a model, or existing scores or decisions: every figure with its error bar."""

    def study(fitted: str | None = None, **given: Any) -> "Report":
        if "error_generator" in given:
            from evenhand.recipes import import_object

            given["error_generator"] = import_object(given["error_generator"], os.getcwd())
        if fitted is None:
            return eh.audit(data, **given)
        if "model" in given:
            raise InputError("Give --model to train or --fitted to judge, not both.")
        return eh.audit_fitted(data, fitted, **given)

    run("audit", data, flags, study)


@app.command()
@taking(o.DATA, o.RECIPES, o.RULES, o.RUNNING, o.OUTPUT)
def compare(data: Data, **flags: Any) -> None:
    """Try fairness methods on the same splits, and show what each gains and costs."""

    def study(**given: Any) -> "Report":
        if "methods" in given:
            given["methods"] = [method for method in given["methods"] if method != "none"]
        return eh.compare(data, **given)

    run("compare", data, flags, study)


@app.command()
@taking(o.DATA, o.SIZES, only(o.RULES, "require"), only(o.RUNNING, "seed", "jobs"), o.OUTPUT)
def scale(data: Data, **flags: Any) -> None:
    """Time each method's own work against rows and attributes, on one core whatever --jobs."""
    run("scale", data, flags, lambda **given: eh.scale(data, **given))


@app.command()
@taking(o.DATA, o.MODEL, o.DELIVERY, only(o.RULES, "require"), o.RUNNING, o.OUTPUT, o.CARD)
def fit(data: Data, **flags: Any) -> None:
    """Train and save a model that meets your rules on new people, or learn why there is none."""
    run("fit", data, flags, lambda **given: eh.fit(data, **given)[1])


@app.command()
@taking(only(o.DATA, "sheet", "decimal", "unknown"))
def predict(
    model: Annotated[Path, typer.Argument(help="A file from evenhand fit --save.")],
    data: Annotated[Path, typer.Argument(help="A CSV, TSV, Parquet or Excel file.")],
    out: Annotated[
        Path | None, typer.Option(help="A .csv, .tsv, .parquet or .xlsx file. Default: print CSV.")
    ] = None,
    column: Annotated[str, typer.Option(help="The name of the new column.")] = "decision",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace --out.")] = False,
    **flags: Any,
) -> None:
    """Add a saved model's decision to every row of a file."""
    with guarded():
        from evenhand.studies.predict import predict_file

        if out is not None and out.exists() and model.exists() and out.samefile(model):
            raise InputError(f"{out} is the model itself: give --out another file.")
        saved = eh.load_model(model)
        tally = predict_file(saved, data, out, column=column, overwrite=overwrite, **flags)
        each = ", ".join(f"{n:,} {label!r}" for label, n in sorted(tally.decisions.items()))
        done = f"Decided {tally.decisions.total():,} rows{each and ': ' + each}."
        print(printable("\n".join([*tally.notes, done])), file=sys.stderr)


@app.command()
@taking(o.RULES, o.OUTPUT)
def report(
    run_folder: Annotated[
        str, typer.Argument(metavar="RUN", help="A run's folder or report.json.")
    ],
    **flags: Any,
) -> None:
    """Draw a saved run again into a new folder, or check new rules on it, without refitting."""

    def study(out: Path, progress: bool, require: Any = None, judge: str | None = None) -> "Report":
        saved = eh.load_report(run_folder)
        if require or judge:
            rules = require or saved.settings["require"]
            saved = saved.with_rules(rules, judge=judge or saved.settings["judge"])
        saved.save(out)
        return saved

    run("report", "again", flags, study)


@app.command("list")
def list_() -> None:
    """Show the data sets, models, methods, checks and metrics."""
    with guarded():
        from evenhand.cli.catalog import print_catalog

        print_catalog()
