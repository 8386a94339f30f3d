"""Messages for the person at the terminal. They go to stderr, which leaves stdout to results."""

import logging
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# Control characters, line and paragraph separators, the marks that reverse text, and halves of surrogate pairs.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    r"""Users' text with anything that a terminal would act on spelled out.

    >>> print(inert("a\x1b[2J\n"))
    a\x1b[2J\n
    """
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)


def note(message: str) -> None:
    """Print one line, which may quote users' text."""
    print(inert(message), file=sys.stderr, flush=True)


def start_logging() -> None:
    """Send the service's log to stderr. kafka-python's stays off: it repeats each retry, and quotes records."""
    for name in ("streamhawkes", "streamhawkes_connectors", "uvicorn"):
        logging.getLogger(name).handlers = [_Lines()]
        logging.getLogger(name).setLevel(logging.ERROR if name == "uvicorn" else logging.INFO)


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        trace = logging.Formatter().formatException(record.exc_info).splitlines() if record.exc_info else []
        with suppress(OSError):  # a log on a full disk must not stop the service
            for line in (record.getMessage().rstrip(), *trace):
                note(f"{when} {record.levelname.lower()}: {line}")


@contextmanager
def progress(label: str | None) -> Iterator[Callable[[float, int], None]]:
    """A function to call with the share of the work and the number of events that are done.

    The bar is drawn only on a terminal, and leaves nothing behind.
    """
    if label is None or not sys.stderr.isatty():
        yield lambda share, events: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = (label, BarColumn(20), TaskProgressColumn(), "{task.fields[rate]}", TimeRemainingColumn(), "left")
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task, start = bar.add_task(label, total=1, rate=""), time.monotonic()

        def advance(share: float, events: int) -> None:
            rate = events / max(time.monotonic() - start, 1e-3)
            bar.update(task, completed=share, rate=f"{events:,} events, {rate:,.0f}/s")

        yield advance
