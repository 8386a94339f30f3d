"""Compiled kernels on disk, each in a file named by what it was made from. This leans on numba's internals."""

import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import llvmlite.binding as llvm
from numba import config
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

from streamhawkes._numba.stamps import stamp


class KernelCache(NullCache):  # type: ignore[misc]
    """numba's own cache watches only a kernel's file, so it would keep old callees and constants from other files."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._file_name(signature, context)
        for folder in _folders():
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                saved = pickle.loads((folder / name).read_bytes())
                rtsys.initialize(context)
                return CompileResult._rebuild(context, *saved)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """If no folder can be written, each run compiles."""
        if result.library.has_dynamic_globals:  # addresses in this process, as of a global array above 1 MB
            return
        name = self._file_name(signature, result.target_context)
        for folder in _folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                draft = folder / f"{uuid4()}.tmp"
                draft.write_bytes(dumps(_to_run(result)))
                draft.replace(folder / name)
                return

    def _file_name(self, signature: Any, context: Any) -> str:
        processor = context.codegen().magic_tuple()
        return f"{self._kernel.__name__}-{stamp(self._kernel, signature, processor)}.nbc"


def _to_run(result: Any) -> tuple[Any, ...]:
    """What `_rebuild` takes, without what only a caller's compilation or numba's object mode would need.

    That is the intermediate code, which takes longer to load than the machine code, and the environments of numba's
    own functions, whose modules import scipy.
    """
    (name, form, (machine_code, _)), *described, environments = result._reduce()
    entry = llvm.parse_assembly(f'define void @"{result.fndesc.llvm_cpython_wrapper_name}"() {{ ret void }}')
    ours = [each for each in environments if not each.globals["__name__"].startswith("numba.")]
    return (name, form, (machine_code, entry.as_bitcode())), *described, ours


@cache
def _folders() -> list[Path]:
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR) / "streamhawkes"]
    return [Path(__file__).parents[1] / "__pycache__", Path(user_cache_dir("numba", False)) / "streamhawkes"]
