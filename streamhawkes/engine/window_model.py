"""A tracker's window as a batch model, for the CHP paper's analyses."""

import numpy as np
import pyarrow as pa

from streamhawkes.chp.models.cooperative import CHP
from streamhawkes.errors import InputError
from streamhawkes.tracking.refresh.model import fit_window
from streamhawkes.tracking.refresh.refresher import fit_to_learn
from streamhawkes.tracking.tracker import Tracker


def window_model(tracker: Tracker) -> CHP:
    """Fit the window as a refresh does, without the keys since evicted. Times are seconds of activity time."""
    time, key = tracker.hawkes.refresher.window.events()
    live = tracker.keys.find(key) >= 0
    if not fit_to_learn(time[live]):
        raise InputError("the window holds too few events, or too few distinct times, to fit a model to")
    fitted = fit_window(
        time[live], key[live], tracker.seasonality.clock, tracker.hawkes.model.assignment, np.random.default_rng(0)
    )
    unit = tracker.horizon
    rates = ("baseline", "weight", "decay", "own_decay")
    process = fitted.fit.process._replace(**{name: getattr(fitted.fit.process, name) / unit for name in rates})
    slots = tracker.keys.find(fitted.keys)
    names, titles = tracker.keys.names.take(slots).cast(pa.string()), tracker.keys.titles[slots].tolist()
    return CHP.from_process(names, time[live][0] + fitted.time * unit, fitted.item, process, titles)
