"""Tests of the installed package. utils/test-python.sh runs them in a new environment, outside the checkout."""

import os
import subprocess
import sys
import tarfile
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "test/Cases"), str(ROOT / "test/Cases/make")]
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
os.environ["SPOOL_CACHE_DIR"] = ""


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    """Gives the folder of a group of cases."""
    folder = tmp_path_factory.mktemp("cases")

    def unpack(group):
        if not (folder / group).exists():
            with tarfile.open(ROOT / f"test/Cases/{group}.tar.xz") as archive:
                archive.extraction_filter = getattr(tarfile, "data_filter", None)
                archive.extractall(folder)
        return folder / group

    return unpack


@pytest.fixture
def compiled(monkeypatch):
    """Counts the compilations under spool.jit. Spool's kernel makes them, so each shows that it has run."""
    from spool._tensorflow import program

    made, make = [], program.Compiled
    monkeypatch.setattr(program, "Compiled", lambda *args: made.append(make(*args)) or made[-1])
    return lambda: sum(each.native.num_compiled for each in made)


@pytest.fixture
def run_python(tmp_path):
    """Runs a script in a new process, in an empty folder, and gives what it prints."""

    def run(script, *arguments):
        path = tmp_path / "script.py"
        path.write_text(textwrap.dedent(script))
        command = [sys.executable, path, *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
