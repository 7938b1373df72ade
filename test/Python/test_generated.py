"""A sample of the generated modules, and the answers of the jobs whose costs growth.py measures."""

import subprocess
import sys

import pytest

pytest.importorskip("tensorflow")


def run(script, *arguments):
    return subprocess.run(
        [sys.executable, "-B", script, *arguments], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def test_modules_with_variables_match_tensorflow(root):
    assert "40 passed, 0 failed" in run(root / "test/Generated/stateful.py", "--count=40")


def test_jobs_that_must_scale_give_tensorflows_answers(root):
    assert "right: compiling: concat" in run(root / "benchmarks/growth.py", "--check")
