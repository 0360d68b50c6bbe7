"""What a piece of work costs: time, energy and CO2e.

Energy comes from CodeCarbon's parts: its reader of the processor's counters, and its tables of
processors and countries. Its trackers are never built, because it is they that read
configuration files, write files and upload, and they take seconds to start.
"""

import logging
import math
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from evenhand.errors import InputError

#: Grams of CO2e per kWh, the world's average.
WORLD_INTENSITY = 475.0
JOULES_PER_KWH = 3.6e6

_RAPL_FOLDER = "/sys/class/powercap/intel-rapl/subsystem"
_PROC = Path("/proc")
#: The counters wrap around, so they are read this often.
_POLL_SECONDS = 15.0
#: How long a finished run waits for the meter.
_PATIENCE_SECONDS = 5.0
#: The system counts busy time in hundredths of a second, so less than this measures nothing.
_LEAST_BUSY_SECONDS = 0.2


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


@dataclass(frozen=True)
class Reading:
    """The price of processor time on this machine, in energy and CO2e."""

    #: The power of one busy thread: joules per CPU second. None when it is unknown.
    watts: float | None
    #: True for a figure from the processor's counters, False for one from its rated power.
    measured: bool = False
    #: Grams of CO2e per kWh.
    carbon_intensity: float = WORLD_INTENSITY
    #: Why ``watts`` is unknown.
    reason: str | None = None

    def share(self, cpu_seconds: float) -> tuple[float | None, float | None]:
        """The kWh and the grams of CO2e of work that took ``cpu_seconds``."""
        if self.watts is None:
            return None, None
        kwh = self.watts * cpu_seconds / JOULES_PER_KWH
        return kwh, kwh * self.carbon_intensity


class Meter:
    """Finds, in a background thread, what a CPU second costs while a ``with`` block runs.

    ``reading`` holds the result afterwards. A meter that fails never fails the block.

    Parameters
    ----------
    country : str, optional
        An English name or a three-letter ISO code, for the carbon intensity of its grid.
    carbon_intensity : float, optional
        Grams of CO2e per kWh, in place of a country. The default is the world's average.
    """

    def __init__(self, country: str | None = None, carbon_intensity: float | None = None) -> None:
        self.carbon_intensity = _carbon_intensity(country, carbon_intensity)
        self.reading = self._found = self._undefined("the meter did not finish")
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="evenhand-meter", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._stopped.is_set():
            self._stopped.set()
            self._thread.join(_PATIENCE_SECONDS)
            self.reading = self._found

    def _watch(self) -> None:
        try:
            with _quiet_codecarbon():
                measured = _measured_watts(self._stopped)
                watts = measured or _rated_watts()
            self._found = Reading(watts, bool(measured), self.carbon_intensity)
        except Exception as error:  # whatever the hardware does, the study's results stand
            self._found = self._undefined(f"CodeCarbon could not read this machine ({error})")

    def _undefined(self, reason: str) -> Reading:
        return Reading(None, False, self.carbon_intensity, reason)


def _carbon_intensity(country: str | None, intensity: float | None) -> float:
    if intensity is not None:
        if country is not None:
            raise InputError("--country and --carbon-intensity say the same thing: give only one.")
        if not 0 <= intensity < math.inf:
            raise InputError(
                f"The carbon intensity is {intensity}: give grams of CO2e per kWh, 0 or more."
            )
        return float(intensity)
    if country is None:
        return WORLD_INTENSITY
    with _quiet_codecarbon():
        from codecarbon.input import DataSource

        grids = DataSource().get_global_energy_mix_data()
    for code, grid in grids.items():
        if country.strip().casefold() in (code.casefold(), grid["country_name"].casefold()):
            return float(grid["carbon_intensity"])
    raise InputError(
        f"There is no country {country!r} in CodeCarbon's table: give a three-letter ISO code "
        "such as FRA or USA, or use --carbon-intensity."
    )


@contextmanager
def _quiet_codecarbon() -> Iterator[None]:
    """Drop what CodeCarbon logs from this thread, and leave the host's own use of it alone."""
    logger, thread = logging.getLogger("codecarbon"), threading.get_ident()

    def from_elsewhere(record: logging.LogRecord) -> bool:
        return threading.get_ident() != thread

    logger.addFilter(from_elsewhere)
    try:
        yield
    finally:
        logger.removeFilter(from_elsewhere)


def _measured_watts(stopped: threading.Event) -> float | None:
    """The processor's joules until ``stopped``, over the CPU seconds of every program.

    Dividing by all programs' time, not ours, is what keeps their energy off our bill.
    """
    from codecarbon.core.cpu import IntelRAPL, is_rapl_available
    from codecarbon.core.units import Time

    if not is_rapl_available(_RAPL_FOLDER):
        return None
    counters = IntelRAPL(_RAPL_FOLDER)
    counters.start()
    kwh, busy_before, last = 0.0, _busy_seconds(), False
    while not last:
        last = stopped.wait(_POLL_SECONDS)
        # The duration only scales the power figures, which aren't used.
        details = counters.get_cpu_details(Time.from_seconds(_POLL_SECONDS))
        kwh += sum(v for name, v in details.items() if name.startswith("Processor Energy Delta"))
    busy = _busy_seconds() - busy_before
    return kwh * JOULES_PER_KWH / busy if busy >= _LEAST_BUSY_SECONDS else None


def _busy_seconds() -> float:
    """CPU seconds that the whole machine has spent since it started."""
    user, nice, system, _idle, _waiting, hard, soft = (_PROC / "stat").read_text().split()[1:8]
    return sum(map(int, (user, nice, system, hard, soft))) / os.sysconf("SC_CLK_TCK")


@cache
def _rated_watts() -> float:
    """One thread's share of the processors' rated power."""
    from codecarbon.core.cpu import DEFAULT_POWER_PER_CORE, TDP
    from codecarbon.core.util import count_physical_cpus, detect_cpu_model

    cpuinfo = _PROC / "cpuinfo"
    listed = cpuinfo.read_text() if cpuinfo.exists() else ""
    if "hypervisor" in listed:
        # A virtual machine sees the whole chip's name but only a few of its threads.
        return float(DEFAULT_POWER_PER_CORE)
    # CodeCarbon's own detection spends a second on timing the processor's clock.
    named = re.search(r"^model name\s*: (.+)", listed, re.MULTILINE)
    model = named[1] if named else detect_cpu_model()
    rated = TDP.__new__(TDP)._get_cpu_power_from_registry(model) if model else None
    if not rated:
        return float(DEFAULT_POWER_PER_CORE)
    return rated * count_physical_cpus() / (os.cpu_count() or 1)
