"""Files as tables: typed for a study, or cell for cell for `predict`.

The ``attrs`` of a table from text or a workbook hold ``notes`` for the report, and ``marks``: the
decimal mark of each column with a number such as 1.234.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pandas.api.types import infer_dtype

from evenhand.data.cells import Cells, holds_numbers, matching, recode
from evenhand.data.columns import UNNAMED, check_distinct, check_width, match_columns
from evenhand.data.files import FilePath, check_size, read_bytes
from evenhand.data.inputs import as_table
from evenhand.data.layout import text_grid, workbook_grid
from evenhand.data.numbers import UNCLEAR, WHOLE_NUMBER, Mark, all_numbers, find_marks, read_cells
from evenhand.data.text import TOTAL, tidy
from evenhand.errors import InputError

#: Where nothing else shows the decimal mark: commas can't be both it and the separator, while
#: semicolons come from the countries where 1.234 is above a thousand, but not only from them.
_MARK_BY_SEPARATOR: dict[str | None, Mark] = {",": ".", ";": UNCLEAR}


def read_table(
    path: FilePath,
    *,
    wanted: Sequence[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    id: str | None = None,
) -> pd.DataFrame:
    """The table in a file, as pandas would read it if it were clean.

    ``wanted`` names columns that the header should hold. The ``id`` column keeps its zeros.
    """
    name = Path(path).name
    data, kind = read_bytes(path)
    if kind == "parquet":
        return as_table(_Parquet(data, name).whole(), wanted, name)
    _, cells, attrs = _read_cells(data, kind, wanted, sheet, decimal, name)
    ids = match_columns([id] if id else [], cells).values()
    typed = {n: _typed(c, attrs["marks"].get(n), n in ids) for n, c in cells.items()}
    frame = pd.DataFrame(typed, copy=False)
    frame.attrs = attrs
    return frame


def read_chunks(
    path: FilePath,
    *,
    wanted: Sequence[str],
    sheet: str | None = None,
    rows: int = 100_000,
    decimal: str | None = None,
) -> Iterator[pd.DataFrame]:
    """The table in pieces, at least one, with its cells unchanged: "007" stays "007"."""
    name = Path(path).name
    data, kind = read_bytes(path)
    if kind == "parquet":
        yield from _Parquet(data, name).chunks(rows)
        return
    frame, _, attrs = _read_cells(data, kind, wanted, sheet, decimal, name)
    del data
    for start in range(0, len(frame) or 1, rows):
        chunk = frame.iloc[start : start + rows]
        chunk = chunk.astype(str) if kind == "text" else chunk.apply(_workbook_cells)
        chunk = chunk.reset_index(drop=True)
        chunk.attrs = attrs
        yield chunk


def _workbook_cells(column: pd.Series) -> pd.Series:
    """A workbook keeps 3 as 3.0, and an empty cell as ""."""
    cells = [
        None if cell == "" else int(cell) if isinstance(cell, float) and cell.is_integer() else cell
        for cell in column
    ]
    return pd.Series(cells, column.index, object)


def retyped(frame: pd.DataFrame, marks: Mapping[str, Mark], id: str | None) -> pd.DataFrame:
    """A file's table as if the rows and values that were left out had never been in it."""
    columns = {}
    for name, column in frame.items():
        columns[name] = column
        if column.dtype == np.float64:
            columns[name] = _whole_if_possible(column.to_numpy())
        elif infer_dtype(column) in ("string", "boolean") and column.dtype != bool:
            cells = Cells(column)
            if all_numbers(cells) or _is_boolean(cells):
                columns[name] = _typed(cells, marks.get(name), name == id)
    return pd.DataFrame(columns, copy=False)


def _read_cells(
    data: bytes, kind: str, wanted: Sequence[str], sheet: str | None, decimal: Mark, name: str
) -> tuple[pd.DataFrame, dict[str, Cells], dict[str, Any]]:
    """The raw table without blank rows and columns, its distinct cells, and its ``attrs``."""
    grid = (
        text_grid(data, wanted, name)
        if kind == "text"
        else workbook_grid(data, wanted, sheet, name)
    )
    notes = list(grid.notes)
    kept: list[tuple[pd.Series, Cells]] = []
    first: dict[str, pd.Series] = {}
    filled = np.zeros(len(grid.columns[0]), bool)
    for i, (title, column) in enumerate(zip(map(tidy, grid.header), grid.columns, strict=True)):
        column = column.rename(title or f"{UNNAMED}{i}")
        cells = Cells(column)
        here = cells.spread(~matching(cells.texts, ""), False)
        filled |= here
        if title in first and column.equals(first[title]):
            notes.append(f"Column {title!r} is in {name} twice, with the same cells: one was read.")
        elif title or here.any():
            first[cells.name] = column
            kept.append((column, cells))
    check_distinct([cells.name for _, cells in kept], name)
    if total := _total_row([cells for _, cells in kept], filled):
        filled[total] = False
        notes.append(f"The last row of {name} holds totals, and was skipped.")
    frame = pd.DataFrame({cells.name: column for column, cells in kept}, copy=False)
    distinct = {cells.name: cells for _, cells in kept}
    if not filled.all():
        frame = frame[filled]
        distinct = {title: Cells(column) for title, column in frame.items()}
    marks = find_marks(distinct.values(), _MARK_BY_SEPARATOR.get(grid.separator))
    return (
        frame,
        distinct,
        {"marks": dict.fromkeys(marks, decimal) if decimal else marks, "notes": notes},
    )


