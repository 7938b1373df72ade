#!/usr/bin/env python3
"""Generate programs, compare Spool with TensorFlow and with -O0, and reduce each difference. Needs TensorFlow."""

import argparse
import gc
import re
import shutil
import sys
from pathlib import Path

from choices import Choices
from compare import GPU_TARGETS, MIXED_WAYS, WAYS, Report, compare
from generate import UnusableError, record

MOST_ANSWER_BYTES = 8192


def get_symptom(fault):
    """What a reduced program must still show: the kind of fault, without its numbers and node names."""
    return re.match(r"[^:]*: (output|exit -?\d+|gives \w+|)", fault)[0]


def is_about_values(fault):
    return " differ)" in fault


def try_program(spool_run, draw, folder, ways):
    """Checking TensorFlow's own precision doubles the time, so it waits for a difference."""
    record(draw, folder)
    faults, report = compare(spool_run, folder, ways)
    if any(map(is_about_values, faults.values())):
        record(draw, folder, checks_precision=True)
        faults, report = compare(spool_run, folder, ways)
        if not faults:
            print(f"note {folder.name}: it differs only where TensorFlow is imprecise", flush=True)
    return faults, report


def reduce(spool_run, draw, way, fault, folder):
    """Simplifies one decision after another for as long as the fault stays, and leaves the result in `folder`."""
    trial, ways = folder.with_name("trial"), {way, "default"} if way == "one thread" else {way}
    if "against -O0" in fault:
        ways.add("-O0")
    checks_precision = is_about_values(fault)
    record(draw, folder, checks_precision=checks_precision)
    tried = set()
    # Decisions nearer the top remove more.
    while path := min((p for p in draw.taken if p not in tried), key=lambda p: p.count("/"), default=None):
        tried.add(path)
        simpler = Choices(draw.seed, draw.simplified | {path})
        try:
            record(simpler, trial, checks_precision=checks_precision)
        except UnusableError:
            continue
        found = compare(spool_run, trial, ways, f"seed{draw.seed}")[0].get(way)
        if found and get_symptom(found) == get_symptom(fault):
            draw, fault = simpler, found
            shutil.rmtree(folder)
            trial.rename(folder)
    shutil.rmtree(trial, ignore_errors=True)
    compare(spool_run, folder, ways=())
    return f"{len(draw.taken)} decisions left: {fault}"


def shrink(folder):
    """Keeps TensorFlow's answers only if they are small. They alone show a fault that -O0 shares."""
    is_small = sum(path.stat().st_size for path in folder.glob("out*.npy")) <= MOST_ANSWER_BYTES
    for path in folder.glob("in*.npy" if is_small else "*.npy"):
        path.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to leave the programs that show a fault")
    parser.add_argument("--spool-run", required=True)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=10_000, help="how many seeds")
    for target in GPU_TARGETS:
        parser.add_argument(f"--{target}", type=int, metavar="N", help="also run every Nth seed on its first device")
    parser.add_argument("--thorough", type=int, default=1, metavar="N", help="one thread and --dynamic for every Nth")
    parser.add_argument("--mixed", action="store_true", help="run only -O0, and with random passes between stages")
    parser.add_argument("--differentiate", action="store_true", help="have Spool work out the gradients itself")
    parser.add_argument("--keep", action="store_true", help="also keep the programs that pass, without large arrays")
    parser.add_argument("--no-reduce", action="store_true")
    options = parser.parse_args()
    Choices.derives = options.differentiate
    # Collecting garbage among TensorFlow's own objects would take much of the time.
    gc.freeze()
    gc.set_threshold(50_000)
    total, passed, failed, unusable = Report(), 0, 0, 0
    try:
        for seed in range(options.first, options.first + options.count):
            draw, folder = Choices(seed), options.folder / f"seed{seed}"
            periods = {"one thread": options.thorough, "dynamic": options.thorough}
            periods |= {target: getattr(options, target) for target in GPU_TARGETS}
            # Upstream's remove-dead-values takes arguments from a function that only a vjp names.
            periods["mixed"] = not options.differentiate
            ways = {way for way in WAYS if (period := periods.get(way, 1)) and seed % period == 0}
            try:
                faults, report = try_program(options.spool_run, draw, folder, MIXED_WAYS if options.mixed else ways)
            except UnusableError as why:
                print(f"skip {folder.name}: {str(why).splitlines()[0][:150]}", flush=True)
                shutil.rmtree(folder, ignore_errors=True)
                unusable += 1
                continue
            total.add(report)
            failed, passed = failed + bool(faults), passed + (not faults)
            for fault in faults.values():
                print(f"FAIL {folder.name}: {fault}", flush=True)
            if faults and not options.no_reduce:
                small = folder.with_name(f"{folder.name}-reduced")
                print(f"{small} has", reduce(options.spool_run, draw, *next(iter(faults.items())), small), flush=True)
            if not faults:
                (shrink if options.keep else shutil.rmtree)(folder)
    except KeyboardInterrupt:
        print(f"Stopped at seed {seed}")
    total.print()
    print(f"{passed} passed, {failed} failed, {unusable} skipped")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
