"""Ctrl-C ends an endless loop, and a run that has begun to write, and leaves no file behind."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

model, endless = sys.argv[1:]
folder = Path("outputs")
folder.mkdir()
(folder / "kept.npy").write_text("old")


def start(*flags):
    return subprocess.Popen(
        ["spool-run", model, "--output=result0=outputs/kept.npy", "--print-ir-after=llvm", *flags],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def interrupt(process):
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == -signal.SIGINT, process.returncode
    assert os.listdir(folder) == ["kept.npy"] and (folder / "kept.npy").read_text() == "old"


process = start("--signature=scalar", f"--input=arg0={endless}")
process.stderr.readline()
time.sleep(0.3)
interrupt(process)

# Nothing reads the pipe, so the run waits with its first output in a temporary file.
os.mkfifo("pipe")
process = start("--signature=scalar", "--input=arg0=few.npy", "--output=result0=pipe")
while len(os.listdir(folder)) < 2:
    assert process.poll() is None
    time.sleep(0.01)
time.sleep(0.1)
interrupt(process)
