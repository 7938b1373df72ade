"""Run each function of an MLIR file, and print its name and then its results or its error: run_each.py FILE [FLAGS]"""

import re
import subprocess
import sys
from pathlib import Path

path, *flags = sys.argv[1:]
for name in re.findall(r"(?m)^func\.func @(\w+)", Path(path).read_text()):
    print(f"@{name}", flush=True)
    done = subprocess.run(["spool-run", path, f"--signature={name}", *flags], stderr=subprocess.STDOUT)
    if done.returncode not in (0, 1):
        sys.exit(f"@{name}: exit {done.returncode}")
