"""Events that come one at a time, gathered so that they can travel as columns."""

from collections.abc import Callable
from typing import Any

import numpy as np

from streamhawkes.errors import InputError
from streamhawkes.events import Events

MOST_WAITING = 4096
Read = Callable[[list[dict[str, Any]]], Events]


def take_waiting(waiting: list[dict[str, Any]], read: Read) -> Events:
    """Remove the records that wait, to which other threads may be adding, and return them as events.

    Their callers have long returned, so a record that cannot be used is counted as rejected and raises nothing.
    """
    records = waiting[:]
    del waiting[: len(records)]
    return _salvage(records, read)


def _salvage(records: list[dict[str, Any]], read: Read) -> Events:
    try:
        return read(records)
    except InputError:
        if len(records) == 1:
            return Events(np.empty(0), rejected=1)
        return Events.concat([_salvage([record], read) for record in records])
