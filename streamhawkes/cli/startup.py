"""What a command does to its own process before and after the work. A library must do none of this to its host."""

import atexit
import gc
import os
import subprocess
import sys
import time
from functools import cache
from typing import Any, NoReturn

from streamhawkes.cli.output.terminal import note
from streamhawkes.threads import THREADS

_SECONDS_BETWEEN_NOTES = 4
_COLD = 1  # kernels that were not in the cache, after which most others will not be either


@cache
def announce_compiling() -> None:
    """If kernels turn out not to be in the cache, say so, and tell every few seconds how far the compiler has got."""
    from numba.core import event

    from streamhawkes._numba.linking import Kernel

    class Progress(event.Listener):  # type: ignore[misc]
        done = 0
        told = 0.0

        def on_start(self, compiling: Any) -> None:
            if not isinstance(kernel := compiling.data["dispatcher"], Kernel):
                return
            if self.done == _COLD and THREADS > 1:
                _rehearse()
            if not self.done:
                note("compiling for this machine, which takes about 20 seconds; later runs start at once")
            elif time.monotonic() > self.told + _SECONDS_BETWEEN_NOTES:
                note(f"compiling: kernel {self.done + 1}, in {kernel.__module__.partition('.')[2]}")
            else:
                return
            self.told = time.monotonic()

        def on_end(self, compiling: Any) -> None:
            self.done += isinstance(compiling.data["dispatcher"], Kernel)

    event.register("numba:compile", Progress())


def _rehearse() -> None:
    """numba compiles on one core, so a second process fills the cache with the kernels that this one needs last."""
    quiet = subprocess.DEVNULL
    other = subprocess.Popen(
        [sys.executable, "-Pm", "streamhawkes.cli.rehearsal"], stdin=quiet, stdout=quiet, stderr=quiet
    )
    atexit.register(other.kill)


def hasten() -> None:
    """Cut the waits that would be a large part of a short run."""
    # Reading threads need the GIL only for moments, but by default wait 5 ms for each while modules are imported.
    sys.setswitchinterval(0.0002)

    gc.set_threshold(200_000)  # imports and parsed records make many objects, and hardly any garbage cycles

    # glibc gives each batch's arrays back to the system, which must clear new pages for the next. Freeing one large
    # block raises the size from which it does that (see M_MMAP_THRESHOLD in mallopt(3)).
    bytes(31 << 20)

    # Arrow imports pandas, if it is installed, to make its first array. That takes half a second, and it tries once.
    import pyarrow as pa

    sys.meta_path.insert(0, hidden := _NoPandas())
    pa.array([])
    sys.meta_path.remove(hidden)


def leave() -> NoReturn:
    """End a process whose files are closed, without freeing each object or awaiting a refresh that nobody will read."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(0)


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
