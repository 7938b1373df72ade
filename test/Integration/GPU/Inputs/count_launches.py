"""Print the launches and waits of cases, with their sequences and with those three times over.

count_launches.py TARGET FOLDER ...
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "Cases"))

from check_cases import command

SEQUENCES = "xs", "scores", "readings", "rewards", "alive", "mask"
LENGTHS = "limit", "end"

for folder in map(Path, sys.argv[2:]):
    case = json.loads((folder / "case.json").read_text())
    counts = []
    for _ in range(2):
        # With the length unknown, both runs have the same kernels to compile.
        words = command("spool-run", folder, case, folder.parent)
        words += [f"--target={sys.argv[1]}", "--dynamic", "--stats", "--remarks"]
        done = subprocess.run(words, capture_output=True, text=True, check=True)
        assert "on the host" not in done.stderr, done.stderr
        stats = json.loads(done.stdout)
        counts.append((stats["launches"], stats["synchronizations"]))
        for index, key in enumerate(case["inputs"]):
            file, name = folder / f"in{index}.npy", key.split(":")[0]
            value = np.load(file)
            if name in SEQUENCES + LENGTHS:
                np.save(file, np.concatenate([value] * 3) if name in SEQUENCES else value * value.dtype.type(3))
    assert counts[0][0] <= 20 and counts[0][1] <= 10, f"{folder.name} takes {counts[0]}"
    print(folder.name, "stays at" if counts[0] == counts[1] else "grows from", *counts)
