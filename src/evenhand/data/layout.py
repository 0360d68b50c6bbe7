"""Where the table lies in a text file or a workbook: its sheet, separator and header."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO, TextIOWrapper
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from evenhand.data.columns import check_width
from evenhand.data.text import key, text_of, tidy
from evenhand.errors import InputError, listing, unknown_name

#: The header is looked for among this many rows.
_HEAD = 100


@dataclass(frozen=True)
class Grid:
    """The cells under a header, untouched."""

    header: list[str]
    columns: list[pd.Series]
    separator: str | None = None
    notes: tuple[str, ...] = ()


def _find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> tuple[int, int]:
    """The first row that holds the wanted columns, or most of them, and how many it holds."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    most = max(filled, default=0)
    wide = [i for i, cells in enumerate(filled) if 2 * cells > most] or [0]
    names = {*map(key, wanted)}
    best = (wide[0], 0)
    for i, row in enumerate(rows if names else ()):
        held = {j: cell for j, cell in enumerate(row) if key(cell) in names}
        if i != wide[0] and held:  # a word that comes again in its column is a value
            rest = [other for other in rows[wide[0] + 1 :] if other is not row]
            held = {j: c for j, c in held.items() if not any(r[j : j + 1] == [c] for r in rest)}
        found = len({*map(key, held.values())})
        if found > best[1] or (found == best[1] > 0 and best[0] not in wide and i == wide[0]):
            best = (i, found)
        if best[1] == len(names) and i >= wide[0]:
            break
    return best


def _skipped(rows: Sequence[Sequence[str]], header: int, name: str) -> tuple[str, ...]:
    if not any(cell.strip() for row in rows[:header] for cell in row):
        return ()
    return (f"The header of {name} is its row {header + 1}; what is above was skipped.",)


def text_grid(data: bytes, wanted: Sequence[str], name: str) -> Grid:
    data = _as_utf8(data, name)
    lines = list(islice(_lines(data), 10 * _HEAD))
    heads = {separator: _head(lines, separator) for separator in ",;\t|"}

    def fit(separator: str) -> tuple[int, bool, int, int]:
        rows = heads[separator][0]
        header, found = _find_header(rows, wanted)
        width = len(rows[header]) if rows else 0
        return found, width > 1, sum(len(row) == width for row in rows[header:]), width

    separator = max(heads, key=fit)
    rows, ends = heads[separator]
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError(f"{name} holds no table: save one with a header and some rows.")
    at = _find_header(rows, wanted)[0]
    header = _fit_header(rows[at], rows[at + 1 :])
    check_width(len(header), name)
    start = len("".join(lines[: ends[at]]).encode())
    table = _body(data, start, len(header), separator, name)
    columns = [pd.Series(pd.arrays.ArrowExtensionArray(column)) for column in table.columns]
    return Grid(header, columns, separator, _skipped(rows, at, name))


def _as_utf8(data: bytes, name: str) -> bytes:
    from charset_normalizer import from_bytes

    readings = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
    # Valid UTF-8 is no accident, even where a Western reading of its Chinese scores better.
    best = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    text = "\0" if best is None else str(best)
    if "\0" in text:
        raise InputError(f"{name} is not text, Parquet or Excel: save it as CSV in UTF-8.")
    return text.removeprefix("\ufeff").removesuffix("\x1a").encode()


def _lines(data: bytes) -> TextIOWrapper:
    return TextIOWrapper(BytesIO(data), encoding="utf-8", newline="")


