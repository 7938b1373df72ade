"""The Python in the manual and in examples/python."""

import re

import pytest


@pytest.mark.parametrize(
    ("page", "framework"), [("README.md", "tensorflow"), ("README.md", "torch"), ("docs/python.md", "tensorflow")]
)
def test_page(root, run_python, tmp_path, page, framework):
    """A page's blocks run as one script. Each `print` must give what the comment on its line says."""
    pytest.importorskip(framework)
    (tmp_path / "examples").symlink_to(root / "examples")
    blocks = re.findall(r"```python\n(.*?)```", (root / page).read_text(), re.DOTALL)
    script = "\n".join(block for block in blocks if ("import torch" in block) == (framework == "torch"))
    wanted = re.findall(r"^\s*print\(.*\)  # (.*)$", script, re.MULTILINE)
    assert wanted and run_python(script).splitlines() == wanted


def test_forecast(root, run_python):
    pytest.importorskip("tensorflow")
    printed = run_python((root / "examples/python/forecast.py").read_text())
    assert float(re.search(r"mean error: (.*)", printed)[1]) < 0.1
