"""numba's cache on disk, made safe across upgrades and quicker to open. This leans on numba's internals."""

import zlib
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime import rtsys

_PACKAGE = Path(__file__).parents[1]


class KernelCache(NullCache):  # type: ignore[misc]
    """numba notices a change only in a kernel's own file, and would keep old callees through an upgrade.

    So a cached kernel is also stamped with a fingerprint of the whole package.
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
        try:
            files = FunctionCache(self._function)
        except RuntimeError:
            return None
        files._cache_file._source_stamp = files._cache_file._source_stamp, _fingerprint()
        return files


@cache
def _fingerprint() -> int:
    """A checksum of every source file of the package."""
    checksum = 0
    for path in sorted(_PACKAGE.rglob("*.py")):
        checksum = zlib.crc32(path.read_bytes(), checksum)
    return checksum
