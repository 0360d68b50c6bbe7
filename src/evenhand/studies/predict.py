"""A saved model's decisions for every row of a file."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from evenhand.classifier import Classifier
from evenhand.data.columns import match_columns
from evenhand.data.reading import read_chunks, read_table
from evenhand.errors import InputError
from evenhand.files import atomic, claim_file

CHUNK_ROWS = 100_000
_SHEET_ROWS = 1_048_575


def predict_file(
    model: Classifier,
    source: Path,
    out: Path | None,
    *,
    column: str = "decision",
    sheet: str | None = None,
    decimal: str | None = None,
    overwrite: bool = False,
) -> dict[str, int]:
    """Write the source's columns and the decision; to standard output without ``out``.

    Returns how many rows got each decision.
    """
    counts: dict[str, int] = {}
    chunks = _decided(model, source, column, counts, sheet=sheet, decimal=decimal)
    if out is None:
        _write_text(chunks, sys.stdout, ",")
        return counts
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
    return counts


def _decided(
    model: Classifier, source: Path, column: str, counts: dict[str, int], **how: Any
) -> Iterator[pd.DataFrame]:
    wanted = [*model.inputs.features, *model.inputs.groups]
    # The user's own model expects numbers as numbers, and only the whole column shows which are.
    typed = read_table(source, wanted=wanted, **how) if model.inputs.given else None
    start = 0
    for chunk in read_chunks(source, wanted=wanted, **how, rows=CHUNK_ROWS):
        if match_columns([column], chunk.columns):
            raise InputError(f"{source.name} has a column {column!r}: name another with --column.")
        rows = chunk if typed is None else typed.iloc[start : start + len(chunk)]
        decided = chunk.assign(**{column: model.predict(rows)})
        start += len(chunk)
        for label, count in decided[column].value_counts().items():
            counts[str(label)] = counts.get(str(label), 0) + count
        yield decided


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
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    table.to_excel(path, index=False, engine="xlsxwriter", engine_kwargs={"options": options})
