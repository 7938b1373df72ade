"""Prints the counts of a warm call on device tensors, for each case's folder."""

import json
import subprocess
import sys
from pathlib import Path

for folder in map(Path, sys.argv[1:]):
    case = json.loads((folder / "case.json").read_text())
    flags = [f"--input={name}={folder}/in{position}.npy" for position, name in enumerate(case["inputs"])]
    flags += [f"--output={name}=out{position}.npy" for position, name in enumerate(case["outputs"])]
    subprocess.run(["spool-run", folder / "graph.pb", *flags, "--target=cuda", "--on-device", "--stats"], check=True)
