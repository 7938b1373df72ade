#!/usr/bin/python3
"""Takes spool-run's arguments, but compiles the model to a library and runs that."""

import subprocess
import sys
import tempfile

import numpy as np

model, *flags = sys.argv[1:]
compile_flags = []
for flag in flags:
    if flag.startswith("--input="):
        binding, path = flag.rsplit("=", 1)
        array = np.load(path)
        compile_flags.append(f"{binding}={array.dtype.name}{list(array.shape)}")
    else:
        compile_flags.append(flag.rsplit("=", 1)[0] if flag.startswith("--output=") else flag)

with tempfile.TemporaryDirectory() as scratch:
    library = f"{scratch}/libmodel.so"
    status = subprocess.call(["spool-compile", model, "-o", library, *compile_flags])
    run_flags = [flag for flag in flags if not flag.startswith("--cpu=")]
    sys.exit(status or subprocess.call(["spool-run", library, *run_flags]))
