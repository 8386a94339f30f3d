"""What an alert says of its leading key."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from streamhawkes._numba.compiling import Ints
from streamhawkes.alerts.alert import FORECAST, Json
from streamhawkes.alerts.scores import RisingScorer
from streamhawkes.engine.answers.outlook import Outlook
from streamhawkes.forecast.distribution import INTERVAL, interval
from streamhawkes.forecast.forecaster import Forecaster
from streamhawkes.snapshot import NEWS, SCHEMAS, Kind, to_json
from streamhawkes.tracking.features import TrackerView
from streamhawkes.tracking.tracker import Tracker

AHEAD = np.array([1.0, 6.0, 24.0])  # horizons
BUSY_HOUR = 2.0  # times its mean rate, at which a key's own rhythm foretells a rise


def describe(
    forecaster: Forecaster, kind: Kind, with_figures: bool, key: Any, slot: int, at: float, is_opening: bool
) -> Json | None:
    """A key's `row` and `forecast` as JSON values, or None for a rise that it has at this time each day or week.

    The topic model has learned the whole batch by now, so the columns that come from it are left null.
    """
    tracker = forecaster.tracker
    slots = np.array([slot])
    at = max(at, tracker.latest)
    if is_opening and _is_foretold(tracker, slots, at):
        return None
    row: Json = {"key": key, "title": tracker.keys.titles[slot]}
    if not with_figures:
        return {"row": row, "forecast": []}
    outlook = Outlook(forecaster, at)
    row = dict.fromkeys(SCHEMAS[kind].names) | row | pa.table(outlook.figures(slots, True)).to_pylist()[0]
    steps = []
    if is_opening:
        mean, quantiles, _ = outlook.forecast(slots, AHEAD * tracker.horizon, INTERVAL)
        steps = np.vstack([AHEAD * tracker.horizon, mean, *interval(mean, quantiles)]).T.tolist()
    forecast = [dict(zip(FORECAST.names, step, strict=True)) for step in steps]
    described: Json = orjson.loads(to_json({"row": row, "forecast": forecast}))
    return described


def _is_foretold(tracker: Tracker, slots: Ints, at: float) -> bool:
    """Whether this is a busy hour in the key's own rhythm, and its count is no news for that hour."""
    if not tracker.keys.rows["profile"][slots[0]]:  # most keys have no rhythm of their own, and need no view
        return False
    view = TrackerView(tracker, at)
    _, seasonal = view.pace(at, at + tracker.horizon / 8)
    is_busy_hour = seasonal[view.profile(slots)[0]] >= BUSY_HOUR
    return bool(is_busy_hour and RisingScorer(view).measure(slots, view.read(slots)).score[0] < NEWS)
