"""Tensors on a CUDA device. The emulator may end its process, so the tests in emulated/ get one of their own."""

import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(("name", "framework"), [("load", "numpy"), ("jit", "tensorflow")])
def test_on_the_emulator(root, name, framework):
    pytest.importorskip(framework)
    emulator = root / "build/emulated-cuda"
    if not (emulator / "libcuda.so.1").exists():
        pytest.skip("utils/build.sh has not built the emulator")
    path = root / f"test/Python/emulated/check_{name}.py"
    command = [sys.executable, "-m", "pytest", "--quiet", "--capture=no", "-p", "no:cacheprovider", path]
    environment = os.environ | {"LD_LIBRARY_PATH": str(emulator)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
