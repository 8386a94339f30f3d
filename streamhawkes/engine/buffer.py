"""Events that come one at a time, gathered so that they can travel as columns."""

from typing import Any

import numpy as np

from streamhawkes.errors import InputError
from streamhawkes.events import Events, to_events

MOST_WAITING = 4096


def take_waiting(waiting: list[dict[str, Any]], timezone: str) -> Events:
    """Remove the records that wait, to which other threads may be adding, and return them as events.

    Their callers have long returned, so a record that cannot be used is counted as rejected and raises nothing.
    """
    records = waiting[:]
    del waiting[: len(records)]
    return _salvage(records, timezone)


def _salvage(records: list[dict[str, Any]], timezone: str) -> Events:
    try:
        return to_events(records, timezone=timezone)
    except InputError:
        if len(records) == 1:
            return Events(np.empty(0), rejected=1)
        return Events.concat([_salvage([record], timezone) for record in records])
