#!/usr/bin/env python3
"""Measure how Spool's time and memory change with length, shape and load: scaling.py SPOOL_RUN

Run it with a Python that has TensorFlow. Every answer is checked against TensorFlow's.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import compare
import numpy as np
from inputs import SIZES

LONGER = {"ode_train": {"end": 200}, "gru_train": {"steps": 2000}, "crf_train": {"steps": 1000}}
DYNAMIC = ["lstm_stream", "lstm_batch", "lstm_train", "gru_train", "crf_train", "kalman", "returns"]


def prepare(name: str, scratch: str, **sizes: int) -> Path:
    folder, usual = Path(tempfile.mkdtemp(dir=scratch)), dict(SIZES[name])
    SIZES[name].update(sizes)
    for number, value in enumerate(compare.prepare_tensorflow(name, folder, xla=False)()):
        np.save(folder / f"tensorflow{number}.npy", value)
    SIZES[name].update(usual)
    return folder


def command(folder: Path, dynamic: bool = False) -> list[str]:
    return compare.spool_command(argparse.Namespace(spool_run=sys.argv[1], dynamic=dynamic, target="cpu"), folder)


def time(folder: Path, dynamic: bool = False, processes: int = 1) -> float:
    """The least of three measurements, each the slower of the `processes` that run at once."""
    times = []
    for _ in range(3):
        runs = [subprocess.Popen(command(folder, dynamic), stdout=subprocess.PIPE) for _ in range(processes)]
        times.append(max(json.loads(run.communicate()[0])["run_ms"] for run in runs))
    assert compare.agrees("spool", folder)
    return min(times)


def peak_megabytes(words: list[str]) -> float:
    # GNU time forks from a small process, whose memory does not count as the child's.
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *words], capture_output=True, text=True, check=True)
    return int(done.stderr.split()[-1]) / 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        usual = {name: prepare(name, scratch) for name in [*DYNAMIC, "ode_train"]}
        times = {name: time(folder) for name, folder in usual.items()}
        for name in DYNAMIC:
            print(f"{name}, length unknown: {time(usual[name], dynamic=True) / times[name]:.2f} times as long")
        for name in ["lstm_stream", "lstm_batch"]:
            print(f"{name}, two at once: {time(usual[name], processes=2) / times[name]:.2f} times as long")
        for name, sizes in LONGER.items():
            longer = prepare(name, scratch, **sizes)
            peaks = [peak_megabytes(command(folder)) for folder in (usual[name], longer)]
            print(
                f"{name}, {sizes}: {time(longer) / times[name]:.1f} times as long, {peaks[0]:.0f} to {peaks[1]:.0f} MB"
            )

        # One step stands for an idle process that has compiled the same model.
        folders = {1: prepare("lstm_train", scratch, steps=1), 100: usual["lstm_train"]}
        spool, tensorflow = [], []
        for steps, folder in folders.items():
            os.environ["BENCH_SIZES"] = json.dumps({"lstm_train": {"steps": steps}})
            spool.append(peak_megabytes(command(folder)))
            worker = [sys.executable, compare.__file__, "lstm_train", "--worker", "tensorflow", str(folder)]
            tensorflow.append(peak_megabytes(worker))
        print(f"lstm_train's memory: {spool[1] - spool[0]:.0f} MB, TensorFlow's {tensorflow[1] - tensorflow[0]:.0f} MB")


if __name__ == "__main__":
    main()
