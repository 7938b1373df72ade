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

sys.path.append(str(Path(__file__).resolve().parents[1] / "Cases"))
from check_cases import SECONDS, command, difference, find_cases

WAYS = {
    "-O0": ["-O0", "--threads=1"],
    "default": ["--threads=1", "--remarks"],
    "threads": ["--threads=3"],
    "dynamic": ["--dynamic", "--threads=2", "--remarks"],
    "opencl": ["--target=opencl"],
}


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
    remarks: frozenset = frozenset()

    def differs(self, wanted, exactly=False):
        if self.crash:
            return self.crash
        if self.error != wanted.error:
            return f"gives {self.message or 'an answer'}, but should give {wanted.error or 'an answer'}"
        for index, (got, want) in enumerate(zip(self.outputs, wanted.outputs, strict=True)):
            if how := difference(got, want):
                return f"output {index} {how}"
            if exactly and got.tobytes() != want.tobytes():
                return f"output {index} has other bits"
        return None


def run(spool_run, folder, case, way):
    with tempfile.TemporaryDirectory() as scratch:
        words = command(spool_run, folder, case, Path(scratch)) + WAYS[way]
        try:
            done = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=SECONDS)
        except subprocess.TimeoutExpired:
            return Outcome(crash=f"no answer in {SECONDS} s")
        remarks = frozenset(re.sub(r"\d+", "N", text) for text in re.findall(r"(?m)^remark: \S*: (.*)", done.stderr))
        if done.returncode == 0:
            return Outcome([np.load(f"{scratch}/out{i}.npy") for i in range(len(case["outputs"]))], remarks=remarks)
    error = re.search(r"error: (\w+): .*", done.stderr)
    if done.returncode == 1 and error and error[1] != "Internal" and "Sanitizer" not in done.stderr:
        return Outcome(error=error[1], message=error[0][:300], remarks=remarks)
    return Outcome(crash=f"exit {done.returncode}: " + re.sub(r"(?m)^remark: .*\n", "", done.stderr)[:300])


@dataclasses.dataclass
class Report:
    """Counts of programs."""

    compared: collections.Counter = dataclasses.field(default_factory=collections.Counter)
    fired: collections.Counter = dataclasses.field(default_factory=collections.Counter)

    def add(self, other):
        self.compared += other.compared
        self.fired += other.fired

    def print(self):
        for title, counts in ("Programs compared", self.compared), ("Programs with each remark", self.fired):
            print(title)
            for name, count in sorted(counts.items()):
                print(f"{count:7}  {name}")


def compare(spool_run, folder, ways):
    """Gives a fault for each way that has one, and a report. TensorFlow's answers count if they are in `folder`."""
    case = json.loads((folder / "case.json").read_text())
    for index, recipe in enumerate(case["recipes"]):
        np.save(folder / f"in{index}.npy", make_input(recipe))
    references, outcomes, faults, report = {}, {}, {}, Report()
    if "error" in case:
        references["TensorFlow"] = Outcome(error=case["error"])
    elif (folder / "out0.npy").exists():
        references["TensorFlow"] = Outcome([np.load(folder / f"out{i}.npy") for i in range(len(case["outputs"]))])
    for way in (way for way in WAYS if way in ways):
        if way == "dynamic" and not case["has_unknown_sizes"]:
            continue
        if way == "threads" and not any(text.startswith("threaded") for text in outcomes["default"].remarks):
            continue
        outcome = outcomes[way] = run(spool_run, folder, case, way)
        # The number of threads must not change one bit.
        for name, wanted in ({"one thread": outcomes["default"]} if way == "threads" else references).items():
            report.compared[f"{way} with {name}"] += 1
            if how := outcome.differs(wanted, exactly=way == "threads"):
                faults.setdefault(way, f"{way} against {name}: {how}")
        if way == "-O0" and outcome.crash:
            faults[way] = f"-O0: {outcome.crash}"
        elif way == "-O0":
            references[way] = outcome
    report.fired.update({text for outcome in outcomes.values() for text in outcome.remarks})
    return faults, report


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="a folder or an archive")
    parser.add_argument("--spool-run", required=True)
    parser.add_argument("--opencl", action="store_true", help="also run on the first OpenCL device")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth program")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--stop", action="store_true", help="stop at the first fault")
    options = parser.parse_args()
    ways = set(WAYS) if options.opencl else set(WAYS) - {"opencl"}
    total, failed, passed = Report(), 0, 0
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        folders = find_cases(options.programs, scratch)[:: options.every]
        if not folders:
            parser.error("no programs there")
        results = pool.map(lambda folder: compare(options.spool_run, folder, ways), folders)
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
