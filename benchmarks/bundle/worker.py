"""Check cases or time workloads, for run.py, and print a marked line of JSON for each.

After a kernel's fault the driver refuses all work until the process ends. So a worker stops at any result that may have
spoiled it, and run.py starts another.
"""

from __future__ import annotations

import argparse
import functools
import json
import os
import statistics
import threading
import time
from collections.abc import Callable
from pathlib import Path

import inputs
import numpy as np
import peers
import workloads
from check_cases import describe_error, difference, is_expected_error
from cuda_device import Device, DriverError
from figures import HOST, RESIDENT
from model import Model, SpoolError
from supervise import MARK

HERE = Path(__file__).resolve().parent


def load(entry: dict, prefix: str) -> list[np.ndarray]:
    folder = HERE / "data" / entry["symbol"]
    return [np.load(folder / f"{prefix}{index}.npy") for index in range(len(list(folder.glob(f"{prefix}*.npy"))))]


class Worker:
    def __init__(self, options: argparse.Namespace, target: str) -> None:
        self.options = options
        # Only CUDA takes device pointers.
        self.places = (HOST, RESIDENT) if target == "cuda" else (HOST,)

    @functools.cached_property
    def device(self) -> Device:
        return Device(self.options.device)

    def open(self, entry: dict, arrays: list[np.ndarray]) -> Model:
        return Model(HERE / "libmodels.so", entry["symbol"], arrays, self.options.device)

    def find_fault(self, entry: dict, place: str, model: Model) -> str | None:
        case = json.loads((HERE / "data" / entry["symbol"] / "case.json").read_text())
        if place == RESIDENT:
            model.reset()
            model.move_to_device(self.device)
        try:
            model.call()
        except SpoolError as error:
            if "error" in case and is_expected_error(str(error), case):
                return None
            raise
        if "error" in case:
            return f"should refuse with {describe_error(case)}"
        for name, got, want in zip(case["outputs"], model.copy_outputs(), load(entry, "out"), strict=True):
            if how := difference(got, want):
                return f"{name} {how}"
        return None

    def check_case(self, entry: dict) -> dict:
        with self.open(entry, load(entry, "in")) as model:
            for place in self.places:
                if fault := self.find_fault(entry, place, model):
                    return {"fault": f"{place}, {fault}"}
        return {}

    def time_calls(self, call: Callable[[], object]) -> float:
        call()
        times: list[float] = []
        total = 0.0
        while len(times) < self.options.calls or total < self.options.seconds:
            began = time.perf_counter()
            call()
            times.append(time.perf_counter() - began)
            total += times[-1]
        return 1e3 * statistics.median(times)

    def run_workload(self, entry: dict, is_timed: bool) -> dict:
        fed = workloads.make_inputs(entry)[1]
        if "fingerprint" in entry and workloads.fingerprint(fed) != entry["fingerprint"]:
            return {"fault": "this NumPy draws other inputs than the one that built the bundle"}
        row: dict = {**workloads.count_work(entry, fed), "stats": {}, "remarks": entry["remarks"]}
        with self.open(entry, list(fed.values())) as model:
            for place in self.places:
                if place == RESIDENT:
                    model.move_to_device(self.device, keeps_scalars=True)
                model.call()
                if not workloads.agrees(entry, fed, model.copy_outputs(), load(entry, "out"), is_peer=False):
                    return {"fault": f"a wrong answer {place}"}
                if is_timed:
                    row[place] = self.time_calls(model.call)
                    row["stats"][place] = model.get_stats()
        return row

    def time_peer(self, peer: str, entry: dict) -> dict:
        frozen, fed = workloads.make_inputs(entry)
        calls = peers.PREPARE[peer](entry, frozen, fed, self.options.device, self.options.peers_on_cpu)
        if not workloads.agrees(entry, fed, calls[0](), load(entry, "out"), is_peer=True):
            return {"fault": "a wrong answer"}
        times = {place: self.time_calls(call) for place, call in zip((HOST, RESIDENT), calls, strict=True)}
        return {**times, "version": __import__(peers.MODULES[peer]).__version__}

    def do(self, job: str, entry: dict) -> dict:
        """A result has "stop" if this worker should do no more, and "hopeless" if no other would do better."""
        try:
            if job in peers.PREPARE:
                return self.time_peer(job, entry)
            return self.run_workload(entry, job == "spool") if "base" in entry else self.check_case(entry)
        except SpoolError as error:
            if error.code in ("Unavailable", "NotFound") and " device: " in str(error):
                return {"fault": str(error), "stop": True, "hopeless": True}
            return {"fault": str(error), "stop": True}
        except peers.MissingError as error:
            return {"fault": str(error), "stop": True, "hopeless": True}
        except DriverError as error:
            return {"fault": str(error), "stop": True}


def end_with(supervisor: int) -> None:
    """A hung worker must not keep the GPU after run.py has been killed."""
    while True:
        try:
            os.kill(supervisor, 0)
        except ProcessLookupError:
            os._exit(1)
        time.sleep(0.5)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["describe", "check", "spool", *peers.PREPARE])
    parser.add_argument("symbols", nargs="*")
    for name in "device", "calls", "supervisor":
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--peers-on-cpu", action="store_true")
    options = parser.parse_intermixed_args()
    threading.Thread(target=end_with, args=[options.supervisor], daemon=True).start()
    manifest = json.loads((HERE / "manifest.json").read_text())
    inputs.SIZES.update(manifest["sizes"])
    entries = {entry["symbol"]: entry for entry in manifest["models"]}
    worker, status = Worker(options, manifest["target"]), 0
    if options.job == "describe":
        print(MARK + json.dumps(worker.device.describe()), flush=True)
    for symbol in options.symbols:
        result = worker.do(options.job, entries[symbol])
        print(MARK + json.dumps(result), flush=True)
        status |= "fault" in result
        if "stop" in result:
            break
    return status


if __name__ == "__main__":
    raise SystemExit(main())
