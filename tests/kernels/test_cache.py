"""The cache of compiled kernels, in real processes on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import streamhawkes

CALLER = """
from streamhawkes._numba.compiling import kernel
from streamhawkes.middle import STEP

@kernel
def step():
    return STEP
"""


@pytest.fixture
def package(tmp_path):
    (copy := tmp_path / "streamhawkes").mkdir()
    (copy / "__init__.py").touch()
    shutil.copytree(Path(streamhawkes.__file__).with_name("_numba"), copy / "_numba")
    (copy / "caller.py").write_text(CALLER)
    (copy / "middle.py").write_text("if True:\n    from . import far\nSTEP = far.STEP")
    (copy / "far.py").write_text("STEP = 1")
    return copy


def step_and_cache_hits(package, home):
    program = "from streamhawkes.caller import step; print(step(), len(step.stats.cache_hits))"
    variables = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
    printed = subprocess.check_output([sys.executable, "-Bc", program], cwd=package.parent, env=variables)
    return tuple(map(int, printed.split()))


def test_a_change_in_another_file_reaches_a_cached_kernel(package, tmp_path):
    assert [step_and_cache_hits(package, tmp_path) for _ in range(2)] == [(1, 0), (1, 1)]
    (package / "far.py").write_text("STEP = 2")
    assert step_and_cache_hits(package, tmp_path) == (2, 0)


def test_a_read_only_install_caches_at_home_or_else_not_at_all(package, tmp_path):
    (blocked := package / "__pycache__").touch()
    assert [step_and_cache_hits(package, tmp_path) for _ in range(2)] == [(1, 0), (1, 1)]
    assert step_and_cache_hits(package, blocked) == (1, 0)
