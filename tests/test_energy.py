import os
import pickle
import subprocess
import sys
import threading

import pytest

from evenhand import energy
from evenhand.energy import Cost, Meter, Stopwatch
from evenhand.errors import InputError


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A stand-in for /proc and /sys, with no energy counters until a test adds them."""
    monkeypatch.setattr(energy, "_PROC", tmp_path)
    monkeypatch.setattr(energy, "_RAPL_FOLDER", str(tmp_path / "powercap" / "subsystem"))
    (tmp_path / "cpuinfo").write_text("model name : Unheard-of 9\n")
    energy._rated_watts.cache_clear()
    yield tmp_path
    energy._rated_watts.cache_clear()


def test_costs_add_and_subtract():
    assert Cost(3, 2) + Cost(1, 1) - Cost(2, 2) == Cost(2, 1)


def test_a_stopwatch_reads_both_clocks_even_after_an_error(monkeypatch):
    monkeypatch.setattr(energy, "_clocks", iter([Cost(10, 1), Cost(15, 3)]).__next__)
    with pytest.raises(KeyError), Stopwatch() as watch:
        raise KeyError
    assert watch.cost == Cost(5, 2)


def test_e1_an_assumed_power_stopped_twice_is_one_estimate(machine, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(energy, "_rated_watts", lambda: 30.0)
        with Meter() as meter:
            pass
    reading = meter.reading
    meter.__exit__(None, None, None)
    assert meter.reading is reading
    assert reading.share(120) == pytest.approx((0.001, 0.475))
    assert (reading.measured, reading.reason) == (False, None)
    assert pickle.loads(pickle.dumps(reading)) == reading


def test_e2_an_error_in_the_measured_code_surfaces_and_stops_the_meter(machine):
    with pytest.raises(ZeroDivisionError), Meter():
        raise ZeroDivisionError
    assert "evenhand-meter" not in [thread.name for thread in threading.enumerate()]


def test_e2_a_busy_meter_gives_undefined_energy_and_the_reason(monkeypatch):
    def busy(stopped):
        raise OSError("device busy")

    monkeypatch.setattr(energy, "_measured_watts", busy)
    with Meter() as meter:
        pass
    assert meter.reading.share(5) == (None, None)
    assert "device busy" in meter.reading.reason


def test_e2_a_meter_that_hangs_does_not_hang_the_run(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(energy, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(energy, "_measured_watts", lambda stopped: release.wait())
    with Meter() as meter:
        pass
    release.set()
    meter._thread.join()
    assert meter.reading.share(5) == (None, None)
    assert meter.reading.reason == "the meter did not finish"


@pytest.mark.skipif(sys.platform != "linux", reason="the counters are Linux's")
@pytest.mark.parametrize(("busy", "measured", "watts"), [(40, True, 15), (0, False, 4)])
def test_counters_are_shared_among_all_programs(machine, monkeypatch, busy, measured, watts):
    package = machine / "powercap" / "subsystem" / "intel-rapl" / "intel-rapl:0"
    package.mkdir(parents=True)
    (package / "name").write_text("package-0")
    (package / "max_energy_range_uj").write_text("1000000000")

    def show(joules, seconds):
        (package / "energy_uj").write_text(str(joules * 10**6))
        (machine / "stat").write_text(f"cpu {seconds * os.sysconf('SC_CLK_TCK')} 0 0 99 9 0 0 0")

    def wait(timeout):
        show(500, 7 + busy)  # 600 J later, since the counter wraps at 1,000
        return True

    show(900, 7)
    meter = Meter()
    monkeypatch.setattr(meter._stopped, "wait", wait)
    with meter:
        pass
    assert (meter.reading.measured, meter.reading.watts) == (measured, pytest.approx(watts))


@pytest.mark.parametrize(("flags", "watts"), [("fpu", 65 / 12), ("fpu hypervisor", 4)])
def test_rated_power_is_shared_among_the_threads(machine, monkeypatch, flags, watts):
    (machine / "cpuinfo").write_text(
        f"model name\t: Intel(R) Core(TM) i7-8700 CPU @ 3.20GHz\nflags\t: {flags}\n"
    )
    monkeypatch.setattr(os, "cpu_count", lambda: 12)
    monkeypatch.setattr("codecarbon.core.util.count_physical_cpus", lambda: 1)
    with Meter() as meter:
        pass
    assert meter.reading.watts == pytest.approx(watts)


def test_carbon_intensity_comes_from_the_country_or_the_user():
    assert Meter("fra").carbon_intensity == Meter("France").carbon_intensity < 100
    assert Meter("POL").carbon_intensity > 400
    assert Meter(carbon_intensity=0).carbon_intensity == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"country": "Atlantis"}, "no country 'Atlantis'"),
        ({"carbon_intensity": -1}, "0 or more"),
        ({"carbon_intensity": float("nan")}, "0 or more"),
        ({"country": "FRA", "carbon_intensity": 50}, "only one"),
    ],
)
def test_a_bad_grid_is_refused_at_once(options, message):
    with pytest.raises(InputError, match=message):
        Meter(**options)


HOST = """
import logging, os, signal, sys

attempts = []

def block_sockets(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        attempts.append(event)
        raise OSError("blocked")

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    return handlers, dict(os.environ), logging.root.handlers[:], logging.root.level

sys.addaudithook(block_sockets)
from evenhand.energy import Meter

logging.basicConfig(level=logging.WARNING)
before = state()
with Meter() as meter:
    pass
assert meter.reading.carbon_intensity == 475 and 0 < meter.reading.watts < 1000, meter.reading
assert state() == before and not attempts, attempts
"""


def test_stray_configuration_cannot_make_it_connect_write_or_print(tmp_path):
    settings = {
        "output_methods": "csv,api,prometheus",
        "save_to_api": "true",
        "api_endpoint": "http://127.0.0.1:9",
        "emissions_endpoint": "http://127.0.0.1:9",
        "prometheus_url": "127.0.0.1:9",
        "force_cpu_power": "99999",
        "force_carbon_intensity_g_co2e_kwh": "1",
        "log_level": "debug",
    }
    config = tmp_path / ".codecarbon.config"
    config.write_text("[codecarbon]\n" + "".join(f"{k}={v}\n" for k, v in settings.items()))
    variables = {f"CODECARBON_{name.upper()}": value for name, value in settings.items()}
    run = subprocess.run(
        [sys.executable, "-c", HOST],
        cwd=tmp_path,
        env=os.environ | variables | {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")
    assert list(tmp_path.iterdir()) == [config]
