"""Have ptxas assemble the PTX of cases, and list the kernels that spill registers.

assemble.py [--spool-run PATH] [--ptxas PATH] [--arch sm_80 ...] [--every N] [--dynamic] CASES ...
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "Cases"))

from check_cases import command, find_cases


def assemble(options, folder, arch):
    """Give the number of kernels and of spilled bytes."""
    case = json.loads((folder / "case.json").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        words = command(options.spool_run, folder, case, Path(scratch))
        words += ["--target=cuda", f"--gpu-arch={arch}", "--print-ir-after=ptx"]
        words += ["--dynamic"] * options.dynamic
        # The PTX is printed whether or not there is a device to run it.
        said = subprocess.run(words, capture_output=True, text=True, errors="replace").stderr
        ptx = re.split(r"^error: ", said, flags=re.MULTILINE)[0]
        if not ptx and said.startswith(f"error: {case.get('error')}:"):
            return 0, 0
        assert f".target {arch}" in ptx, f"{folder}: {said}"
        Path(scratch, "kernels.ptx").write_text(ptx)
        words = [options.ptxas, "--verbose", "--warning-as-error", f"--gpu-name={arch}", "kernels.ptx"]
        done = subprocess.run(words, capture_output=True, text=True, cwd=scratch)
    assert done.returncode == 0, f"{folder}: {done.stderr}"
    spilled = sum(map(int, re.findall(r"(\d+) bytes spill stores", done.stderr)))
    if spilled:
        print(f"{folder.parent.name}/{folder.name} spills {spilled} bytes on {arch}", flush=True)
    return done.stderr.count("Compiling entry function"), spilled


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="+", type=Path)
parser.add_argument("--spool-run", default="spool-run")
parser.add_argument("--ptxas", default="ptxas")
parser.add_argument("--arch", action="append")
parser.add_argument("--every", type=int, default=1)
parser.add_argument("--dynamic", action="store_true")
options = parser.parse_args()
with tempfile.TemporaryDirectory() as unpacked, ThreadPoolExecutor(os.cpu_count()) as pool:
    folders = [folder for root in options.cases for folder in find_cases(root, unpacked)][:: options.every]
    for arch in options.arch or ("sm_80", "sm_90"):
        results = list(pool.map(assemble, [options] * len(folders), folders, [arch] * len(folders)))
        kernels, spilled = map(sum, zip(*results, strict=True))
        print(f"{arch}: {kernels} kernels of {len(folders)} cases, with {spilled} bytes spilled")
