"""A saved model's decisions for every row of a file."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from evenhand.classifier import Classifier
from evenhand.data.columns import find_columns, match_columns
from evenhand.data.groups import without
from evenhand.data.options import Options
from evenhand.data.reading import read_chunks, read_table, retyped
from evenhand.errors import InputError
from evenhand.files import atomic, claim_file

CHUNK_ROWS = 100_000
_SHEET_ROWS = 1_048_575


@dataclass
class Tally:
    """What became of the rows."""

    decisions: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)


def predict_file(
    model: Classifier,
    source: Path,
    out: Path | None,
    *,
    column: str = "decision",
    overwrite: bool = False,
    **data_options: Any,
) -> Tally:
    """Write the source's columns and the decision; to standard output without ``out``."""
    tally = Tally()
    chunks = _decided(model, source, column, Options(**data_options), tally)
    if out is None:
        _write_text(chunks, sys.stdout, ",")
        return tally
    if out.exists() and source.exists() and out.samefile(source):
        raise InputError(f"{out} is the input itself: give --out another file.")
    if out.suffix.lower() not in (".csv", ".tsv", ".txt", ".parquet", ".xlsx"):
        raise InputError(f"Can't write {out.name}: end --out in .csv, .tsv, .parquet or .xlsx.")
    claim_file(out, overwrite)
    with atomic(out) as draft:
        if out.suffix.lower() == ".parquet":
            _write_parquet(chunks, draft)
        elif out.suffix.lower() == ".xlsx":
            _write_workbook(chunks, draft)
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                _write_text(chunks, file, "\t" if out.suffix.lower() == ".tsv" else ",")
    return tally


def _decided(
    model: Classifier, source: Path, column: str, options: Options, tally: Tally
) -> Iterator[pd.DataFrame]:
    inputs, start = model.inputs, 0
    how: dict[str, Any] = {"sheet": options.sheet, "decimal": options.decimal}
    how["wanted"] = [*inputs.features, *inputs.groups]
    # The user's own model expects numbers as numbers, and only the whole column shows which are.
    typed = _blanked(read_table(source, **how), options) if inputs.given else None
    if typed is not None and options.unknown:
        typed = retyped(typed, typed.attrs.get("marks", {}), None)
    unknown_cells: Counter[str] = Counter()
    for chunk in read_chunks(source, **how, rows=CHUNK_ROWS):
        if match_columns([column], chunk.columns):
            raise InputError(f"{source.name} has a column {column!r}: name another with --column.")
        rows = _blanked(chunk, options) if typed is None else typed[start : start + len(chunk)]
        X = inputs.of_frame(rows)
        decided = chunk.assign(**{column: model.decide(X)})
        start += len(chunk)
        tally.decisions.update(decided[column].astype(str).value_counts().to_dict())
        unknown_cells += inputs.unknown_cells(X)
        tally.notes = [*chunk.attrs.get("notes", ()), *inputs.remarks(unknown_cells, start)]
        yield decided


def _blanked(table: pd.DataFrame, options: Options) -> pd.DataFrame:
    columns = find_columns(list(options.unknown), table.columns, "the new data")
    table = table.copy(deep=False)
    for name, values in options.unknown.items():
        table[columns[name]] = without(table[columns[name]], values)
    return table


def _write_text(chunks: Iterable[pd.DataFrame], file: object, separator: str) -> None:
    for index, chunk in enumerate(chunks):
        chunk.to_csv(file, sep=separator, index=False, header=not index)


def _write_parquet(chunks: Iterator[pd.DataFrame], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def as_arrow(chunk: pd.DataFrame) -> pa.Table:
        chunk.attrs = {}
        return pa.Table.from_pandas(chunk, preserve_index=False)

    first = as_arrow(next(chunks))
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for chunk in chunks:
            writer.write_table(as_arrow(chunk).cast(first.schema))


def _write_workbook(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    table = pd.concat(chunks)
    if len(table) > _SHEET_ROWS:
        raise InputError(f"A sheet holds at most {_SHEET_ROWS:,} rows: write .csv or .parquet.")
    zoned = table.select_dtypes("datetimetz")  # Excel's dates have no zone, so these go as text
    table = table.assign(**{name: column.astype("string") for name, column in zoned.items()})
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    table.to_excel(path, index=False, engine="xlsxwriter", engine_kwargs={"options": options})