def _total_row(columns: Sequence[Cells], filled: Any) -> int | None:
    """The last row, if it starts with a word like "Total" that its column has nowhere else."""
    if not filled.any():
        return None
    last = len(filled) - 1 - int(filled[::-1].argmax())
    for cells in columns:
        code = int(cells.codes[last])
        if code >= 0 and cells.texts[code].as_py():
            is_total = matching(cells.texts[code : code + 1], TOTAL)[0]
            return last if is_total and cells.sizes[code] == 1 else None
    return None


def _is_boolean(cells: Cells) -> bool:
    return len(cells.values) < 50 and bool(matching(cells.texts, "true|false|").all())


def _typed(cells: Cells, mark: Mark, is_id: bool) -> Any:
    """Numbers or booleans where all the cells are; else text, with blanks missing."""
    texts = cells.texts
    blank = matching(texts, "")
    if not blank.all() and infer_dtype(cells.values[~blank]) in ("date", "datetime"):
        return pd.to_datetime(cells.spread(np.where(blank, None, cells.values), None))
    if _is_boolean(cells) and not blank.all():
        truths = matching(texts, "true")
        if blank.any() or (cells.codes < 0).any():
            return cells.spread(np.where(blank, np.nan, truths.astype(object)), np.nan)
        return cells.spread(truths, False)
    whole = matching(texts, WHOLE_NUMBER)
    if whole.all() and (cells.codes >= 0).all():
        return cells.spread(texts.cast(pa.int64()).to_numpy(), 0)
    if holds_numbers(cells.values) or blank.all() or all_numbers(cells):
        numbers = read_cells(cells, "." if is_id else mark)[0]
        exact = (whole & (np.abs(numbers) < 2**53)) | np.isnan(numbers)
        long_codes = matching(texts, r"\d{16,}").any()
        if exact.all() or not (is_id or long_codes):
            return _whole_if_possible(cells.spread(numbers, np.nan))
    codes = recode(cells.codes, np.where(blank, -1, np.arange(len(blank))))
    return texts.to_pandas().array.take(codes, allow_fill=True)


def _whole_if_possible(numbers: Any) -> Any:
    is_whole = (np.abs(numbers) < 2**53).all() and (numbers == np.round(numbers)).all()
    return numbers.astype(np.int64) if is_whole else numbers


class _Parquet:
    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        try:
            self.file = pq.ParquetFile(pa.BufferReader(data))
        except (pa.ArrowException, OSError) as error:
            raise self._damaged(error) from None
        about = self.file.metadata
        check_width(about.num_columns, name)
        check_distinct(self.file.schema_arrow.names, name)
        stored = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        check_size(max(stored, 8 * about.num_rows * about.num_columns), name)

    def _damaged(self, error: Exception) -> InputError:
        return InputError(f"Can't read {self.name} as Parquet ({error}): save it again.")

    def whole(self) -> pd.DataFrame:
        try:
            return self.file.read().to_pandas(split_blocks=True, self_destruct=True)
        except (pa.ArrowException, OSError) as error:
            raise self._damaged(error) from None

    def chunks(self, rows: int) -> Iterator[pd.DataFrame]:
        """In Arrow's own types, which keep whole numbers whole beside a missing one."""
        schema = self.file.schema_arrow
        names = [name for name in schema.names if not name.startswith("__index_level_")]
        try:
            batches = self.file.iter_batches(rows, columns=names)
            for batch in (
                batches if self.file.metadata.num_rows else [schema.empty_table().select(names)]
            ):
                yield batch.to_pandas(ignore_metadata=True, types_mapper=_keep_integers)
        except (pa.ArrowException, OSError) as error:
            raise self._damaged(error) from None


def _keep_integers(kind: pa.DataType) -> pd.ArrowDtype | None:
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None
