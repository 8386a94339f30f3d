"""numba's cache on disk, made safe across upgrades and quicker to open. This leans on numba's internals."""

import re
import zlib
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from (streamhawkes(?:\.\w+)*) import (\([^)]*|.*)", re.MULTILINE)


class KernelCache(NullCache):  # type: ignore[misc]
    """numba notices a change only in a kernel's own file, and would keep old callees through an upgrade.

    So the name that a kernel is kept under also holds the fingerprint of all that its module imports.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own would first import all that it needs to compile, which takes a tenth of a second."""
        if self._files is None:
            return None
        rtsys.initialize(context)
        with self._files._guard_against_spurious_io_errors():
            return self._files._load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        if self._files:
            self._files.save_overload(signature, result)

    @cached_property
    def _files(self) -> Any:
        """None if neither the package nor the user's cache folder can be written, so that each run compiles."""
        self._function.__qualname__ += f"_{_fingerprint(self._function.__module__)}"
        try:
            return FunctionCache(self._function)
        except RuntimeError:
            return None


@cache
def _fingerprint(module: str) -> str:
    """A checksum of the sources of one of our modules, and of all ours that it imports, directly or not."""
    reached = [module]
    for name in reached:
        reached += [each for each in _read(name)[1] if each not in reached]
    return f"{zlib.crc32(b''.join(_read(name)[0] for name in reached)):08x}"


@cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """A module's checksum, and the modules that it imports."""
    path = _ROOT.joinpath(*module.split("."))
    source, imported = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes(), []
    for home, names in _IMPORT.findall(source):
        inner = _members(home.decode()).intersection(re.findall(r"\w+", names.decode()))
        imported += [home.decode(), *(f"{home.decode()}.{name}" for name in sorted(inner))]
    return zlib.crc32(source).to_bytes(4), list(dict.fromkeys(imported))


@cache
def _members(package: str) -> set[str]:
    """The modules in a package, and none for a plain module."""
    return {path.stem for path in _ROOT.joinpath(*package.split(".")).glob("*.py")}
