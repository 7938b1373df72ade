#!/usr/bin/env python3
"""Check the precompiled cases, time the workloads beside PyTorch and JAX, and run compute-sanitizer over a sample.

    python3 run.py [--device N] [--json FILE] [--minutes 8] [NAME ...]
    python3 run.py --show FILE

Needs NumPy and the GPU's driver. A peer that is not installed, or has no GPU, is shown with the reason. Each NAME
picks the cases and workloads that contain it. The figures are saved after every row, and --show prints those of a run
that was cut off. The exit status is 1 if Spool gives a wrong answer or none, and otherwise 2 if time ran out before
Spool had run everything.
"""

from __future__ import annotations

import argparse
import functools
import itertools
import json
import math
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import figures
import peers
from supervise import MARK, Process

HERE = Path(__file__).resolve().parent
TOOLS = "memcheck", "racecheck", "synccheck"
SANITIZER_BATCH, SANITIZER_CASES = 6, 24
# For ending a worker and printing the tables.
SECONDS_TO_END = 5


class NoDeviceError(Exception):
    pass


def find_sanitizer() -> str:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "bin"
    return shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=toolkit) or ""


def interleave(cases: list[dict]) -> list[dict]:
    """Order the cases so that any first part of them has some from each folder."""
    folders = [list(group) for _, group in itertools.groupby(cases, lambda entry: entry["name"].split("/")[0])]
    return [entry for row in itertools.zip_longest(*folders) for entry in row if entry]


