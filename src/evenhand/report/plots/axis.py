"""A scale fitted to its values."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from matplotlib.ticker import MaxNLocator

from evenhand.report.plots.lettering import width
from evenhand.report.plots.panels import Scale


class Axis:
    """Its limits and numbers, and where a value falls between two edges."""

    def __init__(self, scale: Scale, values: Sequence[Any], start: float, end: float) -> None:
        self.scale, self.start, self.end = scale, start, end
        known = [v for v in (*values, *scale.include, *(scale.guide or ())[:1]) if v is not None]
        self.is_log = scale.is_log and any(v > 0 for v in known)
        placed = [math.log10(v) for v in known if v > 0] if self.is_log else known
        low, high = min(placed), max(placed)
        pad = 0.04 * (high - low) if high - low > 1e-9 else 0.1
        self.low, self.high = low - pad, high + pad

    @property
    def limits(self) -> tuple[float, float]:
        return (10**self.low, 10**self.high) if self.is_log else (self.low, self.high)

    def place(self, value: float) -> float:
        value = math.log10(max(value, self.limits[0])) if self.is_log else value
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)

    def has_room(self, ticks: list[tuple[float, str]]) -> bool:
        return all(
            self.place(b) - self.place(a) >= max(width(left + right) / 2 + 6, 34)
            for (a, left), (b, right) in pairwise(ticks)
        )

    def ticks(self, most: int) -> list[tuple[float, str]]:
        low, high = self.limits
        values = list(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high))
        if self.is_log and high > 8 * low:
            decades = range(math.floor(self.low), math.ceil(self.high) + 1)
            steps = (1, 3) if self.high - self.low < most / 2 else (1,)
            values = [step * 10.0**decade for decade in decades for step in steps]
        values = [round(float(v), 14) for v in values if low <= v <= high]
        values = values[:: math.ceil(len(values) / (most + 1)) or 1]
        texts = [re.sub(r"(\.\d*?)0+(?!\d)", r"\1", self.scale.write(v)) for v in values]
        texts = [re.sub(r"\.(?!\d)|^\+(?=0\.?$)", "", text) for text in texts]
        return list({text: (v, text) for v, text in zip(values, texts, strict=True)}.values())
