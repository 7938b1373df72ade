"""The Python in the manual and in examples/python."""

import re

import pytest

pytest.importorskip("tensorflow")


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_page(root, run_python, tmp_path, page):
    """A page's blocks run as one script. Each `print` must give what the comment on its line says."""
    (tmp_path / "examples").symlink_to(root / "examples")
    script = "\n".join(re.findall(r"```python\n(.*?)```", (root / page).read_text(), re.DOTALL))
    wanted = re.findall(r"^\s*print\(.*\)  # (.*)$", script, re.MULTILINE)
    assert wanted and run_python(script).splitlines() == wanted


def test_forecast(root, run_python):
    printed = run_python((root / "examples/python/forecast.py").read_text())
    assert float(re.search(r"mean error: (.*)", printed)[1]) < 0.1