def _head(lines: Sequence[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    try:
        for row in islice(reader, _HEAD):
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:  # a huge cell: the rows before it must do
        pass
    return rows, ends


def _fit_header(header: list[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Allow for a separator at the end of the header alone, or of every line but the header."""
    widths = Counter(len(row) for row in rows if any(row))
    width = max(widths, key=widths.__getitem__, default=len(header))
    shorter = min(width, len(header))
    if any(cell.strip() for row in (header, *rows) for cell in row[shorter:]):
        return header
    return (header + [""] * width)[:width]


def _body(data: bytes, start: int, width: int, separator: str, name: str) -> pa.Table:
    names = [str(i) for i in range(width)]
    schema = pa.schema(dict.fromkeys(names, pa.large_string()))
    if start >= len(data):
        return schema.empty_table()

    def skip_if_blank(row: Any) -> str:
        return "error" if row.text.strip(f' \t"{separator}') else "skip"

    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            arrow_csv.ReadOptions(column_names=names, block_size=2**24, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=skip_if_blank
            ),
            arrow_csv.ConvertOptions(column_types=schema),
        )
    except pa.ArrowInvalid as error:
        _check_lines(data, start, width, separator, name)
        raise InputError(f"Can't read {name} ({error}): save it again as CSV.") from None
    # A quote left open in the last column swallows the rows after it, and no row looks ragged.
    if b'"' in data and pc.any(pc.match_substring_regex(table.columns[-1], "[\r\n]")).as_py():
        _check_lines(data, start, width, separator, name)
    return table


def _check_lines(data: bytes, start: int, width: int, separator: str, name: str) -> None:
    """Name the first line that is ragged or badly quoted."""
    above = len(data[:start].splitlines())
    reader = csv.reader(_lines(data[start:]), delimiter=separator, strict=True)
    line = above + 1
    try:
        for row in reader:
            if len(row) != width and any(cell.strip() for cell in row):
                raise InputError(
                    f"The header of {name} has {width} cells, but line {line:,} has {len(row)}: "
                    f"complete or remove that line, and quote any cell that holds {separator!r}."
                )
            line = above + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"Line {line:,} of {name} opens a quote that doesn't close at the end of its cell: "
            "close it or remove it."
        ) from None


def workbook_grid(data: bytes, wanted: Sequence[str], sheet: str | None, name: str) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        titles = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        chosen = [title for title in titles if sheet is None or key(title) == key(sheet)]
        if not chosen:
            raise unknown_name("sheet", sheet, titles, f"in {name}")
        merges = b"opendocument" not in data[:100]  # calamine can't list them in these
        sheets = {title: _sheet_rows(book, title, merges) for title in chosen}
    except CalamineError as error:
        raise InputError(f"Can't read {name} ({error}): save it again, with no password.") from None
    heads = {
        title: [[*map(text_of, row)] for row in rows[:_HEAD]]
        for title, rows in sheets.items()
        if rows
    }
    if not heads:
        raise InputError(f"{name} holds no table: fill in a sheet, or name another with --sheet.")
    headers = {title: _find_header(rows, wanted) for title, rows in heads.items()}
    most = max(found for _, found in headers.values())
    title, *others = [title for title, (_, found) in headers.items() if found == most]
    if others:
        raise InputError(
            f"{name} has the sheets {listing([title, *others])}: name one with --sheet."
        )
    at = headers[title][0]
    header = heads[title][at]
    check_width(len(header), name)
    body = pd.DataFrame(sheets[title][at + 1 :], columns=range(len(header)), dtype=object)
    notes = (f"Of the sheets in {name}, {title!r} was read.",) * (len(heads) > 1)
    columns = [column for _, column in body.items()]
    return Grid([*map(tidy, header)], columns, None, notes + _skipped(heads[title], at, name))


def _sheet_rows(book: Any, title: str, merges: bool) -> list[list[Any]]:
    """A sheet's cells. One that is merged over several rows holds for each of them."""
    sheet = book.get_sheet_by_name(title, load_merged_cells=merges)
    rows = sheet.to_python()
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges and rows else ():
        first, column = top - sheet.start[0], left - sheet.start[1]
        if first >= 0 and 0 <= column < len(rows[0]):
            for row in rows[first + 1 : first + 1 + bottom - top]:
                row[column] = rows[first][column]
    return rows
