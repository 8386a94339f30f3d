"""A detector that starts beside a tracker with a past, as in an older saved state, takes what is usual from it."""

import numpy as np

from streamhawkes._numba.compiling import Records
from streamhawkes.alerts.detection.evidence import LAGGED, LONG, MEMORIES, RECENT, SHORT, level_weight
from streamhawkes.alerts.scores import SAME_BURST
from streamhawkes.tracking import accumulators
from streamhawkes.tracking.features import TrackerView

BUSY = 20  # the count in the long memory from which a key's past peaks matter


def seed(records: Records, stream: Records, view: TrackerView) -> None:
    """Fill blank `records` (keys) and `stream` (1) as of the view's time, at which the detector's clock reads 0."""
    slots = np.arange(len(records))
    scales = np.searchsorted(accumulators.MEMORIES, MEMORIES, "right") - 1
    events = view.read(slots).decayed[:, scales]
    users_per_event = view.distinct(slots) / np.maximum(events[:, LONG], 1e-9)
    counts = records["counts"] = events * users_per_event[:, None]
    exposure = -MEMORIES * np.expm1(-view.elapsed / MEMORIES)
    past = np.maximum(counts[:, LONG] - counts[:, LAGGED], 0)
    usual = past / max(exposure[LONG] - exposure[LAGGED], 1e-9)
    stream["origin"] = view.at
    stream["age"] = view.elapsed
    stream["exposure"] = exposure
    stream["ordinary"] = exposure * np.sum(usual * level_weight(usual))

    busy = np.flatnonzero(counts[:, LONG] >= BUSY)
    second = np.sort(view.history(busy, view.recent(busy)[0])[:, :-SAME_BURST])[:, -2] * users_per_event[busy]
    records["second"][busy, RECENT] = second
    records["second"][busy, SHORT] = second * MEMORIES[SHORT]
