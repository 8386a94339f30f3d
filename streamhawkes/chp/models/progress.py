"""A fit's convergence trace, and its progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

_LONG = 2_000_000  # events visited, from which a fit takes long enough for a bar


@dataclass
class Trace:
    """What each sweep came to."""

    burn_in: int = 0
    sweeps: int = 0
    log_likelihood: list[float] = field(default_factory=list)
    groups: list[int] = field(default_factory=list)
    show: Callable[[int], None] | None = None

    def add(self, log_likelihood: float, groups: int) -> None:
        self.log_likelihood.append(log_likelihood)
        self.groups.append(groups)
        if self.show:
            self.show(len(self.groups))

    def table(self) -> pa.Table:
        sweep = np.arange(len(self.groups)) + 1
        columns = {
            "log_likelihood": pa.array(self.log_likelihood, pa.float64(), from_pandas=True),
            "groups": np.array(self.groups, np.int64),
        }
        return pa.table({"sweep": sweep, "burn_in": sweep <= self.burn_in} | columns)


@contextmanager
def tracing(trace: Trace, label: str, events: int, shown: bool) -> Iterator[None]:
    """Show a long fit's trace as a bar, which pulses until the first sweep."""
    if not shown or events * trace.sweeps < _LONG:
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    hidden = not (console.is_terminal or console.is_jupyter)
    with Progress(console=console, transient=True, redirect_stdout=False, disable=hidden) as bar:
        task = bar.add_task(f"fitting {label}", total=None)
        trace.show = lambda done: bar.update(task, completed=done, total=trace.sweeps)
        yield
    trace.show = None
