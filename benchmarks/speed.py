"""Time evenhand beside its peers on the same work, and print Markdown tables.

Python jobs run on one thread, from input in each library's own form, after imports and a warm-up;
quick ones give the best of up to nine runs. Commands are timed from start to exit and may use every
core. Memory is the peak of the resident set, input included, summed over a command's processes.
A ratio is the peer's time over evenhand's. A method's quality is measured on the rows that it was
fitted on; equal_gap.py measures it on new rows.
"""

import argparse
import json
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from harness import machine, markdown
from speed_jobs.cases import SHAPES
from speed_jobs.rows import GROUPS, LARGE, MEDIUM, PARTS, SMALL, Side
from speed_jobs.running import Runner

HEADERS = ["Work", "Data", "evenhand", "Peer", "Peer takes", "Ratio", "Target"]
HEADERS += ["evenhand's result", "Peer's result"]


def reason_to_skip(side, case, found, cap):
    if case == GROUPS and side.two_groups_only:
        return "takes two groups only"
    if case == LARGE and any(found.get(size, {}).get("capped") for size in (SMALL, MEDIUM)):
        return "not run: a smaller size hit the cap"
    small, medium = (found.get(size, {}).get("seconds") for size in (SMALL, MEDIUM))
    if case == LARGE and side.name != "evenhand" and small and medium:
        rows = [SHAPES[size][0] for size in (SMALL, MEDIUM, LARGE)]
        expected = small + (medium - small) * (rows[2] - rows[0]) / (rows[1] - rows[0])
        if expected > cap:
            return f"not run: about {expected:.0f} s if it grows linearly"
    return None


def run_side(runner, row, side, cases, cap, runs):
    options, found = side.options or row.options, {}

    def as_command(case):
        return runner.as_command(side.job, options, case, cap, runs)

    in_python = runner.in_python(side.job, options, row.judge, cap)
    with nullcontext(as_command) if row.is_command else in_python as measure:
        for case in cases:
            reason = reason_to_skip(side, case, found, cap)
            found[case] = {"skipped": reason} if reason else measure(case)
            print(f"{row.name}, {case}, {side.name}: {cost(found[case], cap)}", file=sys.stderr)
    return found


def run_row(runner, row, cases, cap, runs):
    ours = run_side(runner, row, Side("evenhand", row.ours), cases, cap, runs)
    theirs = [(peer, run_side(runner, row, peer, cases, cap, runs)) for peer in row.peers]
    for case in cases:
        line = {"work": row.name, "data": case, "cap": cap, "evenhand": ours[case]}
        if not theirs:
            yield line
        for peer, found in theirs:
            scaled = {k: v * peer.times for k, v in found[case].items() if k.endswith("seconds")}
            yield line | {"against": peer.name, "target": peer.target, "peer": found[case] | scaled}


def digits(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cost(found, cap, clock="seconds"):
    if clock in found:
        seconds = found[clock]
        taken = f"{digits(seconds)} s" if seconds >= 1 else f"{digits(1000 * seconds)} ms"
        return f"{taken}, {found['bytes'] / 1e6:,.0f} MB"
    if "failed" in found:
        return "stops: " + " ".join(found["failed"].replace("|", "/").split())[:90]
    return f"over the cap of {cap} s" if found.get("capped") else found.get("skipped", "")


def cells(line, clock):
    ours, peer, target = line["evenhand"], line.get("peer", {}), line.get("target")
    ratio = verdict = ""
    if clock in ours and (clock in peer or peer.get("capped")):
        value = peer.get(clock, line["cap"]) / ours[clock]
        ratio = f"{'over ' * (clock not in peer)}{digits(value)}x"
        verdict = ", met" if value >= (target or 0) else ", **missed**" * (clock in peer)
    results = [
        ", ".join(f"{name} {value:.4f}" for name, value in sorted(side.get("quality", {}).items()))
        for side in (ours, peer)
    ]
    return [
        *(line["work"], line["data"], cost(ours, line["cap"], clock)),
        *(line.get("against", ""), cost(peer, line["cap"], clock), ratio),
        f"{digits(target)}x{verdict}" if target else "",
        *results,
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=PARTS, help="default: all")
    parser.add_argument("--only", action="append", help="rows whose name holds this text")
    parser.add_argument("--data", action="append", help='cases with this name: "1,000 rows"')
    parser.add_argument("--cpu", action="store_true", help="show CPU time, on a busy machine")
    parser.add_argument("--log", default="/dev/null", help="a file for the libraries' warnings")
    parser.add_argument("--out", type=Path, help="write the results here as JSON")
    given, began, results = parser.parse_args(), time.perf_counter(), {}
    with tempfile.TemporaryDirectory() as folder, open(given.log, "w") as log:
        runner = Runner(Path(folder), log)
        for part in given.part or PARTS:
            title, rows, cap, runs = PARTS[part]
            lines = results[part] = []
            for row in rows:
                cases = [case for case in row.cases if case in (given.data or row.cases)]
                if cases and any(text in row.name for text in given.only or [""]):
                    lines += run_row(runner, row, cases, cap, runs)
                    if given.out:
                        document = {"machine": machine(), "parts": results}
                        given.out.write_text(json.dumps(document, indent=1))
            if lines:
                table = [cells(line, "cpu_seconds" if given.cpu else "seconds") for line in lines]
                print(f"## {title}\n\n{markdown(HEADERS, table)}\n", flush=True)
    for name in (GROUPS, "200 columns") if results.get("c") else ():
        print("{}: {:,} rows, {} groups, {} columns.".format(name, *SHAPES[name]))
    print(f"{machine()}; {(time.perf_counter() - began) / 60:.1f} minutes in all.")


if __name__ == "__main__":
    main()
