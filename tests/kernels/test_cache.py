"""The cache of compiled kernels, in real processes on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import numba
import pytest

import streamhawkes
from streamhawkes._numba.stamps import stamp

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


def test_a_command_tells_how_far_it_has_compiled(tmp_path):
    program = """
import numpy as np
from streamhawkes._numba.key_table import KeyTable
from streamhawkes.cli import startup
startup._SECONDS_BETWEEN_NOTES = startup.THREADS = 0
startup.announce_compiling()
KeyTable(4).find(np.ones(1, np.uint64))
"""
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, again = (
        subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True, text=True) for _ in range(2)
    )
    assert first.stderr.startswith("compiling for this machine")
    assert first.stderr.splitlines()[1:] == ["compiling: kernel 2, in _numba.key_table"]
    assert again.stderr == ""


SOURCE = """
import enum, typing, numba, numpy as np
from numba.extending import intrinsic
from streamhawkes._numba.compiling import inline, kernel

SCALE, UNUSED = 2.0, 5
TABLE = np.arange(5000)
RECORD = np.dtype([("count", "f4")])
far.LIMIT = 7
Kind = enum.IntEnum("Kind", {"WORD": 1})
Pair = typing.NamedTuple("Pair", [("low", int), ("high", int)])
Given = typing.NamedTuple("Given", [("first", int), ("second", int)])

def emit(context, builder, signature, values):
    return builder.add(values[0], values[0])

@intrinsic
def twice(_, number):
    return number(number), emit

@inline
def inner(x, shift=3):
    return twice(x) * SCALE + shift + sum([TABLE[i] for i in range(x)])

@inline
def middle(x):
    return inner(x) - far.LIMIT + Kind.WORD + Pair(x, 1).low + len(np.zeros(1, RECORD))

@kernel
def outer(given):
    return middle(given.first)

@kernel
def other():
    return UNUSED
"""


def stamp_of(source):
    module = {"__name__": "example", "far": ModuleType("far")}
    exec(source, module)
    return stamp(module["outer"], numba.typeof(((module["Given"](1, 2),),)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("* SCALE +", "* SCALE -"),
        ("2.0, 5", "2.5, 5"),
        ("shift=3", "shift=4"),
        ("np.arange(5000)", "np.arange(5000); TABLE[2500] = 0"),
        ('"f4"', '"f8"'),
        ("LIMIT = 7", "LIMIT = 8"),
        ('"WORD": 1', '"WORD": 2'),
        ('("low", int), ("high", int)', '("high", int), ("low", int)'),
        ('("first", int), ("second", int)', '("second", int), ("first", int)'),
        ("builder.add", "builder.mul"),
        ("@inline\ndef inner", "@kernel\ndef inner"),
    ],
)
def test_the_stamp_changes_with_anything_that_is_compiled_in(old, new):
    assert stamp_of(SOURCE.replace(old, new)) != stamp_of(SOURCE)


@pytest.mark.parametrize(("old", "new"), [("2.0, 5", "2.0, 6"), ("return UNUSED", "return 0"), ("\n\n", "\n# \n\n")])
def test_the_stamp_outlives_other_edits(old, new):
    assert stamp_of(SOURCE.replace(old, new)) == stamp_of(SOURCE)


def test_the_rehearsal_runs_though_nobody_would_see_it_fail():
    assert subprocess.run([sys.executable, "-m", "streamhawkes.cli.rehearsal"], capture_output=True).stderr == b""
