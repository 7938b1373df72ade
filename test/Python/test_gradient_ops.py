"""The gradient of every supported op is supported too."""

import subprocess
import sys

import pytest

pytest.importorskip("tensorflow")


def test_gradients_need_only_supported_ops(root):
    command = [sys.executable, "-B", root / "test/Differential/gradients.py", root / "docs/ops.md"]
    *lacking, summary = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    assert lacking == []
    assert int(summary.split()[0]) >= 240
