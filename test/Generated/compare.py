#!/usr/bin/env python3
"""Run recorded programs in each way that Spool can, and compare the results with those of -O0. Needs only NumPy."""

import argparse
import collections
import dataclasses
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from mixing import draw_mix, get_flags, reduce_mix

sys.path.append(str(Path(__file__).resolve().parents[1] / "Cases"))
from check_cases import SECONDS, command, describe_error, difference, find_cases, is_expected_error

WAYS = {
    "-O0": ["-O0", "--threads=1"],
    "default": ["--threads=3"],
    "one thread": ["--threads=1"],
    "dynamic": ["--dynamic", "--threads=2"],
    "opencl": ["--target=opencl"],
    "cuda": ["--target=cuda"],
    "mixed": ["--threads=2"],
}
MIXED_WAYS = {"-O0", "mixed"}
GPU_TARGETS = "opencl", "cuda"


def find_statistics():
    """The names of all the compiler's statistics. It prints only those that are not zero."""
    names = set()
    for path in (Path(__file__).resolve().parents[2] / "lib").rglob("*.cpp"):
        text = path.read_text()
        for description in re.findall(r'ALWAYS_ENABLED_STATISTIC\(\w+,\s*"(.*)"', text):
            owner = re.search(r'DEBUG_TYPE "(.*)"', text)[1]
            names.add(f"{owner}: {description}")
    return names


def make_input(recipe):
    if "values" in recipe:
        return np.array(recipe["values"], recipe["dtype"])
    # NumPy promises never to change what RandomState draws.
    noise = np.random.RandomState(recipe["seed"]).standard_normal(recipe["shape"])
    return np.asarray(noise * recipe["scale"], recipe["dtype"])


@dataclasses.dataclass
class Outcome:
    outputs: list = dataclasses.field(default_factory=list)
    # The code of an error that the program earned.
    error: str | None = None
    crash: str | None = None
    message: str = ""
    statistics: collections.Counter = dataclasses.field(default_factory=collections.Counter)

    def differs(self, wanted, exactly=False):
        if self.crash:
            return self.crash
        if self.error != wanted.error:
            return f"gives {self.message[:300] or 'an answer'}, but should give {wanted.error or 'an answer'}"
        for index, (got, want) in enumerate(zip(self.outputs, wanted.outputs, strict=True)):
            if how := difference(got, want):
                return f"output {index} {how}"
            if exactly and got.tobytes() != want.tobytes():
                return f"output {index} has other bits"
        return None


def run(spool_run, folder, case, way, mix=None):
    if way == "mixed":
        spool_run += "-with-passes"
    with tempfile.TemporaryDirectory() as scratch:
        words = command(spool_run, folder, case, Path(scratch)) + WAYS[way] + get_flags(mix or [])
        words.append("--pass-statistics")
        try:
            done = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=SECONDS)
        except subprocess.TimeoutExpired:
            return Outcome(crash=f"no answer in {SECONDS} s")
        rows = re.findall(r"(?m)^ *(\d+) (spool-\S+) +- (.*)", done.stderr)
        statistics = collections.Counter({f"{owner}: {text}": int(count) for count, owner, text in rows})
        if done.returncode == 0:
            outputs = [np.load(f"{scratch}/out{i}.npy") for i in range(len(case["outputs"]))]
            return Outcome(outputs, statistics=statistics)
    error = re.search(r"error: (\w+): .*", done.stderr)
    if done.returncode == 1 and error and error[1] != "Internal" and "Sanitizer" not in done.stderr:
        return Outcome(error=error[1], message=error[0].removeprefix("error: "), statistics=statistics)
    return Outcome(
        crash=f"exit {done.returncode}: " + re.sub(r"(?m)^(===-| +\.\.\. | *\d+ spool-|$).*\n", "", done.stderr)[:300]
    )


