"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 7%, (3).

A cell such as 1.234 has two readings. A *mark* chooses between them: "." or "," is the decimal
mark; None reads 1.234 as Python does but refuses 1,234; ``UNCLEAR`` refuses both.
"""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from evenhand.data.cells import Cells, as_texts, holds_numbers, matching
from evenhand.data.text import text_of
from evenhand.errors import InputError
from evenhand.stats.predictions import Bools, Floats

UNCLEAR = "?"
Mark = str | None
#: An integer as it is printed, short enough for 64 bits.
WHOLE_NUMBER = r"0|-?[1-9]\d{0,17}"

_PLAIN = r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)"
_NO_NUMBER = r"|na|n/a|n\.a\.?|nan|nat|none|null|<na>|\?|\.|-+|–|—|\\n|#n/a|#[a-z/0]+[!?]"
_SPACE = "[ \u00a0\u202f\u2009]"
_GAP = f"(?:{_SPACE}|['’])"
_UNIT = rf"{_SPACE}*[\p{{Sc}}%]{_SPACE}*"
_TWO_READINGS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_WRITTEN = {
    mark: rf"[+-]?((\d+|[1-9]\d{{0,2}}({groups}))([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
    for mark, groups in {
        ".": rf"(,\d{{2}})*(,\d{{3}})+|({_GAP}\d{{3}})+",
        ",": rf"(\.\d{{3}})+|({_GAP}\d{{3}})+",
    }.items()
}


def parse(texts: pa.Array, mark: Mark, column: str) -> Floats:
    """Each text as a number, whatever the others are; NaN where it is not one."""
    numbers = np.full(len(texts), np.nan)
    plain = matching(texts, _PLAIN)
    if mark not in (None, "."):
        plain &= ~matching(texts, _TWO_READINGS)
    numbers[plain] = texts.filter(plain).cast(pa.float64())
    if not plain.all():
        rest = ~plain & matching(texts, r".*\d.*")
        if rest.any():
            numbers[rest] = _parse_written(texts.filter(rest), mark, column)
    return numbers


def _parse_written(texts: pa.Array, mark: Mark, column: str) -> Floats:
    bare = _bare(texts)
    twofold = matching(bare, _TWO_READINGS)
    refused = twofold & (matching(bare, ".*,.*") if mark is None else mark == UNCLEAR)
    if refused.any():
        text = texts[int(refused.argmax())].as_py()
        raise InputError(
            f"Column {column!r} holds {text!r}, which may be a decimal or have a thousands "
            "separator: name the decimal mark with --decimal . or --decimal ,"
        )
    numbers = np.full(len(texts), np.nan)
    for decimal in ".," if mark == "," else ",.":  # the later reading wins
        fits = matching(bare, _WRITTEN[decimal])
        digits = pc.replace_substring_regex(bare.filter(fits), rf"[^\deE+\-{decimal}]", "")
        numbers[fits] = pc.replace_substring(digits, ",", ".").cast(pa.float64())
    money = matching(texts, r".*\p{Sc}.*")
    if len(pc.replace_substring_regex(texts.filter(money), r"\P{Sc}", "").unique()) > 1:
        numbers[money] = np.nan  # dollars and euros are not on one scale
    percent = matching(texts, ".*%.*")
    numbers[percent] = np.round(numbers[percent] / 100, 15)
    return numbers


def _bare(texts: pa.Array) -> pa.Array:
    """Without a currency or percent sign, and with an ordinary minus."""
    texts = pc.replace_substring(texts, "−", "-")
    texts = pc.replace_substring_regex(texts, rf"^([+(-]?){_UNIT}|{_UNIT}(\)?)$", r"\1\2")
    return pc.replace_substring_regex(texts, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")


def _texts(cells: Cells) -> pa.Array:
    if cells.values.dtype != object or infer_dtype(cells.values) == "string":
        return cells.texts
    # A true number among text has one reading, whatever mark the text around it uses.
    values = cells.values
    return as_texts([f"{v:.17e}" if isinstance(v, float) else text_of(v).strip() for v in values])


def _marks_shown(cells: Cells) -> set[str]:
    """The decimal marks that some cell can't be read without."""
    bare = _bare(_texts(cells))
    point, comma = (matching(bare, _WRITTEN[mark]) for mark in ".,")
    typed = ~matching(bare, ".*e.*")
    shown = {".": point & ~comma & typed, ",": comma & ~point & typed}
    return {mark for mark, showing in shown.items() if showing.any()}


def find_marks(columns: Iterable[Cells], usual: Mark = None) -> dict[str, Mark]:
    """The mark of each column that needs one: by its own cells, else by the rest of the table."""
    columns = list(columns)
    own = {
        cells.name: _marks_shown(cells)
        for cells in columns
        if matching(_texts(cells), rf"\D*{_TWO_READINGS}\D*").any()
    }
    around: set[str] = set()
    if not all(own.values()):
        around = {mark for cells in columns if all_numbers(cells) for mark in _marks_shown(cells)}
        if usual == ".":
            around.add(usual)
    marks = {name: shown or around for name, shown in own.items()}
    return {
        name: usual if not m else min(m) if len(m) == 1 else UNCLEAR for name, m in marks.items()
    }


def marks_in(
    frame: pd.DataFrame, columns: Iterable[str], known: Mapping[str, Mark], decimal: Mark
) -> dict[str, Mark]:
    """The ``known`` marks, and those of any of these columns that hold numbers as text."""
    texts = [name for name in columns if name not in known and not holds_numbers(frame[name])]
    if decimal:
        return {**known, **dict.fromkeys(texts, decimal)}
    return {**known, **find_marks(Cells(frame[name]) for name in texts)}


def read_cells(cells: Cells, mark: Mark) -> tuple[Floats, Bools]:
    """Each distinct value as a number, and which of them are words: neither number nor missing."""
    if holds_numbers(cells.values):
        return cells.values.to_numpy(np.float64, na_value=np.nan), np.zeros(len(cells.values), bool)
    texts = _texts(cells)
    numbers = parse(texts, mark, cells.name)
    words = np.isnan(numbers)
    words[words] = ~matching(texts.filter(words), _NO_NUMBER)
    return numbers, words


def all_numbers(cells: Cells) -> bool:
    """Whether a column holds some numbers, and else only signs for a missing one."""
    numbers, words = read_cells(cells, ".")
    return not words.any() and not np.isnan(numbers).all()


def to_numbers(column: pd.Series, mark: Mark = None, remedy: str = "") -> Floats:
    """A column that must hold numbers. A word in it is an error."""
    if holds_numbers(column) or pd.api.types.is_bool_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    cells = Cells(column)
    numbers, words = read_cells(cells, mark)
    if words.any():
        raise stray_word(cells, words, "numbers", remedy)
    return cells.spread(numbers, np.nan)


def stray_word(cells: Cells, words: Bools, kind: str, remedy: str = "") -> InputError:
    word = cells.first(words)
    return InputError(
        f"Column {cells.name!r} should hold {kind}, but {word!r} is not one: correct it, or "
        f"treat it as missing with --unknown {f'{cells.name}={word}'!r}{remedy}."
    )