class Run:
    def __init__(self, options: argparse.Namespace, manifest: dict) -> None:
        self.options, self.is_cuda = options, manifest["target"] == "cuda"
        self.sanitizer = find_sanitizer() if self.is_cuda else ""
        self.seconds = 60 * options.minutes
        self.deadline = time.monotonic() + max(self.seconds - SECONDS_TO_END, self.seconds / 2)
        sections: dict = {name: {} for name in ("device", "cases", "sanitizer", *figures.CONTENDERS)}
        self.figures = figures.Figures(
            options.json, {"arch": manifest["arch"], "ended": False, "notes": [], **sections}
        )

    def get_command(self, job: str, entries: list[dict]) -> list[str]:
        words = [sys.executable, str(HERE / "worker.py"), job, *(entry["symbol"] for entry in entries)]
        words += [f"--{name}={getattr(self.options, name)}" for name in ("device", "seconds", "calls")]
        return [*words, f"--supervisor={os.getpid()}"] + ["--peers-on-cpu"] * self.options.peers_on_cpu

    def get_limit(self, timeout: float) -> float:
        return min(time.monotonic() + timeout, self.deadline)

    def describe_device(self) -> None:
        with Process(self.get_command("describe", [])) as process:
            try:
                result = process.read_result(self.get_limit(self.options.timeout))
            except TimeoutError:
                result = {"fault": "the driver does not answer"}
        if "fault" in result:
            raise NoDeviceError(result["fault"])
        self.figures.data["device"] = result

    def work(self, job: str, section: str, timeout: float, queue: list[dict], until: float) -> None:
        """Take entries from the queue until that time, with a new worker after each that spoils one."""
        while queue and time.monotonic() < until:
            with Process(self.get_command(job, queue)) as process:
                while queue and time.monotonic() < until:
                    try:
                        result = process.read_result(self.get_limit(timeout))
                    except TimeoutError:
                        if time.monotonic() >= self.deadline:
                            return
                        result = {"fault": f"no answer in {timeout:g} s", "stop": True}
                    if "hopeless" in result:
                        if section not in figures.PEERS:
                            raise NoDeviceError(result["fault"])
                        self.figures.note(f"{section} was not timed: {result['fault']}")
                        return queue.clear()
                    stops = result.pop("stop", False)
                    self.figures.add(section, queue.pop(0)["name"], result)
                    if stops:
                        break

    def sanitize(self, queue: list[tuple[str, list[dict]]], until: float) -> None:
        """A batch has one verdict, since a report can arrive after the result of its model."""
        while queue and time.monotonic() < until:
            tool, entries = queue.pop(0)
            words = [self.sanitizer, "--tool", tool, "--error-exitcode", "9", "--report-api-errors", "no"]
            limit = self.get_limit(self.options.timeout)
            with Process(words + self.get_command("check", entries)) as process:
                lines: list[str] = []
                try:
                    lines.extend(iter(functools.partial(process.read_line, limit), None))
                    status = process.wait(limit)
                except TimeoutError:
                    status = None
            names = [entry["name"] for entry in entries]
            title = f"{tool} of {names[0]} and {len(names) - 1} more"
            log = [line for line in lines if MARK not in line or '"fault"' in line]
            reports = [line for line in log if line.startswith("=====") and "COMPUTE-SANITIZER" not in line]
            row = {"tool": tool, "models": names, "log": log[:200]}
            if status is None and not reports:
                # The tools slow kernels down too much for this to be a fault.
                self.figures.note(f"{title} did not end in time")
                continue
            if status != 0:
                row["fault"] = f"status {status}: {(reports or log or [''])[0].strip('= ')}"
            self.figures.add("sanitizer", title, row)

    def plan_batches(self, cases: list[dict], timed: list[dict]) -> list[tuple[str, list[dict]]]:
        if not self.sanitizer:
            self.figures.note(f"compute-sanitizer did not run: it is {'not installed' if self.is_cuda else 'for CUDA'}")
            return []
        small = [entry for entry in timed if math.prod(entry.get("shape", [])) <= 1 << 21]
        # Each batch is a spread of both.
        sample = small + cases[:SANITIZER_CASES]
        count = math.ceil(len(sample) / SANITIZER_BATCH)
        return [(tool, sample[first::count]) for first in range(count) for tool in TOOLS]

    def run(self, chosen: list[dict]) -> bool:
        """Give whether Spool ran everything."""
        if self.is_cuda:
            self.describe_device()
        self.figures.data["cases"] |= {
            item["name"]: {"refusal": item["refusal"]} for item in chosen if "refusal" in item
        }
        cases = interleave([entry for entry in chosen if "base" not in entry and "refusal" not in entry])
        timed = [entry for entry in chosen if "base" in entry]
        timeout = self.options.timeout

        def plan_timing(contender: str) -> tuple[Callable, list]:
            queue = [entry for entry in timed if contender == "spool" or peers.has(contender, entry["base"])]
            return functools.partial(self.work, contender, contender, timeout), queue

        # Each stage first gets its share of the time, so that none can starve the rest. Then they use what is left.
        stages: dict[str, tuple[float, Callable, list]] = {
            "timings of Spool": (0.25, *plan_timing("spool")),
            "cases": (0.15, functools.partial(self.work, "check", "cases", timeout / 3), cases),
            "timings of PyTorch": (0.15, *plan_timing("pytorch")),
            "timings of JAX": (0.2, *plan_timing("jax")),
            "batches for compute-sanitizer": (0.15, self.sanitize, self.plan_batches(cases, timed)),
        }
        for is_first_round in True, False:
            for share, do, queue in stages.values():
                if queue:
                    do(queue, self.get_limit(self.seconds * (share if is_first_round else 1)))
        for title, (_, _, queue) in stages.items():
            if queue:
                self.figures.note(f"time ran out with {len(queue)} of the {title} left")
        return not cases and not stages["timings of Spool"][2]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=[""], metavar="NAME")
    parser.add_argument("--device", type=int, default=0)
    parser.add_argument("--json", type=Path, default=Path("figures.json"), help="where the figures go")
    parser.add_argument("--show", type=Path, metavar="FILE", help="only print saved figures")
    parser.add_argument("--minutes", type=float, default=8, help="the time for the whole run")
    parser.add_argument("--timeout", type=float, default=60, help="the seconds for a workload; a case gets a third")
    parser.add_argument("--seconds", type=float, default=0.4, help="how long to repeat each call")
    parser.add_argument("--calls", type=int, default=5, help="how often to repeat each call at least")
    parser.add_argument("--peers-on-cpu", action="store_true", help="only to test the bundle without a GPU")
    options = parser.parse_args()
    if options.show:
        figures.show(json.loads(options.show.read_text()))
        return 0
    manifest = json.loads((HERE / "manifest.json").read_text())
    chosen = [entry for entry in manifest["models"] if any(name in entry["name"] for name in options.names)]
    if not chosen:
        parser.error("no case or workload has such a name")

    run = Run(options, manifest)
    try:
        is_whole = run.run(chosen)
    except NoDeviceError as error:
        run.figures.note(f"error: cannot use the GPU: {error}")
        figures.show(run.figures.data)
        return 1
    run.figures.data["ended"] = True
    run.figures.save()
    figures.show(run.figures.data)
    return 1 if not figures.is_sound(run.figures.data) else 0 if is_whole else 2


if __name__ == "__main__":
    sys.exit(main())
