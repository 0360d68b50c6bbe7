"""What a piece of work costs: time, energy and CO2e."""

import time
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Cost:
    """Seconds on the clock, and seconds of processor time over all of a process's threads."""

    seconds: float = 0.0
    cpu_seconds: float = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, self.cpu_seconds + other.cpu_seconds)

    def __sub__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds - other.seconds, self.cpu_seconds - other.cpu_seconds)


class Stopwatch:
    """Times a ``with`` block; ``cost`` is set when the block ends, also by an exception."""

    cost = Cost()

    def __enter__(self) -> Self:
        self._start = _clocks()
        return self

    def __exit__(self, *exception: object) -> None:
        self.cost = _clocks() - self._start


def _clocks() -> Cost:
    return Cost(time.perf_counter(), time.process_time())
