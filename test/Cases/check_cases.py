#!/usr/bin/env python3
"""Run conformance cases through spool-run and compare with their recorded answers.

    check_cases.py --spool-run PATH CASES ... [-- SPOOL_RUN_FLAGS ...]

Each of CASES is a folder or a .tar.xz archive, and is searched at any depth. Needs only NumPy.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

TOLERANCE = {"float16": 1e-2, "float32": 1e-4, "complex64": 1e-4, "float64": 1e-9, "complex128": 1e-9}
SECONDS = 120


def difference(got: np.ndarray, want: np.ndarray) -> str | None:
    """Say how two arrays differ. Floats may differ by the tolerance times the largest value wanted."""
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"is {got.dtype}{list(got.shape)}, should be {want.dtype}{list(want.shape)}"
    if want.dtype.name in TOLERANCE:
        scale = float(np.abs(want[np.isfinite(want)]).max(initial=1e-3))
        close = np.isclose(got, want, rtol=0, atol=TOLERANCE[want.dtype.name] * scale, equal_nan=True)
    else:
        close = got == want
    if np.all(close):
        return None
    first = tuple(int(i) for i in np.unravel_index(np.argmin(close), want.shape))
    return f"at {list(first)} is {got[first]}, should be {want[first]} ({np.sum(~close)} of {want.size} differ)"


def is_expected_error(message: str, case: dict) -> bool:
    """Whether a message such as "InvalidArgument: loop/read: ..." has the case's code and one of its nodes, if any."""
    starts = [f"{case['error']}: {node}: " for node in case["nodes"]] if "nodes" in case else [f"{case['error']}: "]
    return message.startswith(tuple(starts))


def describe_error(case: dict) -> str:
    return case["error"] + (f" at {' or '.join(case['nodes'])}" if "nodes" in case else "")


def find_model(folder: Path) -> Path:
    return next(
        folder / name for name in ("model", "graph.pb", "graph.pbtxt", "model.onnx") if (folder / name).exists()
    )


def command(spool_run: str, folder: Path, case: dict, results: Path) -> list[str]:
    words = [spool_run, str(find_model(folder))]
    if "signature" in case:
        words.append(f"--signature={case['signature']}")
    words += [f"--input={name}={folder}/in{i}.npy" for i, name in enumerate(case["inputs"])]
    return words + [f"--output={name}={results}/out{i}.npy" for i, name in enumerate(case["outputs"])]


def fault(spool_run: str, flags: list[str], folder: Path) -> str | None:
    """Say what is wrong with spool-run's handling of one case, if anything."""
    case = json.loads((folder / "case.json").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        words = command(spool_run, folder, case, Path(scratch)) + flags
        try:
            done = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=SECONDS)
        except subprocess.TimeoutExpired:
            return f"no answer in {SECONDS} s"
        error = re.search(r"error: (\w+: .*)", done.stderr)
        said = error[0][:200] if error else done.stderr.strip()[:200]
        # A sanitizer also exits with 1, which a case that must fail would accept.
        if report := re.search(r"SUMMARY: \w+Sanitizer.*", done.stderr):
            return report[0]
        if "error" in case:
            if done.returncode == 1 and error and is_expected_error(error[1], case):
                return "failed, yet wrote an output" if os.listdir(scratch) else None
            return f"should refuse with {describe_error(case)}; exit {done.returncode} {said}"
        if done.returncode != 0:
            return f"exit {done.returncode} {said}"
        for i, name in enumerate(case["outputs"]):
            try:
                got = np.load(f"{scratch}/out{i}.npy")
            except (OSError, ValueError, EOFError) as problem:
                return f"{name} is unreadable: {problem}"
            if how := difference(got, np.load(folder / f"out{i}.npy")):
                return f"{name} {how}"
    return None


def find_cases(root: Path, scratch: str) -> list[Path]:
    if root.is_file():
        archive, root = root, Path(tempfile.mkdtemp(dir=scratch))
        shutil.unpack_archive(archive, root)
    return sorted(case.parent for case in root.rglob("case.json"))


def main() -> int:
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="+", type=Path)
    parser.add_argument("--spool-run", required=True)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--every", type=int, default=1, metavar="N", help="run only every Nth case")
    options = parser.parse_args(words[:split])
    failed = 0
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        folders = [folder for root in options.cases for folder in find_cases(root, scratch)][:: options.every]
        if not folders:
            parser.error("no cases there")
        faults = pool.map(lambda folder: fault(options.spool_run, words[split + 1 :], folder), folders)
        for folder, found in zip(folders, faults, strict=True):
            if found:
                failed += 1
                print(f"FAIL {folder.parent.name}/{folder.name}: {found}", flush=True)
        cases = [json.loads((folder / "case.json").read_text()) for folder in folders]
    if nameless := sum("error" in case and "nodes" not in case for case in cases):
        print(f"{nameless} error cases record no nodes, so only their codes were compared")
    print(f"{len(folders) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