@dataclasses.dataclass
class Report:
    """Counts of programs, and of how often each optimisation fired in all of them."""

    compared: collections.Counter = dataclasses.field(default_factory=collections.Counter)
    reached: collections.Counter = dataclasses.field(default_factory=collections.Counter)
    fired: collections.Counter = dataclasses.field(default_factory=collections.Counter)

    def add(self, other):
        self.compared += other.compared
        self.reached += other.reached
        self.fired += other.fired

    def print(self):
        print("Programs compared")
        for name, count in sorted(self.compared.items()):
            print(f"{count:8}  {name}")
        if not self.compared["default with -O0"]:
            return
        print("Programs    times  optimisation")
        ran_on_gpu = any(name.startswith(GPU_TARGETS) for name in self.compared)
        # Variables are in the modules of stateful.py, and not in these graphs.
        elsewhere = ("spool-journal-writes",) + (() if ran_on_gpu else ("spool-gpu",))
        names = sorted(name for name in find_statistics() if not name.startswith(elsewhere))
        for name in names:
            print(f"{self.reached[name]:8} {self.fired[name]:8}  {name}")
        print(f"{sum(name in self.fired for name in names)} of {len(names)} optimisations fired")


def describe_mix(spool_run, folder, case, mix, wanted):
    """The flags of the fewest passes that still show a difference."""
    mix = reduce_mix(mix, lambda fewer: run(spool_run, folder, case, "mixed", fewer).differs(wanted))
    return " ".join(get_flags(mix))


def compare(spool_run, folder, ways, mix_seed=None):
    """Gives a fault for each way that has one, and a report. TensorFlow's answers count if they are in `folder`."""
    case = json.loads((folder / "case.json").read_text())
    for index, recipe in enumerate(case.get("recipes", [])):
        np.save(folder / f"in{index}.npy", make_input(recipe))
    references, outcomes, faults, report = {}, {}, {}, Report()
    if "error" in case:
        references["TensorFlow"] = Outcome(error=case["error"])
    elif (folder / "out0.npy").exists():
        references["TensorFlow"] = Outcome([np.load(folder / f"out{i}.npy") for i in range(len(case["outputs"]))])
    for way in (way for way in WAYS if way in ways):
        if way == "dynamic" and not case["has_unknown_sizes"]:
            continue
        if way == "one thread" and not any("thread" in name for name in outcomes["default"].statistics):
            continue
        mix = draw_mix(mix_seed or folder.name) if way == "mixed" else None
        outcome = outcomes[way] = run(spool_run, folder, case, way, mix)
        # The number of threads must not change one bit.
        for name, wanted in ({"default": outcomes["default"]} if way == "one thread" else references).items():
            report.compared[f"{way} with {name}"] += 1
            if how := outcome.differs(wanted, exactly=way == "one thread"):
                if mix and way not in faults:
                    how += f" (with {describe_mix(spool_run, folder, case, mix, wanted)})"
                faults.setdefault(way, f"{way} against {name}: {how}")
        if outcome.error and "nodes" in case and not is_expected_error(outcome.message, case):
            how = f"gives {outcome.message[:300]}, but should give {describe_error(case)}"
            faults.setdefault(way, f"{way} against TensorFlow: {how}")
        if way == "-O0" and outcome.crash:
            faults[way] = f"-O0: {outcome.crash}"
        elif way == "-O0":
            references[way] = outcome
        report.fired |= outcome.statistics
    report.reached.update(report.fired.keys())
    return faults, report


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="a folder or an archive")
    parser.add_argument("--spool-run", required=True)
    for target in GPU_TARGETS:
        parser.add_argument(f"--{target}", action="store_true", help="also run on that target's first device")
    parser.add_argument("--mixed", action="store_true", help="run only -O0, and with random passes between stages")
    parser.add_argument("--round", default="", metavar="N", help="with --mixed, draw other passes")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth program")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--stop", action="store_true", help="stop at the first fault")
    options = parser.parse_args()
    ways = set(WAYS) - {"mixed"} - {target for target in GPU_TARGETS if not getattr(options, target)}
    if options.mixed:
        ways = MIXED_WAYS
    total, failed, passed = Report(), 0, 0
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        folders = find_cases(options.programs, scratch)[:: options.every]
        if not folders:
            parser.error("no programs there")
        results = pool.map(
            lambda folder: compare(options.spool_run, folder, ways, folder.name + options.round), folders
        )
        for folder, (faults, report) in zip(folders, results, strict=True):
            total.add(report)
            failed, passed = failed + bool(faults), passed + (not faults)
            for fault in faults.values():
                print(f"FAIL {folder.name}: {fault}", flush=True)
            if faults and options.stop:
                pool.shutdown(cancel_futures=True)
                break
    total.print()
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
