"""What a command does to its own process before the work begins. A library must do none of this to its host."""

import gc
import sys
import time
from functools import cache
from typing import Any

from streamhawkes.cli.output.terminal import note

_SECONDS_BETWEEN_NOTES = 4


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


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
