"""Install a build in a temporary folder, and run a page's blocks there, away from the checkout.

run_installed.py BUILD PAGE FENCE
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from run_sessions import run_page

build, page, fence = sys.argv[1:]
root = Path(__file__).parents[3]
with tempfile.TemporaryDirectory() as scratch:
    prefix, work = Path(scratch, "prefix"), Path(scratch, "work")
    # An installed tree must also work after it has been moved.
    subprocess.run(["cmake", "--install", build, "--prefix", f"{scratch}/first"], check=True, stdout=subprocess.DEVNULL)
    Path(scratch, "first").rename(prefix)
    for file in prefix.rglob("*.cmake"):
        assert str(root) not in file.read_text(), f"{file} refers to the checkout"
    shutil.copytree(root / "examples", work / "examples")

    others = [folder for folder in os.environ["PATH"].split(os.pathsep) if not Path(folder).is_relative_to(build)]
    environment = os.environ | {
        "PATH": os.pathsep.join([f"{prefix}/bin", *others]),
        "PREFIX": str(prefix),
        "CMAKE_GENERATOR": "Ninja",
    }
    count = run_page(page, fence, cwd=work, env=environment)
print(count, "commands")
assert count > 0
