"""One way to write a value as text, and to compare what people typed."""

import re
import unicodedata
from datetime import datetime, time
from numbers import Integral, Real

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f"))
_WHOLE = re.compile(r"(-?\d+)\.0+")

#: What the conventional codings of a binary outcome mean, by key.
TRUTH = {"1": True, "true": True, "yes": True, "0": False, "-1": False, "false": False, "no": False}
#: What people call the row that sums up the others.
TOTAL = r"(grand |sub-? ?)?totals?:?|sum:?"


def text_of(value: object) -> str:
    """A value as a file would hold it: 1.0 is "1", and a date has no "00:00:00"."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Real) and not isinstance(value, Integral):
        return str(value + 0).removesuffix(".0")  # adding 0 turns -0.0 into 0.0
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)


def tidy(text: str) -> str:
    """Text without stray spaces or invisible marks."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def spelling(text: str) -> str:
    """The name that a cell goes by: tidy, and "1" for "1.0"."""
    text = tidy(text)
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def key(text: str) -> str:
    """What two spellings of one header, label or group have in common."""
    return spelling(unicodedata.normalize("NFKC", text)).casefold()
