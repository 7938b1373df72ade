"""Print the launches and waits of workloads' cases, with their sequences and with those three times over.

count_launches.py SCRATCH WORKLOAD ...
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

CASES = Path(__file__).resolve().parents[3] / "Cases"
sys.path.insert(0, str(CASES))

from check_cases import command  # noqa: E402

scratch = Path(sys.argv[1])
shutil.unpack_archive(CASES / "workloads.tar.xz", scratch)
for name in sys.argv[2:]:
    folder = scratch / "workloads" / name
    case = json.loads((folder / "case.json").read_text())
    counts = []
    for _ in range(2):
        # With the length unknown, both runs have the same kernels to compile.
        words = [*command("spool-run", folder, case, scratch), "--target=opencl", "--dynamic", "--stats", "--remarks"]
        done = subprocess.run(words, capture_output=True, text=True, check=True)
        assert "on the host" not in done.stderr, done.stderr
        stats = json.loads(done.stdout)
        counts.append((stats["launches"], stats["synchronizations"]))
        for index, key in enumerate(case["inputs"]):
            if key.split(":")[0] in ("xs", "scores", "readings", "rewards", "alive"):
                np.save(folder / f"in{index}.npy", np.concatenate([np.load(folder / f"in{index}.npy")] * 3))
    print(name, "stays at" if counts[0] == counts[1] else "grows from", *counts)
