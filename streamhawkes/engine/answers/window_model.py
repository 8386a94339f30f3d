"""A tracker's window as a batch model, for the CHP paper's analyses."""

import numpy as np
import pyarrow as pa

from streamhawkes.chp.models.cooperative import CHP
from streamhawkes.errors import InputError
from streamhawkes.tracking.query_users import QueryUsers
from streamhawkes.tracking.refresh.model import fit_window
from streamhawkes.tracking.refresh.refresher import can_be_fitted
from streamhawkes.tracking.tracker import Tracker


def window_model(tracker: Tracker, query_users: QueryUsers) -> CHP:
    """Fit the window as a refresh does, without evicted and private keys. Times are seconds of activity time."""
    events = tracker.hawkes.refresher.window.events(tracker.start)
    events = events.take((tracker.keys.find(events.key) >= 0) & query_users.listable(tracker.kind, events.key))
    if not can_be_fitted(events):
        raise InputError("the window holds too few events, or too few distinct times, to fit a model to")
    assignment = tracker.hawkes.model.assignment
    timed, fit = fit_window(events, tracker.hawkes.rhythms(), assignment, "several", np.random.default_rng(0))
    unit = tracker.horizon
    rates = ("baseline", "weight", "decay", "own_decay")
    process = fit.process._replace(**{name: getattr(fit.process, name) / unit for name in rates})
    slots = tracker.keys.find(timed.keys)
    names = tracker.keys.names.take(slots).cast(pa.string())
    titles = tracker.keys.titles[slots].tolist()
    return CHP.from_process(names, events.time[0] + timed.time * unit, timed.item, process, titles)
