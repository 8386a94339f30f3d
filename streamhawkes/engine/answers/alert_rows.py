"""What an alert says of its leading key."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from streamhawkes.alerts.alert import FORECAST, Json
from streamhawkes.engine.answers.outlook import Outlook
from streamhawkes.forecast.distribution import INTERVAL, interval
from streamhawkes.forecast.forecaster import Forecaster
from streamhawkes.snapshot import NEWS, SCHEMAS, Kind, to_json
from streamhawkes.tracking.features import TrackerView

AHEAD = np.array([1.0, 6.0, 24.0])  # horizons
BUSY_HOUR = 2.0  # times its mean rate, at which a key's own rhythm foretells a rise


def describe(forecaster: Forecaster, kind: Kind, key: Any, slot: int, at: float, is_opening: bool) -> Json | None:
    """A key's `row` and `forecast` as JSON values, or None for a rise that it has at this time each day or week.

    The topic model has learned the whole batch by now, so the columns that come from it are left null.
    """
    tracker, slots = forecaster.tracker, np.array([slot])
    at = max(at, tracker.latest)
    outlook = Outlook(forecaster, at)
    row: Json = dict.fromkeys(SCHEMAS[kind].names) | {"key": key, "title": tracker.keys.titles[slot]}
    row |= pa.table(outlook.figures(slots, True)).to_pylist()[0]
    steps = []
    if is_opening:
        view = TrackerView(tracker, at)
        _, seasonal = view.pace(at, at + tracker.horizon / 8)
        if seasonal[view.profile(slots)[0]] >= BUSY_HOUR and row["rising_score"] < NEWS:
            return None
        mean, quantiles, _ = outlook.forecast(slots, AHEAD * tracker.horizon, INTERVAL)
        steps = np.vstack([AHEAD * tracker.horizon, mean, *interval(mean, quantiles)]).T.tolist()
    forecast = [dict(zip(FORECAST.names, step, strict=True)) for step in steps]
    described: Json = orjson.loads(to_json({"row": row, "forecast": forecast}))
    return described
