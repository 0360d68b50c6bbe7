"""Run one side of a job: ``python -m speed_jobs.worker ORDER``, with the order in JSON.

With a ``warm_up`` case it imports and warms up once, then times each path on standard input in a
fork of its own, so that each has its own peak memory and cap. Otherwise it is a plain script.
"""

import json
import os
import resource
import signal
import sys
import time
from importlib import import_module
from pathlib import Path

from speed_jobs import quality
from speed_jobs.cases import Case

MOST_RUNS, ENOUGH_SECONDS = 9, 1.0


def prepare(order, path):
    module, name = order["job"].split(".")
    case = Case.read(Path(path))
    return case, getattr(import_module(f"speed_jobs.{module}"), name)(case, **order["options"])


def measure(order, path):
    case, work = prepare(order, path)
    runs = []
    while len(runs) < MOST_RUNS and sum(seconds for seconds, _ in runs) < ENOUGH_SECONDS:
        result = None  # or the last run's result would count towards the peak
        signal.alarm(order["cap"])
        start, cpu = time.perf_counter(), time.process_time()
        result = work()
        runs.append((time.perf_counter() - start, time.process_time() - cpu))
        signal.alarm(0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "seconds": min(seconds for seconds, _ in runs),
        "cpu_seconds": min(cpu for _, cpu in runs),
        "bytes": peak * (1 if sys.platform == "darwin" else 1024),
        "quality": getattr(quality, order["judge"])(case, result),
    }


def serve(order):
    # The libraries' own prints must not mix with the answers.
    answers, sys.stdout = sys.stdout, sys.stderr

    def answer(found):
        print(json.dumps(found, default=float), file=answers, flush=True)

    try:
        prepare(order, order["warm_up"])[1]()
    except Exception as error:
        print(f"The warm-up ended in {error!r}")
    for line in sys.stdin:
        if os.fork() == 0:
            try:
                answer(measure(order, line.strip()))
            except Exception as error:
                answer({"failed": f"{type(error).__name__}: {error}"})
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.wait()[1])
        if status:
            answer({"capped": True} if status == -signal.SIGALRM else {"failed": f"exit {status}"})


if __name__ == "__main__":
    given = json.loads(sys.argv[1])
    if "warm_up" in given:
        serve(given)
    else:
        print(json.dumps(prepare(given, given["path"])[1](), default=float))
