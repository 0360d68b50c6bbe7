"""Fits text into a plot without measuring it, since the reader's own fonts will draw it."""

import math
import unicodedata
from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np

from evenhand.report.wording import visible

SIZE = 11.0
Box = tuple[float, float, float, float]


def _advance(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF" or letter in "MWmw@%…":
        return 1.0
    if letter in " .,:;'!|iljtfrI()[]-":
        return 0.36
    return 0.72 if letter.isupper() else 0.64


def width(text: str, size: float = SIZE) -> float:
    """Generous enough for the widest of the common sans-serif fonts."""
    return size * sum(map(_advance, text))


def _fitting(text: str, room: float) -> int:
    return sum(used <= room / SIZE for used in accumulate(map(_advance, text[:200])))


def shortened(text: str, room: float) -> str:
    """Cut in the middle: long names often differ only in their ends."""
    if width(text) <= room:
        return text
    half = (room - SIZE) / 2
    return f"{text[: _fitting(text, half)]}…{text[len(text) - _fitting(text[::-1], half) :]}"


def wrapped(text: str, room: float, most: int = 3) -> list[str]:
    lines: list[str] = []
    while width(text) > room + 1e-6 and len(lines) < most - 1:
        end = max(_fitting(text, room), 1)
        pause = max(text.rfind(" ", 0, end + 1), *(text.rfind(c, 0, end) + 1 for c in "-_+(,"))
        end = pause if pause > end / 3 else end
        lines.append(text[:end].rstrip())
        text = text[end:].lstrip()
    return [*lines, shortened(text, room + 1e-6)]


def placed(
    points: list[tuple[float, float, str]], paths: list[list[tuple[float, float]]], within: Box
) -> Iterator[tuple[str, float, float, str, Box]]:
    """For each label that finds room: its text, x, y, alignment, and the line to its point."""
    taken: list[Box] = [(x - 4, y - 4, x + 4, y + 4) for x, y, _ in points]
    for start, end in (pair for path in paths for pair in pairwise(path)):
        taken += [(x - 1, y - 1, x + 1, y + 1) for x, y in np.linspace(start, end, 30).tolist()]
    for x, y, label in (point for point in points if point[2]):
        text = shortened(visible(label), 180)
        free = [box for box in _places(x, y, width(text, SIZE - 1)) if _is_free(box, taken, within)]
        # A label beside another point would be read as that one's.
        clear = (box for box in free if _is_clear(box, (x, y), points))
        if box := next(clear, free[0] if free else None):
            taken.append(box)
            at = min(max(x, box[0]), box[2])
            align = "left" if at > x else "right" if at < x else "center"
            leader = (x, y, at, min(max(y, box[1] + 1), box[3] - 1))
            yield text, at, (box[1] + box[3]) / 2, align, leader


def _is_free(box: Box, taken: list[Box], within: Box) -> bool:
    is_inside = all(box[i] >= within[i] and box[i + 2] <= within[i + 2] for i in (0, 1))
    return is_inside and not any(
        box[0] < other[2] and other[0] < box[2] and box[1] < other[3] and other[1] < box[3]
        for other in taken
    )


def _is_clear(box: Box, own: tuple[float, float], points: list[tuple[float, float, str]]) -> bool:
    def distance(x: float, y: float) -> float:
        return math.hypot(max(box[0] - x, 0, x - box[2]), max(box[1] - y, 0, y - box[3]))

    return all(distance(x, y) >= min(distance(*own), 8) for x, y, _ in points)


def _places(x: float, y: float, wide: float) -> Iterator[Box]:
    for rise in (-11, 11, 0, -23, 23, -35, 35, 47, 59, 71):
        for left in (x + 7, x - 7 - wide, x - wide / 2, x + 24):
            yield left, y + rise - 6, left + wide, y + rise + 6
