"""What a command does to its own process before the work begins. A library must do none of this to its host."""

import gc
import sys
from functools import cache
from typing import Any

from streamhawkes.cli.output.terminal import note


@cache
def announce_compiling() -> None:
    """Say why nothing seems to happen, once, if a kernel turns out not to be in numba's cache."""
    from numba.core import event

    class Notice(event.Listener):  # type: ignore[misc]
        is_given = False

        def on_start(self, _: Any) -> None:
            if not self.is_given:
                self.is_given = True
                note("compiling for this machine, which takes up to a minute; later runs start at once")

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Notice())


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
