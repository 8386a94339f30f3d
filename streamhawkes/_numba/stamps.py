"""A digest of all that a kernel's machine code is made from, so that an edit recompiles only what depends on it."""

import hashlib
import sys
from collections.abc import Iterator
from enum import EnumType
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np

_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}  # known by their versions


def stamp(*sources: Any) -> str:
    """A digest of these functions, types and values, and of every function and global that they name in turn."""
    digest = hashlib.sha256(_toolchain())
    for part in _parts(sources, []):
        digest.update(part.data if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()[:32]


@cache
def _toolchain() -> bytes:
    """What shapes a kernel without being named in it: the compilers, our linking and the operators of `simd`."""
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__, numba.config.BOUNDSCHECK
    files = (Path(__file__).with_name(name) for name in ("linking.py", "simd.py"))
    return hashlib.sha256(repr(versions).encode() + b"".join(map(Path.read_bytes, files))).digest()


def _parts(value: Any, seen: list[FunctionType]) -> Iterator[Any]:
    """Arrays, and things whose `repr` says all about them. One that shows its address is never found in the cache."""
    if isinstance(value, tuple | list):
        yield type(value).__name__, getattr(value, "_fields", None), len(value)
        for member in value:
            yield from _parts(member, seen)
    elif isinstance(value, set | frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.strides
        yield np.frombuffer(value.tobytes(), np.uint8)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames, value.co_argcount
        yield from _parts(value.co_consts, seen)
    elif isinstance(value, numba.types.Type):
        yield value
        yield from _parts(value.key, seen)  # the name of a NamedTuple's type leaves out its fields
    elif isinstance(value, EnumType):
        yield value, dict(value.__members__)
    elif isinstance(value, type):
        yield value, getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, FunctionType):
        yield from _parts_of_function(value, seen)
    elif isinstance(function := getattr(value, "__wrapped__", None), FunctionType):  # a kernel or an intrinsic
        yield from _parts(list(getattr(value, "targetoptions", {}).items()), seen)
        yield from _parts_of_function(function, seen)
    else:
        yield value


def _parts_of_function(function: FunctionType, seen: list[FunctionType]) -> Iterator[Any]:
    yield function.__module__, function.__qualname__
    if function in seen:
        yield seen.index(function)
    elif not _is_library(function.__module__):
        seen.append(function)
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        named = list(_named(function.__globals__, _names(function.__code__), ()))
        yield from _parts((function.__code__, function.__defaults__, enclosed, named), seen)


@cache
def _names(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that a function and those inside it read."""
    inner = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant))
    return (*code.co_names, *inner)


def _named(namespace: dict[str, Any], names: tuple[str, ...], path: tuple[ModuleType, ...]) -> Iterator[Any]:
    """The values of these names in a module, and in our modules among them, as in `simd.WIDTH`."""
    for value in (namespace[name] for name in names if name in namespace):
        yield value
        if isinstance(value, ModuleType) and not _is_library(value.__name__) and value not in path:
            yield from _named(vars(value), names, (*path, value))


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES
