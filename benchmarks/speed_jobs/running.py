"""Time one side of a row on its cases, in processes of its own."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil
from harness import HERE, ONE_THREAD, peer_python, start

from speed_jobs import cases, quality

#: The jobs of these modules run in evenhand's environment, and the others in the peers'.
OWN_ENVIRONMENT = ("ours", "plain")


class Runner:
    def __init__(self, folder, log):
        self.folder, self.log = folder, log
        # Users have bytecode, and no stray setting may turn on CodeCarbon's uploads.
        for name in list(os.environ):
            if name == "PYTHONDONTWRITEBYTECODE" or name.upper().startswith("CODECARBON_"):
                del os.environ[name]

    def path(self, case):
        path = self.folder / f"{case.replace(',', '').replace(' ', '_')}.parquet"
        if not path.exists():
            cases.write(case, path)
        return path

    def _worker(self, job, **order):
        python = sys.executable if job.split(".")[0] in OWN_ENVIRONMENT else peer_python()
        return [python, "-m", "speed_jobs.worker", json.dumps({"job": job, **order})]

    @contextmanager
    def in_python(self, job, options, judge, cap):
        """Give a function that times the job on a case, on one thread, after a warm-up."""
        warm_up = str(self.path("warm-up"))
        command = self._worker(job, options=options, judge=judge, cap=cap, warm_up=warm_up)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.log}
        env = ONE_THREAD | {"PYTHONPATH": str(HERE), "HOME": str(self.folder)}
        with start(command, env, cwd=self.folder, text=True, **pipes) as worker:

            def measure(case):
                print(self.path(case), file=worker.stdin, flush=True)
                return json.loads(worker.stdout.readline())

            yield measure

    def as_command(self, job, options, case, cap, runs):
        """The best of some runs of evenhand's command line, or of a job as a script."""
        path = self.path(case)
        if job.startswith("evenhand "):
            files = {"data": path.with_suffix(".csv"), "model": path.with_suffix(".skops")}
            words = [word.format(**files) for word in shlex.split(job)]
            command = [Path(sys.executable).with_name("evenhand"), *words[1:]]
        else:
            # evenhand reads its bundled sets from Parquet.
            source = path if case in cases.BUNDLED else path.with_suffix(".csv")
            command = self._worker(job, options=options, path=str(source))
        found = [self._run(command, cap) for _ in range(runs)]
        return min(found, key=lambda run: run.get("seconds", cap))

    def _run(self, command, cap):
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            folder = Path(name)
            with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
                env = {"PYTHONPATH": str(HERE)}
                found = watch(command, cap, env=env, cwd=folder, stdout=out, stderr=err)
            if found.pop("status", 0):
                return {"failed": "".join((folder / "err").read_text().splitlines()[-1:])}
            return found if found.get("capped") else found | {"quality": _quality(folder)}


def watch(command, cap, **options):
    """Run a command, and sample the memory of all its processes together."""
    before, began, peak = os.times(), time.perf_counter(), 0
    with start(command, **options) as process:
        root = psutil.Process(process.pid)
        while process.poll() is None:
            tree, is_late = (
                [root, *root.children(recursive=True)],
                time.perf_counter() - began > cap,
            )
            total = 0
            for member in tree:
                with suppress(psutil.NoSuchProcess):
                    total += member.memory_info().rss
                    if is_late:
                        member.kill()
            if is_late:
                return {"capped": True}
            peak = max(peak, total)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.05)
    seconds, cpu = time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4])
    return {"seconds": seconds, "cpu_seconds": cpu, "bytes": peak, "status": process.returncode}


def _quality(folder):
    """From whatever the command left behind: decisions, a report, or a script's own figures."""
    if (path := folder / "decisions.csv").exists():
        case = cases.Case(pd.read_csv(path, usecols=["y", "group", "score", "decision"]))
        return quality.parity(case, case.frame.decision)
    for path in folder.glob("evenhand-runs/*/estimates.csv"):
        estimates = pd.read_csv(path) if path.stat().st_size > 1 else pd.DataFrame()
        return quality.reported(estimates) if len(estimates) else {}
    printed = (folder / "out").read_text()
    return json.loads(printed) if printed.startswith("{") else {}
