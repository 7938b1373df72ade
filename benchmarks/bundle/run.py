#!/usr/bin/env python3
"""Check the precompiled cases, and time the workloads beside PyTorch and JAX.

    python3 run.py [--device N] [--json FILE] [NAME ...]

Needs NumPy and the GPU's driver. A peer that is not installed, or has no GPU, is shown with the reason. Each NAME
picks the cases and workloads that contain it. The exit status is 1 if Spool gives a wrong answer or none.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path

import inputs
import numpy as np
import peers
from check_cases import describe_error, difference, is_expected_error
from model import Model, SpoolError

HERE = Path(__file__).resolve().parent
CONTENDERS = "pytorch", "jax", "spool"
PLACES = "host to host", "on the device"


def fingerprint(workload: str) -> int:
    return zlib.crc32(b"".join(np.asarray(value).tobytes() for value in inputs.make_inputs(workload).values()))


def load(entry: dict, prefix: str) -> list[np.ndarray]:
    folder = HERE / "data" / entry["symbol"]
    return [np.load(folder / f"{prefix}{index}.npy") for index in range(len(list(folder.glob(f"{prefix}*.npy"))))]


def find_fault(entry: dict, device: int, last_model: contextlib.ExitStack) -> str | None:
    """Say what is wrong with one case, if anything.

    Its model stays open in the stack `last_model` until the next has run, or CUDA would remake its context each time.
    """
    if entry["refusal"]:
        return None  # The compiler gave the expected error when the bundle was built.
    case = json.loads((HERE / "data" / entry["symbol"] / "case.json").read_text())
    try:
        with last_model.pop_all():
            model = last_model.enter_context(Model(HERE / "libmodels.so", entry["symbol"], load(entry, "in"), device))
            model.call()
            outputs = model.copy_outputs()
    except SpoolError as error:
        if error.code in ("Unavailable", "NotFound") and " device: " in str(error):
            sys.exit(f"error: {error}")
        if error.code == "Internal":
            last_model.close()  # A kernel's fault spoils the context for good.
        return None if "error" in case and is_expected_error(str(error), case) else str(error)
    if "error" in case:
        return f"should refuse with {describe_error(case)}"
    for name, got, want in zip(case["outputs"], outputs, load(entry, "out"), strict=True):
        if how := difference(got, want):
            return f"{name} {how}"
    return None


def time_calls(call: Callable[[], object], seconds: float) -> float:
    call()
    times: list[float] = []
    while len(times) < 5 or sum(times) < seconds:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return 1e3 * statistics.median(times)


def agrees(contender: str, outputs: list[np.ndarray], answers: list[np.ndarray]) -> bool:
    # The peers may multiply in TensorFloat-32.
    tolerance = 1e-3 if contender == "spool" else 1e-2
    for got, want in zip(map(np.asarray, outputs), answers, strict=True):
        if contender == "jax" and got.ndim and not got[len(want) :].any():
            got = got[: len(want)]  # Its padding.
        if want.shape != got.shape or not np.linalg.norm(got - want) <= tolerance * np.linalg.norm(want):
            return False
    return True


def measure(contender: str, entry: dict, options: argparse.Namespace) -> dict:
    """Runs in a process of its own, since JAX takes most of a GPU's memory."""
    name = entry["name"]
    fed = inputs.make_inputs(name)
    frozen = {key: fed.pop(key) for key in inputs.CONSTANTS.get(name, ())}
    if contender != "spool":
        calls = getattr(peers, f"prepare_{contender}")(name, frozen, fed, options.device, options.peers_on_cpu)
        if not agrees(contender, calls[0](), load(entry, "out")):
            return {"fault": "WRONG"}
        return {place: time_calls(call, options.seconds) for place, call in zip(PLACES, calls, strict=True)}
    with Model(HERE / "libmodels.so", entry["symbol"], list(fed.values()), options.device) as model:
        model.call()
        if not agrees(contender, model.copy_outputs(), load(entry, "out")):
            return {"fault": "WRONG"}
        figures = {PLACES[0]: time_calls(model.call, options.seconds), "stats": model.get_stats()}
        model.stop_transfers()
        return {**figures, PLACES[1]: time_calls(model.call, options.seconds)}


def run_contender(contender: str, name: str) -> dict:
    if name in peers.JAX_LACKS if contender == "jax" else contender == "pytorch" and name not in peers.TORCH_WORKLOADS:
        return {"fault": "-"}
    done = subprocess.run([sys.executable, *sys.argv, "--worker", contender, name], capture_output=True, text=True)
    if done.returncode == 0:
        return json.loads(done.stdout.splitlines()[-1])
    return {"fault": "fails", "reason": (done.stderr.strip().splitlines() or [f"exit {done.returncode}"])[-1]}


def print_table(table: dict[str, dict[str, dict]], place: str) -> None:
    print(f"\n{place}, ms".ljust(24) + "".join(name.rjust(11) for name in CONTENDERS) + "   fastest peer / spool")
    for name, row in table.items():
        cells = [cell.get("fault") or f"{cell[place]:.3f}" for cell in row.values()]
        times = [row[peer][place] for peer in CONTENDERS[:-1] if place in row[peer]]
        ratio = f"   {min(times) / row['spool'][place]:.2f}x" if times and place in row["spool"] else ""
        print(name.ljust(23) + "".join(cell.rjust(11) for cell in cells) + ratio)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--device", type=int, default=0)
    parser.add_argument("--json", type=Path, help="also write the figures here")
    parser.add_argument("--seconds", type=float, default=1.0, help="how long to repeat each call")
    parser.add_argument("--peers-on-cpu", action="store_true", help="only to test the bundle without a GPU")
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    manifest = json.loads((HERE / "manifest.json").read_text())
    inputs.SIZES.update(manifest["sizes"])
    if options.worker:
        entry = next(entry for entry in manifest["models"] if entry["name"] == options.worker[1])
        print(json.dumps(measure(options.worker[0], entry, options)))
        return 0

    chosen = [entry for entry in manifest["models"] if any(name in entry["name"] for name in options.names)]
    if not chosen:
        parser.error("no case or workload has such a name")
    cases, failed = [entry for entry in chosen if "fingerprint" not in entry], 0
    with contextlib.ExitStack() as last_model:
        for entry in cases:
            if fault := find_fault(entry, options.device, last_model):
                failed += 1
                print(f"FAIL {entry['name']}: {fault}", flush=True)
    refused = sum(bool(entry["refusal"]) for entry in cases)
    print(f"{len(cases) - failed} cases passed ({refused} of them refused when compiled), {failed} failed", flush=True)

    table = {}
    for entry in (entry for entry in chosen if "fingerprint" in entry):
        name = entry["name"]
        if fingerprint(name) != entry["fingerprint"]:
            sys.exit(f"error: this NumPy draws other inputs for {name} than the one that built the bundle")
        table[name] = {contender: run_contender(contender, name) for contender in CONTENDERS}
        for contender, cell in table[name].items():
            if "reason" in cell:
                print(f"{contender} fails on {name}: {cell['reason']}", flush=True)
    for place in PLACES if table else ():
        print_table(table, place)
    if options.json:
        options.json.write_text(json.dumps(table, indent=1))
    return int(failed > 0 or any("fault" in row["spool"] for row in table.values()))


if __name__ == "__main__":
    sys.exit(main())
