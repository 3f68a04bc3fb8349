"""The tests of the Python package, the tables, the figures and the manual. SEMIAMP names the program under test."""

import os
import shlex
import subprocess
import tempfile

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test has a working folder of its own, and one for temporary files, which it must leave empty."""
    here, temporary = tmp_path / "here", tmp_path / "temporary"
    here.mkdir()
    temporary.mkdir()
    monkeypatch.chdir(here)
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    yield here
    assert list(temporary.iterdir()) == []


@pytest.fixture(scope="session")
def program():
    """Runs the program with these words, expects an exit code, and returns what it has printed."""

    def run(words, code=0):
        done = subprocess.run([os.environ["SEMIAMP"], *shlex.split(words)], capture_output=True, text=True, timeout=120)
        assert done.returncode == code, done.stderr
        return done.stdout if code in (0, 3) else done.stderr

    return run


@pytest.fixture
def coupling():
    upper = np.triu(np.random.default_rng(0).normal(size=(40, 40)), 1) / 40**0.5
    return upper + upper.T
