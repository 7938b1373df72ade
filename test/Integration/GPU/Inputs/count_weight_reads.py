"""Run @gated for 1 step and for 3, and print what the emulator counts of its loop's kernel."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

random = np.random.default_rng(1)
start = random.standard_normal((32, 384)).astype(np.float32)
weights = random.standard_normal((384, 768)).astype(np.float32) / 30
np.save("start.npy", start)
np.save("weights.npy", weights)
for steps in 1, 3:
    np.save("steps.npy", np.int64(steps))
    counts = Path(f"counts{steps}.json")
    words = ["spool-run", Path(__file__).with_name("programs.mlir"), "--signature=gated", "--target=cuda"]
    words += [
        "--input=arg0=start.npy",
        "--input=arg1=weights.npy",
        "--input=arg2=steps.npy",
        "--output=result0=out.npy",
    ]
    subprocess.run(words, env={**os.environ, "SPOOL_EMULATOR_COUNTS": counts.name}, check=True)
    state = start
    for _ in range(steps):
        state = np.tanh(sum(np.split(state @ weights, 2, 1)))
    np.testing.assert_allclose(np.load("out.npy"), state, atol=1e-4)
    (launch,) = (each for each in map(json.loads, counts.read_text().splitlines()) if each["cooperative"])
    largest = max(launch["allocations"], key=lambda allocation: allocation["size"])
    print(f"{steps} steps: {launch['groups']} groups read the weights {largest['loaded'] / weights.nbytes} times")
